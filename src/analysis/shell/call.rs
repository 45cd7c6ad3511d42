//! A simple command: expanding it, and finding what it runs.

use std::path::Path;

use super::assignments::{assigned_name, declares, end_locals};
use super::options::among;
use super::stake::Stake;
use super::state::{Jump, State};
use super::syntax::{Node, Simple};
use super::{ANY, CALL_DEPTH, Io, Shell, is_known, programs, shown};
use crate::effect::{Command, Effect};
use crate::text::clip;

/// Folders whose programs are what their names say.
const SYSTEM_FOLDERS: &str = "/bin /usr/bin /usr/local/bin /sbin /usr/sbin /opt/homebrew/bin";
/// GNU's tools that Homebrew installs with a `g` before the name. The table lists those that differ from BSD's.
const PREFIXED: &str = "base64 cat chmod chown cut dd head install ln ls mkdir mktemp od readlink realpath rm rmdir shred \
    shuf sort split stat tac tail tee touch tr truncate uniq wc";
/// sdc's own programs, which are known in any folder.
const OWN_PROGRAMS: &str = "sdc sdc-hook sdc-shell";

/// A command with its words expanded.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The program, without a system folder before it.
    pub name: &'a str,
    pub arguments: &'a [String],
    pub io: Io<'a>,
    /// The same command with each wrapper around it.
    pub wrapped: &'a [String],
}

impl<'a> Call<'a> {
    pub fn text(&self) -> String {
        let words = [self.name].into_iter().chain(self.arguments.iter().map(String::as_str));
        shown(&words.map(|word| clip(word, 1000)).collect::<Vec<_>>().join(" "))
    }

    /// What a command that this one runs is wrapped in.
    pub fn as_wrapper(&self) -> Vec<String> {
        [self.wrapped, &[self.text()]].concat()
    }

    /// For a builtin: the arguments that are not options.
    pub fn plain_operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    /// For a builtin: whether any of the letters is given as an option.
    pub fn has_letter(&self, letters: &str) -> bool {
        self.arguments
            .iter()
            .any(|word| word.starts_with('-') && word.contains(|letter| letters.contains(letter)))
    }
}

