//! sed, and perl or ruby used like it.

use super::super::call::Call;
use super::super::disk::link_at;
use super::super::options::{Options, Style, Syntax};
use super::super::state::{Made, State};
use super::super::{ANY, NAME, Shell};
use super::{Invocation, Output, stranger};

/// Rewriting files as `-i` does: a new file takes the name's place, and the old one may be kept.
pub struct InPlace<'a> {
    pub program: &'a str,
    /// The ending that the old file gets.
    pub backup: Option<&'a str>,
    pub follows_links: bool,
}

impl InPlace<'_> {
    pub fn rewrite(&self, shell: &mut Shell, files: &[&str], state: &mut State) {
        shell.by = format!("{} -i", self.program);
        for file in files {
            let Some(target) = shell.altered(file, self.follows_links, state) else { continue };
            if target.real.is_dir() {
                continue;
            }
            if link_at(&target.real, state).is_some() {
                shell.read(file, state);
                state.make(target.real.clone(), Made::Gone);
            }
            let backup = self.backup.filter(|ending| !ending.is_empty());
            let backup = backup.map(|ending| (ending, format!("{}{ending}", target.real.to_string_lossy())));
            shell.write_to(target);
            match backup {
                Some((ending, _)) if ending.contains(['*', '/']) => shell.lost(),
                Some((_, path)) => shell.replace(&path, state),
                None => {}
            }
        }
    }
}

pub fn sed(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let mut operands: Vec<&str> = options.values("script").chain(options.operands.iter().copied()).collect();
    let mut backup = options.value("-i -I --in-place");
    if let Some(ending) = separate_ending(shell, call, state)
        && let Some(place) = operands.iter().position(|operand| *operand == ending)
    {
        backup = Some(operands.remove(place));
    }
    let mut scripts: Vec<&str> = options.values("-e --expression").collect();
    if options.has("script") && !operands.is_empty() {
        scripts.push(operands.remove(0));
    }
    run_script(shell, &scripts.join("\n"), state);
    if !options.has("-i -I --in-place") {
        operands.iter().for_each(|file| shell.read(file, state));
        return None;
    }
    // The system's sed takes whatever follows `-i` for the ending, even `-e`.
    if cfg!(target_os = "macos") && call.name == "sed" && backup.is_none() {
        shell.lost();
    }
    InPlace { program: "sed", backup, follows_links: options.has("--follow-symlinks") }
        .rewrite(shell, &operands, state);
    None
}

/// BSD's sed takes the backup's ending as a word of its own: `sed -i '' …`, `sed -i .bak …`.
fn separate_ending<'a>(shell: &Shell, call: &Call<'a>, state: &State) -> Option<&'a str> {
    let is_in_place = |word: &String| {
        let letters = word.strip_prefix('-').and_then(|letters| letters.strip_suffix(['i', 'I']));
        letters.is_some_and(|letters| letters.chars().all(|letter| "anErsuz".contains(letter)))
    };
    let next = call.arguments.get(call.arguments.iter().position(is_in_place)? + 1)?;
    let looks_like_one =
        next.starts_with(['.', '~', '_']) && !next.contains('/') && !shell.exists(next, state);
    (next.is_empty() || looks_like_one).then_some(next)
}

fn run_script(shell: &mut Shell, script: &str, state: &State) {
    let Some(commands) = commands(script) else { return shell.lost() };
    // Unknown text could end the command that it stands in, and start another.
    if script.contains(ANY) {
        shell.lost();
    }
    for command in commands {
        match command {
            Command::Write(file) => shell.write(file, state),
            Command::Read(file) => shell.read(file, state),
            Command::Execute => shell.lost(),
        }
    }
}

