//! The shell lines that an agent ran, and how each ended.

use std::collections::VecDeque;

use crate::ids::CallId;
use crate::journal::entry::Outcome;

/// Lines that are remembered for one agent. The oldest make room.
const REMEMBERED: usize = 2000;

#[derive(Default)]
pub struct Commands(VecDeque<Command>);

pub struct Command {
    call: Option<CallId>,
    pub line: String,
    /// None until it has returned.
    pub outcome: Option<Outcome>,
    /// Whether it is one that `must_run` asks for.
    pub is_required: bool,
    /// Whether another call of the agent's has changed a file since.
    pub is_outdated: bool,
}

impl Commands {
    pub fn iter(&self) -> impl Iterator<Item = &Command> {
        self.0.iter()
    }

    pub(super) fn begin(&mut self, call: Option<CallId>, line: String, is_required: bool) {
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(Command { call, line, outcome: None, is_required, is_outdated: false });
    }

    pub(super) fn end(&mut self, call: Option<&CallId>, outcome: Outcome) {
        if let Some(at) = self.position(call) {
            self.0[at].outcome = Some(outcome);
        }
    }

    pub(super) fn line_of(&self, call: Option<&CallId>) -> Option<String> {
        Some(self.0[self.position(call)?].line.clone())
    }

    /// A call has changed a file, which the commands before it have not seen.
    pub(super) fn note_change(&mut self, by: Option<&CallId>) {
        let earlier = self.position(by).unwrap_or(self.0.len());
        for command in self.0.range_mut(..earlier).rev().take_while(|command| !command.is_outdated) {
            command.is_outdated = true;
        }
    }

    fn position(&self, call: Option<&CallId>) -> Option<usize> {
        self.0.iter().rposition(|command| command.call.as_ref() == call)
    }
}
