//! What sdc remembers of a session: its chained log, and its agents' contracts, bindings and budgets.
//!
//! A [`Journal`] is kept on disk for the hook, and in memory for commands that record nothing.
//! Reading takes no lock. Writing takes a [`Locked`], which is the session's lock as a value.

pub mod entry;
mod links;
mod locked;
pub mod log;
mod mask;
mod medium;
pub mod store;
pub mod summary;
mod turn;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;

pub use locked::Locked;
pub use mask::Mask;
pub use turn::Turn;

use crate::analysis::Workspace;
use crate::contract::{Contract, Link, Secret, UnverifiedContract};
use crate::files;
use crate::ids::{AgentId, CallId};
use crate::judge::Code;
use entry::Dated;
use medium::Medium;
use store::{Binding, Fault, Launch, Sealed, Session, Store, Tally};

/// One session's record and state.
pub struct Journal {
    session: Session,
    key: Secret,
    /// The folder that the session started in, which its first record names.
    project: Option<PathBuf>,
    medium: Medium,
}

impl Journal {
    /// The journal of a session that started in `project`, where the caller knows that.
    pub fn on_disk(session: Session, project: Option<&Path>) -> Result<Self> {
        let key = session.project.store.key()?;
        Ok(Self { session, key, project: project.map(Path::to_owned), medium: Medium::Disk })
    }

    /// An empty journal that leaves no trace. It still sees the user's contracts and revocations.
    pub fn in_memory(store: &Store, workspace: &Workspace) -> Self {
        // Without the user's key there is nothing of theirs to verify, and any key serves.
        let key = store.existing_key().ok().flatten().unwrap_or_else(|| Secret::new("in memory"));
        let session = store.project(workspace).session("in memory");
        Self { session, key, project: None, medium: Medium::memory() }
    }

    pub fn key(&self) -> &Secret {
        &self.key
    }

    pub fn store(&self) -> &Store {
        &self.session.project.store
    }

    /// The session. In memory, it is one whose folder does not exist.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The session, unless the journal is in memory.
    pub fn session_on_disk(&self) -> Option<&Session> {
        match self.medium {
            Medium::Disk => Some(&self.session),
            Medium::Memory(_) => None,
        }
    }

    /// Hands over the entries from `offset` on, unchecked. Offsets come from [`Locked::length`].
    pub fn entries_from(&self, offset: u64, mut take: impl FnMut(Dated)) -> Result<()> {
        self.medium.records_from(&self.session.log(), offset, |record| take(record.into()))
    }

    pub fn binding(&self, agent: &AgentId) -> Result<Option<Binding>> {
        self.read(&self.session.binding(agent))
    }

    /// Whether the agent has a binding, be it sound or not.
    pub fn is_bound(&self, agent: &AgentId) -> bool {
        self.medium.exists(&self.session.binding(agent).path)
    }

    /// The bindings that verify, oldest first.
    pub fn bindings(&self) -> Result<Vec<Binding>> {
        let mut bindings: Vec<Binding> = Vec::new();
        for file in self.all_sealed(Session::BINDINGS)? {
            bindings.extend(self.read(&file).ok().flatten());
        }
        bindings.sort_by_key(|binding| binding.offset);
        Ok(bindings)
    }

    pub fn tally(&self, agent: &AgentId) -> Result<Option<Tally>> {
        self.read(&self.session.tally(agent))
    }

    pub fn launch(&self, call: &CallId) -> Result<Option<Launch>> {
        self.read(&self.session.launch(call))
    }

    /// The launches. One that does not verify stands for a restricted agent that nobody knows.
    pub fn launches(&self) -> Result<Vec<Launch>> {
        let mut launches = Vec::new();
        for file in self.all_sealed(Session::LAUNCHES)? {
            match self.read(&file) {
                Ok(launch) => launches.extend(launch),
                Err(_) => launches.push(Launch::damaged()),
            }
        }
        Ok(launches)
    }

    /// Whether a contract was filed for the call, be it sound or not.
    pub fn has_contract(&self, call: &CallId) -> bool {
        self.medium.exists(&self.session.contract_file(call))
    }

    /// The verified contract that was filed for a call.
    pub fn contract(&self, call: &CallId) -> Result<Contract> {
        let path = self.session.contract_file(call);
        let fault = |cause: &dyn std::fmt::Display| {
            Fault::error(Code::BadSignature, format!("{}: {cause}", path.display()))
        };
        let bytes = self.medium.read(&path)?.ok_or_else(|| fault(&"the contract is gone"))?;
        let json = String::from_utf8(bytes).map_err(|error| fault(&error))?;
        let unverified = UnverifiedContract::parse(&json).map_err(|error| fault(&error))?;
        let contract = unverified.verify(&self.key).map_err(|error| fault(&error))?;
        if contract.fields().filed_for != Some(self.session.filing_mark(call)) {
            return Err(fault(&"it was filed for another call"));
        }
        Ok(contract)
    }

    /// The files of the contracts from `sdc bind` that wait for an agent with this id or name.
    pub fn waiting(&self, agent: &str) -> Result<Vec<PathBuf>> {
        let folder = self.session.project.waiting_for(agent);
        Ok(self.medium.list(&folder)?.iter().map(|name| folder.join(name)).collect())
    }

    /// The ids of the contracts behind `links` that were revoked.
    pub fn revoked(&self, links: &[Link]) -> Result<Vec<String>> {
        self.store().revoked(links)
    }

    /// Leaves a note for an agent's next event. A later one on the same topic replaces it.
    pub fn post(&self, agent: &AgentId, topic: &str, note: &str) -> Result<()> {
        self.medium.write(&self.session.mailbox(agent).join(&*files::name(topic)), note.as_bytes())
    }

    /// Takes an agent's notes. Each is handed over once.
    pub fn take_mail(&self, agent: &AgentId) -> Result<Vec<String>> {
        let mailbox = self.session.mailbox(agent);
        let mut notes = Vec::new();
        for name in self.medium.list(&mailbox)? {
            notes.extend(self.take_note_at(&mailbox.join(name))?);
        }
        Ok(notes)
    }

    /// Takes an agent's note on one topic, if it has one.
    pub fn take_note(&self, agent: &AgentId, topic: &str) -> Result<Option<String>> {
        self.take_note_at(&self.session.mailbox(agent).join(&*files::name(topic)))
    }

    fn take_note_at(&self, path: &Path) -> Result<Option<String>> {
        let Some(note) = self.medium.read(path)? else { return Ok(None) };
        // Of racing readers, the one that removes the note delivers it.
        if !self.medium.remove(path)? {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&note).into_owned()))
    }

    fn read<T: DeserializeOwned>(&self, file: &Sealed) -> Result<Option<T>> {
        match self.medium.read(&file.path)? {
            Some(bytes) => file.open(&bytes, &self.key).map(Some),
            None => Ok(None),
        }
    }

    fn all_sealed(&self, kind: &str) -> Result<Vec<Sealed>> {
        let names = self.medium.list(&self.session.folder.join(kind))?;
        Ok(names.iter().map(|name| self.session.sealed_named(kind, name)).collect())
    }
}
