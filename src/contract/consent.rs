//! What the user agreed to when one call was put to them under `out_of_scope = "ask"`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::ids::RepoPath;

/// Resolved, absolute paths that one call may touch beyond a link's scope. It is in no contract and no
/// binding: it goes with the call to whatever watches that run, and so counts only if the call does run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consent {
    /// Files and folders that may be changed. What is in such a folder may not.
    written: BTreeSet<RepoPath>,
    /// Folders that may be changed, with all that is in them.
    written_throughout: BTreeSet<RepoPath>,
    /// Files and folders that may be read, with all that is in them.
    read: BTreeSet<RepoPath>,
    /// Whether the call may change the repository, though the link is read-only.
    pub repository: bool,
}

impl Consent {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add_write(&mut self, real: &Path) {
        self.written.insert(stored(real));
    }

    pub fn add_write_throughout(&mut self, real: &Path) {
        self.written_throughout.insert(stored(real));
    }

    pub fn add_read(&mut self, real: &Path) {
        self.read.insert(stored(real));
    }

    pub fn lets_write(&self, real: &Path) -> bool {
        self.written.contains(&stored(real)) || holds(&self.written_throughout, real)
    }

    /// The folders on the way to a file may be made for it.
    pub fn lets_make_folder(&self, real: &Path) -> bool {
        self.lets_write(real) || self.written_paths().any(|path| path.starts_with(real))
    }

    pub fn lets_read(&self, real: &Path) -> bool {
        self.lets_write(real) || holds(&self.read, real)
    }

    pub fn written_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.written.iter().chain(&self.written_throughout).map(|path| path.real(Path::new("")))
    }
}

fn stored(real: &Path) -> RepoPath {
    RepoPath::of(real, Path::new(""))
}

/// Whether `real` is one of `folders`, or beneath one.
fn holds(folders: &BTreeSet<RepoPath>, real: &Path) -> bool {
    !folders.is_empty() && real.ancestors().any(|above| folders.contains(&stored(above)))
}
