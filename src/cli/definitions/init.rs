//! `sdc init`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Context;

use crate::analysis::Workspace;
use crate::cli::{Outcome, complain, here, status, stdout};
use crate::contract::Policy;
use crate::journal::store::Standing;
use crate::reach::{Repository, starter_policy};
use crate::text::{plain, plain_lines};

/// Write a first .claude/sdc.toml from the repository's secrets and agents. It never overwrites
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc init\n  sdc init --dry-run    Print it, to compare with the one you have"
)]
pub struct Args {
    /// The folder to write it for, if not the top of this repository
    path: Option<PathBuf>,
    /// Print it, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let given = self
            .path
            .map(|path| path.canonicalize().with_context(|| format!("cannot read {}", path.display())))
            .transpose()?;
        let workspace = given.as_deref().map_or_else(here, |path| Ok(Workspace::new(path)))?;
        let root = given.as_deref().unwrap_or(workspace.root());
        let (policy, mut out) = (starter_policy(&Repository::read(root)?), stdout());
        if self.dry_run {
            write!(out, "{}", plain_lines(&policy))?;
            return Ok(status(true));
        }
        let file =
            Standing::file(&workspace).filter(|_| given.is_none()).unwrap_or_else(|| root.join(Policy::FILE));
        let made = std::fs::create_dir_all(file.with_file_name(""))
            .and_then(|()| std::fs::File::create_new(&file)?.write_all(policy.as_bytes()));
        if made.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
            complain(format_args!(
                "sdc: {} already exists, and was left as it is. `sdc init --dry-run` prints what would be written.",
                file.display()
            ));
            return Ok(status(false));
        }
        made.with_context(|| format!("cannot write {}", file.display()))?;
        writeln!(
            out,
            "{}\nWrote {}. Read it, then commit it.",
            plain_lines(&policy),
            plain(&file.to_string_lossy())
        )?;
        Ok(status(true))
    }
}
