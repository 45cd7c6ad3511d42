//! The starts and ends of sessions, agents and background tasks.

use std::time::SystemTime;

use anyhow::Result;

use super::event::logged_id;
use super::{Caller, Engine, Response, Start};
use crate::clock;
use crate::contract::{BLOCK_FORM, Terms};
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Delivery, Entry, Fact, Profile};
use crate::journal::log::{Clue, Depth};
use crate::journal::{Mask, Turn};
use crate::text::plain;

/// What the parent is taught, in under 150 words.
const LESSON: [&str; 3] = [
    "sdc can hold a subagent to a contract. When delegated work should stay in a scope, put one block in the Agent prompt:",
    BLOCK_FORM,
    "Other keys: read, forbid, tools, deny_tools, max_calls, max_minutes, output, must_write. `write = []` is read-only. \
     Give parallel agents scopes that do not overlap. To grant a running agent one more file, send it a block with `add_write`. \
     You get a receipt of what each agent really changed. The sdc:delegation skill has the rest.",
];
const STANDING_TERMS: &str = "sdc holds you to these terms, besides any contract block in your prompt. If the task needs more, say so in your report.";

impl Engine<'_> {
    pub(super) fn session_started(
        &mut self,
        caller: &Caller,
        start: Start,
        delivery: &Delivery,
    ) -> Result<Response> {
        let held = self.hold(caller)?;
        let turn = self.journal.begin(&held.agent)?;
        if is_repeat(&turn, delivery)? {
            return Ok(Response::default());
        }
        let profile = Profile {
            agent_type: caller.agent_type.clone(),
            links: held.chain.links.clone(),
            ..Profile::default()
        };
        turn.commit(
            held.entry(Fact::SessionStarted { profile, delivery: delivery.clone() }),
            &Mask::default(),
        )?;
        if start == Start::Afresh && held.chain.any(Terms::have_budget) {
            self.start_clock(&held.agent, caller.time)?;
        }

        let standing = self.standing();
        let mut response = Response::telling(LESSON.map(String::from).into());
        if standing.policy.require_contract {
            response.context.push("This project requires a block in every Agent prompt.".into());
        }
        for terms in held.chain.enforced().describe() {
            response.context.push(format!("Your own calls are held to: {}", plain(&terms)));
        }
        if let Some(broken) = &standing.broken {
            response
                .notices
                .push(format!("sdc: no subagent can start until the policy is mended: {}", plain(broken)));
        }
        Ok(response)
    }

    /// The host may not say yet which call started the agent, so it is bound at its first call instead.
    pub(super) fn agent_started(&self, caller: &Caller, delivery: &Delivery) -> Result<Response> {
        let agent = &caller.agent;
        let turn = self.journal.begin(agent)?;
        if agent.is_main() || is_repeat(&turn, delivery)? {
            return Ok(Response::default());
        }
        let mut profile = None;
        let chain = match self.journal.binding(agent)? {
            Some(resumed) => self.chain_of(&resumed)?,
            None => {
                let chain = self.standing_chain(&caller.agent_type)?;
                let agent_type = caller.agent_type.clone();
                profile = Some(Profile { agent_type, links: chain.links.clone(), ..Profile::default() });
                chain
            }
        };
        turn.commit(
            Entry::new(agent, Fact::AgentStarted { profile, delivery: delivery.clone() }),
            &Mask::default(),
        )?;
        self.start_clock(agent, caller.time)?;

        let mut context: Vec<_> =
            chain.enforced().describe().iter().map(|terms| format!("- {}", plain(terms))).collect();
        if !context.is_empty() {
            context.insert(0, STANDING_TERMS.into());
        }
        Ok(Response::telling(context))
    }

    /// Gives the main agent the receipts of its background agents.
    pub(super) fn tasks_ended(
        &mut self,
        caller: &Caller,
        agents: &[AgentId],
        calls: &[CallId],
        delivery: &Delivery,
    ) -> Result<Response> {
        let held = self.hold(caller)?;
        let turn = self.journal.begin(&held.agent)?;
        if is_repeat(&turn, delivery)? {
            return Ok(Response::default());
        }
        let calls: Vec<_> = calls.iter().map(logged_id).collect();
        let warnings = self.changes_at_end_of(&calls, &held);
        let ended = Entry::new(&held.agent, Fact::TasksEnded { calls, delivery: delivery.clone() });
        turn.commit(ended.with_warnings(warnings), &Mask::of(&held.chain))?;

        let mut receipts = Vec::new();
        for agent in agents.iter().filter(|agent| self.journal.is_bound(agent)) {
            receipts.push(self.receipt(agent)?);
        }
        Ok(Response::telling(receipts))
    }

    /// The host does not wait long for this, so it takes no turn.
    pub(super) fn session_ended(&mut self, caller: &Caller, delivery: &Delivery) -> Result<Response> {
        // The log is sealed whatever has become of the contract.
        let warnings = match self.hold(caller) {
            Ok(held) => self.changes_at_session_end(&held),
            Err(_) => Vec::new(),
        };
        let mut locked = self.journal.lock()?;
        let clue = Clue::Event(&delivery.digest);
        if locked.find(clue, Depth::Recent, |_| true)?.is_none_or(|last| !came_another_way(&last, delivery)) {
            let ended = Entry::new(&caller.agent, Fact::SessionEnded { delivery: delivery.clone() });
            locked.commit(ended.with_warnings(warnings), &Mask::default())?;
        }
        locked.end_launches(|_| true)?;
        locked.seal()?;
        Ok(Response::default())
    }

    /// Starts the clock of `max_minutes` at `start`, or starts it again.
    pub fn start_clock(&self, agent: &AgentId, start: SystemTime) -> Result<()> {
        self.update_tally(agent, start, |tally| tally.started = clock::millis(start))
    }
}

/// Whether another installation of the hook has recorded an event that has no call id.
pub fn is_repeat(turn: &Turn, delivery: &Delivery) -> Result<bool> {
    let last = turn.earlier(Clue::Event(&delivery.digest), |_| true)?;
    Ok(last.is_some_and(|last| came_another_way(&last, delivery)))
}

/// The same event through the same installation is a new one: an agent can stop twice with the same words.
fn came_another_way(entry: &Entry, delivery: &Delivery) -> bool {
    entry.fact.delivery().is_some_and(|earlier| earlier.via != delivery.via)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lesson_is_short_and_its_block_is_valid() {
        let lesson = LESSON.join("\n");
        assert!(lesson.split_whitespace().count() < 150);
        assert!(crate::contract::Block::of_task(&lesson).unwrap().is_some());
    }
}
