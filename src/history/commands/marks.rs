//! Empty files whose times say when each agent last went on to something else, and when it was stopped.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::files;
use crate::history::{Author, History, Moment};
use crate::ids::{AgentId, SessionId};

impl History<'_> {
    /// Says that an agent has gone on to something else. A call of its own that has not returned by now
    /// was refused, since a host sends no event for that.
    pub fn agent_moved_on(&self, session: &SessionId, agent: &AgentId) -> Result<()> {
        touch(&self.move_mark(session, agent))
    }

    pub(super) fn mark_stopped(&self, session: &SessionId, agent: &AgentId) -> Result<()> {
        touch(&self.stop_mark(session, agent))
    }

    pub(in crate::history) fn has_moved_on(&self, author: &Author, since: Moment) -> bool {
        time_of(&self.move_mark(&author.session, &author.agent)) > Some(since)
    }

    pub(in crate::history) fn was_stopped(&self, author: &Author, since: Moment) -> bool {
        time_of(&self.stop_mark(&author.session, &author.agent)) > Some(since)
    }

    /// When a session last ended, if it has.
    pub(super) fn end_of(&self, session: &SessionId) -> Option<Moment> {
        time_of(&self.stop_mark(session, &AgentId::main()))
    }

    /// The last time that any agent of a session was heard of.
    pub(super) fn last_sign_of(&self, session: &SessionId) -> Result<Option<Moment>> {
        let folder = self.marks(session);
        Ok(files::list(&folder)?.iter().filter_map(|name| time_of(&folder.join(name))).max())
    }

    /// The folder with one of marks for each session.
    pub(in crate::history) fn all_marks(&self) -> PathBuf {
        self.folder.join("agents")
    }

    fn marks(&self, session: &SessionId) -> PathBuf {
        self.all_marks().join(session.as_str())
    }

    fn move_mark(&self, session: &SessionId, agent: &AgentId) -> PathBuf {
        self.marks(session).join(&*files::name(agent.as_str()))
    }

    fn stop_mark(&self, session: &SessionId, agent: &AgentId) -> PathBuf {
        self.marks(session).join(format!("{}+stopped", files::name(agent.as_str())))
    }
}

fn touch(path: &Path) -> Result<()> {
    let mark = files::open(path, File::options().append(true));
    let touched = mark.and_then(|mark| mark.set_modified(SystemTime::now()));
    touched.with_context(|| format!("cannot write {}", path.display()))
}

fn time_of(mark: &Path) -> Option<Moment> {
    fs::metadata(mark).and_then(|mark| mark.modified()).ok().map(Moment::from)
}
