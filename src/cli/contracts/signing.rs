//! The flags and steps that all contract commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::contract::{Contract, ContractError, Secret, UnverifiedContract};
use crate::journal::store::{self, Store};
use crate::text;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Signing")]
pub struct Signing {
    /// The secret to use, in place of $DELEGATION_SECRET or your key file
    #[arg(long)]
    secret: Option<String>,
    /// A file that holds the secret
    #[arg(long, value_name = "FILE")]
    pub secret_file: Option<PathBuf>,
}

impl Signing {
    /// The secret that the flags or the environment give.
    pub fn given(&self) -> Result<Option<Secret>> {
        if let Some(secret) = self.secret.as_ref().filter(|secret| !secret.is_empty()) {
            return Ok(Some(Secret::new(secret)));
        }
        let Some(file) = &self.secret_file else { return Ok(store::secret_from_env()) };
        let secret =
            text::read_file(file, 1 << 16).with_context(|| format!("cannot read {}", file.display()))?;
        ensure!(!secret.trim().is_empty(), "{} holds no secret", file.display());
        Ok(Some(Secret::new(secret.trim_end_matches(['\r', '\n']))))
    }

    /// The secret to sign with.
    pub fn secret(&self) -> Result<Secret> {
        self.given()?.map_or_else(|| Store::locate()?.key(), Ok)
    }

    /// The secret to check with, for which no key is made.
    pub fn existing(&self) -> Result<Option<Secret>> {
        self.given()?.map_or_else(
            || Store::locate().map_or(Ok(None), |store| store.existing_key()),
            |secret| Ok(Some(secret)),
        )
    }

    pub fn check(
        &self,
        contract: UnverifiedContract,
        allow_unsigned: bool,
    ) -> Result<Result<Contract, ContractError>> {
        let signed = match contract.allow_unsigned() {
            Ok(contract) => {
                return Ok(if allow_unsigned { Ok(contract) } else { Err(ContractError::Unsigned) });
            }
            Err(signed) => signed,
        };
        Ok(self.existing()?.map_or(Err(ContractError::BadSignature), |secret| signed.verify(&secret)))
    }
}

/// What a failed check says, with the way forward.
pub fn explained(error: &ContractError) -> String {
    match error {
        ContractError::Unsigned => format!("{error}; pass --allow-unsigned to take it on trust"),
        ContractError::OtherKey(_) => {
            format!("{error}; give the one that signed it with --secret-file or $DELEGATION_SECRET")
        }
        _ => error.to_string(),
    }
}

/// A contract as people read it: indented, with its keys in order.
pub fn indented(contract: &Contract) -> Result<String> {
    let members: std::collections::BTreeMap<String, Box<serde_json::value::RawValue>> =
        serde_json::from_str(&contract.to_json())?;
    let lines = members.iter().map(|(key, value)| format!("  {}: {}", Value::from(&**key), value.get()));
    Ok(format!("{{\n{}\n}}\n", text::plain_json(&lines.collect::<Vec<_>>().join(",\n"))))
}

pub fn save(contract: &Contract, path: &Path) -> Result<()> {
    crate::files::save(path, indented(contract)?.as_bytes())
}

/// Hands the state a copy signed with the key file, which is all that the hook is sure to have.
pub fn for_the_hook(contract: &Contract, keep: impl FnOnce(&Store, &Contract) -> Result<()>) {
    let kept =
        Store::locate().and_then(|store| keep(&store, &contract.fields().clone().sign(&store.key()?)?));
    if let Err(error) = kept {
        crate::cli::complain(format_args!(
            "sdc: warning: the hook will not know of {}: {error:#}",
            contract.id()
        ));
    }
}
