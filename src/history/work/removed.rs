//! A worktree that has left its place during a session, by a removal or a move.
//!
//! Git has the files that were committed, so taking those away is no change of an agent's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Timeline;
use super::brought::Mixed;
use super::checkout::Checkout;
use super::logged::{Logged, LoggedMove};
use crate::analysis::own_git_dir;
use crate::git::Git;
use crate::history::merge::Version;
use crate::history::{FileId, FileState, Kept, Step};
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{RefKind, RefMove};

pub(super) struct Removed<'t> {
    pub top: &'t Path,
    /// Every agent's moves of any ref.
    moves: Vec<&'t LoggedMove>,
    /// The move by which the agent made it, if that is proven.
    own_making: Option<&'t LoggedMove>,
    /// The agent's calls that took it away: `git worktree remove` or `move`, or `rm -r`.
    own_removals: Vec<CallId>,
}

impl<'t> Removed<'t> {
    /// Each one that the log knows, with the part that `agent`, whose files are `files`, had in it.
    pub fn all(logged: &'t Logged, agent: &AgentId, files: &[Timeline]) -> Vec<Self> {
        let moves: Vec<_> = logged.moves.values().flatten().collect();
        let own_moves = logged.moves.get(agent).map_or(&[][..], Vec::as_slice);
        let of_worktrees = moves.iter().filter(|logged| logged.moved.kind == RefKind::Worktree);
        let tops: BTreeSet<_> = of_worktrees.map(|logged| Path::new(&logged.moved.name)).collect();

        let mut removed = Vec::new();
        for top in tops {
            let logged_removals = own_moves.iter().filter(|logged| removes(&logged.moved, top));
            let mut own_removals: Vec<_> = logged_removals.filter_map(|logged| logged.call.clone()).collect();
            // After `rm -r`, git still lists the worktree.
            for link in files.iter().filter(|timeline| timeline.file.real() == top.join(".git")) {
                let deletions = link.own_steps().filter(|step| step.after.is_none());
                own_removals.extend(deletions.filter_map(|step| step.author.as_ref()?.call.clone()));
            }
            let own_making = own_moves.iter().find(|LoggedMove { moved, .. }| {
                moved.makes_worktree() && !moved.inferred && Path::new(&moved.name) == top
            });
            if !own_removals.is_empty() || moves.iter().any(|logged| removes(&logged.moved, top)) {
                removed.push(Self { top, moves: moves.clone(), own_making, own_removals });
            }
        }
        removed
    }

    /// Whether the agent both made it and removed it for good, and nobody committed in it.
    pub fn is_scrapped(&self, root: &Path) -> bool {
        let Some(making) = self.own_making else { return false };
        let is_gone = !self.top.join(".git").exists() && self.moved_to().is_none();
        is_gone && !self.own_removals.is_empty() && !self.has_commits_since(making, root)
    }

