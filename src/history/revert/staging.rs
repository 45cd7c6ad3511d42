//! Takes an agent's lines out of git's index too, or the next commit would bring them back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::git::Git;
use crate::history::merge::{Steps, Version};
use crate::history::work::revert_record::{FileChange, Staged};
use crate::history::work::{Checkout, Entry, Timeline, set_entries};
use crate::history::{FileId, Kept, blobs};

pub(super) enum Unstaging {
    /// The index, which has `from`, is to hold `version`.
    To { from: Option<Entry>, version: Version },
    /// It is to hold again what an earlier revert took out.
    Back(Staged),
}

/// What to do to the index when the steps `out` leave a file as `result`. Lines that are committed
/// stay, and so does whatever else is staged.
pub(super) fn plan(
    timeline: &Timeline,
    out: &Steps,
    result: &Version,
    checkout: &Checkout,
    kept: &Kept,
) -> Result<Option<Unstaging>> {
    let path = &timeline.file.path;
    let from = checkout.in_index.get(path).cloned();
    if let Some(undone) = timeline.own_switches().find_map(|undone| undone.staged.as_ref())
        && undone.after == from
    {
        return Ok(Some(Unstaging::Back(Staged { before: from, after: undone.before.clone() })));
    }
    if !checkout.is_staged(path) || checkout.unmerged.contains(path) {
        return Ok(None);
    }
    if *result == Version::Absent && checkout.is_only_announced(path) {
        return Ok(Some(Unstaging::To { from, version: Version::Absent }));
    }
    let staged = checkout.index_version(path);
    let weave = timeline.weave(kept, &|version| checkout.as_stored(path, version))?;
    Ok(match weave.off_unless_in(&staged, out, &checkout.head_version(path)) {
        Ok(version) if version != staged && version.why_missing().is_none() => {
            Some(Unstaging::To { from, version })
        }
        _ => None,
    })
}

impl Unstaging {
    /// Writes what the index is to hold to the repository. None if git has since dropped that.
    pub fn stored(&self, file: &FileId) -> Result<Option<Staged>> {
        match self {
            Self::To { from, version } => {
                let checkout = Checkout::at(&file.top());
                Ok(Some(Staged { before: from.clone(), after: checkout.store(version)? }))
            }
            Self::Back(staged) => {
                let ids: Vec<_> = staged.after.iter().map(|entry| entry.blob.clone()).collect();
                let is_there = blobs::read(&file.top(), &ids)?.iter().all(Option::is_some);
                Ok(is_there.then(|| staged.clone()))
            }
        }
    }
}

/// Changes the index for each of `changes` whose entry is still as it was planned from.
pub(super) fn carry_out(changes: &[FileChange]) -> Result<()> {
    let mut by_checkout: BTreeMap<PathBuf, Vec<_>> = BTreeMap::new();
    for change in changes {
        if let Some(staged) = &change.staged {
            by_checkout.entry(change.file.top()).or_default().push((&change.file.path, staged));
        }
    }
    for (top, mut due) in by_checkout {
        let paths: Vec<_> = due.iter().map(|(path, _)| (*path).clone()).collect();
        let checkout = Checkout::open(&top, &paths)?;
        due.retain(|(path, staged)| checkout.in_index.get(*path) == staged.before.as_ref());
        let entries: Vec<_> = due.iter().map(|(path, staged)| (*path, staged.after.as_ref())).collect();
        set_entries(&|| Git::as_user(&top), &entries)?;
    }
    Ok(())
}
