//! The session's lock as a value. Whatever changes the log or the agents' state is a method of it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::entry::{Dated, Entry, Fact, Judged, Maker};
use super::log::{Appender, Clue, Depth, Record};
use super::medium::Medium;
use super::store::{Binding, Launch, Sealed, Tally};
use super::{Journal, Mask};
use crate::contract::{Contract, Fields};
use crate::files;
use crate::ids::{AgentId, CallId};

/// A journal that nobody else can write to, for as long as this lives.
pub struct Locked<'a> {
    journal: &'a Journal,
    end: End<'a>,
}

/// The end of the log.
enum End<'a> {
    File(Box<Appender<'a>>),
    Memory(&'a RefCell<Vec<Record>>),
}

impl Journal {
    /// Takes the session's lock. It is the last in the lock order, and is held for no slow work.
    pub fn lock(&self) -> Result<Locked<'_>> {
        let end = match &self.medium {
            Medium::Disk => End::File(self.session.log().lock(&self.key, self.project.as_deref())?.into()),
            Medium::Memory(memory) => End::Memory(&memory.records),
        };
        Ok(Locked { journal: self, end })
    }

    /// Has an agent that is already bound look for waiting contracts at its next call.
    pub fn rebind(&self, agent: &AgentId) -> Result<()> {
        if !self.is_bound(agent) {
            return Ok(());
        }
        let locked = self.lock()?;
        match self.binding(agent)? {
            Some(binding) => locked.save_binding(&Binding { awaited: true, ..binding }),
            None => Ok(()),
        }
    }
}

impl Locked<'_> {
    /// Adds an entry to the log, with secrets and forbidden text masked.
    pub fn commit(&mut self, entry: Entry, mask: &Mask) -> Result<()> {
        match &mut self.end {
            End::File(appender) => appender.commit(entry, mask),
            End::Memory(records) => {
                records.borrow_mut().push(mask.apply(entry.into()));
                Ok(())
            }
        }
    }

    /// The offset at which the next entry will be.
    pub fn length(&self) -> u64 {
        match &self.end {
            End::File(appender) => appender.length(),
            End::Memory(records) => records.borrow().len() as u64,
        }
    }

    /// The latest entry with `clue` that `wanted` picks.
    pub fn find(
        &mut self,
        clue: Clue,
        depth: Depth,
        wanted: impl FnMut(&Entry) -> bool,
    ) -> Result<Option<Entry>> {
        match &mut self.end {
            End::File(appender) => appender.find(clue, depth, wanted),
            End::Memory(records) => {
                let records = records.borrow();
                let candidates =
                    records.iter().rev().take(depth.records()).filter(|record| clue.fits(record));
                Ok(candidates.map(|record| Dated::from(record.clone()).entry).find(wanted))
            }
        }
    }

    /// How an agent's call was judged before it ran.
    pub fn judgement_of(&mut self, agent: &AgentId, call: &CallId) -> Result<Option<Judged>> {
        let is_its = |entry: &Entry| entry.agent == *agent && matches!(entry.fact, Fact::Judged(_));
        match self.find(Clue::Call(call), Depth::Far, is_its)? {
            Some(Entry { fact: Fact::Judged(judged), .. }) => Ok(Some(*judged)),
            _ => Ok(None),
        }
    }

    /// The calls that an agent has been let make since it last started or stopped, and that have not ended.
    pub fn open_calls(&mut self, agent: &AgentId) -> Result<Vec<Judged>> {
        // The walk goes backwards, so a call is open if its start is met before any end.
        let mut met = BTreeSet::new();
        let mut open = Vec::new();
        self.walk_back(agent, |fact| {
            match fact {
                Fact::SessionStarted { .. } | Fact::AgentStarted { .. } | Fact::Stopped { .. } => {
                    return ControlFlow::Break(());
                }
                Fact::Finished(finished) => {
                    met.insert(finished.call.id.clone());
                }
                Fact::Judged(judged) => {
                    let is_unmet = met.insert(judged.call.id.clone());
                    let has_an_end = judged.call.id.is_some() && judged.maker == Maker::Model;
                    if is_unmet && has_an_end && judged.ruling.lets_through() {
                        open.push((**judged).clone());
                    }
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok(open)
    }

    /// Shows `visit` an agent's facts, from the latest, until it breaks off. In a long log it is shown
    /// the latest ones again each time that the search goes further back.
    fn walk_back(&mut self, agent: &AgentId, mut visit: impl FnMut(&Fact) -> ControlFlow<()>) -> Result<()> {
        let is_far_enough = |entry: &Entry| entry.agent == *agent && visit(&entry.fact).is_break();
        self.find(Clue::Agent(agent), Depth::Far, is_far_enough).map(drop)
    }

    /// Flushes the log to disk and notes its last record, so that a log cut short is found.
    pub fn seal(&mut self) -> Result<()> {
        match &mut self.end {
            End::File(appender) => appender.seal(),
            End::Memory(_) => Ok(()),
        }
    }

    pub fn save_binding(&self, binding: &Binding) -> Result<()> {
        self.write(&self.journal.session.binding(&binding.agent), binding)
    }

    /// Forgets an agent's binding and what it has spent. Its entries stay.
    pub fn unbind(&self, agent: &AgentId) -> Result<()> {
        let Journal { session, medium, .. } = self.journal;
        medium.remove(&session.tally(agent).path)?;
        medium.remove(&session.binding(agent).path).map(drop)
    }

    pub fn save_tally(&self, agent: &AgentId, tally: &Tally) -> Result<()> {
        self.write(&self.journal.session.tally(agent), tally)
    }

    pub fn save_launch(&self, launch: &Launch) -> Result<()> {
        self.write(&self.journal.session.launch(&launch.call), launch)
    }

    pub fn end_launch(&self, call: &CallId) -> Result<()> {
        self.journal.medium.remove(&self.journal.session.launch(call).path).map(drop)
    }

    /// Drops the launches that `is_over` picks.
    pub fn end_launches(&self, is_over: impl Fn(&Launch) -> bool) -> Result<()> {
        for launch in self.journal.launches()? {
            if is_over(&launch) {
                self.end_launch(&launch.call)?;
            }
        }
        Ok(())
    }

    /// Signs a contract and files it under the call that delegates.
    pub fn file_contract(&self, call: &CallId, mut fields: Fields) -> Result<Contract> {
        let Journal { session, key, medium, .. } = self.journal;
        fields.filed_for = Some(session.filing_mark(call));
        let contract = fields.sign(key)?;
        medium.write(&session.contract_file(call), contract.to_json().as_bytes())?;
        Ok(contract)
    }

    /// Takes a waiting contract off the register, so that no second agent gets it.
    pub fn claim(&self, waiting: &Path) -> Result<()> {
        let Journal { session, medium, .. } = self.journal;
        if let Some(contract) = files::read(waiting)? {
            medium
                .write(&session.project.claimed().join(waiting.file_name().unwrap_or_default()), &contract)?;
        }
        medium.remove(waiting).map(drop)
    }

    fn write(&self, file: &Sealed, value: &impl Serialize) -> Result<()> {
        self.journal.medium.write(&file.path, &file.seal(value, &self.journal.key)?)
    }
}
