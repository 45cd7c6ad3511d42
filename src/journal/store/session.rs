//! Where things lie in one session's folder.

use std::path::PathBuf;

use anyhow::Result;

use super::{Project, Sealed};
use crate::files;
use crate::ids::{AgentId, CallId, SessionId};

#[derive(Clone, Debug)]
pub struct Session {
    pub project: Project,
    pub name: SessionId,
    pub folder: PathBuf,
}

impl Session {
    pub const BINDINGS: &str = "agents";
    pub const LAUNCHES: &str = "launches";
    const TALLIES: &str = "tallies";

    pub(in crate::journal) fn log_file(&self) -> PathBuf {
        self.folder.join("audit.jsonl")
    }

    pub fn binding(&self, agent: &AgentId) -> Sealed {
        self.sealed_named(Self::BINDINGS, &files::name(agent.as_str()))
    }

    pub fn tally(&self, agent: &AgentId) -> Sealed {
        self.sealed_named(Self::TALLIES, &files::name(agent.as_str()))
    }

    pub fn launch(&self, call: &CallId) -> Sealed {
        self.sealed_named(Self::LAUNCHES, &files::name(call.as_str()))
    }

    /// The sealed file called `name` in the folder `kind`.
    pub fn sealed_named(&self, kind: &str, name: &str) -> Sealed {
        Sealed { path: self.folder.join(kind).join(name), place: format!("{}/{kind}/{name}", self.name) }
    }

    pub fn all_sealed(&self, kind: &str) -> Result<Vec<Sealed>> {
        Ok(files::list(&self.folder.join(kind))?.iter().map(|name| self.sealed_named(kind, name)).collect())
    }

    /// Where the contract for a call that delegates is filed.
    pub fn contract_file(&self, call: &CallId) -> PathBuf {
        self.folder.join(format!("contracts/{}.json", files::name(call.as_str())))
    }

    /// What is signed into that contract, so that it serves no other call.
    pub fn filing_mark(&self, call: &CallId) -> String {
        format!("{}/{}", self.name, files::name(call.as_str()))
    }

    pub fn mailbox(&self, agent: &AgentId) -> PathBuf {
        self.folder.join("mail").join(&*files::name(agent.as_str()))
    }

    /// The empty file whose lock is the agent's turn.
    pub fn turn_file(&self, agent: &AgentId) -> PathBuf {
        self.folder.join("turns").join(&*files::name(agent.as_str()))
    }
}
