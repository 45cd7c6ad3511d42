//! Where every ref, checkout and stash of a repository stands.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::journal::entry::{RefKind, RefMove};

const STASH: &str = "refs/stash";
/// The refs that git keeps for its own work in progress.
const INTERNAL: [&str; 4] = ["refs/bisect/", "refs/rewritten/", "refs/prefetch/", "refs/worktree/"];

#[derive(Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// Each ref's id, by its full name.
    pub refs: BTreeMap<String, String>,
    /// Each checkout's branch, or its commit if it is on none, by its top folder.
    pub heads: BTreeMap<String, String>,
    /// Each stash's message, by its id.
    pub stashes: BTreeMap<String, String>,
}

impl State {
    pub fn read(top: &Path) -> Result<Self> {
        let worktrees = Git::asking(top).args(["worktree", "list", "--porcelain"]).start()?;
        let refs =
            Git::asking(top).args(["for-each-ref", "--format=%(objectname) %(refname) %(symref)"]).line();
        let mut state =
            Self { heads: heads(&String::from_utf8_lossy(&worktrees.output()?)), ..Self::default() };
        for line in refs?.lines() {
            // One that only points to another has a third word.
            if let [id, name] = line.split_whitespace().collect::<Vec<_>>()[..]
                && !INTERNAL.iter().any(|start| name.starts_with(start))
            {
                state.refs.insert(name.into(), id.into());
            }
        }
        if state.refs.remove(STASH).is_some() {
            let list = Git::asking(top)
                .args(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", STASH, "--"])
                .line()?;
            let stashes = list.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
            state.stashes = stashes.map(|(id, message)| (id.into(), message.into())).collect();
        }
        Ok(state)
    }

    /// What differs in `later`. Each ref has one move, of the kind `Ref`, with no commits.
    pub fn moves_to(&self, later: &Self) -> Vec<RefMove> {
        let mut moves = Vec::new();
        for (name, from, to) in differences(&self.refs, &later.refs) {
            moves.push(RefMove::new(RefKind::Ref, name, from, to));
        }
        for (top, from, to) in differences(&self.heads, &later.heads) {
            let kind = if from.is_some() && to.is_some() { RefKind::Head } else { RefKind::Worktree };
            moves.push(RefMove {
                from_commit: from.and_then(|head| self.commit_of(head)),
                to_commit: to.and_then(|head| later.commit_of(head)),
                ..RefMove::new(kind, top, from, to)
            });
        }
        for (id, before, after) in differences(&self.stashes, &later.stashes) {
            match (before, after) {
                (Some(message), None) => moves.push(RefMove::new(RefKind::Stash, message, Some(id), None)),
                (None, Some(message)) => moves.push(RefMove::new(RefKind::Stash, message, None, Some(id))),
                _ => {}
            }
        }
        moves
    }

    /// The commit that a checkout is on. A branch has none before its first.
    fn commit_of(&self, head: &str) -> Option<String> {
        if head.starts_with("refs/") { self.refs.get(head).cloned() } else { Some(head.into()) }
    }

    /// The top of the checkout that is on a branch.
    pub fn checkout_on(&self, branch: &str) -> Option<&str> {
        self.heads.iter().find(|(_, head)| *head == branch).map(|(top, _)| top.as_str())
    }

    /// The ids that anything points to.
    pub fn tips(&self) -> impl Iterator<Item = &String> {
        let detached = self.heads.values().filter(|head| !head.starts_with("refs/"));
        self.refs.values().chain(detached).chain(self.stashes.keys())
    }
}

/// Reads the answer of `git worktree list --porcelain`, in which a branch follows its commit.
fn heads(listing: &str) -> BTreeMap<String, String> {
    let mut heads = BTreeMap::new();
    let mut top = "";
    for line in listing.lines() {
        match line.split_once(' ') {
            Some(("worktree", folder)) => top = folder,
            Some(("HEAD" | "branch", head)) => drop(heads.insert(top.into(), head.into())),
            _ => {}
        }
    }
    heads
}

/// Each key whose value differs, with both values.
fn differences<'a>(
    before: &'a BTreeMap<String, String>,
    after: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = (&'a str, Option<&'a str>, Option<&'a str>)> {
    let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let both = keys
        .into_iter()
        .map(|key| (key.as_str(), before.get(key).map(String::as_str), after.get(key).map(String::as_str)));
    both.filter(|(_, before, after)| before != after)
}
