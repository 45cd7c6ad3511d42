//! The agent that `diff`, `commit` or `revert` is about.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::analysis::Workspace;
use crate::cli::here;
use crate::engine::story::{Found, find_agent};
use crate::history::History;
use crate::journal::log::Record;
use crate::journal::store::Store;

#[derive(clap::Args)]
pub struct Named {
    /// The agent's id, the start of it, its name, or words of its task in quotes
    agent: String,
    /// Its session, if that is not the latest one with such an agent
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

pub struct Subject {
    pub agent: Found,
    /// That of the current folder.
    here: Workspace,
    /// Without git, that of the folder that the session started in, which stands for the checkout.
    session: Option<Workspace>,
}

impl Named {
    /// Finds the agent, and checks the log that says what it did. `undone` is what an error says was not done.
    pub fn find(&self, undone: &str) -> Result<Subject> {
        let store = Store::locate()?;
        let here = here()?;
        let agent = find_agent(&store.project_around(&here), &self.agent, self.session.as_deref())?;
        let log = agent.session.log();
        let integrity = log.read(Some(&store.key()?), |_| {})?;
        ensure!(
            integrity.is_sound(),
            "{undone}, since the session's record cannot be trusted: {}",
            integrity.summary()
        );
        crate::engine::catch_up(&agent.session)?;
        let started_in = log.first(1).first().and_then(Record::project);
        let session = match started_in {
            Some(folder) if here.git_dir().is_none() && folder.exists() => Some(Workspace::new(&folder)),
            _ => None,
        };
        Ok(Subject { agent, here, session })
    }
}

impl Subject {
    /// A revert has no lines of its own to show or commit.
    pub fn ensure_is_no_revert(&self) -> Result<()> {
        let id = &self.agent.id;
        ensure!(
            !self.agent.is_revert,
            "{id} is a revert, not an agent; use git to see or commit what it changed"
        );
        Ok(())
    }

    pub fn history(&self) -> History<'_> {
        History::new(&self.agent.session.project, self.session.as_ref().unwrap_or(&self.here))
    }

    /// Paths from the command line, resolved. A link stands for itself.
    pub fn resolve(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.here.link_target(&self.here.project().join(path)).real).collect()
    }
}
