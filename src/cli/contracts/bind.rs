//! `sdc bind`.

use std::io::Write;
use std::path::PathBuf;

use super::signing::{self, Signing};
use crate::cli::{Outcome, complain, here, status, stdout};
use crate::ids::AgentId;
use crate::journal::{Journal, store};
use crate::text::plain;

/// The sessions in which an agent with that id may be running already.
const RECENT_SESSIONS: usize = 16;

/// Bind a contract to one subagent
///
/// The hook then holds the next agent in this project with that name or id to it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc bind --contract auth.json --subagent-id login-fixer")]
pub struct Args {
    /// A contract from `sdc encode`
    #[arg(long, value_name = "FILE")]
    contract: PathBuf,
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

impl Args {
    pub fn run(self) -> Outcome {
        let checked = self.signing.check(store::read_contract(&self.contract)?, self.allow_unsigned)?;
        let secret = self.signing.secret()?;
        let bound = match checked.and_then(|contract| crate::bind(&contract, &self.subagent_id, &secret)) {
            Ok(bound) => bound,
            Err(error) => {
                complain(format_args!(
                    "sdc: cannot bind {}: {}",
                    self.contract.display(),
                    signing::explained(&error)
                ));
                return Ok(status(false));
            }
        };
        signing::save(&bound, self.output.as_ref().unwrap_or(&self.contract))?;
        signing::for_the_hook(&bound, |store, copy| {
            let project = store.project_around(&here()?);
            project.register(copy, &self.subagent_id)?;
            for session in project.sessions()?.into_iter().take(RECENT_SESSIONS) {
                Journal::on_disk(session, None)?.rebind(&AgentId::new(&self.subagent_id))?;
            }
            Ok(())
        });
        writeln!(stdout(), "bound {} -> {}", plain(bound.id()), plain(&self.subagent_id))?;
        Ok(status(true))
    }
}
