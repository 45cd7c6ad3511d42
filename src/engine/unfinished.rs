//! Calls and agents that end with no event of their own: the user refused the call, or killed the agent.

use std::time::SystemTime;

use anyhow::Result;

use super::binding::Held;
use super::event::logged_id;
use super::story::Story;
use super::{Caller, Engine, Response};
use crate::contract::Terms;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Delivery, Ending, Entry, Fact, Finished, Judged, Outcome};
use crate::journal::log::{Clue, Depth};
use crate::journal::store::{Binding, Session};
use crate::journal::{Mask, Turn};

impl Engine<'_> {
    /// Closes those of `calls` that were let through and never ran.
    pub(super) fn calls_answered(&mut self, caller: &Caller, calls: &[CallId]) -> Result<Response> {
        let mut refused = Vec::new();
        for call in calls {
            if self.if_open(&caller.agent, call)?.is_some() {
                refused.push(call);
            }
        }
        if refused.is_empty() {
            return Ok(Response::default());
        }
        let held = self.hold(caller)?;
        let turn = self.journal.begin(&held.agent)?;
        for call in refused {
            // Another installation of the hook may have closed it since.
            if let Some(judged) = self.if_open(&held.agent, call)? {
                self.close_call(&turn, &held, &judged, Outcome::Refused)?;
                self.refund(&held, &judged)?;
            }
        }
        Ok(Response::default())
    }

    /// How a call was judged, if it was let through and has not ended.
    fn if_open(&self, agent: &AgentId, call: &CallId) -> Result<Option<Judged>> {
        let is_start_or_end = |entry: &Entry| {
            entry.agent == *agent && matches!(entry.fact, Fact::Judged(_) | Fact::Finished(_))
        };
        let last = self.journal.lock()?.find(Clue::Call(&logged_id(call)), Depth::Far, is_start_or_end)?;
        match last.map(|entry| entry.fact) {
            Some(Fact::Judged(judged)) if judged.ruling.lets_through() => Ok(Some(*judged)),
            _ => Ok(None),
        }
    }

    /// Closes every call that an agent has open, when none of them can be running any more.
    pub(super) fn close_open_calls(&self, turn: &Turn, held: &Held) -> Result<()> {
        let open = self.journal.lock()?.open_calls(&held.agent)?;
        for judged in open {
            self.close_call(turn, held, &judged, Outcome::Interrupted)?;
        }
        Ok(())
    }

    fn close_call(&self, turn: &Turn, held: &Held, judged: &Judged, outcome: Outcome) -> Result<()> {
        let finished = Finished {
            call: judged.call.clone(),
            ending: Ending::Error,
            outcome,
            changes: Vec::new(),
            flag: None,
            note: String::new(),
        };
        turn.commit(held.entry(Fact::Finished(finished)), &Mask::default())?;
        let Some(call) = &judged.call.id else { return Ok(()) };
        if outcome == Outcome::Refused {
            self.close_refused_call(&held.agent, call)?;
        }
        self.journal.lock()?.end_launches(|launch| logged_id(&launch.call) == *call && launch.agent.is_none())
    }

    /// Gives back what a call that never ran was charged.
    fn refund(&self, held: &Held, judged: &Judged) -> Result<()> {
        if !held.chain.any(Terms::have_budget) {
            return Ok(());
        }
        let story = Story::from_journal(&self.journal, held.offset())?;
        let written = story.agent(&held.agent).map(|agent| &agent.written);
        self.update_tally(&held.agent, SystemTime::now(), |tally| {
            tally.calls = tally.calls.saturating_sub(1);
            for file in &judged.kept {
                if !written.is_some_and(|written| written.contains(&file.path)) {
                    tally.files.remove(&file.path);
                }
            }
        })
    }

    /// Whether an agent whose home this is has started and not ended.
    pub(super) fn is_running(&self, agent: &AgentId) -> Result<bool> {
        let Some(session) = self.journal.session_on_disk() else { return Ok(false) };
        // A session that an earlier release began has only the launch.
        Ok(session.is_running(agent)
            || self.journal.launches()?.iter().any(|launch| launch.agent.as_ref() == Some(agent)))
    }

    /// Ends those of the tasks that the host has stopped which are agents, and still run. Returns
    /// warnings, since the event is another agent's and must not fail for this.
    pub(super) fn end_the_killed<'t>(&self, tasks: impl IntoIterator<Item = &'t AgentId>) -> Vec<String> {
        let mut warnings = Vec::new();
        for task in tasks {
            if let Err(error) = self.end_if_running(task) {
                warnings.push(format!("the end of agent {task} was not recorded: {error:#}"));
            }
        }
        warnings
    }

    fn end_if_running(&self, agent: &AgentId) -> Result<()> {
        let Some(here) = self.journal.session_on_disk() else { return Ok(()) };
        let mut home = match self.at_other_home(agent)? {
            Some(home) => home,
            None => self.at(here.clone())?,
        };
        home.end_killed(agent, Comparison::Now)
    }

    /// The agents that run in this session, as far as sdc knows, and that cannot be among the host's `tasks`.
    pub(super) fn missing_from(&self, tasks: &[AgentId]) -> Vec<AgentId> {
        let present = self.journal.session_on_disk().and_then(|here| here.agents_present().ok());
        let is_missing = |(agent, home): &(AgentId, Session)| {
            let binding = || home.binding(agent).read(self.journal.key()).ok().flatten();
            tasks.is_empty() || (!tasks.contains(agent) && binding().as_ref().is_some_and(is_a_task_itself))
        };
        present.into_iter().flatten().filter(is_missing).map(|(agent, _)| agent).collect()
    }

    /// Records the end of an agent whose home this is, with what it leaves undone.
    pub(super) fn end_killed(&mut self, agent: &AgentId, comparison: Comparison) -> Result<()> {
        if !self.is_running(agent)? {
            return Ok(());
        }
        let caller = Caller::now(agent.clone(), "", self.workspace.project().into());
        let mut warnings = Vec::new();
        // It has ended whatever has become of its contract.
        let held = self.hold(&caller).unwrap_or_else(|error| {
            warnings.push(format!("its terms were not checked: {error:#}"));
            self.without_terms(agent)
        });
        let turn = self.journal.begin(agent)?;
        if !self.is_running(agent)? {
            return Ok(());
        }
        if comparison == Comparison::Now
            && let Err(error) = self.close_agent(&held)
        {
            warnings.push(format!("changes were not recorded: {error:#}"));
        }
        self.close_open_calls(&turn, &held)?;
        let ruling = self.left_undone(&held)?;
        let stopped = Fact::Stopped { outcome: Outcome::Killed, ruling, delivery: Delivery::default() };
        turn.commit(held.entry(stopped).with_warnings(warnings), &Mask::of(&held.chain))?;
        self.release(&held, Outcome::Killed).map(drop)
    }
}

/// When the checkout is compared for what a killed agent's commands changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Now,
    /// The host is exiting and does not wait, so it is left to whoever next reads the log.
    Later,
}

/// Whether the host lists an agent under its own id. Any other runs as part of some task.
fn is_a_task_itself(binding: &Binding) -> bool {
    binding.parent.is_none() && binding.call.is_some() && binding.role.is_subagent()
}
