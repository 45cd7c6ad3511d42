//! The shell lines that an agent ran, and how each ended.

use std::collections::{HashMap, VecDeque};

use crate::ids::CallId;
use crate::journal::entry::Outcome;

/// Lines that are remembered for one agent. The oldest make room.
const REMEMBERED: usize = 2000;

#[derive(Default)]
pub struct Commands {
    remembered: VecDeque<Command>,
    /// How many came before those.
    forgotten: usize,
    /// Each call's last line, by its number among all. Every call that ends is looked up, whatever its tool.
    numbers: HashMap<Option<CallId>, usize>,
}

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
        self.remembered.iter()
    }

    pub(super) fn begin(&mut self, call: Option<CallId>, line: String, is_required: bool) {
        if self.remembered.len() == REMEMBERED {
            self.forget_oldest();
        }
        self.numbers.insert(call.clone(), self.forgotten + self.remembered.len());
        self.remembered.push_back(Command { call, line, outcome: None, is_required, is_outdated: false });
    }

    pub(super) fn end(&mut self, call: Option<&CallId>, outcome: Outcome) {
        if let Some(at) = self.position(call) {
            self.remembered[at].outcome = Some(outcome);
        }
    }

    pub(super) fn line_of(&self, call: Option<&CallId>) -> Option<String> {
        Some(self.remembered[self.position(call)?].line.clone())
    }

    /// A call has changed a file, which the commands before it have not seen.
    pub(super) fn note_change(&mut self, by: Option<&CallId>) {
        let earlier = self.position(by).unwrap_or(self.remembered.len());
        for command in self.remembered.range_mut(..earlier).rev().take_while(|command| !command.is_outdated) {
            command.is_outdated = true;
        }
    }

    fn position(&self, call: Option<&CallId>) -> Option<usize> {
        Some(self.numbers.get(&call.cloned())? - self.forgotten)
    }

    fn forget_oldest(&mut self) {
        let Some(oldest) = self.remembered.pop_front() else { return };
        if self.numbers.get(&oldest.call) == Some(&self.forgotten) {
            self.numbers.remove(&oldest.call);
        }
        self.forgotten += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_finds_its_last_line_while_the_oldest_make_room() {
        let call = |number: usize| Some(CallId::new(number.to_string()));
        let mut commands = Commands::default();
        for number in 0..REMEMBERED {
            commands.begin(call(number), format!("line {number}"), false);
        }
        commands.begin(call(1), "again".into(), false);
        commands.begin(None, "no id".into(), false);

        assert_eq!(commands.line_of(call(0).as_ref()), None);
        assert_eq!(commands.line_of(call(1).as_ref()).as_deref(), Some("again"));
        assert_eq!(commands.line_of(call(2).as_ref()).as_deref(), Some("line 2"));
        assert_eq!(commands.line_of(None).as_deref(), Some("no id"));
        assert_eq!(commands.numbers.len(), REMEMBERED);
    }
}
