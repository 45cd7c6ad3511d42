//! `xargs`, whose commands are worked out where its input is known.

use super::super::call::Call;
use super::super::options::{Options, Style, Syntax};
use super::super::stake::Stake;
use super::super::state::{State, settle};
use super::super::{ANY, Io, Shell, is_known};

const SYNTAX: Syntax = Syntax {
    style: Style::Getopt,
    flags: &["-[0oprtx] --null --open-tty --interactive --no-run-if-empty --verbose --exit"],
    valued: &[
        "-[adEIJLnPRsS] -[eil]? --arg-file --delimiter --max-args --max-procs --max-chars --eof? --max-lines? --replace?",
    ],
};
/// Options with which the items, or how they are shared out, are not worked out.
const NOT_FOLLOWED: &str = "-[aeEJlLRs] --arg-file --eof --max-lines --max-chars";

pub fn run(shell: &mut Shell, call: &Call, state: &State) -> Vec<State> {
    let (options, command) = Options::read_leading(call.arguments, &SYNTAX);
    let echo = ["echo".to_owned()];
    let command = if command.is_empty() { &echo } else { command };
    if let Some(option) = options.unlisted {
        shell.unknown(&format!("xargs {option}"));
    }
    for file in options.values("-a --arg-file") {
        shell.read(file, state);
    }
    let mark = options.value("-[IiJ] --replace").or(options.has("-i --replace").then_some("{}"));
    let batch = match options.value("-n --max-args").and_then(|count| count.parse().ok()) {
        _ if mark.is_some() => 1,
        Some(count @ 1..) => count,
        _ => usize::MAX,
    };
    let items = match call.io.input.and_then(|input| items(input, &options)) {
        Some(items) if shell.can_afford(items.len() / batch) => items,
        _ => vec![ANY.into()],
    };
    // Without an item it may succeed having run nothing: BSD's always does, and GNU's with `-r`.
    let has_item = items.iter().any(|item| is_known(item));
    let stake = if has_item { call.io.stake } else { Stake::Nothing };
    let mut lines: Vec<Vec<String>> = items.chunks(batch).map(|items| filled(command, mark, items)).collect();
    // With no item GNU's still runs the command, and rules are tested on it in any case.
    if lines.is_empty() {
        lines.push(if mark.is_some() {
            filled(command, mark, &["/dev/null".into()])
        } else {
            command.into()
        });
    }
    let io = Io { input: None, file: None, piped: false, stake, ..call.io };
    let wrapped = call.as_wrapper();
    let mut states = vec![state.clone().with_status(None)];
    for line in lines {
        let mut ended = Vec::new();
        for state in &states {
            ended.extend(shell.apart(&line, &wrapped, state.clone(), state, io));
        }
        states = settle(ended);
    }
    states
}

fn items(input: &str, options: &Options) -> Option<Vec<String>> {
    if !is_known(input) || options.has(NOT_FOLLOWED) {
        return None;
    }
    let items: Vec<&str> = match options.value("-d --delimiter") {
        Some("\\n" | "\n") => input.split_terminator('\n').collect(),
        Some(_) => return None,
        None if options.has("-0 --null") => input.split_terminator('\0').collect(),
        None if input.contains(['"', '\'', '\\', '\0']) => return None,
        None if options.has("-[Ii] --replace") => {
            input.lines().map(str::trim_start).filter(|line| !line.is_empty()).collect()
        }
        None => input.split_ascii_whitespace().collect(),
    };
    Some(items.into_iter().map(String::from).collect())
}

/// The command for one batch of items.
fn filled(command: &[String], mark: Option<&str>, items: &[String]) -> Vec<String> {
    match mark {
        Some(mark) => command.iter().map(|word| word.replace(mark, &items[0])).collect(),
        None => [command, items].concat(),
    }
}
