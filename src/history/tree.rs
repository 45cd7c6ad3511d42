//! Where one checkout's last comparison is kept, and whose turn it is to make the next.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::step::Moment;
use super::store::{History, name_for};
use crate::files;
use crate::ids::RepoPath;
use crate::limits::TREE_PATIENCE;

/// How long a checkout that has too many files is not walked again.
const TOO_LARGE_FOR: Duration = Duration::from_secs(15 * 60);
const POLL: Duration = Duration::from_millis(1);

/// What is noted of a checkout's last comparison.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub checkout: RepoPath,
    /// When it began. Every change before then is accounted for.
    pub began: Moment,
    /// The length of the log of HEAD at that time.
    pub head_log: u64,
}

pub struct Tree {
    pub folder: PathBuf,
}

impl History<'_> {
    /// When the workspace's checkout was last compared.
    pub fn last_compared(&self) -> Result<Option<Moment>> {
        Ok(self.tree(self.workspace.checkout()).last()?.map(|last| last.began))
    }

    pub(super) fn last_comparisons(&self) -> Result<BTreeMap<RepoPath, Moment>> {
        let mut times = BTreeMap::new();
        for name in files::list(&self.trees())? {
            let last = Tree { folder: self.trees().join(name) }.last()?;
            times.extend(last.map(|last| (last.checkout, last.began)));
        }
        Ok(times)
    }

    pub(super) fn trees(&self) -> PathBuf {
        self.folder.join("trees")
    }

    pub(super) fn tree(&self, top: &Path) -> Tree {
        Tree { folder: self.trees().join(name_for(top)) }
    }
}

impl Tree {
    pub fn snapshot(&self) -> PathBuf {
        self.folder.join("snapshot")
    }

    pub fn last(&self) -> Result<Option<Comparison>> {
        files::read_replaceable(&self.folder.join("compared"))
    }

    pub fn note(&self, comparison: &Comparison) -> Result<()> {
        files::replace(&self.folder.join("compared"), &serde_json::to_vec(comparison)?)
    }

    pub fn note_too_large(&self) -> Result<()> {
        files::replace(&self.folder.join("too-large"), b"")
    }

    pub fn was_too_large(&self) -> bool {
        let noted = self.folder.join("too-large").metadata().and_then(|mark| mark.modified());
        noted.is_ok_and(|time| time.elapsed().is_ok_and(|since| since < TOO_LARGE_FOR))
    }

    /// Notes a file that has been made since the snapshot. If a command removes it again before the next
    /// comparison, neither the snapshot nor the checkout shows that it was ever there.
    pub fn note_newcomer(&self, path: &Path) -> Result<()> {
        let list = self.folder.join("newcomers");
        // A checkout that has never been compared has no folder, and needs no list.
        let opened = files::optional(File::options().append(true).create(true).open(&list))?;
        let Some(mut file) = opened else { return Ok(()) };
        let name = [path.as_os_str().as_bytes(), b"\0"].concat();
        file.write_all(&name).with_context(|| format!("cannot write {}", list.display()))
    }

    /// The names that [`Self::note_newcomer`] was given since this was last called.
    pub fn take_newcomers(&self) -> Result<Vec<Vec<u8>>> {
        let taken = self.folder.join("newcomers.taken");
        if files::optional(fs::rename(self.folder.join("newcomers"), &taken))?.is_none() {
            return Ok(Vec::new());
        }
        let list = files::read(&taken)?.unwrap_or_default();
        let mut names: Vec<_> =
            list.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Waits for the right to compare. None if a comparison that began after `asked` has done the work,
    /// so that any number of agents wait for at most two.
    pub fn take_turn(&self, asked: Moment) -> Result<Option<File>> {
        let path = self.folder.join("lock");
        let lock = files::open(&path, File::options().append(true))
            .with_context(|| format!("cannot open {}", path.display()))?;
        let waiting = Instant::now();
        loop {
            let is_mine = lock.try_lock().is_ok();
            if self.last()?.is_some_and(|last| asked < last.began && last.began <= Moment::now()) {
                return Ok(None);
            }
            if is_mine {
                return Ok(Some(lock));
            }
            ensure!(
                waiting.elapsed() < TREE_PATIENCE,
                "another comparison of the checkout is taking too long"
            );
            std::thread::sleep(POLL.max(waiting.elapsed() / 50));
        }
    }
}
