//! What `doctor` reports, and the checks that are the same in every host.

use std::cmp::Reverse;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;

use crate::analysis::Workspace;
use crate::contract::Mode;
use crate::git::Git;
use crate::journal::store::{Session, Standing, Store};
use crate::{clock, files};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Contracts hold, but the user should know.
    Note,
    /// Something keeps contracts from holding.
    Fail,
}

/// How one thing stands, and in words why.
#[derive(Serialize)]
pub struct Finding {
    pub status: Health,
    pub detail: String,
}

/// One line of the report.
#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Check {
    /// The name of the check on whether the host will run sdc at all.
    pub const INSTALLED: &str = "installed";
}

impl Finding {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self { status: Health::Ok, detail: detail.into() }
    }

    pub fn note(detail: impl Into<String>) -> Self {
        Self { status: Health::Note, detail: detail.into() }
    }

    pub fn fail(detail: impl Into<String>) -> Self {
        Self { status: Health::Fail, detail: detail.into() }
    }

    pub fn named(self, name: &'static str) -> Check {
        Check { name, finding: self }
    }
}

/// The sessions that a hook recorded, in any project, the latest first.
pub fn recent_sessions(store: &Store) -> Vec<Session> {
    let mut sessions = Vec::new();
    for project in store.projects().unwrap_or_default() {
        sessions.extend(project.sessions().unwrap_or_default());
    }
    sessions.retain(|session| !session.name.as_str().starts_with("run-"));
    sessions.sort_by_cached_key(|session| Reverse(session.last_written()));
    sessions
}

/// Whether the key can be read and the state written.
pub fn state(store: &Store) -> Finding {
    let root = store.root.display();
    if !store.root.exists() {
        return Finding::ok(format!("{root} will be made on first use"));
    }
    match store.key().and_then(|key| try_writing(&store.root).map(|()| key)) {
        Ok(key) => Finding::ok(format!("{root}, key {}", key.id())),
        Err(error) => Finding::fail(format!("{error:#}")),
    }
}

fn try_writing(folder: &Path) -> Result<()> {
    let probe = folder.join("probe");
    files::replace(&probe, b"x")?;
    files::remove(&probe)
}

pub fn policy(workspace: &Workspace) -> Finding {
    let standing = match Standing::read(workspace) {
        Ok(standing) => standing,
        Err(error) => return Finding::fail(format!("{error:#}")),
    };
    let Some(file) = Standing::file(workspace) else {
        return Finding::note("none here; task blocks still hold, and `sdc init` writes standing terms");
    };
    if standing.policy.mode == Mode::Observe {
        return Finding::note(format!("{} only observes, so nothing is denied", file.display()));
    }
    Finding::ok(file.display().to_string())
}

/// When the hook last ran. `host` is the name of the user's agent.
pub fn has_run(sessions: &[Session], host: &str) -> Finding {
    ran_at(sessions.first().and_then(Session::last_written), host)
}

pub fn ran_at(time: Option<SystemTime>, host: &str) -> Finding {
    let Some(at) = time else {
        return Finding::note(format!("has not run yet; start a new {host} session"));
    };
    let minutes = clock::since(at, SystemTime::now()).as_secs() / 60;
    Finding::ok(format!("last ran at {} ({minutes} minutes ago)", clock::seconds(at)))
}

pub fn changes() -> Finding {
    match Git::asking(Path::new("/")).args(["--version"]).line() {
        Ok(version) => Finding::ok(format!("scripts' changes are observed, with {version}")),
        Err(_) => Finding::fail("git is not on PATH, so what scripts change is not observed"),
    }
}