impl Shell<'_> {
    pub fn simple(&mut self, simple: &Simple, mut state: State, io: Io) -> Vec<State> {
        let Simple { assignments, redirects, .. } = simple;
        let words = self.command_words(simple, &mut state);
        let streams = self.redirect(redirects, &mut state);
        let before = (!assignments.is_empty()).then(|| state.variables.clone());
        for assignment in assignments {
            self.assign(assignment, &mut state);
        }
        let Some(name) = words.first() else {
            let substitutes =
                !simple.words.is_empty() || assignments.iter().any(|text| text.contains(['(', '`']));
            if io.captured && !redirects.is_empty() {
                // `$(<file)` gives what the file holds.
                state.output.push(ANY);
            }
            let cannot_fail = redirects.is_empty() && !substitutes;
            return vec![state.with_status(cannot_fail.then_some(true))];
        };
        // A redirect can fail. That of a `cd` nearly always goes to /dev/null, and much hangs on its status.
        let mut may_fail = !redirects.is_empty() && name != "cd";
        let mut states = streams.around(state, io, |state, io| self.command(&words, &[], state, io));
        // A command that has a way of failing needs no second one.
        may_fail &= states.iter().all(|state| state.succeeded != Some(false));
        for state in &mut states {
            if may_fail && state.succeeded == Some(true) {
                state.succeeded = None;
            }
            // An assignment before a command lasts only for that command.
            if let Some(before) = &before {
                assignments.iter().for_each(|assignment| state.restore(assigned_name(assignment), before));
            }
        }
        states
    }

    fn command_words(&mut self, simple: &Simple, state: &mut State) -> Vec<String> {
        match simple.name() {
            Some(name) if declares(name) => {
                let mut words = Vec::new();
                for word in &simple.words {
                    words.push(self.value(word, state));
                }
                words
            }
            Some("noglob") => {
                let was_odd = std::mem::replace(&mut state.odd_globs, true);
                let words = self.arguments(&simple.words, state);
                state.odd_globs = was_odd;
                words
            }
            _ => self.arguments(&simple.words, state),
        }
    }

    /// Runs a function, a builtin, a wrapper or a program.
    pub fn command(&mut self, words: &[String], wrapped: &[String], mut state: State, io: Io) -> Vec<State> {
        let Some((written, arguments)) = words.split_first() else { return vec![state.with_status(None)] };
        self.seen.clear();
        if wrapped.is_empty()
            && let Some(body) = self.functions.get(written).cloned()
        {
            return self.function(&body, arguments, state, io);
        }
        if !is_known(written) || wrapped.len() > CALL_DEPTH {
            self.unreadable(&words.join(" "), &mut state);
            self.forbidden_operands(arguments, &state);
            return vec![state];
        }
        let as_written = Call { name: written, arguments, io, wrapped };
        if let Some(name) = written.strip_prefix('g').filter(|name| among(PREFIXED, name)) {
            return self.dispatch(&Call { name, wrapped: &as_written.as_wrapper(), ..as_written }, state);
        }
        let Some((folder, name)) = written.rsplit_once('/') else { return self.dispatch(&as_written, state) };
        // A project's own copy of a tool is taken for that tool, but it may be anything.
        let is_projects = folder.ends_with("node_modules/.bin") || folder.ends_with("venv/bin");
        if is_projects {
            self.unknown(written);
        } else if !among(SYSTEM_FOLDERS, folder) && !among(OWN_PROGRAMS, name) {
            if !self.holds_installed_tools(folder) || programs::is_declared(self, &as_written) {
                return self.dispatch(&as_written, state);
            }
            // So is one that is installed elsewhere, and `tools` must allow it by its path.
            self.unknown(written);
            self.ran(&as_written, true);
        }
        self.dispatch(&Call { name, wrapped: &as_written.as_wrapper(), ..as_written }, state)
    }

    /// Whether a folder is one such as `~/.cargo/bin`. The project's own `bin` holds its scripts.
    fn holds_installed_tools(&self, folder: &str) -> bool {
        let path = Path::new(folder);
        path.is_absolute()
            && (path.ends_with("bin") || path.ends_with("shims"))
            && self.context.workspace.checkout_of(path).is_none()
    }

    fn dispatch(&mut self, call: &Call, state: State) -> Vec<State> {
        self.by = call.name.into();
        if let Some(states) = self.builtin(call, &state) {
            return states;
        }
        if !programs::is_declared(self, call)
            && let Some(states) = self.wrapper(call, &state)
        {
            return states;
        }
        // A program that is sure to succeed says so.
        let mut state = state.with_status(None);
        let first = self.effects.len();
        let git_before = state.git.clone();
        let output = programs::run(self, call, &mut state);
        self.put_run_last(first);
        if call.io.captured {
            state.output.push_str(&output.unwrap_or_else(|| ANY.into()));
        }
        let may_stop_midway = std::mem::take(&mut self.git.may_stop_midway);
        if state.git == git_before || may_stop_midway {
            return vec![state];
        }
        let failed = State { git: git_before, succeeded: Some(false), ..state.clone() };
        vec![state.with_status(Some(true)), failed]
    }

    /// Moves the `Run` of the command whose effects start at `first` behind the rest of them.
    fn put_run_last(&mut self, first: usize) {
        let own = &mut self.effects[first..];
        if let Some(at) = own.iter().position(|effect| matches!(effect, Effect::Run(_))) {
            own[at..].rotate_left(1);
        }
        self.seen.clear();
    }

    fn function(&mut self, body: &Node, arguments: &[String], mut state: State, io: Io) -> Vec<State> {
        if !self.can_afford(0) {
            self.unreadable("functions that call each other many times", &mut state);
            return vec![state];
        }
        let outer_arguments = state.arguments.clone();
        let before = state.variables.clone();
        state.set_arguments(arguments);
        let mut states = self.call(body, state, io);
        for state in &mut states {
            state.arguments.clone_from(&outer_arguments);
            if state.jump == Some(Jump::Return) {
                state.jump = None;
            }
            end_locals(state, &before, self.depth + 1);
        }
        states
    }

    /// The call does things that its text does not show. A closing ` &` says that it outlives the line.
    pub fn unseen(&mut self, call: &Call) {
        let ending = if call.io.background { " &" } else { "" };
        self.unknown(&format!("{}{ending}", clip(&call.text(), 80)));
    }

    /// Notes a simple command for `tools`, `deny_tools` and `must_run`.
    pub fn ran(&mut self, call: &Call, needs_rule: bool) {
        self.seen.clear();
        self.effects.push(Effect::Run(Command {
            text: call.text(),
            words: [call.name]
                .into_iter()
                .chain(call.arguments.iter().map(String::as_str))
                .map(shown)
                .collect(),
            piped: call.io.piped,
            aliases: call.wrapped.to_vec(),
            needs_rule,
            decides_status: call.io.stake == Stake::Succeeded,
        }));
    }
}
