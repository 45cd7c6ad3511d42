//! What is an agent's work, of all that it did in worktrees which it made, merged, moved or removed.
//!
//! What it wrote in one that it scrapped, as it does after trying a test on an older commit, was scratch.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::removed::Removed;
use super::{Remark, Timeline, Timelines, Work, is_in_tree};
use crate::effect::Class;
use crate::history::{Kept, Step};
use crate::ids::RepoPath;

const SCRAPPED: &str = "the agent made and removed this worktree, so its lines there do not count. \
    `sdc diff` with this path shows them";
const MOVED: &str = "a revert does not reach the lines that the agent wrote before this worktree moved to";

impl Work<'_> {
    /// Takes out of its files what only came and went with a worktree.
    pub(super) fn sort_out_worktrees(&mut self) {
        let history = self.history();
        let root = history.workspace.root();
        let removed = Removed::all(&self.timelines.logged, &self.agent, &self.files);

        // A worktree's `.git` file only links it to the repository.
        let is_link = |timeline: &Timeline| {
            let top = timeline.file.top();
            let is_known =
                removed.iter().any(|it| it.top == top) || self.timelines.logged.worktree_of(&top).is_some();
            is_known && timeline.file.real() == top.join(".git")
        };
        self.files.retain(|timeline| !is_link(timeline) && !self.timelines.came_and_went(timeline));
        for worktree in &removed {
            match worktree.moved_to() {
                Some(place) => worktree.forget_move(&mut self.files, place),
                None => worktree.forget_removal(&mut self.files, root, history.kept()),
            }
        }
        self.files.retain(|timeline| !timeline.own.is_empty());

        let is_spent = |timeline: &&Timeline| {
            self.place_of(&timeline.file) != timeline.file && self.was_carried_on(timeline)
        };
        let spent: BTreeSet<_> =
            self.files.iter().filter(is_spent).map(|timeline| timeline.file.real()).collect();
        self.files.retain(|timeline| !spent.contains(&timeline.file.real()));

        let mut scrapped = BTreeSet::new();
        for worktree in
            removed.iter().filter(|it| self.files.iter().any(|timeline| timeline.file.top() == it.top))
        {
            if let Some(place) = worktree.moved_to() {
                let text = format!("{MOVED} {}", place.display());
                self.moved_worktrees.push(Remark::new(&RepoPath::of(worktree.top, root), text));
            } else if worktree.is_scrapped(root) {
                scrapped.insert(worktree.top.to_path_buf());
            }
        }
        self.set_aside_scratch(&scrapped);
    }

    /// Whether the agent itself went on to put its lines in a worktree's file into the user's checkout, as
    /// by a merge. They are then its lines in that file too, and must count once.
    pub(in crate::history) fn was_carried_on(&self, timeline: &Timeline) -> bool {
        let here = self.place_here(&timeline.file);
        if here == timeline.file {
            return false;
        }
        let Some(copy) = self.files.iter().find(|other| other.file == here) else { return false };
        let kept = self.history().kept();
        let Ok(weave) = timeline.weave(kept, &Ok) else { return false };
        let has_the_lines = |version| weave.onto(&version, &timeline.own).is_ok_and(|with| with == version);
        let brings_them = |step: &Step| {
            !has_the_lines(copy.version(step.before.as_ref(), kept))
                && has_the_lines(copy.version(step.after.as_ref(), kept))
        };
        let began = timeline.own_steps().next().map(|first| first.at);
        copy.own_steps().filter(|step| Some(step.at) >= began).any(brings_them)
    }

    fn set_aside_scratch(&mut self, scrapped: &BTreeSet<PathBuf>) {
        let history = self.history();
        let is_scratch = |timeline: &Timeline| scrapped.contains(&timeline.file.top());
        let is_other_work = |timeline: &Timeline| !is_scratch(timeline) && timeline.has_lines(history.kept());
        // If it has worked nowhere else, what it wrote there is its work, which `commit --branch` can save.
        if !self.files.iter().any(is_scratch) || !self.files.iter().any(is_other_work) {
            return;
        }
        (self.scratch, self.files) = std::mem::take(&mut self.files).into_iter().partition(is_scratch);
    }

    pub(super) fn remarks_on_scratch(&self) -> Vec<Remark> {
        let root = self.history().workspace.root();
        let tops = BTreeSet::from_iter(self.scratch.iter().map(|timeline| timeline.file.top()));
        tops.iter().map(|top| Remark::new(&RepoPath::of(top, root), SCRAPPED)).collect()
    }
}

impl Timelines<'_> {
    /// Whether it was a temporary file outside any checkout, and is gone. So are the files of a worktree
    /// that one call both made and removed, which is in no log.
    fn came_and_went(&self, timeline: &Timeline) -> bool {
        let real = timeline.file.real();
        if is_in_tree(&timeline.file) || real.symlink_metadata().is_ok() {
            return false;
        }
        let was_made_by_agent = timeline.own.contains(&0) && timeline.steps[0].before.is_none();
        (was_made_by_agent && timeline.own.len() == timeline.steps.len())
            || self.history.workspace.changed_file(&real).class == Class::Scratch
    }
}

impl Timeline {
    /// Whether any change of the agent's stands, and is no mere detour.
    fn has_lines(&self, kept: &Kept) -> bool {
        self.weave(kept, &Ok).is_ok_and(|weave| !weave.standing(&self.own).is_empty())
    }
}
