//! Tells, without running git, that no ref can have moved.
//!
//! git changes a ref by renaming a file into place, which changes the folder that holds it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::text;

/// Two changes this close together may get the same time from the file system.
const TICK: Duration = Duration::from_millis(20);
/// The same, where it keeps whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// The default holds for no repository.
#[derive(Default, Serialize, Deserialize)]
pub struct Stamp(Vec<(String, Option<Mark>)>);

/// A file's inode, size and time of change.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Mark(u64, u64, i64, i64);

impl Stamp {
    /// The stamp of the repository whose checkouts share `git_dir`.
    pub fn of(git_dir: &Path) -> Self {
        let now = SystemTime::now();
        let mut marks = Vec::new();
        for path in watched(git_dir) {
            let found = path.metadata().ok();
            if let Some(found) = &found {
                let tick = if found.mtime_nsec() == 0 { COARSE_TICK } else { TICK };
                let age = found.modified().ok().and_then(|changed| now.duration_since(changed).ok());
                if age.is_some_and(|age| age < tick) {
                    return Self::default();
                }
            }
            marks.push((text::path::encode(&path).into(), found.as_ref().map(Mark::of)));
        }
        Self(marks)
    }

    pub fn holds(&self) -> bool {
        let is_unchanged = |(path, mark): &(String, Option<Mark>)| {
            text::path::decode(path).metadata().ok().as_ref().map(Mark::of) == *mark
        };
        !self.0.is_empty() && self.0.iter().all(is_unchanged)
    }
}

impl Mark {
    fn of(found: &std::fs::Metadata) -> Self {
        Self(found.ino(), found.size(), found.mtime(), found.mtime_nsec())
    }
}

fn watched(git_dir: &Path) -> Vec<PathBuf> {
    let fixed = ["HEAD", "packed-refs", "reftable", "logs/refs/stash", "worktrees"];
    let mut paths = Vec::from(fixed.map(|name| git_dir.join(name)));
    let beneath_refs = WalkDir::new(git_dir.join("refs")).into_iter().flatten();
    paths.extend(beneath_refs.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path));
    for worktree in std::fs::read_dir(git_dir.join("worktrees")).into_iter().flatten().flatten() {
        paths.extend(["HEAD", "gitdir", "reftable"].map(|name| worktree.path().join(name)));
    }
    paths
}
