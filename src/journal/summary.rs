//! How a session stands, in a few counts that are quick to get however long its log is.
//!
//! A summary is a fold of the log up to some offset, and is kept beside it. Whoever appends brings it
//! forward every [`STRIDE`] bytes, so a reader has little left to fold. It is only a cache for
//! display: it is not signed, nothing is decided by it, and without it the log is read from its start.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::entry::{Change, Dated, Fact, FileState, Outcome, Ruling};
use super::log::Log;
use crate::ids::{AgentId, RepoPath};
use crate::limits::SILENCE;
use crate::{clock, files};

/// Bytes of log after which the kept summary is brought forward.
const STRIDE: u64 = 16 << 10;
/// Bytes of earlier entries that an appender will fold. An older release's log may have far more.
const APPENDERS_SHARE: u64 = 16 * STRIDE;
/// Breaches that are followed one by one, to know when they are put back. All are counted.
const FOLLOWED: usize = 200;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// Where the entries that it has taken end.
    offset: u64,
    /// Whether the session has ended, and not been taken up again.
    has_ended: bool,
    /// The subagents that have not stopped, and when each was last heard from.
    unstopped: BTreeMap<AgentId, String>,
    denied: usize,
    would_deny: usize,
    flagged: usize,
    unseen: usize,
    /// The agents that stopped with a term unmet.
    unmet: BTreeSet<AgentId>,
    breaches: Vec<Breach>,
    /// The breaches for which that list had no room, by agent.
    further_breaches: BTreeMap<AgentId, usize>,
    /// The agents whose process had gone when that was last looked at. No log tells of it.
    #[serde(skip)]
    lost: BTreeSet<AgentId>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Breach {
    agent: AgentId,
    path: RepoPath,
    /// The file before it.
    before: Option<FileState>,
    put_back_by: Option<AgentId>,
}

/// What is worth a glance, in one session or several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Subagents at work.
    pub running: usize,
    pub denied: usize,
    /// Calls that went on because the policy only observes.
    pub would_deny: usize,
    /// Files that were changed outside a contract, and have not been put back.
    pub breaches: usize,
    /// Agents that stopped with a term unmet.
    pub unmet: usize,
    /// Calls that got past sdc.
    pub flagged: usize,
    /// Commands whose changes sdc could not see.
    pub unseen: usize,
}

impl Summary {
    /// Finds the agents that have not ended, and whose process has.
    pub fn look_for_crashes(&mut self, has_lost_process: impl Fn(&AgentId) -> bool) {
        let unended = self.unstopped.keys().cloned().chain([AgentId::main()]);
        self.lost = unended.filter(has_lost_process).collect();
    }

    /// The summary of the whole log as it is now.
    pub(super) fn of(log: &Log) -> Result<Self> {
        let length = files::optional(log.path.metadata())?.map_or(0, |file| file.len());
        let mut summary = Self::kept(log, length);
        let unread = length - summary.offset;
        if unread > 0 {
            summary.read_on(log)?;
        }
        if unread > STRIDE {
            // In a state folder that cannot be written, the next reader only takes as long again.
            let _ = summary.keep(log);
        }
        Ok(summary)
    }

    /// Called when an entry has taken the log from `old_length` to `length`.
    pub(super) fn keep_up(log: &Log, old_length: u64, length: u64) {
        if old_length / STRIDE == length / STRIDE {
            return;
        }
        let mut summary = Self::kept(log, old_length);
        if old_length - summary.offset <= APPENDERS_SHARE {
            // The entry is in the log, and no call may fail for the sake of a cache.
            let _ = summary.read_on(log).and_then(|()| summary.keep(log));
        }
    }

    fn file(log: &Log) -> PathBuf {
        log.path.with_extension("summary")
    }

