//! A worktree that an agent made for itself, and may have moved or removed since.
//!
//! Making it wrote no line of the agent's, and removing it deleted no file of the project. What the agent
//! wrote in one that it scrapped, as it does after trying a test on an older commit, was scratch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::logged::LoggedMove;
use super::{Remark, Timeline, Timelines, Work, is_in_tree};
use crate::effect::Class;
use crate::git::Git;
use crate::history::{FileId, FileState, Kept, Step};
use crate::ids::{CallId, RepoPath};
use crate::journal::entry::{RefKind, RefMove};

const SCRAPPED: &str = "the agent made and removed this worktree, so its lines there do not count. \
    `sdc diff` with this path shows them";
const MOVED: &str = "a revert does not reach the lines that the agent wrote before it moved this worktree to";

/// A worktree that the agent made, and that a call of its own has taken from its place.
struct Removed<'t> {
    top: &'t Path,
    making: &'t LoggedMove,
    /// The agent's moves of any ref, from the call that made it on.
    later: &'t [LoggedMove],
    /// `git worktree remove` or `move`, or `rm -r` and perhaps `git worktree prune`.
    removed_by: Vec<CallId>,
}

impl Work<'_> {
    /// Takes out of its files what only came and went with a worktree of its own.
    pub(super) fn sort_out_worktrees(&mut self) {
        let history = self.history();
        let root = history.workspace.root();
        let moves = self.timelines.logged.moves.get(&self.agent).map_or(&[][..], Vec::as_slice);
        let removed: Vec<_> =
            (0..moves.len()).filter_map(|at| Removed::made_by(moves, at, &self.files)).collect();

        self.files.retain(|timeline| {
            !self.timelines.is_gits_link(timeline) && !self.timelines.came_and_went(timeline)
        });
        for worktree in &removed {
            worktree.forget_removal(&mut self.files, root, history.kept());
        }
        self.files.retain(|timeline| !timeline.own.is_empty());

        let mut scrapped = BTreeSet::new();
        for worktree in removed.iter().filter(|worktree| !worktree.top.join(".git").exists()) {
            if let Some(place) = worktree.moved_to() {
                worktree.drop_what_moved_along(&mut self.files, place);
                if self.files.iter().any(|timeline| timeline.file.top() == worktree.top) {
                    let text = format!("{MOVED} {}", place.display());
                    self.moved_worktrees.push(Remark::new(&RepoPath::of(worktree.top, root), text));
                }
            } else if !worktree.has_commits(root) {
                scrapped.insert(worktree.top.to_path_buf());
            }
        }
        self.set_aside_scratch(&scrapped);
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
    /// Whether it is the `.git` file by which a worktree that an agent made finds its repository.
    fn is_gits_link(&self, timeline: &Timeline) -> bool {
        let real = timeline.file.real();
        real == timeline.file.top().join(".git") && self.logged.worktree_of(&real).is_some()
    }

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

impl<'t> Removed<'t> {
    /// The worktree that the agent's move at `at` makes, if the agent has removed it since.
    fn made_by(moves: &'t [LoggedMove], at: usize, files: &[Timeline]) -> Option<Self> {
        let making = &moves[at];
        if !making.moved.makes_worktree() || making.moved.inferred {
            return None;
        }
        let top = Path::new(&making.moved.name);
        let later = &moves[moves.iter().position(|logged| logged.call == making.call)?..];
        let mut worktree = Self { top, making, later, removed_by: Vec::new() };
        worktree.removed_by.extend(worktree.removal().and_then(|logged| logged.call.clone()));
        for timeline in files.iter().filter(|timeline| timeline.file.real() == top.join(".git")) {
            let deletions = timeline.own_steps().filter(|step| step.after.is_none());
            worktree.removed_by.extend(deletions.filter_map(|step| step.author.as_ref()?.call.clone()));
        }
        (!worktree.removed_by.is_empty()).then_some(worktree)
    }

    /// The move by which git forgot it.
    fn removal(&self) -> Option<&'t LoggedMove> {
        let is_it = |moved: &RefMove| {
            moved.kind == RefKind::Worktree && moved.to.is_none() && moved.name == self.making.moved.name
        };
        self.later.iter().find(|logged| is_it(&logged.moved))
    }

    /// The branches and commits that it is known to have been on.
    fn heads(&self) -> BTreeSet<&'t String> {
        let sides = |moved: &'t RefMove| [&moved.from, &moved.to, &moved.from_commit, &moved.to_commit];
        let moves = self.later.iter().map(|logged| &logged.moved);
        moves.filter(|moved| moved.name == self.making.moved.name).flat_map(sides).flatten().collect()
    }

    /// Where it is now, if the call that removed it made one in another place, as `git worktree move` does.
    fn moved_to(&self) -> Option<&'t Path> {
        let removal = self.removal()?;
        let is_new_place = |logged: &&LoggedMove| {
            logged.call == removal.call
                && logged.moved.makes_worktree()
                && logged.moved.to == removal.moved.from
                && Path::new(&logged.moved.name).join(".git").exists()
        };
        self.later.iter().find(is_new_place).map(|logged| Path::new(&logged.moved.name))
    }

    /// Whether anyone has committed in it. If git cannot say, the answer is yes, which leaves nothing out.
    fn has_commits(&self, root: &Path) -> bool {
        let heads = self.heads();
        let is_here = |moved: &RefMove| moved.name == self.making.moved.name || heads.contains(&moved.name);
        if self.later.iter().any(|logged| !logged.moved.commits.is_empty() && is_here(&logged.moved)) {
            return true;
        }
        // Other people's commits are in no log. They are those that are newer than the worktree.
        let Some(start) = &self.making.moved.to_commit else { return true };
        let since = format!("--since=@{}", self.making.at.seconds());
        let ask = Git::asking(root).args(["rev-list", "--ignore-missing", "--max-count=1", &since]);
        !ask.args(heads).args([&format!("^{start}"), "--"]).line().is_ok_and(|newer| newer.is_empty())
    }

    fn is_removal(&self, step: &Step) -> bool {
        let call = step.author.as_ref().and_then(|author| author.call.as_ref());
        call.is_some_and(|call| self.removed_by.contains(call))
    }

    /// Takes the removal out of the agent's steps, except where it deleted someone's uncommitted lines.
    fn forget_removal(&self, files: &mut [Timeline], root: &Path, kept: &Kept) {
        let mut deleted = Vec::new();
        for timeline in files.iter_mut().filter(|timeline| timeline.file.top() == self.top) {
            let is_it =
                |at: &usize| timeline.steps[*at].after.is_none() && self.is_removal(&timeline.steps[*at]);
            if let Some(at) = timeline.own.iter().copied().find(is_it) {
                deleted.push((timeline, at));
            }
        }
        let paths: Vec<_> = deleted.iter().map(|(timeline, _)| timeline.file.path.clone()).collect();
        let open = |head: &String| Checkout::open_at(root, Some(head.clone()), &paths).ok();
        let commits: Vec<_> = self.heads().into_iter().filter_map(open).collect();
        let is_moved = self.moved_to().is_some();
        for (timeline, at) in deleted {
            if is_moved || !timeline.had_lines_of_others(at, &commits, kept) {
                timeline.forget_step(at);
            } else {
                // As a file of no worktree, it comes back where it was, and not in the user's checkout.
                timeline.file = FileId::within(root, &timeline.file.real());
            }
        }
    }

    /// The kernel sees a move write each file anew, so the agent's lines are known in the new `place`.
    fn drop_what_moved_along(&self, files: &mut Vec<Timeline>, place: &Path) {
        let has_arrived = |timeline: &&Timeline| {
            timeline.file.top() == place && timeline.own_steps().any(|step| self.is_removal(step))
        };
        let arrived: BTreeSet<_> = files.iter().filter(has_arrived).map(|it| it.file.path.clone()).collect();
        files.retain(|timeline| timeline.file.top() != self.top || !arrived.contains(&timeline.file.path));
    }
}

impl Timeline {
    /// Whether the step at `at` found anything but what one of `commits` holds and what the agent made of that.
    fn had_lines_of_others(&self, at: usize, commits: &[Checkout], kept: &Kept) -> bool {
        let path = &self.file.path;
        let is_committed = |state: &FileState| {
            let version = self.version(Some(state), kept);
            let holds = |commit: &Checkout| {
                commit
                    .as_stored(path, version.clone())
                    .is_ok_and(|stored| stored == commit.head_version(path))
            };
            commits.iter().any(holds)
        };
        let mut own_before = (0..=at).rev().take_while(|earlier| self.own.contains(earlier));
        !own_before.any(|earlier| self.steps[earlier].before.as_ref().is_none_or(is_committed))
    }

    /// Makes a step nobody's. The last one is dropped, so that the file ends as it was before.
    fn forget_step(&mut self, at: usize) {
        self.own.remove(&at);
        if at + 1 == self.steps.len() {
            self.steps.pop();
        }
    }

    /// Whether any change of the agent's stands, and is no mere detour.
    fn has_lines(&self, kept: &Kept) -> bool {
        self.weave(kept, &Ok).is_ok_and(|weave| !weave.standing(&self.own).is_empty())
    }
}
