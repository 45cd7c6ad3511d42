//! The content behind a snapshot: left with git where a commit holds it, and otherwise copied.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::snapshot::{Content, Entry};
use super::store::{History, Keeping};
use super::{FileState, blobs};
use crate::analysis::own_git_dir;
use crate::limits::KEPT_BYTES;

/// How long one comparison spends copying files that have not changed. The next one goes on.
const COPYING_TIME: Duration = Duration::from_secs(2);
/// Files from this size on are assets, and a checkout's are copied only up to [`ASSET_BYTES`].
const ASSET_FROM: u64 = 256 << 10;
const ASSET_BYTES: u64 = 64 << 20;

impl History<'_> {
    /// Gives content to the `uncovered` entries of the checkout at `top`. `others` are the rest.
    pub(super) fn cover(&self, top: &Path, uncovered: &mut [Entry], others: &[Entry]) -> Result<()> {
        if uncovered.is_empty() {
            return Ok(());
        }
        for entry in others.iter().filter(|entry| entry.content == Content::Skipped) {
            if entry.name == b".git" {
                blobs::mark_committed(top, b"", uncovered);
            } else if let Some(submodule) = entry.name.strip_suffix(b"/.git") {
                blobs::mark_committed(top, submodule, uncovered);
            }
        }
        let is_kept_asset =
            |entry: &&Entry| matches!(entry.content, Content::Kept(_)) && entry.stamp.size >= ASSET_FROM;
        let mut assets: u64 = others.iter().filter(is_kept_asset).map(|entry| entry.stamp.size).sum();
        let mut owed: Vec<_> = uncovered.iter_mut().filter(|entry| entry.content == Content::Owed).collect();
        owed.sort_by_key(|entry| entry.stamp.size);
        let copying = Instant::now();
        for entry in owed {
            if entry.stamp.size >= ASSET_FROM {
                assets += entry.stamp.size;
            }
            if entry.stamp.size > KEPT_BYTES || (entry.stamp.size >= ASSET_FROM && assets > ASSET_BYTES) {
                entry.content = Content::Unkept;
            } else if copying.elapsed() < COPYING_TIME {
                let version = self.sight(&top.join(entry.path()), None, Keeping::UnlessSecret)?.version;
                entry.content =
                    version.and_then(|version| version.sha256).map_or(Content::Unkept, Content::Kept);
            }
        }
        Ok(())
    }

    /// The versions that entries stand for, in their order, with their content kept where it can be had.
    pub(super) fn versions(&self, top: &Path, entries: &[&Entry]) -> Result<Vec<FileState>> {
        let mut versions = Vec::new();
        let mut wanted: BTreeMap<PathBuf, Vec<_>> = BTreeMap::new();
        for (at, entry) in entries.iter().enumerate() {
            let real = top.join(entry.path());
            if entry.stamp.size > KEPT_BYTES || self.is_secret(&real) {
                versions.push(entry.stamp.unkept());
                continue;
            }
            if let Content::Blob(id) = &entry.content {
                wanted.entry(blobs::repository_of(&real, top)).or_default().push((at, id));
            }
            versions.push(entry.version_without_git());
        }
        for (checkout, blobs) in wanted {
            // A worktree can be removed, and the folder that it shares stays.
            let Some(repository) = own_git_dir(&checkout).map(|dirs| dirs.common) else { continue };
            let ids: Vec<_> = blobs.iter().map(|(_, id)| hex::encode(id)).collect();
            // If the command has destroyed the repository too, its changes are still recorded.
            let contents = blobs::read(&checkout, &ids).unwrap_or_default();
            for ((at, id), bytes) in blobs.into_iter().zip(contents) {
                let stamp = entries[at].stamp;
                if let Some(bytes) = bytes.filter(|bytes| bytes.len() as u64 == stamp.size) {
                    versions[at] = self.kept().put_blob(&repository, id, &bytes, stamp.mode)?;
                }
            }
        }
        Ok(versions)
    }
}

impl Entry {
    /// Its version as far as sdc's own state can tell.
    pub(super) fn version_without_git(&self) -> FileState {
        match &self.content {
            Content::Kept(sha256) => {
                FileState { mode: self.stamp.mode, sha256: Some(sha256.clone()), stamp: None }
            }
            _ => self.stamp.unkept(),
        }
    }
}
