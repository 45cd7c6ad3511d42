//! Works out the commit that holds one agent's lines and nobody else's.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::checkout::{Checkout, nul_separated, path_named};
use super::{Remark, Timeline, Work, is_in_tree, names};
use crate::analysis::own_git_dir;
use crate::git::Git;
use crate::history::merge::{Conflict, Version};
use crate::history::{Diff, blobs};
use crate::ids::RepoPath;

/// A commit that has yet to be made.
pub struct Commit {
    pub(super) checkout: Checkout,
    /// The new branch that it goes on, if not on HEAD.
    pub(super) branch: Option<String>,
    pub files: Vec<CommitFile>,
    /// Files that no commit here could hold.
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
        let ignored = ignored(&commit.checkout, &candidates);
        for timeline in candidates {
            if ignored.contains(&timeline.file.path) {
                commit.left_out.push(Remark::new(&timeline.file.path, "git ignores it"));
            } else {
                self.add_to(&mut commit, timeline).with_context(|| timeline.file.path.to_string())?;
            }
        }
        Ok(commit)
    }

    fn add_to(&self, commit: &mut Commit, timeline: &Timeline) -> Result<()> {
        let Commit { checkout, branch, files, obstacles, .. } = commit;
        let path = &timeline.file.path;
        let mut refuse = |reason: &str| {
            obstacles.push(Remark::new(path, reason));
            Ok(())
        };
        let weave = timeline.weave(self.history().kept(), &|version| checkout.as_stored(path, version))?;
        let standing = weave.standing(&timeline.own);
        if standing.is_empty() {
            return Ok(());
        }
        if !timeline.is_kept() {
            return refuse("its content was not kept, since it is forbidden, unreadable or too large");
        }
        let head = checkout.head_version(path);
        let committed = match weave.onto(&head, &timeline.own) {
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
            if checkout.is_staged(path) && !checkout.is_only_announced(path) {
                let Ok(version) = weave.onto(&checkout.index_version(path), &timeline.own) else {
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

/// Those of the files that git ignores. A tracked file is never one.
fn ignored(checkout: &Checkout, files: &[&Timeline]) -> BTreeSet<RepoPath> {
    // With `./`, a name that starts with a colon is not taken for an instruction to git.
    let paths: Vec<_> =
        files.iter().map(|timeline| RepoPath::new(format!("./{}", timeline.file.path))).collect();
    let ask = Git::asking(&checkout.top).args(["check-ignore", "--stdin", "-z"]);
    // It fails when there is none.
    let answer = ask.input(nul_separated(&paths)).output().unwrap_or_default();
    let names = answer.split(|byte| *byte == 0).filter_map(|name| name.strip_prefix(b"./"));
    names.map(path_named).filter(|path| !checkout.in_head.contains_key(path)).collect()
}
