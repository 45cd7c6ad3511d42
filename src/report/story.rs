//! A session's records, folded into what each agent did.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::contract::Secret;
use crate::journal::log::{Change, Integrity, Kind, Log, Logged, Outcome, Profile, Record};
use crate::journal::store::MAIN;

/// Entries of one kind that are listed for an agent. All are counted.
const LISTED: usize = 200;
/// Paths that are remembered, as read or as announced writes, in one session.
const PATHS: usize = 400_000;

#[derive(Default)]
pub struct Story {
    pub project: PathBuf,
    pub started: String,
    pub ended: String,
    pub agents: Vec<Agent>,
    pub contested: Vec<Contested>,
    pub integrity: Integrity,
    by_id: HashMap<String, usize>,
    paths: usize,
}

/// Something that happened at one call.
#[derive(Clone, Debug, Serialize)]
pub struct Incident {
    pub ts: String,
    pub tool: String,
    pub code: String,
    pub detail: String,
    /// Whether it was only recorded, because the policy observes.
    pub observed: bool,
}

/// The first entries of a kind, and how many there were.
#[derive(Clone, Debug, Default)]
pub struct Tallied {
    pub count: usize,
    pub listed: Vec<Incident>,
}

/// All that one agent did to one file.
#[derive(Clone, Debug)]
pub struct Touched {
    pub change: Change,
    pub ts: String,
    /// Whether someone else changed the file between this agent's changes.
    pub interleaved: bool,
    pub reverted: bool,
    /// How the last change became known: `tool`, `observed`, `kernel` or `revert`.
    pub source: &'static str,
}

/// A change that one of several agents made.
#[derive(Clone, Debug)]
pub struct Contested {
    pub change: Change,
    pub ts: String,
    pub candidates: Vec<String>,
}

#[derive(Default)]
pub struct Agent {
    pub id: String,
    pub profile: Profile,
    pub contract_id: String,
    pub started: String,
    pub ended: String,
    pub stopped: bool,
    pub calls: usize,
    pub warnings: usize,
    pub reads: BTreeSet<String>,
    /// The paths that its allowed calls set out to write.
    pub writes: BTreeSet<String>,
    /// Those of calls that succeeded, and all that it changed.
    pub written: BTreeSet<String>,
    pub files: BTreeMap<String, Touched>,
    pub denials: Tallied,
    pub unknown: Tallied,
    pub flags: Tallied,
    /// What was still due when it ended.
    pub unmet: Vec<Incident>,
    /// The `must_run` rules met since its last write.
    pub ran: BTreeSet<String>,
    /// For a revert, the agent whose changes it undid.
    pub reverts: Option<String>,
    /// The writes and `must_run` rules of calls that have not ended.
    pending: Vec<(Option<String>, Vec<String>, Vec<String>)>,
}

impl Story {
    /// Reads a whole log, checking its chain. `wanted` picks the records.
    pub fn read(log: &Log, key: Option<&Secret>, wanted: impl Fn(&Record) -> bool) -> Result<Self> {
        let mut story = Self::default();
        story.integrity = log.read(key, |mut record| {
            if let Some(project) = record.project.take() {
                story.project = crate::text::path::decode(&project);
            }
            if wanted(&record) {
                story.take(record);
            } else if let Some(profile) = record.profile {
                story.agent_mut(&record.agent).profile = *profile;
            }
        })?;
        Ok(story)
    }

    /// Reads from `offset` on, unchecked.
    pub fn read_from(log: &Log, offset: u64) -> Result<Self> {
        let mut story = Self::default();
        log.read_from(offset, |record| story.take(record))?;
        Ok(story)
    }

    pub fn agent(&self, id: &str) -> Option<&Agent> {
        self.agents.get(*self.by_id.get(id)?)
    }

    /// The agents that `id` started, and theirs, each with its depth below it.
    pub fn beneath(&self, id: &str) -> Vec<(usize, &Agent)> {
        let mut children: HashMap<&str, Vec<&Agent>> = HashMap::new();
        for agent in self.agents.iter().filter(|agent| agent.id != MAIN && agent.id != id) {
            let known = self.by_id.contains_key(&agent.profile.parent) || agent.profile.parent == id;
            children.entry(if known { &agent.profile.parent } else { MAIN }).or_default().push(agent);
        }
        let mut of = |id: &str, depth: usize| {
            children.remove(id).unwrap_or_default().into_iter().rev().map(move |agent| (depth, agent))
        };
        let (mut found, mut open) = (Vec::new(), Vec::from_iter(of(id, 1)));
        while let Some((depth, agent)) = open.pop() {
            open.extend(of(&agent.id, depth + 1));
            found.push((depth, agent));
        }
        found
    }

    fn agent_mut(&mut self, id: &str) -> &mut Agent {
        let at = self.by_id.get(id).copied().unwrap_or_else(|| {
            self.by_id.insert(id.into(), self.agents.len());
            self.agents.push(Agent { id: id.into(), ..Agent::default() });
            self.agents.len() - 1
        });
        &mut self.agents[at]
    }

