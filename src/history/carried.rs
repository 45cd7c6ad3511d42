//! The files that an agent changed only by having git carry other people's lines in or out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::work::{Timeline, is_a_stash};
use super::{Step, Work, head};
use crate::git::Git;

impl Work<'_> {
    /// Those of the resolved paths `among` that it changed only by moving to other commits, or by making
    /// the `stashes` with these ids and bringing them back.
    pub fn only_carried(&self, among: &BTreeSet<PathBuf>, stashes: &[&str]) -> Result<BTreeSet<PathBuf>> {
        let mut carried: BTreeSet<PathBuf> = self.brought.iter().map(|brought| brought.file.real()).collect();
        for timeline in &self.files {
            let real = timeline.file.real();
            if among.contains(&real) && self.has_only_stashed(timeline, stashes)? {
                carried.insert(real);
            } else {
                carried.remove(&real);
            }
        }
        Ok(carried)
    }

    fn has_only_stashed(&self, timeline: &Timeline, stashes: &[&str]) -> Result<bool> {
        if !timeline.own_steps().any(is_a_stash) {
            return Ok(false);
        }
        // The weave forgets lines that were stashed and brought back.
        let standing = timeline.weave(self.history().kept(), &Ok)?.standing(&timeline.own);
        let is_only_a_stash = |step: &Step| {
            is_a_stash(step) && stashes.iter().any(|stash| self.is_as_left_by(stash, step).unwrap_or(false))
        };
        Ok(standing.iter().all(|at| is_only_a_stash(&timeline.steps[*at])))
    }

    /// Whether a step left its file as `stash` did. The same shell line may have gone on to change it.
    fn is_as_left_by(&self, stash: &str, step: &Step) -> Result<bool> {
        let Some(after) = &step.after else { return Ok(true) };
        let top = step.file.top();
        let blob = Git::asking(&top).args(["rev-parse", &format!("{stash}^:{}", step.file.path)]).line()?;
        let content = self.history().kept().get(after)?;
        head::is_stored_as(&top, &step.file.path.real(Path::new("")), &content, &hex::decode(blob)?)
    }
}
