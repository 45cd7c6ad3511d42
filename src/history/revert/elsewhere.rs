//! Takes a worktree's steps out of the checkout that they were merged into, whose history lacks them.

use std::collections::BTreeMap;

use anyhow::Result;

use super::plan::{Chosen, Left, Merge, edit};
use super::staging;
use crate::analysis::own_git_dir;
use crate::history::Work;
use crate::history::merge::Steps;
use crate::history::work::revert_record::FileChange;
use crate::history::work::{Checkout, Timeline, is_in_tree};
use crate::ids::RepoPath;

/// The user's checkout, and the files of worktrees that are still there and whose lines it may hold.
#[derive(Default)]
pub(super) struct Copies<'c, 'w> {
    pub checkout: Checkout,
    /// Git shows that these were merged into it.
    pub merged: Vec<&'c Chosen<'w>>,
    /// It has the same lines as these, which could be a squashed merge or someone else's equal work.
    pub alike: Vec<&'c Chosen<'w>>,
}

impl Work<'_> {
    /// Looks for the chosen files in the user's checkout. `checkouts` are those that they are in.
    pub(super) fn copies_of<'c, 'w>(
        &self,
        chosen: &'c [Chosen<'w>],
        checkouts: &BTreeMap<RepoPath, Checkout>,
    ) -> Result<Copies<'c, 'w>> {
        let mut copies = Copies::default();
        let worktrees: Vec<_> = checkouts.iter().filter(|(_, it)| self.is_another_worktree(it)).collect();
        if worktrees.is_empty() {
            return Ok(copies);
        }
        let comparable = || chosen.iter().filter(|it| it.timeline.is_kept() && is_in_tree(&it.timeline.file));
        let paths: Vec<_> = comparable().map(|file| file.timeline.file.path.clone()).collect();
        copies.checkout = Checkout::open(self.history().workspace.root(), &paths)?;
        for (top, worktree) in worktrees {
            let is_merged = worktree.head.as_ref().is_some_and(|tip| copies.checkout.has_commit(tip));
            for file in comparable().filter(|file| file.timeline.file.checkout == *top) {
                // If the agent merged it, or is a revert, the user's file has steps of its own for that.
                if self.was_carried_on(file.timeline) || file.timeline.own_switches().next().is_some() {
                    continue;
                }
                if is_merged && self.is_committed(file, worktree)? {
                    copies.merged.push(file);
                } else if matches!(self.merge_elsewhere(file, &copies.checkout)?, Merge::Clean(_)) {
                    copies.alike.push(file);
                }
            }
        }
        Ok(copies)
    }

    /// Whether the work in a worktree that is gone came into the user's checkout. If not, lines there
    /// that are the same are someone else's, such as those of a second agent with the same task.
    pub(super) fn was_merged(&self, chosen: &[Chosen], checkouts: &BTreeMap<RepoPath, Checkout>) -> bool {
        let is_gone = |file: &&Chosen| self.place_of(&file.timeline.file) != file.timeline.file;
        let mut gone: Vec<_> = chosen.iter().filter(is_gone).collect();
        gone.retain(|file| file.timeline.is_kept() && is_in_tree(&file.timeline.file));
        let Some(first) = gone.first() else { return true };
        let Some(checkout) = checkouts.get(&self.place_here(&first.timeline.file).checkout) else {
            return false;
        };
        if self.timelines.logged.last_commit(&self.agent).is_some_and(|id| checkout.has_commit(id)) {
            return true;
        }
        // A squash or a rebase leaves no commit of the agent's, but it brings all of the work.
        let ignored = checkout.ignored(gone.iter().map(|file| &file.timeline.file.path));
        gone.retain(|file| !ignored.contains(&file.timeline.file.path));
        gone.iter().all(|file| self.has_arrived(file, checkout).unwrap_or(false))
    }

    /// Whether the user's checkout has all of the steps, or had them until they were reverted there.
    fn has_arrived(&self, file: &Chosen, checkout: &Checkout) -> Result<bool> {
        let Chosen { timeline, steps } = file;
        let mut reverted = self.timelines.reverts.iter().flat_map(|revert| &revert.files);
        if reverted.any(|change| change.origin.as_ref() == Some(&timeline.file)) {
            return Ok(true);
        }
        let kept = self.history().kept();
        let form = |version| checkout.as_stored(&timeline.file.path, version);
        let mut weave = timeline.weave(kept, &form)?;
        weave.put_back(steps);
        let (_, present) = Timeline::on_disk(&self.place_here(&timeline.file).real(), kept);
        let stored = form(present)?;
        Ok(weave.onto(&stored, steps) == Ok(stored))
    }

    /// Whether it is a worktree that was added to the user's repository, and not the one that they are in.
    fn is_another_worktree(&self, checkout: &Checkout) -> bool {
        match (own_git_dir(&checkout.top), own_git_dir(self.history().workspace.root())) {
            (Some(its), Some(users)) => {
                its.common == users.common && its.own != its.common && its.own != users.own
            }
            _ => false,
        }
    }

    /// Whether the worktree's HEAD has any of the steps.
    fn is_committed(&self, file: &Chosen, worktree: &Checkout) -> Result<bool> {
        let path = &file.timeline.file.path;
        let mut weave = file.timeline.weave(self.history().kept(), &|it| worktree.as_stored(path, it))?;
        weave.put_back(&file.steps);
        let head = worktree.head_version(path);
        Ok(weave.off(&head, &file.steps) != Ok(head))
    }

    /// Takes the steps out of the same place in `checkout`, which is the user's.
    pub(super) fn merge_elsewhere(&self, file: &Chosen, checkout: &Checkout) -> Result<Merge> {
        let Chosen { timeline, steps } = file;
        if !timeline.is_kept() {
            let reason = "its content was not kept, since it is forbidden, unreadable or too large";
            return Ok(Merge::Impossible(Left::because(reason)));
        }
        let place = self.place_here(&timeline.file);
        let kept = self.history().kept();
        let form = |version| checkout.as_stored(&place.path, version);
        let mut weave = timeline.weave(kept, &form)?;
        // A revert in the worktree says nothing of what was merged from it before.
        weave.put_back(steps);
        let (before, present) = Timeline::on_disk(&place.real(), kept);
        let stored = form(present.clone())?;
        let without = match weave.off(&stored, steps) {
            Ok(without) => without,
            Err(conflict) => return Ok(Merge::Impossible(self.left_for(timeline, &conflict, &Steps::new()))),
        };
        // A line of the agent's that was rewritten here is not found, but it cannot be put in either.
        if weave.onto(&stored, steps).is_err_and(|conflict| conflict.steps.is_subset(steps)) {
            return Ok(Merge::Impossible(Left::because("it has changed since, in the same lines")));
        }
        if without == stored {
            return Ok(Merge::Needless);
        }
        let version = checkout.as_checked_out(&place.path, without, &present)?;
        let unstaging = staging::plan(timeline, steps, &version, checkout, kept)?;
        let change = FileChange {
            file: place,
            origin: Some(timeline.file.clone()),
            before,
            after: None,
            out: Vec::new(),
            back: Vec::new(),
            staged: None,
        };
        Ok(edit(change, &present, version, unstaging))
    }
}
