//! A simple command: its assignments, its redirects, and finding what it runs.

use super::state::{Jump, State};
use super::syntax::{self, Node, Redirect, Word};
use super::{ANY, Io, Shell, is_known, programs, shown};
use crate::effect::{Command, Effect};
use crate::text::clip;

/// Folders whose programs are what their names say.
const SYSTEM_FOLDERS: &[&str] =
    &["/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin", "/opt/homebrew/bin"];
/// Variables that change which code a program runs, or where it looks.
const STEERING: &[&str] = &[
    "PATH",
    "LD_PRELOAD",
    "LD_LIBRARY_PATH",
    "BASH_ENV",
    "CDPATH",
    "GLOBIGNORE",
    "TAR_OPTIONS",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_EXTERNAL_DIFF",
];

/// What a command's redirects do to its input and output.
#[derive(Default)]
pub struct Streams {
    /// The input if it is redirected, with its text if that is known.
    input: Option<Option<String>>,
    file: Option<String>,
    diverted: bool,
}

impl Streams {
    pub fn around(&self, state: State, io: Io, run: impl FnOnce(State, Io) -> Vec<State>) -> Vec<State> {
        let input = self.input.as_ref().map_or(io.input, Option::as_deref);
        let output = self.diverted.then(|| state.output.clone());
        let mut states = run(
            state,
            Io {
                input,
                file: self.file.as_deref(),
                piped: io.piped || self.input.is_some(),
                captured: io.captured && !self.diverted,
                ..io
            },
        );
        if let Some(output) = output {
            states.iter_mut().for_each(|state| state.output.clone_from(&output));
        }
        states
    }
}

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

impl Call<'_> {
    pub fn text(&self) -> String {
        let words = [self.name].into_iter().chain(self.arguments.iter().map(String::as_str));
        shown(&words.map(|word| clip(word, 1000)).collect::<Vec<_>>().join(" "))
    }
}

