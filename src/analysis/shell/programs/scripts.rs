//! Programs with a small language of their own: sed, awk, jq, and perl or ruby on one line.

use super::super::state::State;
use super::super::{ANY, Shell};
use super::{Invocation, Output};
use crate::effect::Effect;

/// Rewrites files as `-i` does: a new file takes the name's place, and the old one may be kept.
fn in_place(
    shell: &mut Shell,
    name: &str,
    files: &[&str],
    suffix: Option<&str>,
    follow: bool,
    state: &mut State,
) {
    shell.by = format!("{name} -i");
    for file in files {
        let Some(target) = shell.changed(file, follow, state).filter(|target| !target.real.is_dir()) else {
            continue;
        };
        if super::super::paths::link_at(&target.real, state).is_some() {
            shell.read(file, state);
            state.make(target.real.clone(), super::super::state::Made::Gone);
        }
        shell.add(Effect::Write(target));
        match suffix.filter(|suffix| !suffix.is_empty()) {
            Some(suffix) if suffix.contains(['*', '/']) => shell.lost(),
            Some(suffix) => shell.write(&format!("{file}{suffix}"), state),
            None => {}
        }
    }
}

pub fn sed(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let (mut scripts, mut files): (Vec<_>, _) =
        (options.values("script -e --expression").collect(), &options.operands[..]);
    // BSD's sed takes the suffix as a word of its own: `sed -i '' SCRIPT FILE`.
    if let ([""], Some((script, rest))) = (&scripts[..], files.split_first()) {
        (scripts, files) = (vec![*script], rest);
    }
    for (command, file) in
        scripts.iter().flat_map(|script| sed_commands(script).unwrap_or_else(|| vec![('e', "")]))
    {
        match command {
            'w' | 'W' => shell.write(file, state),
            'r' | 'R' => shell.read(file, state),
            _ => shell.lost(),
        }
    }
    if options.has("-i --in-place") {
        in_place(
            shell,
            "sed",
            files,
            options.value("-i --in-place"),
            options.has("--follow-symlinks"),
            state,
        );
    } else {
        files.iter().for_each(|file| shell.read(file, state));
    }
    None
}

/// What follows the next unescaped `end`. In a regular expression, `[…]` may hold it.
fn after(text: &str, end: char, is_regex: bool) -> Option<&str> {
    let (mut letters, mut class_from) = (text.char_indices(), None);
    while let Some((at, letter)) = letters.next() {
        match (letter, class_from) {
            (']', Some(from)) if !matches!(&text[from..at], "[" | "[^") && !text[..at].ends_with(':') => {
                class_from = None
            }
            (_, Some(_)) => {}
            ('\\', _) => drop(letters.next()),
            _ if letter == end => return Some(letters.as_str()),
            ('[', _) if is_regex => class_from = Some(at),
            _ => {}
        }
    }
    None
}

/// The commands of a sed script that touch files or run programs, unless it cannot be read.
fn sed_commands(script: &str) -> Option<Vec<(char, &str)>> {
    let (mut rest, mut found) = (script, Vec::new());
    loop {
        rest = rest.trim_start_matches(|c: char| {
            c.is_whitespace() || c.is_ascii_digit() || ";,$!~+{}IM\u{FFFE}".contains(c)
        });
        let mut letters = rest.chars();
        let Some(command) = letters.next() else { return Some(found) };
        let line = letters.as_str().split('\n').next().unwrap_or_default();
        let next_line = &letters.as_str()[line.len()..];
        rest = match command {
            '/' => after(letters.as_str(), '/', true)?,
            '\\' => letters.next().and_then(|end| after(letters.as_str(), end, true))?,
            's' | 'y' => {
                let end = letters.next()?;
                let flags = after(after(letters.as_str(), end, command == 's')?, end, false)?;
                flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c))
            }
            'w' | 'W' | 'r' | 'R' | 'e' => {
                found.push((command, line.trim()));
                next_line
            }
            'a' | 'i' | 'c' => after(letters.as_str(), '\n', false).unwrap_or_default(),
            '#' => next_line,
            'b' | 't' | 'T' | ':' => letters.as_str().trim_start_matches(|c| c != ';' && c != '\n'),
            _ if "pPdDnNgGhHxlqQz=F".contains(command) => letters.as_str(),
            _ => return None,
        };
    }
}

pub fn awk(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    for program in options.values("script -e --source") {
        // Without its strings, a program that prints to a file or runs one has one of these.
        let pieces: Vec<_> = program.split('"').collect();
        let code = if program.contains("\\\"") {
            program.into()
        } else {
            pieces.iter().step_by(2).copied().collect::<Vec<_>>().join("\"")
        };
        let prints =
            code.split([';', '}', '\n']).filter_map(|statement| Some(statement.split_once("print")?.1));
        let mut redirects =
            prints.map(|rest| rest.replace("||", "")).filter(|rest| rest.contains(['>', '|']));
        if redirects.next().is_some()
            || ["system", "getline", "@", "ARGV"].iter().any(|word| code.contains(word))
            || program.contains(ANY)
        {
            shell.lost();
        }
        for pair in pieces
            .chunks_exact(2)
            .filter(|pair| pair[0].contains("print") && pair[0].trim_end().ends_with('>'))
        {
            let whole = program
                .split_once(&format!("{}\"{}\"", pair[0], pair[1]))
                .is_some_and(|(_, rest)| rest.trim_start().starts_with(['}', ';']));
            if whole && pair[0].matches('(').count() == pair[0].matches(')').count() {
                shell.write(pair[1], state);
            }
        }
    }
    let files: Vec<_> =
        options.operands.iter().copied().filter(|word| !word.contains('=') || word.contains('/')).collect();
    match options.value("-i") {
        Some("inplace") => in_place(shell, call.name, &files, None, false, state),
        other => {
            other.into_iter().for_each(|_| shell.lost());
            files.iter().for_each(|file| shell.read(file, state));
        }
    }
    None
}

pub fn jq(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let (mut words, mut has_filter) = (call.arguments.iter(), false);
    while let Some(word) = words.next() {
        match word.as_str() {
            "--arg" | "--argjson" => drop(words.nth(1)),
            "--indent" => drop(words.next()),
            "--slurpfile" | "--rawfile" => shell.read(words.nth(1)?, state),
            "--args" | "--jsonargs" => break,
            "-f" | "--from-file" => has_filter = true,
            _ if word.starts_with('-') => {}
            _ if has_filter => shell.read(word, state),
            _ => has_filter = true,
        }
    }
    None
}

pub fn perl(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let is_substitution = |script: &str| {
        let end = script
            .strip_prefix('s')
            .and_then(|rest| rest.chars().next())
            .filter(|end| "/|#,!".contains(*end));
        let flags = end.and_then(|end| after(after(&script[2..], end, false)?, end, false));
        flags.is_some_and(|flags| flags.chars().all(|flag| "gimsx; ".contains(flag)))
            && !script.contains(['{', ANY])
    };
    if options.value("script").is_some()
        || options.has("-M -m -r")
        || !options.values("-e -E").all(is_substitution)
    {
        shell.lost();
    }
    if options.has("-i") {
        in_place(shell, call.name, &options.operands, options.value("-i"), false, state);
    } else if options.has("-p -n") {
        options.operands.iter().for_each(|file| shell.read(file, state));
    } else {
        shell.forbidden_operands(call.arguments, state);
    }
    None
}
