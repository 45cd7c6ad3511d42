//! Works out the commit that holds one agent's lines, and leaves the rest uncommitted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::checkout::Checkout;
use super::{Remark, Timeline, Work, is_in_tree, names};
use crate::analysis::own_git_dir;
use crate::history::merge::{Change, Conflict, Version};
use crate::history::{Diff, blobs};
use crate::ids::RepoPath;

/// A commit that has yet to be made.
pub struct Commit {
    pub(super) checkout: Checkout,
    /// The new branch that it goes on, if not on HEAD.
    pub(super) branch: Option<String>,
    pub files: Vec<CommitFile>,
    /// Files that no commit here could hold, and lines that someone has undone.
    pub left_out: Vec<Remark>,
    /// Why it cannot be made.
    pub obstacles: Vec<Remark>,
}

#[derive(Serialize)]
pub struct CommitFile {
    pub path: RepoPath,
    pub breach: Option<String>,
    pub inferred: bool,
    #[serde(flatten)]
    pub lines: Diff,
    #[serde(skip)]
    pub(super) committed: Version,
    /// What the index is to hold afterwards, if the user has staged a change to the file.
    #[serde(skip)]
    pub(super) staged: Option<Version>,
}

impl Work<'_> {
    /// Plans the commit, in the checkout where the agent did most of its work.
    pub fn commit(&self, branch: Option<&str>) -> Result<Commit> {
        let checkout_of = |timeline: &Timeline| self.place_of(&timeline.file).checkout;
        let all: Vec<_> = self.files.iter().collect();
        let size = |top: &RepoPath| all.iter().filter(|timeline| checkout_of(timeline) == *top).count();
        let busiest = self.checkouts(&all)?.into_iter().max_by_key(|(top, _)| size(top));
        let checkout = match busiest {
            Some((_, checkout)) => checkout,
            None => Checkout::open(self.history().workspace.root(), &[])?,
        };
        ensure!(own_git_dir(&checkout.top).is_some(), "{} is not a git repository", checkout.top.display());

        let mut commit = Commit {
            checkout,
            branch: branch.map(String::from),
            files: Vec::new(),
            left_out: Vec::new(),
            obstacles: Vec::new(),
        };
        let mut candidates = Vec::new();
        for timeline in all {
            let place = self.place_of(&timeline.file);
            if is_in_tree(&place) && blobs::repository_of(&place.real(), &place.top()) == commit.checkout.top
            {
                candidates.push(timeline);
            } else {
                commit.left_out.push(Remark::new(&place.path, "it is not among this checkout's files"));
            }
        }
        let ignored = commit.checkout.ignored(candidates.iter().map(|timeline| &timeline.file.path));
        for timeline in candidates {
            if ignored.contains(&timeline.file.path) {
                commit.left_out.push(Remark::new(&timeline.file.path, "git ignores it"));
            } else {
                self.add_to(&mut commit, timeline).with_context(|| timeline.file.path.to_string())?;
            }
        }
        commit.obstacles.extend(displaced(&commit)?);
        Ok(commit)
    }

    fn add_to(&self, commit: &mut Commit, timeline: &Timeline) -> Result<()> {
        let Commit { checkout, branch, files, left_out, obstacles } = commit;
        let path = &timeline.file.path;
        let mut refuse = |reason: &str| {
            obstacles.push(Remark::new(path, reason));
            Ok(())
        };
        let kept = self.history().kept();
        let weave = timeline.weave(kept, &|version| checkout.as_stored(path, version))?;
        let standing = weave.standing(&timeline.own);
        if standing.is_empty() {
            return Ok(());
        }
        if !timeline.is_kept() {
            return refuse("its content was not kept, since it is forbidden, unreadable or too large");
        }
        let head = checkout.head_version(path);
        let mut committed = match weave.onto(&head, &timeline.own) {
            Ok(version) if version == head => return Ok(()),
            Ok(version) => version,
            Err(conflict) => return refuse(&self.why_not_alone(timeline, &conflict)),
        };
        if let Some(reason) = committed.why_missing() {
            return refuse(reason);
        }
        let mut staged = None;
        if branch.is_none() {
            if self.place_of(&timeline.file) != timeline.file {
                return refuse("its worktree is gone and was not merged here; use --branch");
            }
            if checkout.unmerged.contains(path) {
                return refuse("it has a merge conflict that is not resolved");
            }
            // What the user has thrown away since must not come back with the commit.
            let present = checkout.as_stored(path, timeline.version(timeline.last_state(), kept))?;
            let remaining = Change::between(&head, &committed).unless_undone_in(&present);
            let mut is_whole = true;
            if let Ok(remaining) = remaining
                && remaining != committed
            {
                let part = if remaining == head { "its change" } else { "a part of its change" };
                let reason = format!("{part} is no longer in the file; --branch commits that too");
                left_out.push(Remark::new(path, reason));
                if remaining == head {
                    return Ok(());
                }
                committed = remaining;
                is_whole = false;
            }
            if checkout.is_staged(path) && !checkout.is_only_announced(path) {
                let index = checkout.index_version(path);
                let merged = if is_whole {
                    weave.onto(&index, &timeline.own)
                } else {
                    Change::between(&head, &committed).onto(&index)
                };
                let Ok(version) = merged else {
                    return refuse("what is staged of it conflicts with these lines");
                };
                staged = Some(version);
            }
        }
        files.push(CommitFile {
            path: path.clone(),
            breach: standing.iter().find_map(|at| timeline.steps[*at].breach.clone()),
            inferred: timeline.has_inferred(&standing),
            lines: Diff::of_versions(path.as_str(), &head, &committed, false),
            committed,
            staged,
        });
        Ok(())
    }

    fn why_not_alone(&self, timeline: &Timeline, conflict: &Conflict) -> String {
        let others = self.others_in(timeline, &conflict.steps);
        if others.is_empty() {
            return "its lines rest on lines that HEAD does not have, and that no agent made".into();
        }
        format!("its lines cannot stand without those of {}", names(&others))
    }
}

/// New files that take the place of a folder, or whose folder takes that of a file, which someone else
/// deleted. Git would drop what HEAD has there without a word.
fn displaced(commit: &Commit) -> Result<Vec<Remark>> {
    let name = |file: &CommitFile| file.path.real(Path::new(""));
    let is_new = |file: &&CommitFile| !commit.checkout.in_head.contains_key(&file.path);
    let new: BTreeMap<PathBuf, _> =
        commit.files.iter().filter(is_new).map(|file| (name(file), file)).collect();
    if new.is_empty() {
        return Ok(Vec::new());
    }
    let mut staying = BTreeSet::from_iter(commit.checkout.all_in_head()?);
    for file in commit.files.iter().filter(|file| file.committed == Version::Absent) {
        staying.remove(&name(file));
    }
    let mut obstacles = Vec::new();
    for (place, file) in &new {
        let above = place.ancestors().find_map(|folder| staying.get(folder));
        let beneath = staying.range(place.clone()..).next().filter(|other| other.starts_with(place));
        if let Some(other) = above.or(beneath) {
            let reason = format!("HEAD has {} in its way, which someone else deleted", other.display());
            obstacles.push(Remark::new(&file.path, reason));
        }
    }
    Ok(obstacles)
}