impl Shell<'_> {
    pub fn simple(
        &mut self,
        assignments: &[String],
        words: &[Word],
        redirects: &[Redirect],
        mut state: State,
        io: Io,
    ) -> Vec<State> {
        let declares = words.first().and_then(Word::plain).is_some_and(super::builtins::declares);
        let arguments = if declares {
            words.iter().map(|word| self.value(word, &mut state)).collect()
        } else {
            self.arguments(words, &mut state)
        };
        let streams = self.redirect(redirects, &mut state);
        let before = (!assignments.is_empty()).then(|| state.variables.clone());
        assignments.iter().for_each(|assignment| self.assign(assignment, &mut state));
        if arguments.is_empty() {
            let certain = redirects.is_empty()
                && words.is_empty()
                && !assignments.iter().any(|text| text.contains(['(', '`']));
            return vec![state.with_status(certain.then_some(true))];
        }
        let mut states = streams.around(state, io, |state, io| self.command(&arguments, &[], state, io));
        for state in &mut states {
            state.succeeded =
                state.succeeded.filter(|ok| !ok || redirects.is_empty() || arguments[0] == "cd");
            // An assignment before a command lasts only for that command.
            for name in assignments.iter().filter_map(|assignment| assignment.split(['=', '+', '[']).next()) {
                match before.as_ref().and_then(|before| before.get(name)) {
                    Some(value) => state.set(name, value.clone()),
                    None => drop(std::rc::Rc::make_mut(&mut state.variables).remove(name)),
                }
            }
        }
        states
    }

    fn assign(&mut self, assignment: &str, state: &mut State) {
        let Some((name, raw)) = assignment.split_once('=') else { return };
        let items = match raw.strip_prefix('(').and_then(|raw| raw.strip_suffix(')')) {
            Some(inner) => match syntax::parse(&format!(": {}", inner.replace('\n', " "))) {
                Node::List(items) => match &items[..] {
                    [(Node::Simple { words, .. }, _)] if !inner.contains(['#', '=']) => {
                        self.arguments(&words[1..], state)
                    }
                    _ => vec![self.value(&Word::inside_quotes(inner), state) + &ANY.to_string()],
                },
                _ => vec![self.value(&Word::inside_quotes(inner), state) + &ANY.to_string()],
            },
            None => vec![self.value(&Word::of(raw), state)],
        };
        match (name.strip_suffix('+'), name.split_once('[')) {
            (_, Some((name, index))) => {
                self.value(&Word::inside_quotes(index), state);
                state.forget(name);
            }
            (Some(name), _) if raw.starts_with('(') => {
                self.set(name, [self.variable(name, state), items].concat(), state)
            }
            (Some(name), _) => {
                self.set(name, vec![[self.variable(name, state), items].concat().concat()], state)
            }
            (None, None) => self.set(name, items, state),
        }
    }

    pub fn set(&mut self, name: &str, value: Vec<String>, state: &mut State) {
        if STEERING.contains(&name) || name.starts_with("GIT_CONFIG") {
            self.unknown(&format!("{name}=…"));
        }
        state.set(name, value);
    }

    pub fn redirect(&mut self, redirects: &[Redirect], state: &mut State) -> Streams {
        let mut streams = Streams::default();
        for redirect in redirects {
            let (operator, descriptor, word) = match redirect {
                Redirect::Text(word) => {
                    streams.input = Some(Some(self.value(word, state)));
                    continue;
                }
                Redirect::File { operator, descriptor, word } => (operator.as_str(), *descriptor, word),
            };
            for path in self.arguments(std::slice::from_ref(word), state) {
                let is_descriptor = path.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
                self.by = operator.into();
                streams.diverted |= operator.contains('>') && descriptor <= 1;
                match operator {
                    _ if operator.ends_with("&-") || (operator.ends_with('&') && is_descriptor) => {}
                    _ if path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/") => {}
                    "<" | "<&" => {
                        self.read(&path, state);
                        (streams.input, streams.file) = (Some(None), Some(path));
                    }
                    _ => self.write(&path, state),
                }
            }
        }
        streams
    }

    /// Runs a function, a builtin, a wrapper or a program.
    pub fn command(&mut self, words: &[String], wrapped: &[String], mut state: State, io: Io) -> Vec<State> {
        let Some((written, arguments)) = words.split_first() else { return vec![state.with_status(None)] };
        self.seen.clear();
        if let Some(body) = self.functions.get(written).filter(|_| wrapped.is_empty()).cloned() {
            return self.function(&body, arguments, state, io);
        }
        if !is_known(written) || wrapped.len() > super::CALL_DEPTH {
            self.unreadable(&words.join(" "), &mut state);
            self.forbidden_operands(arguments, &state);
            return vec![state];
        }
        let mut wrapped = wrapped.to_vec();
        let name = match written.rsplit_once('/') {
            Some((folder, name))
                if SYSTEM_FOLDERS.contains(&folder) || name == "sdc" || is_project_bin(folder) =>
            {
                wrapped.push(Call { name: written, arguments, io, wrapped: &[] }.text());
                if is_project_bin(folder) {
                    self.unknown(written);
                }
                name
            }
            _ => written,
        };
        let call = Call { name, arguments, io, wrapped: &wrapped };
        self.by = name.into();
        if let Some(states) = self.builtin(&call, &state).or_else(|| self.wrapper(&call, &state)) {
            return states;
        }
        let first = self.effects.len();
        // A program that is sure to succeed says so.
        state.succeeded = None;
        let output = programs::run(self, &call, &mut state);
        self.put_run_last(first);
        if io.captured {
            state.output.push_str(&output.unwrap_or_else(|| ANY.into()));
        }
        vec![state]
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
        let outer = std::mem::replace(
            &mut state.arguments,
            arguments.iter().all(|word| !word.contains(ANY)).then(|| arguments.into()),
        );
        let before = state.variables.clone();
        let mut states = self.call(body, state, io);
        for state in &mut states {
            state.arguments.clone_from(&outer);
            state.jump = state.jump.filter(|jump| *jump != Jump::Return);
            super::builtins::end_locals(state, &before, self.depth + 1);
        }
        states
    }

    /// The call does things that its text does not show. A closing ` &` says that it outlives the line.
    pub fn unseen(&mut self, call: &Call) {
        self.unknown(&format!("{}{}", clip(&call.text(), 80), if call.io.background { " &" } else { "" }));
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
            decides_status: call.io.decisive,
        }));
    }
}

fn is_project_bin(folder: &str) -> bool {
    folder.ends_with("node_modules/.bin") || folder.ends_with("venv/bin")
}
