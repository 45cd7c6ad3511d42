//! The two ends of a call that may change files.

use anyhow::Result;

use super::publish::began;
use crate::analysis::call::Work;
use crate::contract::Source;
use crate::effect::{Action, Effect};
use crate::engine::after::Review;
use crate::engine::binding::Held;
use crate::engine::{Engine, ToolCall};
use crate::history::{Announced, Author, Lifetime, Moment, Returned, Scope};
use crate::journal::Mask;
use crate::journal::entry::{Change, Judged, Maker, Outcome};

/// What was seen when a call ended.
#[derive(Default)]
pub struct Seen {
    /// Its changes to the files that it named.
    pub changes: Vec<Change>,
    /// What could not be seen. The user is told.
    pub warnings: Vec<String>,
}

impl Engine<'_> {
    /// Notes that an agent makes a new call. If its host runs calls in turn, one that has not returned
    /// by now was refused.
    pub(in crate::engine) fn note_new_call(&self, held: &Held) -> Result<()> {
        if self.is_on_disk() && self.host.runs_calls_in_turn() {
            self.history().agent_moved_on(&self.journal.session().name, &held.agent)?;
        }
        Ok(())
    }

    /// Looks for what an agent's earlier patches did, if its host sends no event for one that fails.
    pub(in crate::engine) fn look_back_from(&self, call: &ToolCall, held: &Held) -> Result<()> {
        if self.is_on_disk() && !self.host.abilities().announces_failures {
            self.settle_patches(held, call.reference().id.as_ref())?;
        }
        Ok(())
    }

    /// Keeps what a call that was let through may change: the files that it names, and for an unknown
    /// command the state of the checkout. Returns warnings.
    pub(in crate::engine) fn keep_before(
        &self,
        call: &ToolCall,
        action: &Action,
        held: &Held,
        judged: &mut Judged,
    ) -> Result<Vec<String>> {
        let mut author = self.author(&held.agent, judged.call.id.as_ref());
        judged.kept = self.announce_named(call, action, held, &author)?;
        // No event will say when a skill's command has written the files that it names.
        let is_inline = call.maker == Maker::Skill;
        let needs_watching = action.unknown().is_some() || (is_inline && !judged.kept.is_empty());
        if !needs_watching || !self.is_on_disk() {
            return Ok(Vec::new());
        }

        let history = self.history();
        let mask = Mask::of(&held.chain).with_arguments(&action.texts);
        author.command = judged.command.as_deref().map(|command| mask.command(command));
        let moves_head = action.effects.iter().any(|effect| matches!(effect, Effect::Repository(_)));
        let mut command = self.announcement(&author, held, moves_head, Moment::now());
        let mut warning = None;
        // A witnessed command needs a comparison only to fall back on, and the session's first serves.
        if !self.will_witness(call, action, held)
            || history.last_compared()? < Some(began(self.journal.session()))
        {
            warning = self.compare_before(Some(&command))?;
            command.at = Moment::now();
        }
        history.announce_command(command)?;
        if is_inline {
            history.command_returned(&author, Lifetime::Inline, None)?;
        }
        Ok(worth_telling(warning, held))
    }

    /// Records what a call that has returned changed.
    pub(in crate::engine) fn changes_after(&self, review: &Review, held: &Held) -> Result<Seen> {
        if !self.is_on_disk() {
            return Ok(Seen::default());
        }
        let mut author = self.author(&held.agent, review.call.reference().id.as_ref());
        author.command = review.start.as_ref().and_then(|start| start.command.clone());
        let is_command = review.call.call.shell_line().is_some() || review.is_unknown();
        let returned =
            if is_command { self.note_return(review, held, &author)? } else { Returned::default() };

        // The files that it named go first, so that the comparison finds them accounted for.
        let changes = self.finish_named(review, held, &author, returned)?;
        let mut warning = None;
        if returned.needs_comparing {
            warning = self.compare()?;
        } else if matches!(review.call.call.work, Work::Poll) {
            warning = self.compare_if_needed()?;
        }
        if is_command || self.history().has_news()? {
            self.publish()?;
        }
        Ok(Seen { changes, warnings: worth_telling(warning, held) })
    }

    /// Tells the history that a command's call has returned.
    fn note_return(&self, review: &Review, held: &Held, author: &Author) -> Result<Returned> {
        let history = self.history();
        let start = review.start.as_ref();
        let lifetime = if review.result.outcome == Outcome::Background {
            Lifetime::Background
        } else if start.is_some_and(|start| start.detached) {
            Lifetime::Detached
        } else {
            Lifetime::Call
        };
        let took = review.result.took;
        let returned = history.command_returned(author, lifetime, took)?;
        if returned.was_announced || returned.was_witnessed {
            return Ok(returned);
        }

        if review.is_unknown() {
            // Another hook has rewritten it, or sdc did not see it start.
            let Some(began) = returned.began else {
                history.not_seen(author, "sdc did not see the command start")?;
                return Ok(returned);
            };
            history.announce_command(self.announcement(author, held, true, began))?;
            return history.command_returned(author, lifetime, took);
        }
        if lifetime != Lifetime::Call && start.is_some_and(|start| !start.kept.is_empty()) {
            // It may write the files that it names at any time from now on.
            let now = Moment::now();
            self.compare()?;
            history.announce_command(self.announcement(author, held, false, now))?;
            history.command_returned(author, lifetime, None)?;
        }
        Ok(returned)
    }

    fn announcement(&self, author: &Author, held: &Held, moves_head: bool, at: Moment) -> Announced {
        let mut links = held.chain.links.clone();
        if held.agent.is_main() {
            // The policy's `[main]` is a guide rail for calls. Only a contract for the session holds scripts.
            links.retain(|link| link.source == Source::Session);
        }
        let scope = Scope { project: self.workspace.project().into(), links };
        Announced { author: author.clone(), at, scope, moves_head, host: self.host.process() }
    }
}

impl Review<'_> {
    /// Whether the call may have done more than its text shows.
    fn is_unknown(&self) -> bool {
        self.start.as_ref().is_some_and(|start| start.unknown().is_some() && start.ruling.lets_through())
            || self.unjudged.as_ref().is_some_and(|action| action.unknown().is_some())
    }
}

/// What goes unseen of the main agent's own work is in the audit, and not put on the screen at every call.
pub(super) fn worth_telling(warning: Option<String>, held: &Held) -> Vec<String> {
    if held.agent.is_main() && !held.chain.restricts() { Vec::new() } else { Vec::from_iter(warning) }
}
