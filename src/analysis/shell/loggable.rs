//! A command line as the log keeps it: without the text that it puts into files.

use std::collections::BTreeMap;

use super::options::among;
use super::syntax::tokens::{Kind, Token, tokens};
use super::syntax::{Word, closing};

/// Levels of `$(…)` and `sh -c` that are looked into. What lies deeper is left out.
const DEPTH: usize = 6;
const LEFT_OUT: &str = "…";

/// The line with `…` for heredoc bodies, here-strings, and what `echo` and `printf` send to a file.
pub fn loggable(line: &str) -> String {
    without_content(line, Output::Shown, 0)
}

fn without_content(script: &str, output: Output, depth: usize) -> String {
    let mut kept = rewritten(script, output, depth);
    if kept == script {
        return kept;
    }
    // A value that is left out may have used another variable.
    for _ in 0..DEPTH {
        let shorter = without_stored_values(&kept, script, depth);
        if shorter == kept {
            break;
        }
        kept = shorter;
    }
    kept
}

/// Leaves out the values of each variable that `script` uses in a part which `kept` has left out.
fn without_stored_values(kept: &str, script: &str, depth: usize) -> String {
    let still_used = variables_in(kept);
    let mut stored = variables_in(script);
    stored.retain(|name, uses| still_used.get(name).is_none_or(|left| left < uses));
    if stored.is_empty() {
        return kept.into();
    }
    let mut result = String::new();
    for pipeline in tokens(kept).split_inclusive(ends_pipeline) {
        let words: Vec<&str> = solid(pipeline).map(|token| token.text).collect();
        let mut read_into = words.iter().skip_while(|word| !among("read mapfile readarray", word));
        if read_into.any(|name| stored.contains_key(name)) {
            for command in pipeline.split_inclusive(|token| token.kind == Kind::Operator) {
                push_command(&mut result, command, Output::Stored, depth);
            }
        } else {
            push_without_values(&mut result, pipeline, &stored);
        }
    }
    result
}

/// Values are given by `NAME=…`, `for NAME in …` and `set -- …`.
fn push_without_values(result: &mut String, pipeline: &[Token], stored: &BTreeMap<&str, usize>) {
    let stores_arguments = stored.keys().any(|name| *name == "@" || name.parse::<u8>().is_ok());
    let mut words = Vec::new();
    let mut is_listing = false;
    for token in pipeline {
        let assigned = token.text.split_once('=').map(|(name, _)| name);
        match (token.kind, assigned) {
            (Kind::Word, _) if is_listing => push_left_out(result),
            (Kind::Word, Some(name)) if stored.contains_key(name.trim_end_matches('+')) => {
                result.extend([name, "=", LEFT_OUT]);
            }
            _ => result.push_str(token.text),
        }
        if token.kind == Kind::Word {
            words.push(token.text);
            is_listing |= match words[..] {
                [.., "for" | "select", name, "in"] => stored.contains_key(name),
                [.., "set", "--"] => stores_arguments,
                _ => false,
            };
        }
    }
}

/// One `…` stands for any number of words in a row.
fn push_left_out(kept: &mut String) {
    if kept.trim_end().ends_with(LEFT_OUT) {
        kept.truncate(kept.trim_end().len());
    } else {
        kept.push_str(LEFT_OUT);
    }
}

fn ends_pipeline(token: &Token) -> bool {
    token.kind == Kind::Operator && !matches!(token.text, "|" | "|&")
}

/// How often each variable is used, as `$NAME` or `${NAME…}`.
fn variables_in(text: &str) -> BTreeMap<&str, usize> {
    let mut uses = BTreeMap::new();
    for after_dollar in text.split('$').skip(1) {
        let start = after_dollar.trim_start_matches('{');
        let name = start.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next();
        let name = if start.starts_with(['@', '*']) { "@" } else { name.unwrap_or_default() };
        *uses.entry(name).or_default() += 1;
    }
    uses.remove("");
    uses
}

/// Where a command's output goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Shown,
    Stored,
}

fn rewritten(text: &str, outer: Output, depth: usize) -> String {
    let may_hold_content =
        outer == Output::Stored || [">", "<<", "tee", "sponge", "of="].iter().any(|mark| text.contains(mark));
    if !may_hold_content {
        return text.into();
    }
    if depth > DEPTH {
        return LEFT_OUT.into();
    }
    let tokens = tokens(text);
    let pipelines: Vec<_> = tokens.split_inclusive(ends_pipeline).collect();
    // What is stored from a group or a loop can come from any command before its end.
    let last_stored_group = pipelines.iter().rposition(|pipeline| ends_group(pipeline) && stores(pipeline));
    let mut kept = String::new();
    let mut all_is_stored = outer == Output::Stored;
    for (index, pipeline) in pipelines.iter().enumerate() {
        let is_stored = stores(pipeline);
        all_is_stored |= is_stored && first_word(pipeline) == Some("exec");
        let in_stored_group = last_stored_group.is_some_and(|last| index < last);
        let output =
            if is_stored || all_is_stored || in_stored_group { Output::Stored } else { Output::Shown };
        for command in pipeline.split_inclusive(|token| token.kind == Kind::Operator) {
            push_command(&mut kept, command, output, depth);
        }
    }
    kept
}

fn solid<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = &'a Token<'a>> + Clone {
    tokens.iter().filter(|token| !matches!(token.kind, Kind::Filler | Kind::Body))
}

