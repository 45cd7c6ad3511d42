//! `sdc prune`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use serde_json::json;

use crate::cli::{Outcome, print_json, status, stdout};
use crate::clock;
use crate::files;
use crate::journal::store::Store;
use crate::text::count;

/// A session that has not ended may still be running, until it has been silent for this long.
const SILENCE: Duration = Duration::from_secs(24 * 3600);

/// Remove old sessions, of every project
///
/// Their logs and kept content go, so their changes can no longer be reverted.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdc prune --dry-run\n  sdc prune --older-than 7d")]
pub struct Args {
    /// Sessions last written before this: 12h, 7d, a date or an RFC 3339 time
    #[arg(long, value_name = "WHEN", default_value = "30d", value_parser = clock::parse_since)]
    older_than: SystemTime,
    /// Remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (store, lately) = (Store::locate()?, Some(SystemTime::now() - SILENCE));
        let (mut removed, mut kept, mut folders) = (Vec::new(), 0, Vec::<PathBuf>::new());
        for project in store.projects()? {
            let sessions = project.sessions()?;
            let is_live = |session: &crate::journal::store::Session| {
                session.last_written() > lately
                    && session.log().seal().path.metadata().and_then(|seal| seal.modified()).ok()
                        < session.last_written()
            };
            // The object store and the indexes only save reading files again.
            let idle = !sessions.iter().any(is_live);
            folders.extend(idle.then(|| project.folder.join("objects")));
            for session in &sessions {
                if session.last_written() <= Some(self.older_than) && !is_live(session) {
                    removed.push(session.name.clone());
                    folders.push(session.folder.clone());
                } else {
                    kept += 1;
                    folders.extend(idle.then(|| session.folder.join("trees")));
                }
            }
        }
        let bytes: u64 = folders.iter().map(|folder| size(folder)).sum();
        // Indexes go before the objects that they name.
        for folder in folders.iter().rev().filter(|_| !self.dry_run) {
            files::optional(std::fs::remove_dir_all(folder))
                .with_context(|| format!("cannot remove {}", folder.display()))?;
        }
        if self.json {
            print_json(&json!({"removed": removed, "kept": kept, "bytes": bytes, "dry_run": self.dry_run}))?;
        } else {
            let verb = if self.dry_run { "Would remove" } else { "Removed" };
            writeln!(
                stdout(),
                "{verb} {}, {:.1} MB with cached trees; {kept} kept.",
                count(removed.len(), "session"),
                bytes as f64 / 1e6
            )?;
        }
        Ok(status(true))
    }
}

fn size(folder: &Path) -> u64 {
    walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .filter(|found| found.is_file())
        .map(|found| found.len())
        .sum()
}
