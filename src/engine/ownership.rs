//! Tells the judge what in the repository is an agent's own, and who else is at work there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::binding::Held;
use super::{Engine, Knowledge};
use crate::effect::{Action, Effect, GitEffect, Work};
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::entry::{Fact, Outcome, RefKind, RefMove};
use crate::journal::store::Binding;
use crate::judge::{Evidence, Neighbour, Shared};
use crate::limits::DELEGATION_DEPTH;

/// Another session that has been silent for this long may have crashed, and its agents do not count as running.
const SILENCE: Duration = Duration::from_secs(10 * 60);

impl Engine<'_> {
    /// What the judge must know of the others in the repository, if the call touches their work.
    pub(super) fn shared_git_state(&self, action: &Action, held: &Held) -> Result<Option<Shared>> {
        let has = |test: fn(&GitEffect) -> bool| {
            action.effects.iter().any(|effect| matches!(effect, Effect::Git(effect) if test(effect)))
        };
        let discards = has(|effect| matches!(effect, GitEffect::Discard { .. }));
        let switches = has(|effect| matches!(effect, GitEffect::Switch { .. }));
        // A transcript does not say what the repository held at the time.
        if (!discards && !switches) || self.setting.knowledge == Knowledge::Transcript {
            return Ok(None);
        }
        let family = Family::of(&self.journal.bindings()?);
        let mut shared = Shared::default();
        if discards {
            self.journal.entries_from(held.offset(), |dated| {
                if let Fact::RefsMoved { moves, .. } = &dated.entry.fact
                    && family.includes(&held.agent, &dated.entry.agent)
                {
                    moves.iter().for_each(|moved| note_made(moved, &mut shared.made));
                }
            })?;
        }
        if switches {
            let is_kin =
                |other: &AgentId| family.includes(&held.agent, other) || family.includes(other, &held.agent);
            shared.beside = self.running_in(&self.journal, &is_kin)?;
            shared.beside.extend(self.running_in_other_sessions()?);
        }
        Ok(Some(shared))
    }

    /// The subagents of a session that have started and not stopped.
    fn running_in(
        &self,
        journal: &Journal,
        is_left_out: &dyn Fn(&AgentId) -> bool,
    ) -> Result<Vec<Neighbour>> {
        let mut running = BTreeSet::new();
        journal.entries_from(0, |dated| match dated.entry.fact {
            Fact::Bound { .. } | Fact::AgentStarted { .. } | Fact::Judged(_) => {
                running.insert(dated.entry.agent);
            }
            Fact::Stopped { outcome, .. } if outcome != Outcome::Retry => {
                running.remove(&dated.entry.agent);
            }
            _ => {}
        })?;
        let mut neighbours = Vec::new();
        for agent in running.iter().filter(|agent| !agent.is_main() && !is_left_out(agent)) {
            let (name, folder) = match (journal.binding(agent), self.host.origin(agent)) {
                (Ok(Some(binding)), _) => (binding.name, binding.folder),
                // It has yet to make its first call.
                (_, Some(origin)) if !origin.parent.as_ref().is_some_and(is_left_out) => {
                    (origin.name, origin.worktree.unwrap_or_else(|| self.workspace.project().into()))
                }
                _ => continue,
            };
            if let Some(top) = self.workspace.checkout_of(&self.workspace.target(&folder).real) {
                let name = name.unwrap_or_else(|| format!("agent {agent}"));
                neighbours.push(Neighbour { name, checkout: top.into() });
            }
        }
        Ok(neighbours)
    }

    fn running_in_other_sessions(&self) -> Result<Vec<Neighbour>> {
        let Some(own) = self.journal.session_on_disk() else { return Ok(Vec::new()) };
        let mut neighbours = Vec::new();
        for session in own.project.sessions()? {
            let silence =
                session.last_written().and_then(|written| written.elapsed().ok()).unwrap_or_default();
            if silence > SILENCE {
                break;
            }
            // A session that has ended has no launches. One that is damaged is no reason to refuse.
            let journal = Journal::on_disk(session, None)?;
            if journal.session().name != own.name
                && journal.launches().is_ok_and(|launches| !launches.is_empty())
            {
                neighbours.extend(self.running_in(&journal, &|_| false).unwrap_or_default());
            }
        }
        Ok(neighbours)
    }
}

/// Each subagent's parent, where that is a subagent.
pub(super) struct Family(BTreeMap<AgentId, AgentId>);

impl Family {
    pub fn of(bindings: &[Binding]) -> Self {
        Self(
            bindings
                .iter()
                .filter_map(|binding| Some((binding.agent.clone(), binding.parent.clone()?)))
                .collect(),
        )
    }

    /// Whether `agent` is `head`, or beneath it.
    pub fn includes(&self, head: &AgentId, agent: &AgentId) -> bool {
        let mut line =
            std::iter::successors(Some(agent), |agent| self.0.get(*agent)).take(DELEGATION_DEPTH + 1);
        head.is_main() || line.any(|above| above == head)
    }
}

fn note_made(moved: &RefMove, made: &mut BTreeMap<Work, Evidence>) {
    let evidence = if moved.inferred { Evidence::Inferred } else { Evidence::Proven };
    made.extend(moved.commits.iter().map(|commit| (Work::Commit(commit.id.clone()), evidence)));
    let Some(subject) = moved.subject() else { return };
    if moved.from.is_none() {
        made.insert(subject, evidence);
    } else if moved.to.is_none() && moved.kind != RefKind::Stash {
        // Whoever takes the name next owns it.
        made.remove(&subject);
    }
}
