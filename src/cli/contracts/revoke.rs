//! `sdc revoke`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::signing::Signing;
use crate::cli::{Outcome, status, stdout};
use crate::files;
use crate::journal::Journal;
use crate::journal::store::{self, Store};
use crate::text::plain;

/// End a contract: its agent, and those beneath it, may only report back
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdc revoke dc_3fa1c09b77e2\n  sdc revoke --contract auth.json")]
pub struct Args {
    /// A contract's id or file, or the id or name of an agent in this project
    #[arg(required_unless_present = "contract", conflicts_with = "contract")]
    id: Option<String>,
    /// A contract's file
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (store, given) = (Store::locate()?, self.id.unwrap_or_default());
        let file = self.contract.or_else(|| Path::new(&given).is_file().then(|| given.clone().into()));
        let id = match file {
            Some(file) => store::read_contract(&file)?.fields.contract_id,
            None if known_ids(&store)?.contains(&given) => given,
            None => of_agent(&store, &given)?,
        };
        store.revoke(&id)?;
        writeln!(stdout(), "revoked {}", plain(&id))?;
        Ok(status(true))
    }
}

/// So that a slip in an id does not pass for a revocation.
fn known_ids(store: &Store) -> Result<BTreeSet<String>> {
    let mut folders = vec![store.root.join("contracts")];
    let mut contracts = Vec::new();
    for project in store.projects()? {
        contracts.extend(project.unclaimed()?);
        folders.extend(
            project
                .sessions()?
                .iter()
                .map(|session| session.folder.join("contracts"))
                .chain([project.folder.join("claimed")]),
        );
    }
    for folder in folders {
        contracts.extend(files::list(&folder)?.iter().map(|name| folder.join(name)));
    }
    Ok(contracts
        .iter()
        .filter_map(|file| Some(store::read_contract(file).ok()?.fields.contract_id))
        .collect())
}

fn of_agent(store: &Store, agent: &str) -> Result<String> {
    for session in store.project_around(&crate::cli::here()?).sessions()? {
        let bindings = Journal::on_disk(session.clone(), None)?.bindings()?;
        // A name that was given twice means the later agent.
        if let Some(binding) = bindings.iter().rfind(|binding| binding.answers_to(agent))
            && let Some(call) = &binding.call
        {
            return Ok(store::read_contract(&session.contract_file(call))?.fields.contract_id);
        }
    }
    bail!(
        "no contract or agent {agent:?} is known here; for one made elsewhere, give its file with --contract"
    )
}
