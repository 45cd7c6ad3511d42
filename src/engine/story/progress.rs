//! Follows an agent's calls from start to end, to know which `must_run` rules it has met since the last write.

use std::collections::{BTreeSet, HashMap};

use crate::ids::{CallId, RepoPath};
use crate::journal::entry::Outcome;
use crate::judge::Satisfied;

/// Calls that are followed at once. One that the user refused never ends.
const OPEN: usize = 32;

#[derive(Default)]
pub struct Progress {
    open: Vec<Tracked>,
    /// The calls that succeeded and still meet a rule.
    succeeded: Vec<Tracked>,
    writes: usize,
    /// When each call began that can change files, and that no `must_run` rule asks for.
    other_work: HashMap<CallId, String>,
}

struct Tracked {
    id: Option<CallId>,
    began: String,
    /// The files that it names for writing.
    named: Vec<RepoPath>,
    satisfies: Satisfied,
}

impl Progress {
    pub fn begin(&mut self, ts: &str, id: Option<CallId>, named: Vec<RepoPath>, satisfies: Satisfied) {
        if named.is_empty() && satisfies == Satisfied::default() {
            return;
        }
        if self.open.len() > OPEN {
            self.open.remove(0);
        }
        self.open.push(Tracked { id, began: ts.into(), named, satisfies });
    }

    /// Returns the files that the call has written, if it succeeded.
    pub fn end(&mut self, id: Option<&CallId>, outcome: Outcome) -> Vec<RepoPath> {
        let Some(at) = self.open.iter().rposition(|call| call.id.as_ref() == id) else { return Vec::new() };
        let mut call = self.open.remove(at);
        if outcome != Outcome::Ok {
            return Vec::new();
        }
        let written = std::mem::take(&mut call.named);
        if !written.is_empty() {
            self.note_write(id);
        }
        self.succeeded.retain(|earlier| earlier.satisfies != call.satisfies);
        self.succeeded.push(call);
        written
    }

    /// A file has changed, which outdates every run that began before, save the one that changed it:
    /// a formatter, or a test that leaves a report, meets its own rule.
    pub fn note_write(&mut self, by: Option<&CallId>) {
        self.writes += 1;
        for call in self.open.iter_mut().chain(&mut self.succeeded) {
            call.satisfies.unless_changed.clear();
            if by.is_none() || call.id.as_ref() != by {
                call.satisfies.rules.clear();
            }
        }
        self.succeeded.retain(|call| call.satisfies != Satisfied::default());
    }

    /// Notes the start of a call that can change files, and that no `must_run` rule asks for.
    pub fn begin_other_work(&mut self, ts: &str, id: CallId) {
        self.other_work.insert(id, ts.into());
    }

    pub fn start_of_other_work(&self, id: &CallId) -> Option<&str> {
        self.other_work.get(id).map(String::as_str)
    }

    /// Outdates the runs that began before the time `ts`.
    pub fn outdate_before(&mut self, ts: &str) {
        for call in self.open.iter_mut().filter(|call| call.began.as_str() < ts) {
            call.satisfies = Satisfied::default();
        }
        self.succeeded.retain(|call| call.began.as_str() >= ts);
    }

    /// How often a write has been noted.
    pub fn writes(&self) -> usize {
        self.writes
    }

    pub fn rules_met(&self) -> BTreeSet<String> {
        let all = self.succeeded.iter().map(|call| &call.satisfies);
        all.flat_map(|met| met.rules.iter().chain(&met.unless_changed)).cloned().collect()
    }
}
