//! The builtins that change the shell's own state.

use super::assignments::declares;
use super::call::Call;
use super::options::among;
use super::stake::is_failure;
use super::state::{Jump, State};
use super::{ANY, Io, Shell, is_known};

/// The options of `set` that change nothing that is followed here.
const PLAIN_LETTERS: &str = "-+aeuvxoCET";
const PLAIN_SETTINGS: &str = "pipefail errexit nounset xtrace verbose errtrace functrace noclobber allexport";

impl Shell<'_> {
    /// Runs the call if it is such a builtin.
    pub fn builtin(&mut self, call: &Call, state: &State) -> Option<Vec<State>> {
        let has_failed = state.succeeded == Some(false);
        let mut state = state.clone().with_status(Some(true));
        match call.name {
            "cd" | "pushd" | "popd" => {
                self.ran(call, false);
                return Some(self.change_folder(call, state));
            }
            "eval" => {
                self.ran(call, false);
                return Some(self.evaluate(&call.arguments.join(" "), state, call.io));
            }
            "source" | "." | "alias" | "enable" | "setopt" | "unsetopt" | "emulate" | "chdir" => {
                return Some(vec![self.reshape(call, state)]);
            }
            ":" | "true" => {}
            "hash" if call.has_letter("p") || call.arguments.concat().contains('=') => self.lost(),
            // What follows `false &&` is still judged: the text names it.
            "false" | "test" | "[" | "wait" | "disown" | "hash" => state.succeeded = None,
            "jobs" | "umask" | "ulimit" => {
                state.succeeded = None;
                if call.io.captured {
                    state.output.push(ANY);
                }
            }
            "exit" => {
                let fails = match call.arguments.first() {
                    Some(status) if is_known(status) => is_failure(status),
                    // `exit` and `exit $?` hand on the last command's status.
                    _ => has_failed,
                };
                state.jump = Some(if fails { Jump::Fail } else { Jump::Exit });
                state.succeeded = None;
            }
            "return" => {
                state.jump = Some(Jump::Return);
                state.succeeded = None;
            }
            "break" | "continue" if !call.arguments.is_empty() => self.lost(),
            "break" => state.jump = Some(Jump::Break),
            "continue" => state.jump = Some(Jump::Continue),
            name if declares(name) => self.declare(call, &mut state),
            "unset" => self.unset(call, &mut state),
            "read" | "mapfile" | "readarray" | "getopts" | "let" => {
                let names = call.plain_operands().filter_map(|word| word.split(['=', '+', '-']).next());
                for name in names.chain(["REPLY", "MAPFILE", "OPTARG"]) {
                    state.forget(name);
                }
                state.succeeded = None;
            }
            "printf" if call.arguments.first().is_some_and(|first| first == "-v") => {
                let name = call.arguments.get(1)?;
                self.set(name, vec![ANY.into()], &mut state);
                state.forget(name);
            }
            "shift" => shift(call, &mut state),
            "set" => self.set_options(call, &mut state),
            "shopt" => state.odd_globs = true,
            "trap" => self.trap(call, &state),
            _ => return None,
        }
        self.ran(call, false);
        Some(vec![state])
    }

    /// A builtin after which the shell may behave in ways that cannot be told.
    fn reshape(&mut self, call: &Call, mut state: State) -> State {
        self.ran(call, true);
        match (call.name, call.plain_operands().next()) {
            ("source" | ".", Some(file)) => self.read(file, &state),
            ("setopt" | "unsetopt" | "emulate", _) => state.odd_globs = true,
            ("chdir", _) => state.cwd = None,
            _ => {}
        }
        self.unknown(&call.text());
        state.output.push(ANY);
        state.with_status(None)
    }

    fn unset(&mut self, call: &Call, state: &mut State) {
        for name in call.plain_operands() {
            state.is_bare |= name == "grep";
            if call.has_letter("f") {
                self.functions.remove(name);
            } else if let Some((array, _)) = name.split_once('[') {
                state.forget(array);
            } else {
                state.set(name, Vec::new());
            }
        }
    }

    fn set_options(&mut self, call: &Call, state: &mut State) {
        let mut words = call.arguments;
        while let Some((option, later)) = words.split_first().filter(|(word, _)| word.starts_with(['-', '+']))
        {
            words = later;
            if option == "--" {
                return state.set_arguments(words);
            }
            let setting = if option.ends_with('o') { words.split_off_first() } else { None };
            if setting.is_some_and(|name| name == "pipefail") {
                state.pipefail = option.starts_with('-');
            }
            if option.contains('e') || setting.is_some_and(|name| name == "errexit") {
                state.errexit = option.starts_with('-');
            }
            let is_plain = option.chars().all(|letter| PLAIN_LETTERS.contains(letter))
                && setting.is_none_or(|name| among(PLAIN_SETTINGS, name));
            if !is_plain {
                state.odd_globs = true;
                if option != "-f" && setting.is_none_or(|name| name != "noglob") {
                    self.unseen(call);
                }
            }
        }
        if !words.is_empty() {
            state.set_arguments(words);
        }
    }

    /// A trap runs later, from a folder and with variables that may have changed. So it is known
    /// only if it clears up a temporary file.
    fn trap(&mut self, call: &Call, state: &State) {
        let operands: Vec<&str> = call.plain_operands().collect();
        let [script, _, ..] = operands[..] else { return };
        self.evaluate(script, state.clone(), Io::default());
        let temp = self.context.workspace.temp().to_string_lossy();
        if !script.is_empty() && !script.contains(&*temp) {
            self.unknown("trap");
        }
    }
}

fn shift(call: &Call, state: &mut State) {
    let count = call.arguments.first().map_or(Some(1), |count| count.parse().ok());
    state.arguments = match (&state.arguments, count) {
        (Some(all), Some(count)) => all.get(count..).map(Into::into),
        _ => None,
    };
    state.succeeded = None;
}
