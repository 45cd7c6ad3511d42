//! The starts and ends of sessions, agents and background tasks.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use super::binding::launch_named;
use super::event::logged_id;
use super::unfinished::Comparison;
use super::{Caller, Ended, Engine, Response, Start};
use crate::analysis::call::LaunchKind;
use crate::clock;
use crate::contract::{BLOCK_FORM, Chain, Terms};
use crate::ids::AgentId;
use crate::journal::entry::{Delivery, Entry, Fact, Profile};
use crate::journal::log::{Clue, Depth};
use crate::journal::store::Launch;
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
        let bell = self.take_the_screen()?;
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
        let lesson = self.host.lesson().unwrap_or_else(|| LESSON.join("\n"));
        let mut response = Response { bell, ..Response::telling(vec![lesson]) };
        response.notices.extend(self.gaps(&held.chain.links));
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

    /// Takes over from the session that was on the screen, if one was. Returns the bell.
    fn take_the_screen(&self) -> Result<Option<PathBuf>> {
        let Some(session) = self.journal.session_on_disk() else { return Ok(None) };
        session.note_process(&AgentId::main(), self.host.process())?;
        let desk = session.desk();
        if let Some(earlier) = session.take_over(self.host.process())? {
            earlier.desk().move_to(&desk)?;
        }
        if !desk.bell.exists() {
            desk.ring()?;
        }
        Ok(Some(desk.bell))
    }

    /// The host may not say yet which call started the agent, so it is bound at its first call instead.
    pub(super) fn agent_started(&mut self, caller: &Caller, delivery: &Delivery) -> Result<Response> {
        let agent = &caller.agent;
        if agent.is_main() {
            return Ok(Response::default());
        }
        self.forget_namesake(agent)?;
        let resumed = if self.journal.is_bound(agent) { Some(self.hold(caller)?) } else { None };
        let turn = self.journal.begin(agent)?;
        if is_repeat(&turn, delivery)? {
            return Ok(Response::default());
        }
        let Some(held) = resumed else {
            let agent_type = self.type_at_start(caller)?;
            let chain = self.standing_chain(&agent_type)?;
            // Until it is bound, it cannot be told from the guest's, and must not get into two logs.
            if !self.guest_is_launching()? {
                let profile = Some(Profile { agent_type, links: chain.links.clone(), ..Profile::default() });
                let started = Fact::AgentStarted { profile, delivery: delivery.clone() };
                turn.commit(Entry::new(agent, started), &Mask::default())?;
                self.start_clock(agent, caller.time)?;
            }
            return Ok(standing_terms(&chain));
        };

        if self.is_running(agent)? {
            // The host has moved it to another process, and cut off what it was doing. Its clock runs on.
            self.close_agent(&held)?;
            self.close_open_calls(&turn, &held)?;
        } else {
            self.start_clock(agent, caller.time)?;
        }
        let started = Fact::AgentStarted { profile: None, delivery: delivery.clone() };
        turn.commit(Entry::new(agent, started), &Mask::default())?;
        self.update_tally(agent, caller.time, |tally| tally.receipt = None)?;
        Ok(standing_terms(&held.chain))
    }

    /// A teammate in a process of its own has its name for an id. If a new call gives that name again,
    /// this is another agent, and must not be held to the earlier one's terms and budgets.
    fn forget_namesake(&self, agent: &AgentId) -> Result<()> {
        if !self.host.works_for_another_session() {
            return Ok(());
        }
        let locked = self.journal.lock()?;
        let Some(earlier) = self.journal.binding(agent)? else { return Ok(()) };
        let is_new = |launch: &Launch| {
            let is_for_it = match &launch.agent {
                Some(started) => started == agent,
                None => launch.name.is_some() && launch.name == earlier.name,
            };
            is_for_it && earlier.call.as_ref() != Some(&launch.call)
        };
        if !self.journal.launches()?.iter().any(is_new) {
            return Ok(());
        }
        locked.end_launches(|launch| earlier.call.as_ref() == Some(&launch.call))?;
        locked.unbind(agent)
    }

    /// The type of an agent that is starting. The host may give a teammate's name instead.
    fn type_at_start(&self, caller: &Caller) -> Result<String> {
        if let Some(origin) = self.host.origin(&caller.agent) {
            return Ok(origin.type_of(caller).into());
        }
        let launches = self.journal.launches()?;
        let own = launches.iter().find(|launch| launch.agent.as_ref() == Some(&caller.agent));
        Ok(match own.or_else(|| launch_named(&caller.agent_type, &launches)) {
            Some(launch) if launch.name.as_ref() == Some(&caller.agent_type) => launch.agent_type.clone(),
            _ => caller.agent_type.clone(),
        })
    }

    /// Gives an agent the receipts of the background agents that a prompt tells of.
    pub(super) fn prompted(
        &mut self,
        caller: &Caller,
        ended: &Ended,
        delivery: &Delivery,
    ) -> Result<Response> {
        let held = self.hold(caller)?;
        let turn = self.journal.begin(&held.agent)?;
        if ended.agents.is_empty() {
            // The user's refusal of a call, or Esc, ends the turn with no event. Their next prompt is the first sign.
            if self.host.runs_calls_in_turn() {
                self.note_new_call(&held)?;
                self.close_open_calls(&turn, &held)?;
            }
            return Ok(Response::default());
        }
        if is_repeat(&turn, delivery)? {
            return Ok(Response::default());
        }
        let mut warnings = self.end_the_killed(ended.killed.iter().filter(|task| **task != held.agent));
        let calls: Vec<_> = ended.calls.iter().map(logged_id).collect();
        warnings.extend(self.changes_at_end_of(&calls, &held));
        let told = Entry::new(&held.agent, Fact::TasksEnded { calls, delivery: delivery.clone() });
        turn.commit(told.with_warnings(warnings), &Mask::of(&held.chain))?;
        self.journal.lock()?.end_launches(|launch| {
            launch.kind == LaunchKind::Workflow && ended.calls.contains(&launch.call)
        })?;

        let mut response = Response::telling(self.journal.take_mail(&held.agent)?);
        // Other agents have theirs by mail.
        if held.agent.is_main() {
            for task in &ended.agents {
                let other_home = self.at_other_home_of(task.as_str())?;
                let home = other_home.as_ref().unwrap_or(self);
                match home.bound_as(task.as_str())? {
                    Some(binding) => home.leave_receipt(&binding, self.journal.session())?,
                    None if home.journal.is_bound(task) => response.context.push(home.receipt(task)?),
                    None => {}
                }
            }
        }
        Ok(response)
    }

    /// The host waits three seconds at most for this, so the seal comes first and nothing is compared.
    pub(super) fn session_ended(&mut self, caller: &Caller, delivery: &Delivery) -> Result<Response> {
        self.seal_session(caller, delivery)?;
        let Some(here) = self.journal.session_on_disk() else { return Ok(Response::default()) };
        let present = here.agents_present()?;
        for (agent, home) in &present {
            self.at(home.clone())?.end_killed(agent, Comparison::Later)?;
        }
        // The launch of an agent that has moved to another process lasts until that agent ends.
        self.journal
            .lock()?
            .end_launches(|launch| launch.agent.as_ref().is_none_or(|agent| !here.is_running(agent)))?;
        if !present.is_empty() {
            self.seal_again()?;
        }
        for home in here.homes_of_guests()? {
            self.at(home)?.seal_again()?;
        }
        Ok(Response::default())
    }

    pub(super) fn session_replaced(&mut self, caller: &Caller, delivery: &Delivery) -> Result<Response> {
        let sealed = self.seal_session(caller, delivery);
        if let (Some(session), Some(process)) = (self.journal.session_on_disk(), self.host.process()) {
            session.hand_over(process)?;
        }
        sealed.map(|()| Response::default())
    }

    /// Records the session's end and seals its log. It takes no turn, and the history's lock only afterwards.
    fn seal_session(&mut self, caller: &Caller, delivery: &Delivery) -> Result<()> {
        {
            let mut locked = self.journal.lock()?;
            let last = locked.find(Clue::Event(&delivery.digest), Depth::Recent, |_| true)?;
            if last.is_none_or(|last| !came_another_way(&last, delivery)) {
                let ended = Fact::SessionEnded { delivery: delivery.clone() };
                locked.commit(Entry::new(&caller.agent, ended), &Mask::default())?;
            }
            locked.seal()?;
        }
        // There is nobody left to warn. Commands that stay open are closed once their host has gone.
        self.changes_at_session_end(&self.without_terms(&caller.agent));
        Ok(())
    }

    /// Starts the clock of `max_minutes` at `start`, or starts it again.
    pub fn start_clock(&self, agent: &AgentId, start: SystemTime) -> Result<()> {
        self.update_tally(agent, start, |tally| tally.started = clock::millis(start))
    }
}

/// What an agent is told when it starts.
fn standing_terms(chain: &Chain) -> Response {
    let mut context: Vec<_> =
        chain.enforced().describe().iter().map(|terms| format!("- {}", plain(terms))).collect();
    if !context.is_empty() {
        context.insert(0, STANDING_TERMS.into());
    }
    Response::telling(context)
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
