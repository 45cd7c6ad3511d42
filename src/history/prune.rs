//! Removes the part of a project's history that no session which is kept can ask for.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::file_log::{Contents, FileLog};
use super::snapshot::{Content, Snapshot};
use super::step::{Moment, Step};
use super::store::History;
use crate::files;
use crate::ids::SessionId;

/// What is to go.
pub struct Pruning<'p> {
    /// The sessions that stay.
    pub kept_sessions: &'p HashSet<SessionId>,
    /// Steps from this time on stay, whoever made them.
    pub cutoff: Moment,
    /// Content that was used from this time on stays, since a running hook may be about to refer to it.
    pub in_use_since: Moment,
    pub dry_run: bool,
}

/// One run of pruning.
struct Sweep<'s> {
    history: &'s History<'s>,
    pruning: &'s Pruning<'s>,
    /// The content that something which stays refers to.
    needed: HashSet<String>,
    freed: u64,
}

impl History<'_> {
    /// Returns the bytes that it has freed, or would.
    pub fn prune(&self, pruning: &Pruning) -> Result<u64> {
        let mut sweep = Sweep { history: self, pruning, needed: HashSet::new(), freed: 0 };
        for name in files::list(&self.logs())? {
            sweep.file_log(&name)?;
        }
        sweep.snapshots()?;
        sweep.content()?;
        for name in files::list(&self.all_marks())? {
            if !pruning.kept_sessions.contains(name.as_str()) {
                sweep.remove(&self.all_marks().join(name))?;
            }
        }
        if pruning.kept_sessions.is_empty() {
            sweep.remove(&self.list_of_withheld())?;
        }
        if !pruning.dry_run {
            self.forget_commands(|session| !pruning.kept_sessions.contains(session))?;
        }
        Ok(sweep.freed)
    }
}

impl Sweep<'_> {
    /// Drops a file's steps up to the first that is needed. Reverting a step takes all that follow it.
    fn file_log(&mut self, name: &str) -> Result<()> {
        let path = self.history.logs().join(name);
        let _lock = FileLog::lock(path.clone())?;
        let mut contents = Contents::read(&path)?;
        let first_needed = contents.steps.iter().position(|step| self.is_needed(step));
        let dropped = contents.steps.drain(..first_needed.unwrap_or(contents.steps.len())).count();
        let is_in_use = contents.tip.seen >= self.pruning.cutoff.min(self.pruning.in_use_since)
            || contents
                .tip
                .claims
                .iter()
                .any(|claim| self.pruning.kept_sessions.contains(&claim.author.session))
            || contents.tip.recent.iter().any(|recent| self.is_needed(&recent.step));
        if contents.steps.is_empty() && !is_in_use {
            self.remove(&self.history.news().join(name))?;
            return self.remove(&path);
        }

        let steps = contents.steps.iter().chain(contents.tip.recent.iter().map(|recent| &recent.step));
        let versions = steps.flat_map(|step| [&step.before, &step.after]).chain([&contents.tip.version]);
        self.needed.extend(versions.flatten().filter_map(|version| version.sha256.clone()));
        if dropped > 0 {
            let shorter = contents.encode()?;
            self.freed += files::size(&path).saturating_sub(shorter.len() as u64);
            if !self.pruning.dry_run {
                files::replace(&path, &shorter)?;
            }
        }
        Ok(())
    }

    fn is_needed(&self, step: &Step) -> bool {
        step.at >= self.pruning.cutoff
            || step.suspects().any(|author| self.pruning.kept_sessions.contains(&author.session))
    }

    /// Removes the snapshots of checkouts that are gone or no longer worked in.
    fn snapshots(&mut self) -> Result<()> {
        let unused_since = self.pruning.cutoff.min(self.pruning.in_use_since);
        let in_use: HashSet<_> = self.history.spans()?.into_iter().map(|span| span.checkout).collect();
        let mut staying: HashSet<PathBuf> = HashSet::new();
        for (checkout, compared) in self.history.last_comparisons()? {
            let top = checkout.real(Path::new(""));
            let has_commands = in_use.contains(&checkout) && !self.pruning.kept_sessions.is_empty();
            if !top.exists() || (compared < unused_since && !has_commands) {
                continue;
            }
            let tree = self.history.tree(&top);
            for entry in Snapshot::read(&tree.snapshot())?.unwrap_or_default().entries {
                if let Content::Kept(sha256) = entry.content {
                    self.needed.insert(sha256);
                }
            }
            staying.insert(tree.folder);
        }
        for name in files::list(&self.history.trees())? {
            let folder = self.history.trees().join(name);
            // A checkout's first comparison may be under way.
            if !staying.contains(&folder) && !self.is_fresh(&folder) {
                self.remove(&folder)?;
            }
        }
        Ok(())
    }

    fn content(&mut self) -> Result<()> {
        let kept = self.history.kept();
        let names = files::list(&kept.folder())?;
        let fresh = names.iter().filter(|name| self.is_fresh(&kept.folder().join(name)));
        let mut open: Vec<String> = self.needed.iter().chain(fresh).cloned().collect();
        while let Some(sha256) = open.pop() {
            open.extend(kept.base_of(&sha256).filter(|base| !self.needed.contains(base)));
            self.needed.insert(sha256);
        }
        for name in names {
            let path = kept.folder().join(&name);
            if !self.needed.contains(&name) && !self.is_fresh(&path) {
                self.remove(&path)?;
            }
        }
        Ok(())
    }

    fn is_fresh(&self, path: &Path) -> bool {
        let modified = path.metadata().and_then(|found| found.modified());
        modified.is_ok_and(|time| Moment::from(time) >= self.pruning.in_use_since)
    }

    fn remove(&mut self, path: &Path) -> Result<()> {
        self.freed += files::size(path);
        if self.pruning.dry_run {
            return Ok(());
        }
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        files::optional(removed).map(drop).with_context(|| format!("cannot remove {}", path.display()))
    }
}
