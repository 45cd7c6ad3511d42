//! The folders that a revert removes and makes. One that the agent did not make stays, even if empty.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::analysis::resolve::resolve;
use crate::files;
use crate::history::store::name_for;
use crate::history::work::revert_record::{FileChange, Folder, Record};
use crate::history::{History, Moment, Work};

/// File systems read a clock that lags by up to this much.
const TICK: Duration = Duration::from_millis(10);
const PERMISSIONS: u32 = 0o7777;
const OWNERS: u32 = 0o700;
const USUAL: u32 = 0o755;

/// A folder has no history. Its mode is noted when it may be about to go, so that a private one does not
/// come back open to all. A note that cannot be written costs only that, and so fails no call.
impl History<'_> {
    pub(in crate::history) fn note_folder(&self, real: &Path, mode: u32) {
        let mode = mode & PERMISSIONS;
        if self.noted_mode(real).unwrap_or(USUAL) != mode {
            let _ = files::replace(&self.note_of(real), format!("{mode:o}").as_bytes());
        }
    }

    /// Notes the folders above a file that a command is about to change.
    pub(in crate::history) fn note_folders_above(&self, real: &Path) {
        let top = self.workspace.checkout();
        for folder in real.ancestors().skip(1).take_while(|folder| !top.starts_with(folder)) {
            if let Ok(found) = folder.metadata() {
                self.note_folder(folder, found.mode());
            }
        }
    }

    fn noted_mode(&self, real: &Path) -> Option<u32> {
        u32::from_str_radix(&fs::read_to_string(self.note_of(real)).ok()?, 8).ok()
    }

    fn note_of(&self, real: &Path) -> PathBuf {
        self.folder.join("folders").join(name_for(real))
    }
}

impl Work<'_> {
    /// Adds to `record` the folders that its files' coming and going affects.
    pub(super) fn plan_folders(&self, record: &mut Record) -> Result<()> {
        let undone = self.timelines.reverts.iter().find(|revert| revert.id == self.agent);
        let calls = self.call_times()?;
        let staying: BTreeSet<PathBuf> =
            record.files.iter().filter(|change| change.after.is_some()).flat_map(folders_of).collect();

        // A link to a folder is none. It is among the files that go.
        for path in staying.iter().filter(|path| !path.is_dir() || resolve(path) != **path) {
            let removed = undone.and_then(|undone| undone.removes.iter().find(|folder| folder.path == *path));
            let mode = removed.and_then(|folder| folder.mode).or_else(|| self.history().noted_mode(path));
            // Its files could not come back into a folder that its owner may not write.
            record.makes.push(Folder { path: path.clone(), mode: mode.map(|mode| mode | OWNERS) });
        }
        for change in record.files.iter().filter(|change| change.after.is_none()) {
            for path in folders_of(change).into_iter().filter(|path| !staying.contains(path)) {
                let Ok(found) = path.symlink_metadata() else { continue };
                let born = found.created().ok().map(Moment::from);
                let is_its_own = match (undone, born) {
                    (Some(undone), _) => undone.makes.iter().any(|folder| folder.path == path),
                    (None, None) => false,
                    // It came with the merge of the agent's worktree.
                    (None, Some(born)) if change.origin.is_some() => {
                        calls.first().is_some_and(|first| *first.start() <= born)
                    }
                    (None, Some(born)) => {
                        calls.iter().any(|call| call.start().minus(TICK) <= born && born <= *call.end())
                    }
                };
                if is_its_own {
                    record.removes.push(Folder { path, mode: Some(found.mode() & PERMISSIONS) });
                }
            }
        }
        for folders in [&mut record.makes, &mut record.removes] {
            folders.sort();
            folders.dedup();
        }
        Ok(())
    }
}

impl Record {
    /// Makes the folders that the file at `real` needs.
    pub(super) fn make_folders_for(&self, real: &Path) -> Result<()> {
        for Folder { path, mode } in self.makes.iter().filter(|folder| real.starts_with(&folder.path)) {
            if path.is_dir() {
                continue;
            }
            fs::create_dir_all(path).with_context(|| format!("cannot make {}", path.display()))?;
            if let Some(mode) = mode {
                fs::set_permissions(path, Permissions::from_mode(*mode))?;
            }
        }
        Ok(())
    }

    pub(super) fn remove_empty_folders(&self) {
        for folder in self.removes.iter().rev() {
            // This fails for a folder with something in it, which is meant to stay.
            let _ = fs::remove_dir(&folder.path);
        }
    }
}

/// Removes a folder that stands where a file is to come back, unless there is a file in it.
pub(super) fn clear_place(real: &Path) -> Result<()> {
    if !real.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    let inside: Vec<_> = walkdir::WalkDir::new(real).contents_first(true).into_iter().flatten().collect();
    anyhow::ensure!(
        inside.iter().all(|entry| entry.file_type().is_dir()),
        "a folder with files in it has taken its place"
    );
    for folder in inside {
        fs::remove_dir(folder.path())?;
    }
    Ok(())
}

/// The folders above a file, short of the top of its checkout.
fn folders_of(change: &FileChange) -> Vec<PathBuf> {
    let top = change.file.top();
    change
        .file
        .real()
        .ancestors()
        .skip(1)
        .take_while(|folder| !top.starts_with(folder))
        .map(Into::into)
        .collect()
}
