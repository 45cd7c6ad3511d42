//! A worktree that an agent made and took away again, as it does to try a test on an older commit.
//!
//! What it wrote there and never committed was scratch. And removing the folder deleted no file of the project.

use std::path::Path;

use super::logged::LoggedMove;
use super::{Timeline, Timelines, is_in_tree};
use crate::effect::Class;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::RefKind;

/// A worktree that the agent has made and removed.
struct Scrapped<'t> {
    top: &'t Path,
    /// The calls that removed it: `git worktree remove`, or `rm -r` and perhaps `git worktree prune`.
    removed_by: Vec<CallId>,
    may_have_commits: bool,
}

impl Timelines<'_> {
    /// Takes out of `files` what was only scratch in a worktree that the agent has scrapped, and its removal.
    pub(super) fn leave_out_scrapped(&self, agent: &AgentId, files: &mut Vec<Timeline>) {
        let moves = self.logged.moves.get(agent).map_or(&[][..], Vec::as_slice);
        for at in 0..moves.len() {
            let Some(scrapped) = Scrapped::starting(&moves[at..], files) else { continue };
            // If it worked nowhere else, what it wrote there is its work, which `commit --branch` can save.
            let has_other_work = files.iter().any(|timeline| timeline.file.top() != scrapped.top);
            for timeline in files.iter_mut().filter(|timeline| timeline.file.top() == scrapped.top) {
                if scrapped.may_have_commits || !has_other_work {
                    timeline.forget_deletion_by(&scrapped.removed_by);
                } else {
                    timeline.own.clear();
                }
            }
        }
        files.retain(|timeline| !timeline.own.is_empty() && !self.was_in_passing_worktree(timeline));
    }

    /// A worktree that came and went within one call is in no log, and its files belong to no checkout.
    fn was_in_passing_worktree(&self, timeline: &Timeline) -> bool {
        let real = timeline.file.real();
        !is_in_tree(&timeline.file)
            && real.symlink_metadata().is_err()
            && self.history.workspace.changed_file(&real).class == Class::Scratch
    }
}

impl<'t> Scrapped<'t> {
    /// The worktree that the first of the agent's `moves` makes, if the agent has removed it since.
    fn starting(moves: &'t [LoggedMove], files: &[Timeline]) -> Option<Self> {
        let (LoggedMove { moved: making, .. }, later) = moves.split_first()?;
        let top = Path::new(&making.name);
        let dot_git = top.join(".git");
        if making.kind != RefKind::Worktree || making.from.is_some() || making.inferred || dot_git.exists() {
            return None;
        }
        let removal =
            later.iter().find(|it| it.moved.kind == RefKind::Worktree && it.moved.name == making.name);
        let mut removed_by = Vec::from_iter(removal.and_then(|logged| logged.call.clone()));
        for timeline in files.iter().filter(|timeline| timeline.file.real() == dot_git) {
            let deletions = timeline.own_steps().filter(|step| step.after.is_none());
            removed_by.extend(deletions.filter_map(|step| step.author.as_ref()?.call.clone()));
        }
        if removed_by.is_empty() {
            return None;
        }
        let has_committed = later.iter().any(|logged| !logged.moved.commits.is_empty());
        let has_moved_on = removal.is_some_and(|logged| logged.moved.from_commit != making.to_commit);
        Some(Self { top, removed_by, may_have_commits: has_committed || has_moved_on })
    }
}

impl Timeline {
    /// Ends the steps before the last one, if that is a deletion by one of `calls`.
    fn forget_deletion_by(&mut self, calls: &[CallId]) {
        let Some(last) = self.steps.last() else { return };
        let call = last.author.as_ref().and_then(|author| author.call.as_ref());
        if last.after.is_none() && call.is_some_and(|call| calls.contains(call)) {
            self.steps.pop();
            self.own.remove(&self.steps.len());
        }
    }
}
