//! The content of files before and after agents changed them, by SHA-256.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::journal::log::FileState;
use crate::journal::store::Session;
use crate::limits::KEPT_BYTES;

const TYPE: u32 = 0o170_000;
pub const REGULAR: u32 = 0o100_000;
pub const LINK: u32 = 0o120_000;

pub struct Kept {
    folder: PathBuf,
}

impl FileState {
    pub fn is_link(&self) -> bool {
        self.mode & TYPE == LINK
    }

    /// The state of a file whose content is not kept.
    pub fn stamped(found: &Metadata) -> Self {
        let stamp = format!("{}:{}.{:09}", found.len(), found.mtime(), found.mtime_nsec());
        Self { mode: mode_of(found), sha256: None, stamp: Some(stamp) }
    }

    /// Whether the file at `path` is in `state`.
    pub fn holds(state: Option<&Self>, path: &Path) -> bool {
        match (state, look(path)) {
            (Some(state @ Self { sha256: None, .. }), Some(found)) => *state == Self::stamped(&found),
            (Some(state), Some(found)) => {
                state.mode == mode_of(&found)
                    && content(path, &found).map(|bytes| files::digest(&bytes)) == state.sha256
            }
            (state, found) => state.is_none() && found.is_none(),
        }
    }
}

pub fn mode_of(found: &Metadata) -> u32 {
    if found.is_symlink() { LINK } else { found.mode() }
}

/// The file or link at `path`. A folder, a pipe or a device counts as none.
pub fn look(path: &Path) -> Option<Metadata> {
    path.symlink_metadata().ok().filter(|found| found.is_file() || found.is_symlink())
}

fn content(path: &Path, found: &Metadata) -> Option<Vec<u8>> {
    if found.is_symlink() {
        return Some(path.read_link().ok()?.into_os_string().into_encoded_bytes());
    }
    (found.len() <= KEPT_BYTES).then(|| fs::read(path).ok()).flatten()
}

impl Kept {
    pub fn of(session: &Session) -> Self {
        Self { folder: session.folder.join("kept") }
    }

    /// The state of the file at `path`. With `copy`, its content is kept if it is within the cap.
    pub fn capture(&self, path: &Path, copy: bool) -> Result<Option<FileState>> {
        let Some(found) = look(path) else { return Ok(None) };
        match copy.then(|| content(path, &found)).flatten() {
            Some(bytes) => self.put(&bytes, mode_of(&found)).map(Some),
            None => Ok(Some(FileState::stamped(&found))),
        }
    }

    pub fn put(&self, bytes: &[u8], mode: u32) -> Result<FileState> {
        let sha256 = files::digest(bytes);
        let path = self.folder.join(&sha256);
        if !path.exists() {
            files::replace(&path, bytes)?;
        }
        Ok(FileState { mode, sha256: Some(sha256), stamp: None })
    }

    pub fn get(&self, state: &FileState) -> Result<Vec<u8>> {
        let sha256 = state
            .sha256
            .as_ref()
            .context("its content was not kept, since it is forbidden, unreadable or too large")?;
        let bytes = fs::read(self.folder.join(&*files::name(sha256))).context("its kept content is gone")?;
        ensure!(files::digest(&bytes) == *sha256, "its kept content is damaged");
        Ok(bytes)
    }
}
