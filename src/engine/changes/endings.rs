//! Closes the commands that have no last event of their own, so that none takes the blame for what follows.

use anyhow::Result;

use super::calls::worth_telling;
use crate::engine::binding::Held;
use crate::engine::refs::Ended;
use crate::engine::{Engine, Stop};
use crate::history::{Closing, Lifetime};
use crate::ids::{AgentId, CallId};

impl Engine<'_> {
    /// Settles the changes of an agent that has given its answer. Returns warnings.
    pub(in crate::engine) fn changes_at_stop(&self, held: &Held, stop: &Stop) -> Vec<String> {
        self.or_warn(held, || {
            self.settle_patches(held, None)?;
            let of_refs =
                self.record_refs(Ended::Agent { agent: &held.agent, commands_go_on: stop.commands_go_on });
            let history = self.history();
            let agent = self.author(&held.agent, None);
            history.agent_moved_on(&agent.session, &agent.agent)?;
            history.close_commands(Closing::Finished, |author, lifetime| {
                match lifetime {
                    // The main agent's stop speaks for the whole session.
                    Some(Lifetime::Background) if held.agent.is_main() => {
                        !stop.commands_go_on && author.session == agent.session
                    }
                    Some(Lifetime::Background) => !stop.commands_go_on && author.is_same_agent(&agent),
                    // The main agent stops after every answer, and what it has left running goes on.
                    Some(Lifetime::Detached) => !held.agent.is_main() && author.is_same_agent(&agent),
                    Some(Lifetime::Call | Lifetime::Inline) | None => false,
                }
            })?;
            // What the witness could not see shows only here.
            let is_always_compared = !held.agent.is_main() && history.last_compared()?.is_some();
            let warning = if is_always_compared { self.compare()? } else { self.compare_if_needed()? };
            self.publish_for(&held.agent)?;
            Ok(warning.or(of_refs))
        })
    }

    /// Closes the background commands that the host says have ended. Returns warnings.
    pub(in crate::engine) fn changes_at_end_of(&self, calls: &[CallId], held: &Held) -> Vec<String> {
        self.or_warn(held, || {
            self.history().close_commands(Closing::Finished, |author, _| {
                author.call.as_ref().is_some_and(|call| calls.contains(call))
            })?;
            let warning = self.compare_if_needed()?;
            self.publish()?;
            Ok(warning.or(self.record_refs(Ended::Tasks(calls))))
        })
    }

    /// Closes the main agent's commands. The host does not wait, so comparing is left to whoever next
    /// looks at the checkout or the log. Subagents can outlive a session, and end with their host.
    pub(in crate::engine) fn changes_at_session_end(&self, held: &Held) -> Vec<String> {
        self.or_warn(held, || {
            self.history().session_ended(&self.journal.session().name)?;
            Ok(None)
        })
    }

    /// Closes a call that the user refused, and that so never ran.
    pub(in crate::engine) fn close_refused_call(&self, agent: &AgentId, call: &CallId) -> Result<()> {
        if !self.is_on_disk() {
            return Ok(());
        }
        self.unwatch_refs(call)?;
        self.history().call_refused(&self.author(agent, Some(call)))
    }

    /// Closes all that an agent which was killed has open, and settles its changes.
    pub(in crate::engine) fn close_agent(&self, held: &Held) -> Result<()> {
        if !self.is_on_disk() {
            return Ok(());
        }
        self.settle_patches(held, None)?;
        let agent = &held.agent;
        let session = self.journal.session();
        self.history().agent_ended(&session.name, agent)?;
        self.close_calls(Ended::Agent { agent, commands_go_on: false })?;
        // Its checkout need not be the caller's.
        super::catch_up(session)?;
        self.publish_for(agent)
    }

    /// An agent may stop and a session end, whatever has become of the history.
    fn or_warn(&self, held: &Held, work: impl FnOnce() -> Result<Option<String>>) -> Vec<String> {
        if !self.is_on_disk() {
            return Vec::new();
        }
        match work() {
            Ok(warning) => worth_telling(warning, held),
            Err(error) => vec![format!("changes were not recorded: {error:#}")],
        }
    }
}
