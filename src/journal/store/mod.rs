//! The key, contracts and bindings on disk. docs/formats.md gives the layout.

mod agents;
mod desk;
mod key;
mod policy;
mod process;
mod project;
mod sealed;
mod session;
mod whereabouts;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use agents::{Binding, Launch, Role, Tally};
pub use desk::{Item, Receipt};
pub use policy::Standing;
pub use process::HostProcess;
pub use project::Project;
pub use sealed::Sealed;
pub use session::Session;

use crate::contract::{Contract, ContractError, Link, Secret, UnverifiedContract};
use crate::judge::Code;
use crate::limits::CONTRACT_BYTES;
use crate::{files, places, text};

/// The variable whose value stands in for the key on the command line.
pub const SECRET_VAR: &str = "DELEGATION_SECRET";

/// A reason why an agent has no usable contract, with the code that its denial gets.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: Code,
    pub message: String,
}

impl Fault {
    pub fn error(code: Code, message: impl Into<String>) -> anyhow::Error {
        Self { code, message: message.into() }.into()
    }

    /// The code for a call that could not be checked because of `error`.
    pub fn code_of(error: &anyhow::Error) -> Code {
        error.downcast_ref::<Self>().map_or(Code::Unbound, |fault| fault.code)
    }
}

/// The state folder.
#[derive(Clone, Debug)]
pub struct Store {
    pub root: PathBuf,
}

impl Store {
    pub fn locate() -> Result<Self> {
        Ok(Self { root: places::state().context("there is no state folder: set HOME or SDC_HOME")? })
    }

    /// The state folder, for a command that only reads it. With none, there is nothing to find.
    pub fn locate_or_empty() -> Self {
        Self { root: places::state().unwrap_or_else(|| "/nonexistent".into()) }
    }

    /// Keeps a contract, so that a task block can name it by id.
    pub fn remember(&self, contract: &Contract) -> Result<()> {
        files::replace(&self.contract_file(contract.id()), contract.to_json().as_bytes())
    }

    pub fn contract_file(&self, id: &str) -> PathBuf {
        self.root.join("contracts").join(format!("{}.json", files::name(id)))
    }

    pub fn revoke(&self, id: &str) -> Result<()> {
        files::replace(&self.revocation(id), b"")
    }

    fn revocation(&self, id: &str) -> PathBuf {
        self.root.join("revoked").join(&*files::name(id))
    }

    /// The ids of the contracts behind `links` that were revoked.
    pub fn revoked(&self, links: &[Link]) -> Result<Vec<String>> {
        let mut revoked = Vec::new();
        for id in links.iter().filter_map(|link| link.id.as_ref()) {
            let mark =
                files::optional(fs::metadata(self.revocation(id))).context("cannot read revocations")?;
            if mark.is_some() {
                revoked.push(id.clone());
            }
        }
        Ok(revoked)
    }

    /// Fails if a contract behind any of the links was revoked.
    pub fn check_revoked(&self, links: &[Link]) -> Result<()> {
        match self.revoked(links)?.first() {
            Some(id) => Err(Fault::error(Code::Revoked, format!("contract {id} was revoked"))),
            None => Ok(()),
        }
    }
}

/// Reads a contract file without checking it.
pub fn read_contract(path: &Path) -> Result<UnverifiedContract> {
    let text =
        text::read_file(path, CONTRACT_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
    UnverifiedContract::parse(&text).with_context(|| path.display().to_string())
}

/// `$DELEGATION_SECRET`, if it is set.
pub fn secret_from_env() -> Option<Secret> {
    std::env::var_os(SECRET_VAR)
        .filter(|value| !value.is_empty())
        .map(|value| Secret::new(value.as_encoded_bytes()))
}

/// Reads a contract that a user made, signed with the key or with `$DELEGATION_SECRET`.
pub fn users_contract(path: &Path, key: &Secret) -> Result<Contract> {
    let unverified =
        read_contract(path).map_err(|error| Fault::error(Code::BadSignature, format!("{error:#}")))?;
    let fault =
        |error: ContractError| Fault::error(Code::BadSignature, format!("{}: {error}", path.display()));
    let Some(secret) = secret_from_env() else { return unverified.verify(key).map_err(fault) };
    match unverified.clone().verify(&secret) {
        Ok(contract) => Ok(contract),
        Err(ContractError::OtherKey(_)) => unverified.verify(key).map_err(fault),
        // It names the secret, or no key at all, so the secret's error is the one to give.
        Err(error) => unverified.verify(key).map_err(|_| fault(error)),
    }
}