    /// Where it is now, if `git worktree move` took it there. The log has a removal and a making for that.
    pub fn moved_to(&self) -> Option<&'t Path> {
        let removal = self.moves.iter().rfind(|logged| removes(&logged.moved, self.top))?;
        let makings = self.moves.iter().filter(|it| it.call == removal.call && it.moved.makes_worktree());
        // Git's folder for a worktree is named after the place where it was first made.
        let comes_from_elsewhere = |place: &&Path| {
            let (Some(dirs), Some(name)) = (own_git_dir(place), place.file_name()) else { return false };
            let first_name = dirs.own.file_name().unwrap_or_default();
            self.top.ends_with(name) || !first_name.as_encoded_bytes().starts_with(name.as_encoded_bytes())
        };
        makings
            .map(|logged| Path::new(&logged.moved.name))
            .filter(|it| *it != self.top)
            .find(comes_from_elsewhere)
    }

    /// The branches and commits that it is known to have been on.
    fn heads(&self) -> BTreeSet<&'t String> {
        let sides = |moved: &'t RefMove| [&moved.from, &moved.to, &moved.from_commit, &moved.to_commit];
        let moves = self.moves.iter().map(|logged| &logged.moved);
        moves.filter(|moved| Path::new(&moved.name) == self.top).flat_map(sides).flatten().collect()
    }

    /// If git cannot say, the answer is yes, which leaves nothing out.
    fn has_commits_since(&self, making: &LoggedMove, root: &Path) -> bool {
        let heads = self.heads();
        let is_here = |moved: &RefMove| moved.name == making.moved.name || heads.contains(&moved.name);
        let mut later = self.moves.iter().filter(|logged| logged.at >= making.at);
        if later.any(|logged| !logged.moved.commits.is_empty() && is_here(&logged.moved)) {
            return true;
        }
        // A person's commits are in no log. They are those that are newer than the worktree.
        let Some(start) = &making.moved.to_commit else { return true };
        let since = format!("--since=@{}", making.at.seconds());
        let ask = Git::asking(root).args(["rev-list", "--ignore-missing", "--max-count=1", &since]);
        !ask.args(heads).args([&format!("^{start}"), "--"]).line().is_ok_and(|newer| newer.is_empty())
    }

    /// The positions of the agent's steps in a file that its removals made, and that `fit`.
    fn steps_in(&self, timeline: &Timeline, fit: impl Fn(&Step) -> bool) -> Vec<usize> {
        let is_by_removal = |step: &Step| {
            let call = step.author.as_ref().and_then(|author| author.call.as_ref());
            call.is_some_and(|call| self.own_removals.contains(call))
        };
        let own = timeline.own.iter().copied();
        own.filter(|at| is_by_removal(&timeline.steps[*at]) && fit(&timeline.steps[*at])).collect()
    }

    /// Takes a move out of the agent's steps. The kernel sees it delete each file, and write it anew.
    pub fn forget_move(&self, files: &mut [Timeline], place: &Path) {
        let mut left: BTreeMap<PathBuf, Option<String>> = BTreeMap::new();
        for timeline in files.iter_mut().filter(|timeline| timeline.file.top() == self.top) {
            for at in self.steps_in(timeline, |step| step.after.is_none()) {
                let content = timeline.steps[at].before.as_ref().and_then(|state| state.sha256.clone());
                left.insert(timeline.file.path.real(place), content);
                timeline.forget_deletion(at);
            }
        }
        for timeline in files {
            let Some(content) = left.get(&timeline.file.real()) else { continue };
            let is_arrival = |step: &Step| {
                step.before.is_none() && step.after.as_ref().is_some_and(|state| state.sha256 == *content)
            };
            for at in self.steps_in(timeline, is_arrival) {
                timeline.own.remove(&at);
            }
        }
    }

    /// Takes a removal out of the agent's steps. A file in which it deleted someone's uncommitted lines
    /// keeps the step, and counts as in no worktree, so that it comes back where it was.
    pub fn forget_removal(&self, files: &mut [Timeline], root: &Path, kept: &Kept) {
        let deletions = |timeline: &Timeline| self.steps_in(timeline, |step| step.after.is_none());
        let is_deleted = |it: &&mut Timeline| it.file.top() == self.top && !deletions(it).is_empty();
        let deleted: Vec<_> = files.iter_mut().filter(is_deleted).collect();
        let paths: Vec<_> = deleted.iter().map(|timeline| timeline.file.path.clone()).collect();
        let open = |head: &String| Checkout::open_at(root, Some(head.clone()), &paths).ok();
        let commits: Vec<_> = self.heads().into_iter().filter_map(open).collect();
        for timeline in deleted {
            let steps = deletions(timeline);
            if steps.iter().all(|at| timeline.found_only_own_or_committed(*at, &commits, kept)) {
                steps.into_iter().for_each(|at| timeline.forget_deletion(at));
            } else {
                timeline.file = FileId::within(root, &timeline.file.real());
            }
        }
    }
}

fn removes(moved: &RefMove, top: &Path) -> bool {
    moved.kind == RefKind::Worktree && moved.to.is_none() && Path::new(&moved.name) == top
}

impl Timeline {
    /// Whether only steps of the agent's lead to the one at `at`, from no file or from one of `commits`.
    fn found_only_own_or_committed(&self, at: usize, commits: &[Checkout], kept: &Kept) -> bool {
        let path = &self.file.path;
        let is_committed = |state: &FileState| {
            let version = self.version(Some(state), kept);
            let holds = |commit: &Checkout| {
                let stored = commit.as_stored(path, version.clone());
                stored.is_ok_and(|stored| stored == commit.head_version(path))
            };
            commits.iter().any(holds)
        };
        for earlier in (0..=at).rev() {
            if !self.own.contains(&earlier) {
                return false;
            }
            if self.steps[earlier].before.as_ref().is_none_or(is_committed) {
                return true;
            }
        }
        false
    }

    /// If it is the last step, the file ends as it was before. If not, it counts as git's doing, which a
    /// new worktree in the same place takes back.
    fn forget_deletion(&mut self, at: usize) {
        self.own.remove(&at);
        if at + 1 == self.steps.len() {
            self.steps.pop();
        } else {
            self.mixed.push(Mixed { steps: at..=at, brought: Version::Absent });
        }
    }
}
