//! The engine's side of the history: it says what each call may change and when it ran, and writes
//! what the history makes of that to the logs.

mod calls;
mod endings;
mod named;
mod notes;
mod patches;
mod publish;
mod reverts;

use std::cell::{LazyCell, OnceCell};

use anyhow::Result;

use super::binding::Held;
use super::{Engine, Knowledge, NoHost, Setting};
use crate::analysis::Workspace;
use crate::contract::Chain;
use crate::effect::Guard;
use crate::history::{Announced, Author, History};
use crate::ids::{AgentId, CallId};
use crate::journal::Journal;
use crate::journal::store::Session;

/// Brings a session's log up to date before it is read. Commands that were running when the session
/// ended or crashed have had no comparison yet, and get it now.
pub fn catch_up(session: &Session) -> Result<()> {
    let Some(project) = publish::project_of(session) else { return Ok(()) };
    let workspace = Workspace::new(&project);
    let history = History::new(&session.project, &workspace);
    let checkouts = history.uncompared_checkouts(&session.name)?;
    if checkouts.is_empty() && !history.has_news()? {
        return Ok(());
    }
    let mut engine = Engine {
        journal: Journal::on_disk(session.clone(), Some(&project))?,
        workspace,
        host: &NoHost,
        setting: Setting::new(Knowledge::Live),
        standing: OnceCell::new(),
    };
    for checkout in checkouts {
        engine.workspace.look_from(&checkout);
        if engine.workspace.checkout() == checkout {
            engine.compare()?;
        } else {
            engine
                .history()
                .comparison_failed(&checkout, "the worktree was removed before it was compared")?;
        }
    }
    engine.publish()
}

impl Engine<'_> {
    /// The project's history, for work that copies no file.
    pub(super) fn history(&self) -> History<'_> {
        History::new(&self.journal.session().project, &self.workspace)
    }

    fn is_on_disk(&self) -> bool {
        self.journal.session_on_disk().is_some()
    }

    fn author(&self, agent: &AgentId, call: Option<&CallId>) -> Author {
        let session = self.journal.session().name.clone();
        Author { session, agent: agent.clone(), call: call.cloned(), command: None }
    }

    /// Compares the caller's checkout. A failure refuses nothing: it is recorded for the commands that
    /// it leaves unseen, and returned as a warning.
    pub(super) fn compare(&self) -> Result<Option<String>> {
        self.compare_before(None)
    }

    /// The same, for the sake of the command that is `next`.
    fn compare_before(&self, next: Option<&Announced>) -> Result<Option<String>> {
        let secrets = LazyCell::new(|| self.everyones_secrets());
        let is_secret = |target: &_| secrets.forbids(target);
        let history = self.history().withholding(&is_secret);
        let Err(error) = history.compare(next) else { return Ok(None) };
        history.comparison_failed(self.workspace.checkout(), &format!("{error:#}"))?;
        Ok(Some(format!("changes were not observed: {error:#}")))
    }

    /// Compares the caller's checkout if some command may have changed it unseen.
    fn compare_if_needed(&self) -> Result<Option<String>> {
        if self.history().uncompared()?.is_empty() { Ok(None) } else { self.compare() }
    }

    /// A chain whose `forbid` says which of the files that an agent names are never copied.
    fn secrets(&self, held: &Held) -> Chain {
        let mut chain = held.chain.clone();
        if held.binding.is_none() {
            chain.links.extend(self.standing().links_for(""));
        }
        chain
    }

    /// A chain that forbids all that any agent of the session may not read, so that it is not copied for
    /// another's sake.
    pub(super) fn everyones_secrets(&self) -> Chain {
        let standing = self.standing();
        let mut links = standing.main_links();
        links.extend(self.standing_chain("").map_or_else(|_| standing.links_for(""), |chain| chain.links));
        for binding in self.journal.bindings().unwrap_or_default() {
            for link in self.journal.links(&binding, self.workspace.project()).unwrap_or_default() {
                if link.terms.forbid_paths() && !links.contains(&link) {
                    links.push(link);
                }
            }
        }
        self.workspace.chain(crate::contract::Holder::Subagent, links)
    }
}
