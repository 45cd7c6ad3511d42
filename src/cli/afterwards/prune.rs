//! `sdc prune`.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde_json::json;

use crate::analysis::Workspace;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::clock;
use crate::files;
use crate::history::{History, Moment, Pruning};
use crate::ids::SessionId;
use crate::journal::store::{Project, Session, Store};
use crate::text::count;

/// A session that has not ended may still be running, until it has been silent for this long.
const SILENCE: Duration = Duration::from_secs(24 * 3600);
/// While a session runs, content that was used within this time stays.
const IN_USE: Duration = Duration::from_secs(3600);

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

#[derive(Default)]
struct Totals {
    removed: Vec<SessionId>,
    kept: usize,
    bytes: u64,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut totals = Totals::default();
        for project in Store::locate()?.projects()? {
            self.prune(&project, &mut totals)?;
        }
        let Totals { removed, kept, bytes } = totals;
        if self.json {
            print_json(&json!({"removed": removed, "kept": kept, "bytes": bytes, "dry_run": self.dry_run}))?;
        } else {
            let verb = if self.dry_run { "Would remove" } else { "Removed" };
            let sessions = count(removed.len(), "session");
            writeln!(
                stdout(),
                "{verb} {sessions}, {:.1} MB with kept files; {kept} kept.",
                bytes as f64 / 1e6
            )?;
        }
        Ok(status(true))
    }

    fn prune(&self, project: &Project, totals: &mut Totals) -> Result<()> {
        let sessions = project.sessions()?;
        let is_idle = !sessions.iter().any(is_live);
        let mut kept_sessions = HashSet::new();
        for session in &sessions {
            if session.last_written() <= Some(self.older_than) && !is_live(session) {
                totals.removed.push(session.name.clone());
                totals.bytes += self.remove(&session.folder)?;
                continue;
            }
            totals.kept += 1;
            kept_sessions.insert(session.name.clone());
            if is_idle {
                // Version 0.2 cached its comparisons here and in `objects`.
                totals.bytes += self.remove(&session.folder.join("trees"))?;
            }
        }
        if is_idle {
            totals.bytes += self.remove(&project.folder.join("objects"))?;
        }

        let in_use_since = if is_idle { Moment::now() } else { Moment::now().minus(IN_USE) };
        let cutoff = self.older_than.into();
        let pruning = Pruning { kept_sessions: &kept_sessions, cutoff, in_use_since, dry_run: self.dry_run };
        // Pruning looks at no checkout, so any workspace serves.
        totals.bytes += History::new(project, &Workspace::new(&project.folder)).prune(&pruning)?;
        Ok(())
    }

    /// Removes a folder, and returns the bytes that it held.
    fn remove(&self, folder: &Path) -> Result<u64> {
        let bytes = files::size(folder);
        if !self.dry_run {
            files::optional(std::fs::remove_dir_all(folder))
                .with_context(|| format!("cannot remove {}", folder.display()))?;
        }
        Ok(bytes)
    }
}

fn is_live(session: &Session) -> bool {
    session.last_written() > Some(SystemTime::now() - SILENCE) && !session.is_sealed()
}
