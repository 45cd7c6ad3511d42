//! Follows loops: item by item where the items are known, and otherwise until nothing new is learnt.

use super::state::{Fork, Jump, State, fork, merge, settle, without_status};
use super::syntax::{Node, Word};
use super::{ANY, Io, Shell, is_known};

/// Rounds after which a loop's state must have stopped changing.
const ROUNDS: usize = 3;

impl Shell<'_> {
    /// A `for` loop. From an item that is unknown, or one too many, it runs like a `while` loop.
    pub fn each(&mut self, name: &str, items: Vec<String>, body: &Node, state: State, io: Io) -> Vec<State> {
        let mut states = vec![state.clone()];
        let mut done = Vec::new();
        for item in items {
            if item.contains(ANY) || !self.can_afford(1) {
                let mut state = merge(states).unwrap_or(state);
                state.forget(name);
                done.extend(self.repeat(&Node::Test(Vec::new()), body, state, io));
                return settle(done);
            }
            for state in &mut states {
                self.set(name, vec![item.clone()], state);
            }
            states = self.round(body, states, &mut done, io);
        }
        settle(done.into_iter().chain(states))
    }

    /// Runs a loop's body once. States that leave the loop go to `done`.
    fn round(&mut self, body: &Node, states: Vec<State>, done: &mut Vec<State>, io: Io) -> Vec<State> {
        let mut going = Vec::new();
        for state in self.run_all(body, states, io) {
            match state.jump {
                Some(Jump::Break) => done.push(State { jump: None, ..state }),
                Some(Jump::Exit | Jump::Fail | Jump::Return) => done.push(state),
                Some(Jump::Continue) | None => going.push(State { jump: None, ..state }),
            }
        }
        *done = settle(std::mem::take(done));
        settle(going)
    }

    /// A `while` loop, which runs until another round would start from nothing new.
    pub fn repeat(&mut self, condition: &Node, body: &Node, mut state: State, io: Io) -> Vec<State> {
        let input = io.input;
        let io = Io { input: None, ..io };
        if let Some(name) = line_variable(condition)
            && let Some(lines) = input.and_then(whole_lines)
        {
            return self.each(name, lines, body, state, io);
        }
        let mut done = Vec::new();
        for _ in 0..ROUNDS {
            state.succeeded = None;
            let Fork { passed, failed } = fork(self.run(condition, state.clone(), io));
            done.extend(failed);
            let mut starts = vec![state.clone()];
            starts.extend(self.round(body, passed, &mut done, io));
            let next = merge(starts).unwrap_or_default();
            if next == state {
                return without_status(done);
            }
            if !self.can_afford(0) {
                break;
            }
            state = next;
        }
        self.unknown("a loop");
        done.push(state);
        settle(done)
    }
}

/// What `read` gets from the input, one call after another, if that is sure.
fn whole_lines(input: &str) -> Option<Vec<String>> {
    if !is_known(input) || input.contains('\\') {
        return None;
    }
    let lines = input.split_inclusive(['\n', '\0']).filter_map(|line| line.strip_suffix(['\n', '\0']));
    Some(lines.map(|line| line.trim().into()).collect())
}

/// The variable of a condition such as `IFS= read -r line`.
fn line_variable(condition: &Node) -> Option<&str> {
    match condition {
        Node::List(items) if items.len() == 1 => line_variable(&items[0].0),
        Node::Simple(simple) if simple.redirects.is_empty() => {
            let words: Vec<&str> = simple.words.iter().map(Word::plain).collect::<Option<_>>()?;
            match words[..] {
                ["read", name] | ["read", "-r", name] | ["read", "-r", "-d", "", name] => Some(name),
                _ => None,
            }
        }
        _ => None,
    }
}
