//! `sdc init`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::analysis::Workspace;
use crate::cli::{Outcome, complain, here, status, stdout};
use crate::contract::Policy;
use crate::journal::store::Standing;
use crate::reach::{Repository, Selection, projects_left_out, starter_policy};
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

impl Place {
    /// What to say if another policy holds in the folder now. Only the nearest one counts.
    fn displacement(&self) -> Option<String> {
        let in_force = Standing::file(&Workspace::new(&self.root))?;
        if in_force == self.file {
            return None;
        }
        Some(format!(
            "For sessions started in {}, this policy replaces {}. None of that one's terms hold there, \
             not even its `forbid`. Copy over those that you need, with their paths from the new folder.",
            self.root.display(),
            in_force.display()
        ))
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let place = self.place()?;
        let repository = Repository::read(&Selection::installed_in(&place.root))?;
        let policy = starter_policy(&repository);
        // Asked first, since the new file is the nearest once it is there.
        let mut warnings = Vec::from_iter(place.displacement());
        warnings.extend(projects_left_out(&repository));

        let mut out = stdout();
        let shown = place.file.to_string_lossy();
        if self.dry_run {
            write!(out, "{}", plain_lines(&policy))?;
        } else {
            match create(&place.file, &policy) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    complain(format_args!(
                        "sdc: {shown} already exists, and was left as it is. \
                         `sdc init --dry-run` prints what would be written."
                    ));
                    return Ok(status(false));
                }
                Err(error) => return Err(error).with_context(|| format!("cannot write {shown}")),
            }
            writeln!(out, "{}\nWrote {}. Read it, then commit it.", plain_lines(&policy), plain(&shown))?;
        }
        for warning in warnings {
            complain(format_args!("sdc: warning: {warning}"));
        }
        Ok(status(true))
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
