//! Follows lists, pipelines, branches and loops, with one state for each way through.

use super::state::{Jump, State, merge, settle};
use super::syntax::{self, COMMAND_BYTES, Joint, Node, Word};
use super::{ANY, CALL_DEPTH, Io, Shell, is_known, shown};
use crate::effect::{Command, Effect};
use crate::text::clip;

/// Rounds after which a loop's state must have stopped changing.
const ROUNDS: usize = 3;

impl Shell<'_> {
    /// Parses and runs shell text.
    pub fn script(&mut self, text: &str, state: State, io: Io) -> Vec<State> {
        self.parsed += text.len();
        if self.parsed > 4 * COMMAND_BYTES && self.depth > 0 {
            self.spend(super::STEPS);
        }
        if self.depth > 0 && !self.spend(1 + text.len() / 256) {
            return vec![state];
        }
        self.call(&syntax::parse(text), state, io)
    }

    /// Runs code one level deeper.
    pub fn call(&mut self, node: &Node, mut state: State, io: Io) -> Vec<State> {
        if self.depth >= CALL_DEPTH {
            self.unreadable("deeply nested calls", &mut state);
            return vec![state];
        }
        self.depth += 1;
        let states = self.run(node, state, io);
        self.depth -= 1;
        states
    }

    /// Code that could do anything. It matches no rule of `tools`.
    pub fn unreadable(&mut self, text: &str, state: &mut State) {
        let command = format!("(unreadable) {}", clip(&shown(text), 100));
        self.effects.push(Effect::Run(Command { text: command, needs_rule: true, ..Command::default() }));
        self.unknown(text);
        state.forget_all();
        state.output.push(ANY);
        state.succeeded = None;
    }

    fn run_all(&mut self, node: &Node, states: Vec<State>, io: Io) -> Vec<State> {
        settle(states.into_iter().flat_map(|state| self.run(node, state, io)).collect())
    }

    pub fn run(&mut self, node: &Node, mut state: State, io: Io) -> Vec<State> {
        if state.jump.is_some() || !self.spend(1 + (state.variables.len() + state.made.len()) / 32) {
            return vec![state];
        }
        let aside = Io { decisive: false, ..io };
        match node {
            Node::Simple { assignments, words, redirects } => {
                return self.simple(assignments, words, redirects, state, io);
            }
            Node::List(items) => return self.list(items, state, io),
            Node::Pipeline(stages) => return self.pipeline(stages, state, io),
            Node::Subshell(body) => return self.subshell(body, &state, io),
            Node::Not(inner) => {
                let flipped = |state: State| State { succeeded: state.succeeded.map(|ok| !ok), ..state };
                return self.run(inner, state, aside).into_iter().map(flipped).collect();
            }
            Node::Redirected(body, redirects) => {
                let streams = self.redirect(redirects, &mut state);
                return streams.around(state, io, |state, io| self.run(body, state, io));
            }
            Node::If { condition, then, otherwise } => {
                let (passed, failed) = fork(self.run(condition, state, aside));
                let mut states = self.run_all(then, passed, aside);
                match otherwise {
                    Some(otherwise) => states.extend(self.run_all(otherwise, failed, aside)),
                    None => states.extend(failed.into_iter().map(|state| state.with_status(Some(true)))),
                }
                return settle(states);
            }
            Node::While { condition, body } => return self.repeat(condition, body, state, aside),
            Node::For { name, words, body } => {
                let items = self.arguments(words, &mut state);
                return self.each(name, items, body, state, aside);
            }
            Node::Either(arms) => {
                let mut states: Vec<_> =
                    arms.iter().flat_map(|arm| self.run(arm, state.clone(), aside)).collect();
                states.push(state.with_status(Some(true)));
                return settle(states);
            }
            Node::Function(name, body) => drop(self.functions.insert(name.clone(), body.clone())),
            Node::Test(words) => words.iter().for_each(|word| drop(self.value(word, &mut state))),
            Node::Unparsed(text) => self.unreadable(text, &mut state),
            Node::TooLarge(reason) => self.effects.push(Effect::TooLarge(reason.clone())),
        }
        vec![state.with_status(None)]
    }

    fn subshell(&mut self, body: &Node, state: &State, io: Io) -> Vec<State> {
        settle(
            self.run(body, state.clone(), io).into_iter().map(|inner| state.after_subshell(inner)).collect(),
        )
    }

    fn list(&mut self, items: &[(Node, Joint)], state: State, io: Io) -> Vec<State> {
        let (mut states, mut before) = (vec![state], Joint::Then);
        // A command decides the status if only `&&` follows it, and no `||` leads to it.
        let last_break = items.iter().rev().skip(1).position(|(_, joint)| *joint != Joint::And);
        let decisive_from = last_break.map_or(0, |back| items.len() - 1 - back);
        for (index, (node, joint)) in items.iter().enumerate() {
            let (going, mut skipping) = match before {
                Joint::And => fork(states),
                Joint::Or => {
                    let (passed, failed) = fork(states);
                    (failed, passed)
                }
                Joint::Then | Joint::Background => (states, Vec::new()),
            };
            if *joint == Joint::Background {
                self.detach();
                let apart = Io { background: true, decisive: false, ..io };
                skipping.extend(
                    going
                        .iter()
                        .flat_map(|state| self.subshell(node, state, apart))
                        .map(|state| state.with_status(Some(true))),
                );
            } else {
                let decisive = io.decisive && index >= decisive_from && before != Joint::Or;
                skipping.extend(self.run_all(node, going, Io { decisive, ..io }));
            }
            (states, before) = (settle(skipping), *joint);
        }
        states
    }

    fn pipeline(&mut self, stages: &[Node], mut state: State, io: Io) -> Vec<State> {
        let Some((last, earlier)) = stages.split_last() else { return vec![state] };
        let mut input = io.input.map(String::from);
        for (index, stage) in earlier.iter().enumerate() {
            let stage_io = Io {
                input: input.as_deref(),
                piped: io.piped || index > 0,
                captured: io.captured || stages[index + 1..].iter().take(8).any(uses_its_input),
                decisive: io.decisive && state.pipefail,
                ..io
            };
            let ended = merge(self.run(stage, State { output: String::new(), ..state.clone() }, stage_io))
                .unwrap_or_default();
            input = Some(ended.output).filter(|output| stage_io.captured && !output.contains(ANY));
            state.made = ended.made;
        }
        let states = self.subshell(last, &state, Io { input: input.as_deref(), piped: true, ..io });
        states.into_iter().map(|state| state.with_status(None)).collect()
    }

    /// A `for` loop. With items that are unknown or too many, it runs like a `while` loop.
    fn each(&mut self, name: &str, items: Vec<String>, body: &Node, mut state: State, io: Io) -> Vec<State> {
        let (mut states, mut done) = (vec![state.clone()], Vec::new());
        for item in items {
            if item.contains(ANY) || !self.can_afford(1) {
                state = merge(states).unwrap_or(state);
                state.forget(name);
                done.extend(self.repeat(&Node::Test(Vec::new()), body, state, io));
                return settle(done);
            }
            states.iter_mut().for_each(|state| state.set(name, vec![item.clone()]));
            states = self.round(body, states, &mut done, io);
        }
        done.extend(states);
        settle(done)
    }

    /// Runs a loop's body once. States that leave the loop go to `done`.
    fn round(&mut self, body: &Node, states: Vec<State>, done: &mut Vec<State>, io: Io) -> Vec<State> {
        let mut going = Vec::new();
        for state in self.run_all(body, states, io) {
            match state.jump {
                Some(Jump::Break) => done.push(State { jump: None, ..state }),
                Some(Jump::Exit | Jump::Return) => done.push(state),
                Some(Jump::Continue) | None => going.push(State { jump: None, ..state }),
            }
        }
        *done = settle(std::mem::take(done));
        settle(going)
    }

    /// Runs a loop until another round would start from nothing new.
    fn repeat(&mut self, condition: &Node, body: &Node, mut state: State, io: Io) -> Vec<State> {
        if let Some((name, lines)) =
            reads_lines(condition).zip(io.input.filter(|input| is_known(input) && !input.contains('\\')))
        {
            let lines =
                lines.split_inclusive(['\n', '\0']).filter_map(|line| line.strip_suffix(['\n', '\0']));
            return self.each(
                name,
                lines.map(|line| line.trim().into()).collect(),
                body,
                state,
                Io { input: None, ..io },
            );
        }
        let (io, mut done) = (Io { input: None, ..io }, Vec::new());
        for _ in 0..ROUNDS {
            state.succeeded = None;
            let (passed, failed) = fork(self.run(condition, state.clone(), io));
            done.extend(failed);
            let mut next = self.round(body, passed, &mut done, io);
            next.insert(0, state.clone());
            match merge(next).filter(|next| *next != state) {
                Some(next) if self.can_afford(0) => state = next,
                Some(_) => break,
                None => return settle(done.into_iter().map(|state| state.with_status(None)).collect()),
            }
        }
        self.unknown("a loop");
        done.push(state);
        settle(done)
    }
}

/// The states in which the last command may have succeeded, and those in which it may have failed.
fn fork(states: Vec<State>) -> (Vec<State>, Vec<State>) {
    let when = |ok: bool| {
        let possible = states.iter().filter(|state| state.succeeded != Some(!ok));
        possible.map(|state| state.clone().with_status(Some(ok))).collect()
    };
    (when(true), when(false))
}

fn uses_its_input(stage: &Node) -> bool {
    match stage {
        Node::Simple { words, .. } => {
            let takes = |word: &str| matches!(word, "xargs" | "sh" | "bash" | "patch" | "apply");
            words.iter().take(3).filter_map(Word::plain).any(takes)
        }
        _ => true,
    }
}

/// The variable of a condition such as `IFS= read -r line`.
fn reads_lines(condition: &Node) -> Option<&str> {
    match condition {
        Node::List(items) if items.len() == 1 => reads_lines(&items[0].0),
        Node::Simple { words, redirects, .. } if redirects.is_empty() => {
            match words.iter().map(Word::plain).collect::<Option<Vec<_>>>()?[..] {
                ["read", name] | ["read", "-r", name] | ["read", "-r", "-d", "", name] => Some(name),
                _ => None,
            }
        }
        _ => None,
    }
}
