//! Python and JavaScript that stand in the command itself. They are always unknown, but a literal
//! path that is given to a call which opens a file is a read or a write.

mod calls;
mod tokens;

use calls::Access;

use super::super::Shell;
use super::super::call::Call;
use super::super::options::{Options, among};
use super::super::paths::Links;
use super::super::state::State;
use super::{Invocation, Output, stranger};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    Python,
    JavaScript,
}

/// `python`, `python3.12`, `pypy3`.
pub fn is_python(name: &str) -> bool {
    let version = name.strip_prefix("python").or(name.strip_prefix("pypy"));
    version.is_some_and(|version| version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
}

pub fn python(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    if call.arguments != ["-V"] {
        let (options, rest) = Options::leading(call.arguments, "-[cWX]");
        let code = options.values("-c").next().or(from_input(call, rest));
        interpret(shell, call, code, Language::Python, state);
    }
    None
}

pub fn javascript(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    if call.arguments != ["-v"] {
        let valued = "-[epr] -pe --eval --print --require --import --input-type --env-file";
        let (options, rest) = Options::leading(call.arguments, valued);
        let code = match rest {
            [command, .., code] if command == "eval" && call.name == "deno" => Some(code.as_str()),
            // In `node -p -e CODE`, the first option has no value.
            [code, ..] if options.value("-p").is_some_and(|value| among("-e --eval", value)) => {
                Some(code.as_str())
            }
            _ => options.value("-[ep] -pe --eval --print").or(from_input(call, rest)),
        };
        interpret(shell, call, code, Language::JavaScript, state);
    }
    None
}

/// The program on standard input, if no script is named.
fn from_input<'a>(call: &Call<'a>, operands: &[String]) -> Option<&'a str> {
    if operands.first().is_none_or(|script| script == "-") { call.io.input } else { None }
}

fn interpret(shell: &mut Shell, call: &Call, code: Option<&str>, language: Language, state: &State) {
    stranger(shell, call, state);
    // The call is watched in any case, so the paths matter only where one can be refused.
    if !shell.context.guard.is_restricted() {
        return;
    }
    for (access, path) in calls::accesses(code.unwrap_or_default(), language) {
        if !shell.can_afford(1) {
            return;
        }
        let path = match path.strip_prefix(calls::HOME) {
            Some(below) => shell.variable("HOME", state).concat() + below,
            None => path,
        };
        match access {
            Access::Read => shell.read(&path, state),
            Access::ReadAll => shell.read_all(&path, Links::Kept, &|_| false, state),
            Access::MakeFolder if shell.is_folder(&path, state) => {}
            Access::MakeFolder => shell.write_within(&path, state),
            Access::CopyTo if shell.is_folder(&path, state) => shell.write_within(&path, state),
            Access::Write | Access::CopyTo => shell.write(&path, state),
            Access::Remove => {
                if let Some(target) = shell.changed(&path, false, state) {
                    shell.change_all(target);
                }
            }
        }
    }
}
