//! `bash -c` and its kin, and a shell that reads its commands from a pipe or a heredoc.

use std::rc::Rc;

use super::super::call::Call;
use super::super::options::{Options, Style, Syntax, among};
use super::super::stake::Errexit;
use super::super::state::{State, settle};
use super::super::{ANY, Io, NAME, Shell};
use crate::analysis::Dialect;

const SYNTAX: Syntax = Syntax {
    style: Style::Exact,
    flags: &["-[aceflnsuvxCE] --login --noprofile --norc --posix --no-rcs"],
    valued: &["-[oO]"],
};

/// Runs the call, unless it is for a script whose text is not at hand.
pub fn run(shell: &mut Shell, call: &Call, state: &State) -> Option<Vec<State>> {
    let (options, operands) = Options::read_leading(call.arguments, &SYNTAX);
    let mut inner = started(call, &options, state);
    let mut io = Io { stake: call.io.stake.apart(), errexit: Errexit::Heeded, ..call.io };
    let script = match operands {
        [script, rest @ ..] if options.has("-c") => {
            if let Some((name, arguments)) = rest.split_first() {
                inner.set("0", vec![name.clone()]);
                inner.set_arguments(arguments);
            }
            script
        }
        [file, ..] if options.has("-n") => {
            shell.read(file, state);
            ""
        }
        _ if operands.is_empty() || options.has("-s") => {
            inner.set_arguments(operands);
            io = Io { input: None, ..io };
            call.io.input?
        }
        _ => return None,
    };
    shell.ran(call, false);
    if let Some(option) = options.unlisted {
        shell.unknown(&format!("{} {option}", call.name));
    }
    // One system's `sh` expands braces, and another's does not.
    let may_have_braces = script.contains('{') && (script.contains(',') || script.contains(".."));
    if may_have_braces && !among("bash zsh", call.name) {
        shell.lost();
    }
    if options.has("-n") {
        return Some(vec![state.clone().with_status(None)]);
    }
    let functions = std::mem::take(&mut shell.functions);
    let ended = shell.evaluate(script, inner, io);
    shell.functions = functions;
    Some(settle(ended.into_iter().map(|ended| state.after_subshell(ended))))
}

/// The state in which the new shell starts.
fn started(call: &Call, options: &Options, outer: &State) -> State {
    let mut state = outer.clone();
    // Which variables were exported is not followed. The name of a temporary file is kept, since a
    // script that uses it was surely given it.
    for value in Rc::make_mut(&mut state.variables).values_mut() {
        if !value.concat().contains(NAME) {
            *value = vec![ANY.into()];
        }
    }
    state.dialect = if call.name == "zsh" { Dialect::Zsh } else { Dialect::Bash };
    state.is_bare = true;
    state.set_arguments(&[]);
    state.pipefail = options.values("-o").any(|name| name == "pipefail");
    state.errexit = options.has("-e") || options.values("-o").any(|name| name == "errexit");
    state.odd_globs = options.has("-[Of]") || options.values("-o").any(|name| name.contains("glob"));
    state
}
