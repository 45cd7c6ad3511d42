//! What follows an agent's end: its launches lapse, its parent gets a receipt, and the user a notice.

use std::time::SystemTime;

use anyhow::Result;

use super::binding::Held;
use super::story::Story;
use super::{Engine, Ticket, notices};
use crate::analysis::call::{LaunchKind, Work};
use crate::files;
use crate::ids::AgentId;
use crate::journal::entry::Outcome;
use crate::journal::store::{Binding, Item, Receipt, Role, Session, Tally};

impl Engine<'_> {
    /// Winds up an agent whose end has been recorded. Returns the notice, if it has had trouble.
    pub(super) fn release(&self, held: &Held, outcome: Outcome) -> Result<Option<String>> {
        let agent = &held.agent;
        let own_call = held.binding.as_ref().and_then(|binding| binding.call.as_ref());
        self.journal.lock()?.end_launches(|launch| {
            // Another call may be starting a teammate with the same id.
            let started_it =
                launch.agent.as_ref() == Some(agent) && own_call.is_none_or(|call| *call == launch.call);
            // A call that its agent has outlived without an event of its own never ran.
            let never_ran =
                launch.parent == *agent && launch.agent.is_none() && launch.kind != LaunchKind::Workflow;
            started_it || never_ran
        })?;
        if let Some(binding) = &held.binding {
            self.send_receipt(binding, outcome)?;
        }
        let Some(home) = self.journal.session_on_disk() else { return Ok(None) };
        Ticket::withdraw(home, agent)?;
        if agent.is_main() {
            return Ok(None);
        }
        let notice = self.leave_notice(home, held)?;
        let has_moved = home.screen_of(agent).name != home.name;
        home.note_ended(agent)?;
        if has_moved {
            self.seal_again()?;
        }
        Ok(notice)
    }

    /// Seals the log of a session that has ended, and has been added to since.
    pub(super) fn seal_again(&self) -> Result<()> {
        if self.journal.session().log().seal().path.exists() {
            self.journal.lock()?.seal()?;
        }
        Ok(())
    }

    /// Leaves the receipt for the parent's next event, unless the host will say that the agent has ended.
    fn send_receipt(&self, binding: &Binding, outcome: Outcome) -> Result<()> {
        let agent = &binding.agent;
        let is_unannounced = !binding.role.is_subagent()
            || outcome == Outcome::Killed
            || !self.host.abilities().announces_reports;
        match &binding.parent {
            Some(parent) if binding.background || is_unannounced => {
                self.journal.post(parent, agent.as_str(), &self.receipt(agent)?)
            }
            Some(_) => Ok(()),
            None => {
                // It reported before it ended, and may have done more since.
                let had_receipt = self.journal.tally(agent)?.is_some_and(|tally| tally.receipt.is_some());
                if !is_unannounced && !had_receipt {
                    return Ok(());
                }
                self.leave_receipt(binding, &self.journal.session().screen_of(agent))
            }
        }
    }

    /// Leaves a receipt for the main agent of `screen`, unless it has had the same one.
    pub(super) fn leave_receipt(&self, binding: &Binding, screen: &Session) -> Result<()> {
        let agent = &binding.agent;
        if self.journal.session_on_disk().is_none() {
            return Ok(());
        }
        let text = self.receipt(agent)?;
        if !self.is_news(agent, &text, |tally| &mut tally.receipt)? {
            return Ok(());
        }
        let story = Story::from_journal(&self.journal, binding.offset)?;
        let has_trouble =
            story.agent(agent).is_some_and(|agent| !notices::troubles(&story, agent).is_empty());
        // The host shows the user what it tells an agent at its stop, and a clean run stays quiet.
        let is_teammates_trouble = has_trouble && binding.role == Role::Teammate;
        let is_due_at_stop = is_teammates_trouble || !self.host.abilities().announces_reports;
        let receipt = Receipt { text, has_trouble, is_due_at_stop };
        screen.desk().leave(agent.as_str(), Item::Receipt(receipt))
    }

    /// A teammate's message to its lead with its receipt at the end, if that has anything new. The lead
    /// has no event when the message arrives.
    pub(super) fn with_receipt(&self, agent: &AgentId, work: &Work) -> Result<Option<String>> {
        let Work::Message { to, text } = work else { return Ok(None) };
        // The host's own messages, such as the answer to a request to shut down, are JSON.
        let is_prose = !text.is_empty() && !text.starts_with('{');
        let Some(binding) = self.journal.binding(agent)? else { return Ok(None) };
        if !to.is_main || !is_prose || binding.role != Role::Teammate {
            return Ok(None);
        }
        let receipt = self.receipt(agent)?;
        if !self.is_news(agent, &receipt, |tally| &mut tally.receipt)? {
            return Ok(None);
        }
        Ok(Some(format!("{text}\n\n{receipt}")))
    }

    fn leave_notice(&self, home: &Session, held: &Held) -> Result<Option<String>> {
        let story = Story::from_journal(&self.journal, held.offset())?;
        let Some(agent) = story.agent(&held.agent) else { return Ok(None) };
        let troubles = notices::troubles(&story, agent);
        // A teammate stops after every message, and is worth a line only when there is more to tell.
        if troubles.is_empty() || !self.is_news(&agent.id, &troubles.concat(), |tally| &mut tally.notice)? {
            return Ok(None);
        }
        let line = notices::at_end(home, agent, &troubles);
        let is_announced = held
            .binding
            .as_ref()
            .is_some_and(|binding| binding.parent.is_none() && binding.role != Role::InWorkflow);
        if is_announced {
            // The main agent is about to hear of it, and has an event then.
            home.screen_of(&agent.id).desk().leave(&line, Item::Notice(line.clone()))?;
        } else {
            notices::alert(home, &agent.id, &line)?;
        }
        Ok(Some(line))
    }

    /// Whether `text` differs from the last one, whose digest the agent's tally keeps in `last`.
    fn is_news(
        &self,
        agent: &AgentId,
        text: &str,
        last: fn(&mut Tally) -> &mut Option<String>,
    ) -> Result<bool> {
        let digest = files::short_digest(text.as_bytes());
        let mut is_news = false;
        self.update_tally(agent, SystemTime::now(), |tally| {
            is_news = last(tally).as_ref() != Some(&digest);
            *last(tally) = Some(digest);
        })?;
        Ok(is_news)
    }
}
