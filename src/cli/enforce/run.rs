//! `sdc run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::analysis::{Places, Workspace, shell};
use crate::cli::contracts::signing::{self, Signing};
use crate::cli::{Outcome, complain, status};
use crate::contract::{Holder, Source};
use crate::engine::{Assignment, Duty};
use crate::history::Author;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Profile, Run};
use crate::journal::store::{self, Store};
use crate::journal::{Journal, Mask};
use crate::kernel::{self, Job};
use crate::text::clip;

/// Run a command that the kernel holds to a contract's paths (Linux)
///
/// A write outside the scope, or a read of a forbidden file, fails with EACCES. Patterns start from
/// the current folder. The exit status is the command's.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc run --contract auth.json -- make test")]
pub struct Args {
    /// The contract, bound or not
    #[arg(long, value_name = "FILE")]
    contract: PathBuf,
    /// Take a contract that has no signature
    #[arg(long)]
    allow_unsigned: bool,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    /// The usual form, `run --contract FILE -- COMMAND…`, read without building the argument parser.
    pub fn usual(words: &[OsString]) -> Option<Self> {
        let [run, flag, file, dashes, command @ ..] = words else { return None };
        let is_file = !file.is_empty() && !file.as_encoded_bytes().starts_with(b"-");
        (run == "run" && flag == "--contract" && is_file && dashes == "--" && !command.is_empty()).then(
            || Self {
                contract: file.into(),
                allow_unsigned: false,
                command: command.into(),
                signing: Signing::default(),
            },
        )
    }

    pub fn run(self) -> Outcome {
        let store = Store::locate()?;
        let cwd = std::env::current_dir()?;
        let mut places = Places::from_env();
        places.protected.push(cwd.join(&self.contract));
        places.keys.extend(self.signing.secret_file.iter().map(|file| cwd.join(file)));
        let workspace = Workspace::with_places(&cwd, places);
        let checked = self.signing.check(store::read_contract(&self.contract)?, self.allow_unsigned)?;
        let contract =
            checked.map_err(|error| anyhow::anyhow!("BAD_SIGNATURE: {}", signing::explained(&error)));
        let links = contract
            .as_ref()
            .map(|contract| contract.links(Source::File, workspace.project()))
            .unwrap_or_default();
        let contract = match contract.and_then(|contract| store.check_revoked(&links).map(|()| contract)) {
            Ok(contract) => contract,
            Err(error) => {
                complain(format_args!("sdc: the command was not run: {error:#}"));
                return Ok(status(false));
            }
        };
        let words = self.command.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let profile = Profile {
            agent_type: "run".into(),
            parent: Some(AgentId::main()),
            task: clip(contract.task(), 200).into(),
            links: links.clone(),
            name: None,
        };
        let agent = AgentId::new(contract.bound_to().unwrap_or(contract.id()));
        let session = store.project(&workspace).session(&format!("run-{}", contract.id()));
        // Runs under one contract can overlap, so each needs a name of its own.
        let call = CallId::new(format!(
            "run-{}-{}",
            std::process::id(),
            SystemTime::UNIX_EPOCH.elapsed()?.as_micros()
        ));
        let chain = workspace.chain(Holder::Subagent, links);
        let command = Mask::of(&chain).command(&shell::loggable(&words));
        let author =
            Author { session: session.name.clone(), agent, call: Some(call), command: Some(command) };
        let journal = Journal::on_disk(session, Some(workspace.project()))?;
        let assignment = Assignment::new(journal, workspace, chain, author, Duty::Confine);
        kernel::confine(&Job { command: self.command, assignment }, Some(Run { command: words, profile }))
    }
}
