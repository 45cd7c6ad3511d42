//! Knows a forbidden file under another name, so that `mv .env src/x` or `cp` does not get it kept.
//!
//! The list holds where such files are and what the file system says of them. It holds nothing of
//! their content, not even a digest, from which a short secret could be guessed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::snapshot::Stamp;
use super::step::Moment;
use super::store::History;
use super::{blobs, head, kept};
use crate::files;

/// Files on the list. Beyond that the smallest stay, since keys are small and folders of data are not.
const MOST: usize = 64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Withheld {
    #[serde(with = "crate::text::path")]
    path: PathBuf,
    /// Whether it is not forbidden itself, and got its content from a file that is.
    is_derived: bool,
    inode: u64,
    /// When it was made, if the file system says.
    born: Option<Moment>,
    size: u64,
    modified: (i64, i64),
}

impl Withheld {
    pub fn found(real: &Path, found: &Metadata) -> Self {
        Self {
            path: real.into(),
            is_derived: false,
            inode: found.ino(),
            born: found.created().ok().map(Moment::from),
            size: found.len(),
            modified: (found.mtime(), found.mtime_nsec()),
        }
    }

    /// One that is no longer at `real`, as a snapshot has it.
    pub fn gone(real: &Path, stamp: &Stamp) -> Self {
        let Stamp { inode, size, modified, .. } = *stamp;
        Self { path: real.into(), is_derived: false, inode, born: None, size, modified }
    }

    /// The inode alone does not say, since a new file is often given that of one just removed.
    fn is_same_file(&self, other: &Self) -> bool {
        let is_as_old = self.born.is_some() && self.born == other.born;
        let is_untouched = self.size == other.size && self.modified == other.modified;
        self.inode == other.inode && (is_as_old || is_untouched)
    }
}

impl History<'_> {
    /// Says that a call is about to read a file, and may copy it to one that it writes.
    pub fn note_if_secret(&self, real: &Path) -> Result<()> {
        match kept::look(real) {
            Some(found) if self.is_secret(real) => self.remember_secret(Withheld::found(real, &found)),
            _ => Ok(()),
        }
    }

    pub(super) fn remember_secret(&self, secret: Withheld) -> Result<()> {
        let mut list = self.withheld()?;
        let is_known = |known: &Withheld| {
            known.path == secret.path && known.is_same_file(&secret) && known.modified == secret.modified
        };
        let is_crowded_out = list.len() >= MOST && list.iter().all(|known| known.size <= secret.size);
        if secret.size == 0 || is_crowded_out || list.iter().any(is_known) {
            return Ok(());
        }
        list.retain(|known| known.path != secret.path);
        list.push(secret);
        list.sort_by_key(|known| known.size);
        list.truncate(MOST);
        files::replace(&self.list_of_withheld(), &serde_json::to_vec(&list)?)
    }

    /// Whether a file is a forbidden one that was moved or linked, or a copy of one. It stays so through
    /// later edits, for as long as the version before `was_withheld`.
    pub(super) fn comes_from_a_secret(
        &self,
        real: &Path,
        found: &Metadata,
        content: &[u8],
        was_withheld: bool,
    ) -> Result<bool> {
        let this = Withheld { is_derived: true, ..Withheld::found(real, found) };
        if content.is_empty() {
            return Ok(false);
        }
        let list = self.withheld()?;
        let is_this_file = |known: &Withheld| {
            if known.path == real {
                known.is_derived && (was_withheld || known.is_same_file(&this))
            } else {
                known.is_same_file(&this)
            }
        };
        let is_its_original = |known: &Withheld| {
            known.path != real && !known.is_derived && kept::has_content(&known.path, content)
        };
        let is_derived = list.iter().any(is_this_file)
            || (list.iter().any(is_its_original) && !self.is_committed_openly(content));
        if is_derived {
            self.remember_secret(this)?;
        }
        Ok(is_derived)
    }

    /// Whether HEAD has this content in a file that is not forbidden. Then it is the forbidden file that is
    /// the copy, as `.env` is of `.env.example` until somebody fills it in.
    fn is_committed_openly(&self, content: &[u8]) -> bool {
        let top = self.workspace.checkout();
        let Ok(committed) = head::blobs_in(top, "HEAD") else { return false };
        let Some(any_id) = committed.values().next() else { return false };
        let wanted = blobs::id_of(content, any_id.len());
        committed.iter().any(|(path, id)| *id == wanted && !self.is_secret(&top.join(path)))
    }

    pub(super) fn list_of_withheld(&self) -> PathBuf {
        self.folder.join("withheld")
    }

    fn withheld(&self) -> Result<Vec<Withheld>> {
        Ok(files::read_replaceable(&self.list_of_withheld())?.unwrap_or_default())
    }
}
