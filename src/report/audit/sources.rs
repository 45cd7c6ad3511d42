//! Which logs an audit reads.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::analysis::Workspace;
use crate::contract::Secret;
use crate::engine::story::find_session;
use crate::ids::SessionId;
use crate::journal::log::{Log, Record};
use crate::journal::store::{Project, Session};

/// The sessions among which the last one with work is looked for.
const RECENT: usize = 50;
/// A session that has this many records has had work, whatever they are.
const FIRST_RECORDS: usize = 8;

/// A log, the session around it, and the key to check it with.
pub struct Source {
    pub log: Log,
    pub session: Session,
    pub key: Option<Secret>,
}

/// Some of a project's sessions.
pub enum Span<'a> {
    Last,
    /// By its id or the start of it.
    One(&'a str),
    Since(SystemTime),
    All,
}

impl Span<'_> {
    /// The sessions, newest first.
    pub fn sessions(&self, project: &Project, workspace: &Workspace) -> Result<Vec<Session>> {
        let mut sessions = project.sessions()?;
        match self {
            Self::All => {}
            Self::One(wanted) => sessions = vec![find_session(sessions, wanted)?],
            // File systems may round a file's time down.
            Self::Since(since) => {
                sessions.retain(|session| session.last_written() >= Some(*since - Duration::from_secs(1)));
            }
            Self::Last => {
                sessions = Vec::from_iter(last_with_work(sessions, workspace));
                // An agent that was moved to it is recorded in the session that launched it.
                if let Some(last) = sessions.first() {
                    sessions.extend(last.homes_of_guests()?);
                }
            }
        }
        Ok(sessions)
    }
}

impl Source {
    /// The logs of `sessions`, oldest first, each brought up to date.
    pub fn all(project: &Project, sessions: Vec<Session>) -> Result<Vec<Self>> {
        let key = project.store.existing_key()?;
        let mut sources = Vec::new();
        for session in sessions.into_iter().rev() {
            // Reading must still work where the state is read-only, as it is under a sandbox.
            if key.is_some()
                && let Err(error) = crate::engine::catch_up(&session)
            {
                crate::text::complain(format_args!("sdc: the latest changes may be missing: {error:#}"));
            }
            sources.push(Self { log: session.log(), session, key: key.clone() });
        }
        Ok(sources)
    }

    /// A log at any path, with no key yet.
    pub fn at(project: &Project, path: &Path) -> Self {
        let log = Log::at(path.into());
        let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
        let named = project.session(log.session().map_or(&file_name, SessionId::as_str));
        let session = Session { folder: path.parent().unwrap_or(path).into(), ..named };
        Self { log, session, key: None }
    }
}

/// The last session in which a call was made, and if there are several checkouts, in this one or in
/// a worktree inside it, where a host makes its own.
fn last_with_work(sessions: Vec<Session>, workspace: &Workspace) -> Option<Session> {
    let rank = |session: &Session| {
        let start = session.log().first(FIRST_RECORDS as u64);
        let project = start.first().and_then(Record::project);
        let is_elsewhere = project.is_some_and(|project| !project.starts_with(workspace.root()));
        let is_idle = (1..FIRST_RECORDS).contains(&start.len())
            && start.iter().all(|record| record.tool.is_empty() && record.subagent.is_none());
        (is_idle, is_elsewhere)
    };
    sessions.into_iter().take(RECENT).min_by_key(rank)
}
