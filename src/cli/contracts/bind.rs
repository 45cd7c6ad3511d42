//! `sdc bind`.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::signing::{self, Signing};
use crate::cli::{Outcome, complain, here, status, stdout};
use crate::contract::{Contract, Draft, Terms};
use crate::hosts::codex::bind::InShell;
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::store::{self, Store};
use crate::text::plain;

/// The sessions in which an agent with that id may be running already.
const RECENT_SESSIONS: usize = 16;

/// Bind a contract to one subagent
///
/// The hook then holds the next agent in this project with that name or id to it.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A contract from `sdc encode`
    #[arg(long, value_name = "FILE", required_unless_present = "block")]
    contract: Option<PathBuf>,
    /// The terms themselves, as in a contract block, with no file
    #[arg(long, value_name = "TOML", conflicts_with_all = ["contract", "output", "allow_unsigned"])]
    block: Option<String>,
    /// The agent's name or id
    #[arg(long, value_name = "ID")]
    subagent_id: String,
    /// Write the bound contract here rather than in place
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Take a contract that has no signature, and sign it
    #[arg(long)]
    allow_unsigned: bool,
    #[command(flatten)]
    signing: Signing,
}

const EXAMPLES: &str = "\
Examples:
  sdc bind --contract auth.json --subagent-id login-fixer
  sdc bind --subagent-id login-fixer --block 'write = [\"src/auth/**\"]'";

impl Args {
    pub fn run(self) -> Outcome {
        match (&self.contract, InShell::detect()) {
            (Some(file), _) => self.bind_file(file),
            (None, Some(shell)) => self.confirm(&shell),
            (None, None) => self.bind_block(),
        }
    }

    fn bind_file(&self, file: &Path) -> Outcome {
        let checked = self.signing.check(store::read_contract(file)?, self.allow_unsigned)?;
        let secret = self.signing.secret()?;
        let bound = match checked.and_then(|contract| crate::bind(&contract, &self.subagent_id, &secret)) {
            Ok(bound) => bound,
            Err(error) => {
                return refuse(format_args!(
                    "cannot bind {}: {}",
                    file.display(),
                    signing::explained(&error)
                ));
            }
        };
        signing::save(&bound, self.output.as_deref().unwrap_or(file))?;
        signing::for_the_hook(&bound, |store, copy| self.register(store, copy));
        self.report(bound.id())
    }

    /// With no file, the hook's copy is the only one. So it is signed with the hook's key, and must be kept.
    fn bind_block(&self) -> Outcome {
        let terms = match Terms::parse(self.block.as_deref().unwrap_or_default()) {
            Ok(terms) if terms == Terms::default() => return refuse("the block sets no terms"),
            Ok(terms) => terms,
            Err(error) => return refuse(format_args!("in the block, {error}")),
        };
        let store = Store::locate()?;
        let key = store.key()?;
        let contract = crate::encode(Draft::new(&self.subagent_id, terms), &key)?;
        let bound = crate::bind(&contract, &self.subagent_id, &key)?;
        self.register(&store, &bound)?;
        self.report(bound.id())
    }

    /// In a Codex agent's shell, the hook has filed the terms before this runs.
    fn confirm(&self, shell: &InShell) -> Outcome {
        match shell.confirm(&self.subagent_id) {
            Ok(()) => self.report("the terms"),
            Err(error) => refuse(format_args!("{error:#}")),
        }
    }

    fn register(&self, store: &Store, contract: &Contract) -> Result<()> {
        let project = store.project_around(&here()?);
        project.register(contract, &self.subagent_id)?;
        for session in project.sessions()?.into_iter().take(RECENT_SESSIONS) {
            Journal::on_disk(session, None)?.rebind(&AgentId::new(&self.subagent_id))?;
        }
        Ok(())
    }

    fn report(&self, what: &str) -> Outcome {
        writeln!(stdout(), "bound {} -> {}", plain(what), plain(&self.subagent_id))?;
        Ok(status(true))
    }
}

fn refuse(cause: impl Display) -> Outcome {
    complain(format_args!("sdc: {cause}"));
    Ok(status(false))
}