    /// The kept summary if it can be of a log that is `length` bytes long, or else an empty one.
    fn kept(log: &Log, length: u64) -> Self {
        let bytes = std::fs::read(Self::file(log)).unwrap_or_default();
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(summary) if summary.offset <= length => summary,
            _ => Self::default(),
        }
    }

    fn keep(&self, log: &Log) -> Result<()> {
        files::replace(&Self::file(log), &serde_json::to_vec(self)?)
    }

    fn read_on(&mut self, log: &Log) -> Result<()> {
        self.offset = log.read_from(self.offset, |record| self.take(&record.into()))?;
        Ok(())
    }

    /// Adds the next entry of the log.
    pub fn take(&mut self, Dated { ts, entry }: &Dated) {
        let agent = &entry.agent;
        if let Some(heard) = self.unstopped.get_mut(agent)
            && matches!(entry.fact, Fact::Finished(_))
        {
            heard.clone_from(ts);
        }
        match &entry.fact {
            Fact::SessionStarted { .. } => self.has_ended = false,
            Fact::SessionEnded { .. } => self.has_ended = true,
            Fact::AgentStarted { .. } => self.note_at_work(agent, ts),
            Fact::Judged(judged) => {
                self.note_at_work(agent, ts);
                self.count_ruling(&judged.ruling);
            }
            Fact::Validated { ruling, .. } => self.count_ruling(ruling),
            Fact::KernelRefused { .. } => self.denied += 1,
            Fact::Finished(finished) if finished.flag.is_some() => self.flagged += 1,
            Fact::NotSeen(_) => self.unseen += 1,
            Fact::Stopped { outcome: Outcome::Retry, .. } => {}
            Fact::Stopped { ruling, .. } => self.note_stop(agent, ruling),
            Fact::Reverted { target, changes, .. } => return self.note_revert(agent, target, changes),
            _ => {}
        }
        for change in entry.fact.changes() {
            self.note_change(agent, change);
        }
    }

    fn note_at_work(&mut self, agent: &AgentId, ts: &str) {
        if !agent.is_main() {
            self.unstopped.insert(agent.clone(), ts.into());
        }
    }

    fn count_ruling(&mut self, ruling: &Ruling) {
        match ruling {
            Ruling::Denied(_) => self.denied += 1,
            Ruling::Observed(_) => self.would_deny += 1,
            Ruling::Allowed | Ruling::Asked(_) => {}
        }
    }

    fn note_stop(&mut self, agent: &AgentId, ruling: &Ruling) {
        self.unstopped.remove(agent);
        if ruling.denial().is_some() {
            self.unmet.insert(agent.clone());
        } else {
            self.unmet.remove(agent);
        }
    }

    fn note_change(&mut self, agent: &AgentId, change: &Change) {
        let mut is_followed = false;
        for breach in self.breaches.iter_mut().filter(|breach| breach.path == change.path) {
            let is_its_own = breach.agent == *agent;
            is_followed |= is_its_own;
            if change.after == breach.before {
                breach.put_back_by = Some(agent.clone());
            } else if is_its_own && change.breach.is_some() {
                breach.put_back_by = None;
            }
        }
        if is_followed || change.breach.is_none() {
            return;
        }
        if self.breaches.len() < FOLLOWED {
            self.breaches.push(Breach {
                agent: agent.clone(),
                path: change.path.clone(),
                before: change.before.clone(),
                put_back_by: None,
            });
        } else {
            *self.further_breaches.entry(agent.clone()).or_default() += 1;
        }
    }

    /// `revert` has undone the changes of `target`, which may be an earlier revert.
    fn note_revert(&mut self, revert: &AgentId, target: &AgentId, changes: &[Change]) {
        let mut others = changes.len();
        for breach in &mut self.breaches {
            if !changes.iter().any(|change| change.path == breach.path) {
                continue;
            }
            if breach.agent == *target {
                breach.put_back_by = Some(revert.clone());
                others = others.saturating_sub(1);
            } else if breach.put_back_by.as_ref() == Some(target) {
                breach.put_back_by = None;
            }
        }
        // Which files these were is not known, so the revert's other files are taken to be among them.
        if let Some(further) = self.further_breaches.get_mut(target) {
            *further = further.saturating_sub(others);
        }
    }

    /// Whether the subagent is at work. One can outlive its session, but not a client that crashed.
    pub fn is_running(&self, agent: &AgentId, now: SystemTime) -> bool {
        let Some(heard) = self.unstopped.get(agent) else { return false };
        !self.is_lost(agent) && clock::parse(heard).is_some_and(|heard| clock::since(heard, now) < SILENCE)
    }

    /// Whether the agent's client has gone, and its end was not recorded.
    pub fn is_lost(&self, agent: &AgentId) -> bool {
        let has_ended = if agent.is_main() { self.has_ended } else { !self.unstopped.contains_key(agent) };
        !has_ended && self.lost.contains(agent)
    }

    /// Whether the session has ended, or its client has crashed.
    pub fn has_ended(&self) -> bool {
        self.has_ended || self.is_lost(&AgentId::main())
    }

    pub fn counts(&self, now: SystemTime) -> Counts {
        let standing = self.breaches.iter().filter(|breach| breach.put_back_by.is_none()).count();
        Counts {
            running: self.unstopped.keys().filter(|agent| self.is_running(agent, now)).count(),
            denied: self.denied,
            would_deny: self.would_deny,
            breaches: standing + self.further_breaches.values().sum::<usize>(),
            unmet: self.unmet.len(),
            flagged: self.flagged,
            unseen: self.unseen,
        }
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            running: sum.running + more.running,
            denied: sum.denied + more.denied,
            would_deny: sum.would_deny + more.would_deny,
            breaches: sum.breaches + more.breaches,
            unmet: sum.unmet + more.unmet,
            flagged: sum.flagged + more.flagged,
            unseen: sum.unseen + more.unseen,
        })
    }
}
