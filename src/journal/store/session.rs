//! One session's folder: its log, its contracts and its agents' mail.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use super::Sealed;
use super::{Fault, Project, read_contract};
use crate::contract::{Contract, Fields, Secret};
use crate::files;
use crate::journal::log::Log;
use crate::judge::Code;

#[derive(Clone, Debug)]
pub struct Session {
    pub project: Project,
    /// The folder's name, which is the session's id if that is plain.
    pub name: String,
    pub folder: PathBuf,
}

impl Session {
    pub fn log(&self) -> Log {
        Log::of_session(self.folder.join("audit.jsonl"), &self.name)
    }

    pub fn last_written(&self) -> Option<SystemTime> {
        let log = self.log();
        fs::metadata(&log.path)
            .or_else(|_| fs::metadata(log.seal().path))
            .and_then(|file| file.modified())
            .ok()
    }

    /// The sealed file for `id` among the session's `kind`.
    pub fn sealed(&self, kind: &str, id: &str) -> Sealed {
        self.sealed_named(kind, &files::name(id))
    }

    fn sealed_named(&self, kind: &str, name: &str) -> Sealed {
        Sealed { path: self.folder.join(kind).join(name), place: format!("{}/{kind}/{name}", self.name) }
    }

    pub fn all_sealed(&self, kind: &str) -> Result<Vec<Sealed>> {
        Ok(files::list(&self.folder.join(kind))?.iter().map(|name| self.sealed_named(kind, name)).collect())
    }

    /// Where the contract for an Agent call is filed.
    pub fn contract_file(&self, call: &str) -> PathBuf {
        self.folder.join(format!("contracts/{}.json", files::name(call)))
    }

    fn filed_for(&self, call: &str) -> Option<String> {
        Some(format!("{}/{}", self.name, files::name(call)))
    }

    /// Signs a contract and files it under its Agent call.
    pub fn file(&self, call: &str, mut fields: Fields, key: &Secret) -> Result<Contract> {
        fields.filed_for = self.filed_for(call);
        let contract = fields.sign(key)?;
        files::replace(&self.contract_file(call), contract.to_json().as_bytes())?;
        Ok(contract)
    }

    /// The verified contract of an Agent call.
    pub fn contract(&self, call: &str, key: &Secret) -> Result<Contract> {
        let path = self.contract_file(call);
        let fault = |cause: String| Fault::error(Code::BadSignature, cause);
        let unverified = read_contract(&path).map_err(|error| fault(format!("{error:#}")))?;
        let contract =
            unverified.verify(key).map_err(|error| fault(format!("{}: {error}", path.display())))?;
        if contract.fields().filed_for != self.filed_for(call) {
            return Err(fault(format!("{} was filed for another call", path.display())));
        }
        Ok(contract)
    }

    /// Leaves a note for an agent's next event. A later one on the same topic replaces it.
    pub fn post(&self, agent: &str, topic: &str, note: &str) -> Result<()> {
        files::replace(&self.mailbox(agent).join(&*files::name(topic)), note.as_bytes())
    }

    /// Takes an agent's notes. Each is handed over once.
    pub fn take_mail(&self, agent: &str) -> Result<Vec<String>> {
        let (mailbox, mut notes) = (self.mailbox(agent), Vec::new());
        for name in files::list(&mailbox)? {
            let note =
                files::read(&mailbox.join(&name))?.filter(|_| fs::remove_file(mailbox.join(&name)).is_ok());
            notes.extend(note.map(|note| String::from_utf8_lossy(&note).into_owned()));
        }
        Ok(notes)
    }

    fn mailbox(&self, agent: &str) -> PathBuf {
        self.folder.join("mail").join(&*files::name(agent))
    }
}
