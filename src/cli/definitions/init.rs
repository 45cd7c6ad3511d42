//! `sdc init`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cli::{Outcome, complain, here, status, stdout};
use crate::contract::Policy;
use crate::journal::store::Standing;
use crate::reach::{Repository, Selection, starter_policy};
use crate::text::{plain, plain_lines};

/// Write a first .claude/sdc.toml from the repository's secrets, settings and agents. It never overwrites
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

/// The folder that a policy is for, and its file.
struct Place {
    root: PathBuf,
    file: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Place { root, file } = self.place()?;
        let policy = starter_policy(&Repository::read(&Selection::installed_in(&root))?);
        let mut out = stdout();
        if self.dry_run {
            write!(out, "{}", plain_lines(&policy))?;
            return Ok(status(true));
        }
        let shown = file.to_string_lossy();
        match create(&file, &policy) {
            Ok(()) => {
                writeln!(out, "{}\nWrote {}. Read it, then commit it.", plain_lines(&policy), plain(&shown))?;
                Ok(status(true))
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                complain(format_args!(
                    "sdc: {shown} already exists, and was left as it is. \
                     `sdc init --dry-run` prints what would be written."
                ));
                Ok(status(false))
            }
            Err(error) => Err(error).with_context(|| format!("cannot write {shown}")),
        }
    }

    fn place(&self) -> Result<Place> {
        if let Some(path) = &self.path {
            let root = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
            return Ok(Place { file: root.join(Policy::FILE), root });
        }
        let workspace = here()?;
        let root = workspace.root().to_owned();
        let file = Standing::file(&workspace).unwrap_or_else(|| root.join(Policy::FILE));
        Ok(Place { root, file })
    }
}

fn create(file: &Path, text: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(file.with_file_name(""))?;
    std::fs::File::create_new(file)?.write_all(text.as_bytes())
}
