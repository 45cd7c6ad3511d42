//! One repository's state: its sessions, and the contracts that wait for an agent.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Session, Store};
use crate::analysis::Workspace;
use crate::contract::Contract;
use crate::files;

#[derive(Clone, Debug)]
pub struct Project {
    pub store: Store,
    pub folder: PathBuf,
}

impl Store {
    /// The state of the workspace's repository, which all its checkouts share.
    pub fn project(&self, workspace: &Workspace) -> Project {
        let main_checkout =
            workspace.git_dir().map(|git| git.parent().filter(|_| git.ends_with(".git")).unwrap_or(git));
        self.project_at(main_checkout.unwrap_or(workspace.root()))
    }

    /// Like [`Self::project`]. Without git, the nearest folder above that has state counts.
    pub fn project_around(&self, workspace: &Workspace) -> Project {
        let above = workspace.root().ancestors().filter(|_| workspace.git_dir().is_none());
        let known = above.map(|folder| self.project_at(folder)).find(|project| project.folder.exists());
        known.unwrap_or_else(|| self.project(workspace))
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
        self.session_named(files::name(id).into_owned())
    }

    /// The session whose folder has this name.
    pub fn session_named(&self, name: String) -> Session {
        Session { folder: self.folder.join("sessions").join(&name), name, project: self.clone() }
    }

    /// Its sessions, the one last written first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let names = files::list(&self.folder.join("sessions"))?;
        let mut sessions: Vec<_> = names.into_iter().map(|name| self.session_named(name)).collect();
        sessions.retain(|session| session.last_written().is_some());
        sessions.sort_by_cached_key(|session| std::cmp::Reverse(session.last_written()));
        Ok(sessions)
    }

    /// Registers a bound contract for the one agent with that name or id.
    pub fn register(&self, contract: &Contract, agent: &str) -> Result<()> {
        let name = files::name(contract.id());
        if self.folder.join("claimed").join(&*name).exists() {
            return Ok(());
        }
        files::replace(&self.waiting_for(agent).join(&*name), contract.to_json().as_bytes())
    }

    fn waiting_for(&self, agent: &str) -> PathBuf {
        self.folder.join("waiting").join(&*files::name(agent))
    }

    /// The files of the contracts that wait for `agent`.
    pub fn waiting(&self, agent: &str) -> Result<Vec<PathBuf>> {
        let folder = self.waiting_for(agent);
        Ok(files::list(&folder)?.iter().map(|name| folder.join(name)).collect())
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

    /// Takes a waiting contract off the register, so that no second agent gets it.
    pub fn claim(&self, file: &Path) -> Result<()> {
        let claimed = self.folder.join("claimed");
        let moved = files::make_folder(&claimed).and_then(|()| {
            files::optional(fs::rename(file, claimed.join(file.file_name().unwrap_or_default())))
        });
        moved.map(drop).with_context(|| format!("cannot claim {}", file.display()))
    }
}