/// A command of a script that reaches beyond the stream.
enum Command<'a> {
    Read(&'a str),
    Write(&'a str),
    Execute,
}

/// The script's commands that touch files or run programs, unless it cannot be read.
fn commands(script: &str) -> Option<Vec<Command<'_>>> {
    let is_address =
        |c: char| c.is_whitespace() || c.is_ascii_digit() || c == NAME || ";,$!~+{}IM".contains(c);
    let mut found = Vec::new();
    let mut rest = script;
    loop {
        let mut letters = rest.trim_start_matches(is_address).chars();
        let Some(command) = letters.next() else { return Some(found) };
        let after_command = letters.as_str();
        let (line, next_line) = after_command.split_once('\n').unwrap_or((after_command, ""));
        match command {
            'w' | 'W' => found.push(Command::Write(line.trim_start())),
            'r' | 'R' => found.push(Command::Read(line.trim_start())),
            'e' => found.push(Command::Execute),
            _ => {}
        }
        rest = match command {
            '/' => after_pattern(after_command, '/')?,
            '\\' => letters.next().and_then(|end| after_pattern(letters.as_str(), end))?,
            's' => {
                let end = letters.next()?;
                let flags = after_text(after_pattern(letters.as_str(), end)?, end)?;
                flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c))
            }
            'y' => letters.next().and_then(|end| after_text(after_text(letters.as_str(), end)?, end))?,
            'w' | 'W' | 'r' | 'R' | 'e' | '#' => next_line,
            'a' | 'i' | 'c' => after_text(after_command, '\n').unwrap_or_default(),
            'b' | 't' | 'T' | ':' => {
                after_command.trim_start().trim_start_matches(|c: char| c != ';' && !c.is_whitespace())
            }
            _ if "pPdDnNgGhHxlqQz=F".contains(command) => after_command,
            _ => return None,
        };
    }
}

/// What follows the next `end` that is not escaped.
pub fn after_text(text: &str, end: char) -> Option<&str> {
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        if letter == '\\' {
            letters.next();
        } else if letter == end {
            return Some(letters.as_str());
        }
    }
    None
}

/// Like [`after_text`] for a regular expression, in which `[…]` may hold the `end`.
pub fn after_pattern(text: &str, end: char) -> Option<&str> {
    let mut letters = text.char_indices();
    let mut class_from = None;
    while let Some((at, letter)) = letters.next() {
        match (letter, class_from) {
            (']', Some(from)) if !matches!(&text[from..at], "[" | "[^") && !text[..at].ends_with(':') => {
                class_from = None
            }
            (_, Some(_)) => {}
            ('\\', _) => drop(letters.next()),
            _ if letter == end => return Some(letters.as_str()),
            ('[', _) => class_from = Some(at),
            _ => {}
        }
    }
    None
}

/// Whether a perl script is one `s///` that runs no code.
fn is_substitution(script: &str) -> bool {
    let parts = || {
        let end = script.strip_prefix('s')?.chars().next().filter(|end| "/|#,!".contains(*end))?;
        let replacement = after_text(&script[2..], end)?;
        Some((replacement, after_text(replacement, end)?))
    };
    // Code can hide in a subscript or a block that is put into the text.
    parts().is_some_and(|(replacement, flags)| {
        let has_subscript = replacement.contains('[') && replacement.contains(['$', '@']);
        flags.chars().all(|flag| "gimsx; ".contains(flag)) && !has_subscript && !script.contains(['{', ANY])
    })
}

pub fn perl(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let syntax = Syntax { style: Style::Exact, flags: &["-[alnpw0-9]"], valued: &["-[eEI] -[iFCMmx]?"] };
    let (options, files) = Options::read_leading(call.arguments, &syntax);
    let is_plain = options.has("-e -E")
        && options.values("-e -E").all(is_substitution)
        && !options.has("-[Mmx]")
        && options.unlisted.is_none();
    if !is_plain {
        shell.unseen(call);
    }
    loop_over(shell, call, &options, files, state)
}

pub fn ruby(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let (options, files) = Options::leading(call.arguments, "-[eIrC] -[iFx]?");
    if options.has("-e") {
        shell.unseen(call);
    } else {
        stranger(shell, call, state);
    }
    loop_over(shell, call, &options, files, state)
}

/// The files that `-p`, `-n` and `-i` make an interpreter go through.
fn loop_over(
    shell: &mut Shell,
    call: &Call,
    options: &Options,
    operands: &[String],
    state: &mut State,
) -> Output {
    let script_files = usize::from(!options.has("-e -E"));
    let files: Vec<&str> = operands.iter().skip(script_files).map(String::as_str).collect();
    if options.has("-i") {
        InPlace { program: call.name, backup: options.value("-i"), follows_links: false }
            .rewrite(shell, &files, state);
    } else if options.has("-[pnaF]") {
        files.iter().for_each(|file| shell.read(file, state));
    } else {
        shell.forbidden_operands(operands, state);
    }
    None
}
