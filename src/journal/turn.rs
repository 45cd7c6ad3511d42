//! An agent's turn: sdc deals with one event of an agent at a time.
//!
//! So a budget cannot be spent twice, and an event that arrives twice finds the entry of the first.
//! Other agents are not held up, however long the turn takes.

use std::fs::File;

use anyhow::Result;

use super::entry::Entry;
use super::log::{Clue, Depth};
use super::{Journal, Mask};
use crate::files;
use crate::ids::AgentId;
use crate::limits::TURN_WAIT;

/// The agent's lock as a value. It is the first in the lock order.
pub struct Turn<'a> {
    journal: &'a Journal,
    agent: AgentId,
    /// A journal in memory has one user, and needs no lock.
    _lock: Option<File>,
}

impl Journal {
    pub fn begin(&self, agent: &AgentId) -> Result<Turn<'_>> {
        let mut lock = None;
        if let Some(session) = self.session_on_disk() {
            lock = Some(files::open_locked(&session.turn_file(agent), TURN_WAIT)?);
        }
        Ok(Turn { journal: self, agent: agent.clone(), _lock: lock })
    }
}

impl Turn<'_> {
    /// The agent's recent entry for the same event, if that has arrived before. It does when the
    /// hook is installed twice.
    pub fn earlier(&self, clue: Clue, is_same: impl Fn(&Entry) -> bool) -> Result<Option<Entry>> {
        self.journal.lock()?.find(clue, Depth::Recent, |entry| entry.agent == self.agent && is_same(entry))
    }

    /// Adds an entry to the log, under the session's lock.
    pub fn commit(&self, entry: Entry, mask: &Mask) -> Result<()> {
        self.journal.lock()?.commit(entry, mask)
    }
}