/// The text of the first token, if that is a word.
fn first_word<'a>(pipeline: &'a [Token<'a>]) -> Option<&'a str> {
    solid(pipeline).next().filter(|token| token.kind == Kind::Word).map(|token| token.text)
}

fn ends_group(pipeline: &[Token]) -> bool {
    first_word(pipeline).is_none_or(|word| among("} done fi esac", word))
}

/// Whether the pipeline puts its output into a file.
fn stores(pipeline: &[Token]) -> bool {
    solid(pipeline).zip(solid(pipeline).skip(1)).any(|(token, next)| match token.kind {
        Kind::Redirect => {
            let is_descriptor = token.text.ends_with('&') && next.text.parse::<u8>().is_ok();
            token.text.contains('>') && !is_descriptor && !next.text.starts_with("/dev/")
        }
        _ => among("tee sponge dd", token.text),
    })
}

fn push_command(kept: &mut String, command: &[Token], output: Output, depth: usize) {
    let mut is_printing = false;
    let mut previous = Token { kind: Kind::Operator, text: "" };
    for (index, token) in command.iter().enumerate() {
        let is_descriptor = token.text.parse::<u8>().is_ok()
            && command.get(index + 1).is_some_and(|next| next.kind == Kind::Redirect);
        match token.kind {
            Kind::Body if !token.text.is_empty() => kept.extend([LEFT_OUT, "\n"]),
            Kind::Word if previous.text == "<<<" => kept.push_str(LEFT_OUT),
            Kind::Word if previous.kind == Kind::Redirect || is_descriptor => kept.push_str(token.text),
            Kind::Word if is_printing => push_left_out(kept),
            Kind::Word if takes_script(previous.text) => push_script(kept, token.text, output, depth),
            Kind::Word => push_word(kept, token.text, output, depth),
            _ => kept.push_str(token.text),
        }
        let name = token.text.rsplit('/').next().unwrap_or_default();
        is_printing |=
            output == Output::Stored && token.kind == Kind::Word && among("echo printf print", name);
        if token.kind != Kind::Filler {
            previous = *token;
        }
    }
}

fn takes_script(word: &str) -> bool {
    word == "eval" || (word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'))
}

/// A word that may be a script for another shell.
fn push_script(kept: &mut String, raw: &str, output: Output, depth: usize) {
    let word = Word::of(raw);
    let quoted = raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let script = word.plain().or(quoted).unwrap_or(raw);
    let short = without_content(script, output, depth + 1);
    if short == script {
        kept.push_str(raw);
    } else {
        kept.extend(["'", &short, "'"]);
    }
}

/// A word, with the commands that are substituted in it rewritten.
fn push_word(kept: &mut String, mut rest: &str, output: Output, depth: usize) {
    while let Some(start) = ["$(", "<("].iter().filter_map(|opening| rest.find(opening)).min() {
        let end = closing(&rest[start..]).map_or(rest.len(), |length| start + length);
        kept.push_str(&rest[..start + 2]);
        kept.push_str(&rewritten(&rest[start + 2..end], output, depth + 1));
        rest = &rest[end..];
    }
    kept.push_str(rest);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_goes_into_a_file_is_left_out() {
        for (line, expected) in [
            ("printf '%s\\n' 'a > b' c > f && echo done", "printf … > f && echo done"),
            ("echo a b 2>&1 | sudo tee -a f", "echo … 2>&1 | sudo tee -a f"),
            ("X='a b'; D=src; echo \"$X\" > $D/f", "X=…; D=src; echo … > $D/f"),
            ("export X=a XY=b; X+=c; cat > f <<E\n${X}\nE", "export X=… XY=b; X+=…; cat > f <<E\n…\nE"),
            ("for l in a 'b c'; do echo $l >> f; done", "for l in …; do echo … >> f; done"),
            ("for f in a b; do echo c >> $f; done", "for f in a b; do echo … >> $f; done"),
            ("A=a; B=$A; echo $B > f", "A=…; B=…; echo … > f"),
            ("set -- a b; echo \"$@\" > f", "set -- …; echo … > f"),
            ("echo a | while read l; do echo $l > f; done", "echo … | while read l; do echo … > f; done"),
            ("sh -c 'X=a; echo $X > f'", "sh -c 'X=…; echo … > f'"),
            (">f echo a", ">f echo …"),
            ("cat > f <<< 'a b'; ls", "cat > f <<< …; ls"),
            ("cat > f <<'E' && ls\na\n'b\nE\nrm f", "cat > f <<'E' && ls\n…\nE\nrm f"),
            ("{ echo a; echo b; } >> f; echo c", "{ echo …; echo …; } >> f; echo c"),
            ("(echo a) > f", "(echo …) > f"),
            ("exec > f; echo a", "exec > f; echo …"),
            ("sh -c 'echo a > f'", "sh -c 'echo … > f'"),
            ("git commit -m \"$(cat <<E\na\nE\n)\"", "git commit -m \"$(cat <<E\n…\nE\n)\""),
            ("cat > f <<E\nnever closed", "cat > f <<E\n…\n"),
        ] {
            assert_eq!(loggable(line), expected);
        }
    }

    #[test]
    fn all_else_is_kept() {
        for line in ["echo a >&2; echo b 2>/dev/null", "make > log; echo 'é > b'", "grep -c '>' f # <<"] {
            assert_eq!(loggable(line), line);
        }
    }
}
