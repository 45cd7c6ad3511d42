//! Programs whose output a later command may use as a path.

use std::collections::BTreeSet;
use std::path::Path;

use super::super::state::State;
use super::super::{ANY, NAME, Shell, is_known};
use super::{Invocation, Output};

/// `echo`, `printf` and `pwd`.
pub fn print(_: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    if !call.io.captured {
        return None;
    }
    match (call.name, call.arguments) {
        ("pwd", []) => Some(format!("{}\n", state.cwd.as_ref()?.to_str()?)),
        // Some shells' `echo` reads escapes, and some do not.
        ("echo", words) if words.iter().any(|word| word.contains('\\')) => None,
        ("echo", [flag, words @ ..]) if flag == "-n" => Some(words.join(" ")),
        ("echo", [first, ..]) if first.starts_with('-') => None,
        ("echo", words) => Some(words.join(" ") + "\n"),
        ("printf", [format, words @ ..]) => printf(format, words),
        _ => None,
    }
}

/// A format with at most one `%s`.
fn printf(format: &str, words: &[String]) -> Output {
    let format = format.replace("\\n", "\n").replace("\\0", "\0");
    if format.starts_with('-') || format.replace("%s", "").contains(['%', '\\']) {
        return None;
    }
    match format.split("%s").collect::<Vec<_>>()[..] {
        [text] => Some(text.into()),
        [before, after] if !words.is_empty() => {
            Some(words.iter().map(|word| format!("{before}{word}{after}")).collect())
        }
        _ => None,
    }
}

pub fn cat(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    for file in &options.operands {
        shell.read(file, state);
    }
    if call.arguments.is_empty() && call.io.captured { call.io.input.map(String::from) } else { None }
}

/// The lines of the input, for a filter that is given no file.
fn input_lines<'a>(Invocation { call, options }: &Invocation<'a>) -> Option<Vec<&'a str>> {
    let is_wanted = call.io.captured && options.operands.is_empty();
    if is_wanted { Some(call.io.input?.lines().collect()) } else { None }
}

fn as_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}

pub fn sort(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let options = &invocation.options;
    for file in &options.operands {
        shell.read(file, state);
    }
    let mut lines = input_lines(invocation)?;
    lines.sort_unstable();
    if options.has("-u --unique") {
        lines.dedup();
    }
    options.has_only("-u --unique").then(|| as_lines(lines))
}

pub fn unique(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let options = &invocation.options;
    if let Some((input, outputs)) = options.operands.split_first() {
        shell.read(input, state);
        for file in outputs.iter().filter(|file| **file != "-") {
            shell.write(file, state);
        }
    }
    let mut lines = input_lines(invocation)?;
    lines.dedup();
    options.given.is_empty().then(|| as_lines(lines))
}

/// `shuf`, whose operands are lines and not files with `-e`.
pub fn shuffle(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    if !options.has("-e --echo") {
        options.operands.iter().for_each(|file| shell.read(file, state));
    }
    None
}

/// `iconv`, to which an encoding with a slash in its name may be a file that describes one.
pub fn convert(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    for encoding in options.values("-[ft] --from-code --to-code") {
        if encoding.contains('/') && shell.exists(encoding, state) {
            shell.read(encoding, state);
        }
    }
    options.operands.iter().for_each(|file| shell.read(file, state));
    None
}

/// `ls` of files, or of one folder.
pub fn list(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    if !call.io.captured || !options.has_only("-1 -d") {
        return None;
    }
    let is_entered = |operand: &str| !options.has("-d") && shell.is_folder(operand, state);
    let operands = if options.operands.is_empty() { &["."] } else { &options.operands[..] };
    match operands {
        [folder] if is_entered(folder) => {
            let names = shell.names_in(folder, state);
            Some(as_lines(names.iter().map(String::as_str).filter(|name| !name.starts_with('.'))))
        }
        files if state.cwd.is_some() && files.iter().all(|file| is_known(file) && !is_entered(file)) => {
            let present: BTreeSet<&str> =
                files.iter().copied().filter(|file| shell.exists(file, state)).collect();
            Some(as_lines(present))
        }
        _ => None,
    }
}

/// The operands of a call whose output is used, and that has no option but those of `allowed`.
fn plain_operands<'a>(Invocation { call, options }: &'a Invocation, allowed: &str) -> Option<&'a [&'a str]> {
    let is_vague = options.operands.iter().any(|word| word.contains(ANY));
    (call.io.captured && !is_vague && options.has_only(allowed)).then_some(&options.operands)
}

pub fn dirname(_: &mut Shell, invocation: &Invocation, _: &mut State) -> Output {
    let [path] = plain_operands(invocation, "")? else { return None };
    let parent = Path::new(path).parent()?.to_str()?;
    Some(as_lines([if parent.is_empty() { "." } else { parent }]))
}

pub fn basename(_: &mut Shell, invocation: &Invocation, _: &mut State) -> Output {
    let (path, suffix) = match plain_operands(invocation, "")? {
        [path] => (path, ""),
        [path, suffix] => (path, *suffix),
        _ => return None,
    };
    let name = Path::new(path).file_name()?.to_str()?;
    Some(as_lines([name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name)]))
}

/// `realpath`, and `readlink -f`.
pub fn real_path(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let [path] = plain_operands(invocation, "-f")? else { return None };
    if invocation.call.name == "readlink" && !invocation.options.has("-f") {
        return None;
    }
    Some(as_lines([shell.locate(path, true, state)?.real.to_str()?]))
}

pub fn date(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    // BSD's `-f` takes a format, and GNU's a file of dates.
    for file in options.values("-f --file").filter(|value| !value.contains('%')) {
        shell.read(file, state);
    }
    let sets_clock = !options.has("-j") && options.operands.iter().any(|word| !word.starts_with('+'));
    if sets_clock {
        shell.lost();
    }
    let [format] = options.operands[..] else { return None };
    // These give no blank and no slash.
    let is_compact =
        format.split('%').skip(1).all(|field| field.starts_with(|c| "YymdHMSsNFTjz".contains(c)));
    (format.starts_with('+') && is_compact && !format.contains(['/', ' ', ANY])).then(|| format!("{NAME}\n"))
}
