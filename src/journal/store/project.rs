//! One repository's state: its sessions, and the contracts that wait for an agent.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::{Session, Store};
use crate::analysis::Workspace;
use crate::contract::Contract;
use crate::files;
use crate::ids::SessionId;

#[derive(Clone, Debug)]
pub struct Project {
    pub store: Store,
    pub folder: PathBuf,
}

impl Store {
    /// The state of the workspace's repository, which all its checkouts share.
    pub fn project(&self, workspace: &Workspace) -> Project {
        let main_checkout = match workspace.git_dir() {
            Some(git) if git.ends_with(".git") => git.parent().unwrap_or(git),
            Some(bare) => bare,
            None => workspace.root(),
        };
        self.project_at(main_checkout)
    }

    /// Like [`Self::project`]. Without git, the nearest folder above that has state counts.
    pub fn project_around(&self, workspace: &Workspace) -> Project {
        if workspace.git_dir().is_some() {
            return self.project(workspace);
        }
        let mut above = workspace.root().ancestors().map(|folder| self.project_at(folder));
        above.find(|project| project.folder.exists()).unwrap_or_else(|| self.project(workspace))
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        let folder = self.root.join("projects");
        Ok(files::list(&folder)?
            .iter()
            .map(|name| Project { store: self.clone(), folder: folder.join(name) })
            .collect())
    }

    fn project_at(&self, top: &Path) -> Project {
        let name = top.file_name().unwrap_or_default().to_string_lossy();
        let readable: String =
            name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(40).collect();
        let hash = files::digest(top.as_os_str().as_encoded_bytes());
        Project {
            store: self.clone(),
            folder: self.root.join(format!("projects/{readable}-{}", &hash[..16])),
        }
    }
}

impl Project {
    pub fn session(&self, id: &str) -> Session {
        self.session_named(SessionId::new(files::name(id)))
    }

    /// The session whose folder has this name.
    pub fn session_named(&self, name: SessionId) -> Session {
        Session { folder: self.folder.join("sessions").join(name.as_str()), name, project: self.clone() }
    }

    /// Its sessions, the one last written first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        Ok(self.sessions_with_times()?.into_iter().map(|(session, _)| session).collect())
    }

    /// The same, each with the time when it was last written.
    pub fn sessions_with_times(&self) -> Result<Vec<(Session, SystemTime)>> {
        let mut sessions = Vec::new();
        for name in files::list(&self.folder.join("sessions"))? {
            let session = self.session_named(SessionId::new(name));
            if let Some(written) = session.last_written() {
                sessions.push((session, written));
            }
        }
        sessions.sort_by_key(|(_, written)| std::cmp::Reverse(*written));
        Ok(sessions)
    }

    /// Registers a bound contract for the one agent with that name or id.
    pub fn register(&self, contract: &Contract, agent: &str) -> Result<()> {
        let name = files::name(contract.id());
        if self.claimed().join(&*name).exists() {
            return Ok(());
        }
        files::replace(&self.waiting_for(agent).join(&*name), contract.to_json().as_bytes())
    }

    /// The folder of the contracts that wait for an agent with this id or name.
    pub fn waiting_for(&self, agent: &str) -> PathBuf {
        self.folder.join("waiting").join(&*files::name(agent))
    }

    /// The files of all contracts that no agent has claimed.
    pub fn unclaimed(&self) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for name in files::list(&self.folder.join("waiting"))? {
            let folder = self.folder.join("waiting").join(name);
            found.extend(files::list(&folder)?.iter().map(|name| folder.join(name)));
        }
        Ok(found)
    }

    /// The folder of the contracts that an agent has taken off the register.
    pub fn claimed(&self) -> PathBuf {
        self.folder.join("claimed")
    }
}
