//! The key, contracts and bindings on disk. docs/formats.md gives the layout.

mod agents;
mod key;
mod policy;
mod project;
mod sealed;
mod session;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use agents::{Binding, Launch, MAIN, Tally};
pub use policy::Standing;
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

    /// Fails if a contract behind any of the links was revoked.
    pub fn check_revoked(&self, links: &[Link]) -> Result<()> {
        for id in links.iter().filter_map(|link| link.id.as_deref()) {
            if files::optional(fs::metadata(self.revocation(id)))
                .context("cannot read revocations")?
                .is_some()
            {
                return Err(Fault::error(Code::Revoked, format!("contract {id} was revoked")));
            }
        }
        Ok(())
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
    let by_variable = secret_from_env().map(|secret| unverified.clone().verify(&secret));
    let verified = match by_variable {
        Some(Err(ContractError::OtherKey(_))) | None => unverified.verify(key),
        Some(result) => result.or_else(|error| unverified.verify(key).or(Err(error))),
    };
    verified.map_err(|error| Fault::error(Code::BadSignature, format!("{}: {error}", path.display())))
}
