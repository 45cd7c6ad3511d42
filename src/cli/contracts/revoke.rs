//! `sdc revoke`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::signing::Signing;
use crate::cli::{Outcome, status, stdout};
use crate::engine::story::Matches;
use crate::files;
use crate::journal::Journal;
use crate::journal::store::{self, Store};
use crate::text::plain;

/// End a contract: its agent, and those beneath it, may only report back
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdc revoke dc_3fa1c09b77e2\n  sdc revoke --contract auth.json")]
pub struct Args {
    /// A contract's id or file, or an agent's id, its name or words of its task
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
        let store = Store::locate()?;
        let given = self.id.unwrap_or_default();
        let file = match self.contract {
            None if Path::new(&given).is_file() => Some(given.clone().into()),
            flagged => flagged,
        };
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

fn of_agent(store: &Store, wanted: &str) -> Result<String> {
    let sessions = store.project_around(&crate::cli::here()?).sessions()?;
    let matches = Matches::among(&sessions, wanted)?;
    ensure!(
        !matches.agents.is_empty(),
        "no contract or agent {wanted:?} is known here; for one made elsewhere, give its file with --contract"
    );
    let agent = matches.only_or_last_named()?;
    let binding = Journal::on_disk(agent.session.clone(), None)?.binding(&agent.id)?;
    let Some(call) = binding.and_then(|binding| binding.call) else {
        bail!("agent {} has no contract of its own to revoke", plain(agent.id.as_str()));
    };
    Ok(store::read_contract(&agent.session.contract_file(&call))?.fields.contract_id)
}
