//! Follows lists, pipelines and branches, with one state for each way through.

use super::options::among;
use super::stake::{Errexit, Stake, Stakes, guarded_command};
use super::state::{Fork, State, fork, meet, merge, settle, without_status};
use super::syntax::{self, COMMAND_BYTES, Joint, Node, Word};
use super::{ANY, CALL_DEPTH, Io, STEPS, Shell, shown};
use crate::effect::{Command, Effect};
use crate::text::clip;

/// Programs for which it is worth working out what a pipe brings them.
const INPUT_USERS: &str = "xargs sh bash zsh dash patch apply python python3 node";
/// How far down a pipeline such a program is looked for.
const STAGES_AHEAD: usize = 8;

impl Shell<'_> {
    /// Parses and runs shell text.
    pub fn script(&mut self, text: &str, state: State, io: Io) -> Vec<State> {
        self.parsed += text.len();
        if self.depth > 0 {
            let cost = if self.parsed > 4 * COMMAND_BYTES { STEPS } else { 1 + text.len() / 256 };
            if !self.spend(cost) {
                return vec![state];
            }
        }
        self.call(&syntax::parse(text, state.dialect), state, io)
    }

    /// Runs text that the line has put together.
    pub fn evaluate(&mut self, script: &str, mut state: State, io: Io) -> Vec<State> {
        if script.contains(ANY) {
            self.unreadable(script, &mut state);
        }
        self.script(script, state, io)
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

    /// Runs the node from each of the states.
    pub fn run_all(&mut self, node: &Node, states: Vec<State>, io: Io) -> Vec<State> {
        let mut ended = Vec::new();
        for state in meet(states) {
            ended.extend(self.run(node, state, io));
        }
        settle(ended)
    }

    pub fn run(&mut self, node: &Node, mut state: State, io: Io) -> Vec<State> {
        // A large state costs more to copy and compare.
        let cost = 1 + (state.variables.len() + state.made.len()) / 32;
        if state.jump.is_some() || !self.spend(cost) {
            return vec![state];
        }
        let aside = Io { stake: Stake::Nothing, ..io };
        match node {
            Node::Simple(simple) => return self.simple(simple, state, io),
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
                return self.branch(condition, then, otherwise.as_deref(), state, io);
            }
            Node::While { condition, body } => return self.repeat(condition, body, state, aside),
            Node::For { name, words, body } => {
                let items = self.arguments(words, &mut state);
                return self.each(name, items, body, state, aside);
            }
            Node::Either(arms) => return self.either(arms, state, aside),
            Node::Function(name, body) => {
                self.functions.insert(name.clone(), body.clone());
            }
            Node::Test(words) => {
                for word in words {
                    self.value(word, &mut state);
                }
            }
            Node::Unparsed(text) => self.unreadable(text, &mut state),
            Node::Elsewhere => state.cwd = None,
            Node::TooLarge(reason) => self.effects.push(Effect::TooLarge(reason.clone())),
        }
        vec![state.with_status(None)]
    }

    fn branch(
        &mut self,
        condition: &Node,
        then: &Node,
        otherwise: Option<&Node>,
        state: State,
        io: Io,
    ) -> Vec<State> {
        let is_reached = io.stake != Stake::Nothing;
        let io = Io { stake: Stake::Nothing, ..io };
        let (passed, failed) = match guarded_command(condition, then) {
            Some(command) if is_reached => {
                let io = Io { stake: Stake::Succeeded, errexit: Errexit::Ignored, ..io };
                let of_command = fork(self.run(command, state, io));
                (of_command.failed, of_command.passed)
            }
            _ => {
                let Fork { passed, failed } = fork(self.run(condition, state, io));
                (passed, failed)
            }
        };
        let mut states = self.run_all(then, passed, io);
        match otherwise {
            Some(otherwise) => states.extend(self.run_all(otherwise, failed, io)),
            None => states.extend(failed.into_iter().map(|state| state.with_status(Some(true)))),
        }
        settle(states)
    }

    fn either(&mut self, arms: &[Node], state: State, io: Io) -> Vec<State> {
        let mut states = Vec::new();
        for arm in arms {
            states.extend(self.run(arm, state.clone(), io));
        }
        states.push(state.with_status(Some(true)));
        settle(states)
    }

    fn subshell(&mut self, body: &Node, state: &State, io: Io) -> Vec<State> {
        let ended = self.run(body, state.clone(), Io { stake: io.stake.apart(), ..io });
        settle(ended.into_iter().map(|inner| state.after_subshell(inner)))
    }

    fn list(&mut self, items: &[(Node, Joint)], state: State, io: Io) -> Vec<State> {
        let mut stakes = Stakes::new(items, io.stake);
        let mut states = vec![state];
        let mut before = Joint::Then;
        for (index, (node, joint)) in items.iter().enumerate() {
            let stake = stakes.of(index, &states, io.errexit);
            let (running, mut skipping) = part_at(before, states);
            let ended = if *joint == Joint::Background {
                self.in_background(node, running, io)
            } else {
                let errexit = if *joint == Joint::Then { io.errexit } else { Errexit::Ignored };
                self.run_all(node, running, Io { stake, errexit, ..io })
            };
            // After `make-it && cd it`, what follows is meant for the new folder. That it would
            // otherwise run in the old one proves nothing against it.
            if before == Joint::And && !skipping.is_empty() && enters_new_folder(node, &ended) {
                skipping.iter_mut().for_each(|state| state.cwd = None);
            }
            states = settle(skipping.into_iter().chain(ended));
            before = *joint;
        }
        states
    }

    fn in_background(&mut self, node: &Node, states: Vec<State>, io: Io) -> Vec<State> {
        self.detach();
        let mut ended = Vec::new();
        for state in &states {
            ended.extend(self.subshell(node, state, Io { background: true, stake: Stake::Nothing, ..io }));
        }
        ended.into_iter().map(|state| state.with_status(Some(true))).collect()
    }

    fn pipeline(&mut self, stages: &[Node], mut state: State, io: Io) -> Vec<State> {
        let Some((last, earlier)) = stages.split_last() else { return vec![state] };
        let mut input = io.input.map(String::from);
        for (index, stage) in earlier.iter().enumerate() {
            let captured = io.captured || stages[index + 1..].iter().take(STAGES_AHEAD).any(uses_its_input);
            let stage_io = Io {
                input: input.as_deref(),
                piped: io.piped || index > 0,
                captured,
                stake: if state.pipefail { io.stake.apart() } else { Stake::Nothing },
                ..io
            };
            let silent = State { output: String::new(), ..state.clone() };
            let ended = merge(self.run(stage, silent, stage_io)).unwrap_or_default();
            let is_told = captured && !ended.output.contains(ANY);
            input = is_told.then_some(ended.output);
            state.made = ended.made;
            state.git = ended.git;
        }
        let io = Io { input: input.as_deref(), piped: true, ..io };
        // zsh runs the last stage in the shell itself.
        let ended = if state.is_zsh() { self.run(last, state, io) } else { self.subshell(last, &state, io) };
        without_status(ended)
    }
}

/// The states in which the command after a joint runs, and those in which it is skipped.
fn part_at(joint: Joint, states: Vec<State>) -> (Vec<State>, Vec<State>) {
    if matches!(joint, Joint::Then | Joint::Background) {
        return (states, Vec::new());
    }
    let Fork { passed, failed } = fork(states);
    if joint == Joint::And { (passed, failed) } else { (failed, passed) }
}

/// Whether the node is a `cd` that ended in a folder which is not on disk yet.
fn enters_new_folder(node: &Node, ended: &[State]) -> bool {
    let Node::Simple(simple) = node else { return false };
    let is_new = |state: &State| state.cwd.as_ref().is_none_or(|cwd| !cwd.exists());
    simple.name().is_some_and(|name| among("cd pushd", name)) && ended.iter().any(is_new)
}

fn uses_its_input(stage: &Node) -> bool {
    let Node::Simple(simple) = stage else { return true };
    simple.words.iter().take(3).filter_map(Word::plain).any(|word| among(INPUT_USERS, word))
}
