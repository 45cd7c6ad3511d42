//! What a command's redirects read and write, and what they make of its input and output.

use super::state::State;
use super::syntax::Redirect;
use super::{ANY, Io, Shell};

/// Where a command's input comes from.
#[derive(Default)]
enum Input {
    #[default]
    Inherited,
    /// A heredoc or a here-string.
    Text(String),
    File(String),
}

#[derive(Default)]
pub struct Streams {
    input: Input,
    /// Whether the output goes elsewhere than it would have.
    is_diverted: bool,
}

impl Streams {
    /// Runs a command with these streams.
    pub fn around(&self, state: State, outer: Io, run: impl FnOnce(State, Io) -> Vec<State>) -> Vec<State> {
        let io = match &self.input {
            Input::Inherited => Io { file: None, ..outer },
            Input::Text(text) => Io { input: Some(text), file: None, piped: true, ..outer },
            Input::File(file) => Io { input: None, file: Some(file), piped: true, ..outer },
        };
        if !self.is_diverted {
            return run(state, io);
        }
        let mut printed_before = state.output.clone();
        // zsh sends the output down a pipe as well.
        if state.is_zsh() && outer.captured {
            printed_before.push(ANY);
        }
        let mut states = run(state, Io { captured: false, ..io });
        for state in &mut states {
            state.output.clone_from(&printed_before);
        }
        states
    }
}

impl Shell<'_> {
    pub fn redirect(&mut self, redirects: &[Redirect], state: &mut State) -> Streams {
        let mut streams = Streams::default();
        for redirect in redirects {
            match redirect {
                Redirect::Text(word) => streams.input = Input::Text(self.value(word, state)),
                Redirect::File { operator, descriptor, word } => {
                    streams.is_diverted |= operator.contains('>') && *descriptor <= 1;
                    for path in self.arguments(std::slice::from_ref(word), state) {
                        self.open(operator, path, &mut streams, state);
                    }
                }
            }
        }
        streams
    }

    fn open(&mut self, operator: &str, path: String, streams: &mut Streams, state: &State) {
        let is_number = path.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let is_descriptor = operator.ends_with("&-") || (operator.ends_with('&') && is_number);
        let is_socket = path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/");
        if is_descriptor || is_socket {
            return;
        }
        self.by = operator.into();
        if matches!(operator, "<" | "<&") {
            self.read(&path, state);
            streams.input = Input::File(path);
        } else {
            self.write(&path, state);
        }
    }
}
