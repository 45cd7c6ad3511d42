//! Puts files back as they were before an agent changed them.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::Kept;
use crate::analysis::resolve::resolve;
use crate::ids::RepoPath;
use crate::journal::entry::{Change, FileState};

/// The changes to undo.
pub struct Plan<'a> {
    pub project: &'a Path,
    pub kept: Kept,
    /// Each change, and whether someone else changed the file in the middle of it.
    pub changes: Vec<(Change, bool)>,
}

/// What became of one file.
#[derive(Serialize)]
pub struct Step {
    pub path: RepoPath,
    /// `restored`, `removed` or `left`.
    pub action: &'static str,
    pub reason: Option<String>,
}

impl Plan<'_> {
    /// Undoes each change that nothing has built on, and returns the changes that this made.
    pub fn carry_out(mut self, dry_run: bool) -> (Vec<Step>, Vec<Change>) {
        // New files go first, since one may stand where a folder has to come back.
        self.changes.sort_by_key(|(change, _)| change.before.is_some());
        let (mut steps, mut made) = (Vec::new(), Vec::new());
        for (change, interleaved) in &self.changes {
            let (path, real) = (change.path.clone(), change.path.real(self.project));
            if FileState::holds(change.before.as_ref(), &real) {
                continue;
            }
            steps.push(match self.undo(change, *interleaved, &real, dry_run) {
                Err(error) => Step { path, action: "left", reason: Some(format!("{error:#}")) },
                Ok(()) => {
                    made.push(Change::new(path.clone(), change.after.clone(), change.before.clone()));
                    Step {
                        path,
                        action: if change.before.is_some() { "restored" } else { "removed" },
                        reason: None,
                    }
                }
            });
        }
        steps.sort_by(|one, other| one.path.cmp(&other.path));
        (steps, made)
    }

    fn undo(&self, change: &Change, interleaved: bool, real: &Path, dry_run: bool) -> Result<()> {
        ensure!(FileState::holds(change.after.as_ref(), real), "it has changed since");
        ensure!(!interleaved, "someone else changed it between this agent's changes");
        let folder = real.parent().context("it has no folder")?;
        // What is there now must be kept too, or the revert could not be undone.
        change.after.iter().try_for_each(|state| self.kept.get(state).map(drop))?;
        let earlier = change
            .before
            .as_ref()
            .map(|state| self.kept.get(state).map(|content| (state, content)))
            .transpose()?;
        if dry_run {
            return Ok(());
        }
        ensure!(resolve(folder) == folder, "its folder has become a link");
        let Some((state, content)) = earlier else {
            fs::remove_file(real)?;
            let inside = folder
                .ancestors()
                .take_while(|folder| folder.starts_with(self.project) && *folder != self.project);
            inside.map_while(|folder| fs::remove_dir(folder).ok()).count();
            return Ok(());
        };
        if real.symlink_metadata().is_ok_and(|found| found.is_dir()) && fs::remove_dir(real).is_err() {
            bail!("a folder with files in it has taken its place");
        }
        fs::create_dir_all(folder)?;
        if state.is_link() {
            let staged = tempfile::Builder::new()
                .make_in(folder, |path| symlink(OsStr::from_bytes(&content), path))?;
            return Ok(staged.persist(real).map_err(|error| error.error)?);
        }
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(&content)?;
        if let Ok(now) = real.symlink_metadata() {
            // Only root can give a file away, and only root needs to.
            let _ = fchown(staged.as_file(), Some(now.uid()), Some(now.gid()));
        }
        staged.as_file().set_permissions(Permissions::from_mode(state.mode & 0o7777))?;
        staged.persist(real).map_err(|error| error.error)?;
        Ok(())
    }
}