    fn take(&mut self, mut record: Record) {
        if self.started.is_empty() {
            self.started.clone_from(&record.ts);
        }
        self.ended.clone_from(&record.ts);
        if !record.candidates.is_empty() {
            let contested =
                |change| Contested { change, ts: record.ts.clone(), candidates: record.candidates.clone() };
            return self.contested.extend(record.changes.into_iter().map(contested));
        }
        // Undoing a revert brings back what it undid.
        let (mut undone, mut reverted) = (record.reverts.clone(), true);
        for _ in 0..self.agents.len() {
            let Some(id) = undone else { break };
            let agent = self.agent_mut(&id);
            record.changes.iter().for_each(|change| {
                agent.files.get_mut(&change.path).into_iter().for_each(|file| file.reverted = reverted)
            });
            (undone, reverted) = (agent.reverts.clone(), !reverted);
        }
        let id = [&mut record.agent, &mut record.subagent]
            .into_iter()
            .map(std::mem::take)
            .find(|id| !id.is_empty());
        let room = self.paths < PATHS;
        let agent = self.agent_mut(id.as_deref().unwrap_or(MAIN));
        let before = agent.reads.len() + agent.writes.len();
        agent.take(record, room);
        self.paths += agent.reads.len() + agent.writes.len() - before;
    }
}

impl Tallied {
    fn add(&mut self, record: &Record, detail: &str) {
        self.count += 1;
        if self.listed.len() < LISTED {
            self.listed.push(Incident::of(record, detail));
        }
    }
}

impl Incident {
    fn of(record: &Record, detail: &str) -> Self {
        Self {
            ts: record.ts.clone(),
            tool: record.tool.clone(),
            code: record.code.clone(),
            detail: detail.into(),
            observed: record.observed,
        }
    }
}

impl Agent {
    /// The files that are not as it found them.
    pub fn changed(&self) -> impl Iterator<Item = &Touched> {
        self.files.values().filter(|file| !file.reverted && file.change.before != file.change.after)
    }

    pub fn breaches(&self) -> impl Iterator<Item = &Touched> {
        self.files.values().filter(|file| file.change.breach.is_some())
    }

    fn take(&mut self, mut record: Record, room: bool) {
        if self.started.is_empty() {
            self.started.clone_from(&record.ts);
        }
        self.ended.clone_from(&record.ts);
        if !record.contract_id.is_empty() {
            self.contract_id = std::mem::take(&mut record.contract_id);
        }
        if let Some(profile) = record.profile.take() {
            self.profile = *profile;
        }
        self.reverts = self.reverts.take().or(record.reverts.take());
        self.warnings += record.warnings.len();
        if let Some(flag) = &record.flag {
            self.flags.add(&record, flag);
        }
        match record.event {
            Kind::SubagentStop | Kind::Stop if record.outcome == Some(Outcome::Retry) => {}
            Kind::SubagentStop | Kind::Stop => {
                self.stopped = true;
                self.unmet = record.detail.lines().map(|line| Incident::of(&record, line)).collect();
            }
            Kind::SessionEnd => self.stopped = true,
            // A command under `sdc run` is a call of its own, and no event marks its end.
            Kind::Kernel if record.tool == "run" && record.outcome == Some(Outcome::Confined) => {
                (self.calls, self.stopped) = (self.calls + 1, true);
            }
            _ if record.is_denied() => self.denials.add(&record, &record.detail),
            _ => {}
        }
        for change in std::mem::take(&mut record.changes) {
            self.change(change, &record);
        }
        if record.is_call() || record.event == Kind::Validate {
            self.calls += 1;
            self.stopped = false;
            if record.ran() {
                self.start(record, room);
            }
        } else if matches!(record.event, Kind::PostToolUse | Kind::PostToolUseFailure)
            && let Some(at) = self.pending.iter().rposition(|(call, ..)| *call == record.tool_use_id)
            && let (_, writes, rules) = self.pending.remove(at)
            && record.outcome == Some(Outcome::Ok)
        {
            if !writes.is_empty() {
                self.ran.clear();
            }
            self.written.extend(writes.into_iter().filter(|_| room));
            self.ran.extend(rules);
        }
    }

    fn start(&mut self, record: Record, room: bool) {
        if let Some(what) = record.unknown() {
            self.unknown.add(&record, record.command.as_deref().unwrap_or(what));
        }
        for effect in record.effects.into_iter().filter(|_| room) {
            match effect {
                Logged::Read(path) | Logged::Search(path) => _ = self.reads.insert(path),
                Logged::Write(path) => _ = self.writes.insert(path),
                _ => {}
            }
        }
        if !record.kept.is_empty() || !record.satisfies.is_empty() {
            // Calls that the user refused never end.
            self.pending.drain(..self.pending.len().saturating_sub(32));
            self.pending.push((
                record.tool_use_id,
                record.kept.into_iter().map(|file| file.path).collect(),
                record.satisfies,
            ));
        }
    }

    fn change(&mut self, mut change: Change, record: &Record) {
        let source = match record.event {
            Kind::Observed => "observed",
            Kind::Kernel => "kernel",
            Kind::Revert => "revert",
            _ => "tool",
        };
        self.ran.clear();
        self.written.insert(change.path.clone());
        let mut interleaved = false;
        if let Some(earlier) = self.files.remove(&change.path) {
            change.breach = change.breach.or(earlier.change.breach);
            match earlier.change.after == change.before {
                _ if earlier.reverted => {}
                true => (change.before, interleaved) = (earlier.change.before, earlier.interleaved),
                // The comparison of the tree reports a script's change after a later one by a tool.
                false if change.after == earlier.change.before && source == "observed" => {
                    (change.after, interleaved) = (earlier.change.after, earlier.interleaved);
                }
                false => (change.before, interleaved) = (earlier.change.before, true),
            }
        }
        self.files.insert(
            change.path.clone(),
            Touched { change, ts: record.ts.clone(), interleaved, reverted: false, source },
        );
    }
}
