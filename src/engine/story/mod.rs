//! A session's entries, folded into what each agent did. Duties, receipts and the audit work from it.

mod agent;
mod commands;
mod files;
mod find;
mod progress;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;

pub use agent::{Agent, Incident};
pub use files::Touched;
pub use find::{Found, Matches, find_agent, find_agents, find_session};

use crate::contract::Secret;
use crate::ids::{AgentId, CallId, RepoPath};
use crate::journal::Journal;
use crate::journal::entry::{Change, Dated, Fact, Source};
use crate::journal::log::{Integrity, Log};
use crate::limits::DELEGATION_DEPTH;

/// Paths that are remembered, as read or as announced writes, in one session.
const PATHS: usize = 400_000;

#[derive(Default)]
pub struct Story {
    pub project: PathBuf,
    pub started: String,
    pub ended: String,
    pub agents: Vec<Agent>,
    pub contested: Vec<Contested>,
    /// The changes that are no agent's.
    pub outside: BTreeMap<RepoPath, Touched>,
    pub integrity: Integrity,
    by_id: HashMap<AgentId, usize>,
    paths: usize,
}

/// A change that one of several agents made. If it has a breach, none of them may write the file.
#[derive(Clone, Debug)]
pub struct Contested {
    pub change: Change,
    pub ts: String,
    pub candidates: Vec<AgentId>,
}

impl Story {
    /// Reads a whole log, checking its chain. Of the entries before the time `since`, only who the
    /// agents are is taken.
    pub fn read(log: &Log, key: Option<&Secret>, since: &str) -> Result<Self> {
        let mut story = Self::default();
        story.integrity = log.read(key, |record| {
            if let Some(project) = record.project() {
                story.project = project;
            }
            let dated = Dated::from(record);
            if dated.ts.as_str() >= since {
                story.take(dated);
            } else if let Some(profile) = dated.entry.fact.profile() {
                story.agent_mut(&dated.entry.agent).profile = profile.clone();
            }
        })?;
        Ok(story)
    }

    /// Reads from `offset` on, unchecked.
    pub fn from_journal(journal: &Journal, offset: u64) -> Result<Self> {
        let mut story = Self::default();
        journal.entries_from(offset, |dated| story.take(dated))?;
        Ok(story)
    }

    pub fn agent(&self, id: &AgentId) -> Option<&Agent> {
        self.agents.get(*self.by_id.get(id)?)
    }

    /// The agents that `id` started, and theirs, each after its parent and with its depth below `id`.
    pub fn beneath(&self, id: &AgentId) -> Vec<(usize, &Agent)> {
        let main = AgentId::main();
        let mut children: HashMap<&AgentId, Vec<&Agent>> = HashMap::new();
        for agent in self.agents.iter().filter(|agent| !agent.id.is_main() && agent.id != *id) {
            let parent = match &agent.profile.parent {
                Some(parent) if parent == id || self.by_id.contains_key(parent) => parent,
                _ => &main,
            };
            children.entry(parent).or_default().push(agent);
        }
        let mut found = Vec::new();
        let mut open = Vec::new();
        let mut next = Some((0, id));
        while let Some((depth, parent)) = next {
            let own = children.remove(parent).unwrap_or_default();
            open.extend(own.into_iter().rev().map(|child| (depth + 1, child)));
            let child = open.pop();
            found.extend(child);
            next = child.map(|(depth, child)| (depth, &child.id));
        }
        found
    }

    fn agent_mut(&mut self, id: &AgentId) -> &mut Agent {
        let at = match self.by_id.get(id) {
            Some(at) => *at,
            None => {
                self.by_id.insert(id.clone(), self.agents.len());
                self.agents.push(Agent::new(id.clone()));
                self.agents.len() - 1
            }
        };
        &mut self.agents[at]
    }

    /// Adds the next entry of the log.
    pub fn take(&mut self, dated: Dated) {
        if self.started.is_empty() {
            self.started.clone_from(&dated.ts);
        }
        self.ended.clone_from(&dated.ts);
        match &dated.entry.fact {
            Fact::Observed(observed) if !observed.candidates.is_empty() => {
                for change in &observed.changes {
                    let candidates = observed.candidates.clone();
                    self.contested.push(Contested {
                        change: change.clone(),
                        ts: dated.ts.clone(),
                        candidates,
                    });
                }
                self.note_possible_write(&observed.candidate_calls);
                return;
            }
            Fact::Outside { changes } => {
                for change in changes {
                    let touched = Touched::new(change.clone(), &dated.ts, Source::Outside, None);
                    let earlier = self.outside.remove(&change.path);
                    self.outside.insert(change.path.clone(), touched.after(earlier));
                }
                return;
            }
            Fact::Reverted { target, changes, .. } => self.mark_reverted(target, changes),
            _ => {}
        }

        let has_room = self.paths < PATHS;
        let agent = self.agent_mut(&dated.entry.agent);
        let paths_before = agent.reads.len() + agent.writes.len();
        let writes_before = agent.progress.writes();
        agent.take(dated, has_room);
        let new_paths = agent.reads.len() + agent.writes.len() - paths_before;
        if agent.progress.writes() > writes_before {
            let parent = agent.profile.parent.clone();
            self.note_write_beneath(parent);
        }
        self.paths += new_paths;
    }

    /// Undoing a revert brings back what that undid, and so on down the line.
    fn mark_reverted(&mut self, target: &AgentId, changes: &[Change]) {
        let mut next = Some(target.clone());
        let mut is_reverted = true;
        for _ in 0..=self.agents.len() {
            let Some(id) = next else { break };
            let agent = self.agent_mut(&id);
            for change in changes {
                if let Some(file) = agent.files.get_mut(&change.path) {
                    file.reverted = is_reverted;
                }
            }
            next = agent.reverts.clone();
            is_reverted = !is_reverted;
        }
    }

    /// A change that any of `calls` could have made outdates the earlier checks of their agents, and of
    /// those agents' parents. Not so for an agent whose own check could have made it, or `must_run` could
    /// never be met in a busy checkout.
    ///
    /// Such a change is logged only when the last of the calls returns, so checks may have run since.
    fn note_possible_write(&mut self, calls: &BTreeMap<AgentId, CallId>) {
        for (id, call) in calls {
            let began = self.agent(id).and_then(|agent| agent.progress.start_of_other_work(call));
            let Some(began) = began.map(String::from) else { continue };
            let mut next = Some(id.clone());
            for _ in 0..=DELEGATION_DEPTH {
                let Some(at) = next.and_then(|id| self.by_id.get(&id)) else { break };
                let agent = &mut self.agents[*at];
                // A parent that is a candidate itself goes by its own call.
                if agent.id == *id || !calls.contains_key(&agent.id) {
                    agent.progress.outdate_before(&began);
                }
                next = agent.profile.parent.clone();
            }
        }
    }

    /// A child's write is its parents' too, so the checks that they have run are out of date.
    fn note_write_beneath(&mut self, mut parent: Option<AgentId>) {
        for _ in 0..DELEGATION_DEPTH {
            let Some(at) = parent.and_then(|id| self.by_id.get(&id)) else { break };
            let above = &mut self.agents[*at];
            above.progress.note_write(None);
            parent = above.profile.parent.clone();
        }
    }
}
