//! Tells an agent's own lines from those that its `git pull`, merge, rebase or switch brought along,
//! or its pop of someone else's stash, or its making of a worktree.
//!
//! Such a change is the agent's doing, and the audit says so. But the lines are other commits'. Taking
//! them out of the files would undo those commits with the user's next one.
//!
//! The session's log has each move of a ref. From a move follows what others' commits changed on the way,
//! and that part of the call's change to a file is set apart.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;

use super::checkout::Checkout;
use super::detours::{is_a_pop, is_a_stash};
use super::git_words::git_commands;
use super::logged::LoggedMove;
use super::{Timeline, Timelines};
use crate::git::Git;
use crate::history::merge::{Change, Version};
use crate::history::{FileId, Kept, Step};
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::{RefKind, RefMove};

/// The log lists no more of the commits that one move made.
const COMMITS_SEARCHED: &str = "--max-count=501";

/// Other people's commits that one move brought into the agent's checkout.
pub(super) struct Arrival<'t> {
    logged: &'t LoggedMove,
    /// The agent's files without those commits' changes, and with them.
    without: Checkout,
    with: Checkout,
}

/// The commits before and after a change. With no first one, the change makes every file of the second.
struct Span {
    without: Option<String>,
    with: String,
}

/// The steps of one call in one file, of which a part or all came with other commits.
pub(super) struct Mixed {
    pub steps: RangeInclusive<usize>,
    /// The file as the call found it, with only that part.
    pub brought: Version,
}

impl Timelines<'_> {
    /// What the agent's moves brought to `paths`. A move whose commits git no longer has brings nothing,
    /// since the files must come back even if a script has wrecked the repository.
    pub(super) fn arrivals(&self, agent: &AgentId, paths: &[RepoPath]) -> Vec<Arrival<'_>> {
        // Any checkout has the commits, and the agent's own may be gone.
        let top = self.history.workspace.root();
        let moves = self.logged.moves.get(agent).map_or(&[][..], Vec::as_slice);
        let own: Vec<&str> = moves.iter().flat_map(|logged| made_by(&logged.moved)).collect();
        let mut arrivals = Vec::new();
        for logged in moves {
            // The commits of its earlier calls have their steps already, in the checkout where it made them.
            let of_call = moves.iter().filter(|other| other.call == logged.call);
            let own_of_call: Vec<&str> = of_call.flat_map(|other| made_by(&other.moved)).collect();
            let own = if logged.moved.makes_worktree() { &own_of_call } else { &own };
            let spans = spans_of_others(&logged.moved, own, top).unwrap_or_default();
            arrivals.extend(spans.into_iter().filter_map(|span| Arrival::of(logged, span, top, paths).ok()));
        }
        arrivals
    }
}

/// The commits that a move made, or the one that it stashed.
fn made_by(moved: &RefMove) -> impl Iterator<Item = &str> {
    let stashed = moved.to.as_deref().filter(|_| moved.kind == RefKind::Stash);
    moved.commits.iter().map(|commit| commit.id.as_str()).chain(stashed)
}

/// What a move brought that is in none of the commits `own`.
fn spans_of_others(moved: &RefMove, own: &[&str], top: &Path) -> Result<Vec<Span>> {
    let latest_of_others = |range: &[&str]| -> Result<Option<String>> {
        let commits = Git::asking(top).args(["rev-list", "--topo-order", COMMITS_SEARCHED]);
        let commits = commits.args(range).args(["--"]).line()?;
        Ok(commits.lines().find(|id| !own.contains(id)).map(String::from))
    };
    let mut spans = Vec::new();
    match (moved.kind, &moved.from, &moved.to) {
        (RefKind::Ref, Some(from), Some(to)) if moved.name.starts_with("refs/heads/") => {
            if let Some(theirs) = latest_of_others(&[to, &format!("^{from}")])? {
                let base = Git::asking(top).args(["merge-base", from, &theirs]).line()?;
                spans.push(Span { without: Some(base), with: theirs });
            }
        }
        (RefKind::Head, ..) => {
            if let (Some(from), Some(to)) = (&moved.from_commit, &moved.to_commit)
                && let Some(theirs) = latest_of_others(&[to])?
            {
                spans.push(Span { without: Some(from.clone()), with: theirs });
            }
        }
        (RefKind::Worktree, None, _) => {
            if let Some(to) = &moved.to_commit {
                spans.extend(latest_of_others(&[to])?.map(|theirs| Span { without: None, with: theirs }));
            }
        }
        (RefKind::Stash, Some(stash), None) if !own.contains(&stash.as_str()) => {
            // A stash's parents are HEAD, the index and, if there were any, the untracked files.
            let parents = Git::asking(top).args(["rev-parse", &format!("{stash}^@")]).line()?;
            let mut parents = parents.lines().map(String::from);
            spans.push(Span { without: parents.next(), with: stash.clone() });
            spans.extend(parents.nth(1).map(|untracked| Span { without: None, with: untracked }));
        }
        _ => {}
    }
    spans.retain(|span| span.without.as_ref() != Some(&span.with));
    Ok(spans)
}

impl<'t> Arrival<'t> {
    fn of(logged: &'t LoggedMove, span: Span, top: &Path, paths: &[RepoPath]) -> Result<Self> {
        let without = Checkout::open_at(top, span.without, paths)?;
        let with = Checkout::open_at(top, Some(span.with), paths)?;
        Ok(Self { logged, without, with })
    }

    fn changes(&self, file: &FileId) -> bool {
        let moved = &self.logged.moved;
        let is_elsewhere = moved.makes_worktree() && file.top() != Path::new(&moved.name);
        !is_elsewhere && self.without.in_head.get(&file.path) != self.with.in_head.get(&file.path)
    }

    /// Whether the call that made `step` can have brought these commits' lines.
    fn may_explain(&self, step: &Step) -> bool {
        let Some(author) = step.author.as_ref().filter(|author| author.command.is_some()) else {
            return false;
        };
        // A stash may be applied first, and dropped by a later call.
        if self.logged.moved.kind == RefKind::Stash {
            return is_a_pop(step) && (author.call == self.logged.call || step.at <= self.logged.at);
        }
        // A merge that stops changes the files, and a later commit moves the branch.
        let may_have_stopped = git_commands(step).iter().any(|git| git.name == "merge" || git.name == "pull");
        let is_concluded_later = !self.logged.moved.commits.is_empty() && step.at <= self.logged.at;
        author.call == self.logged.call || (may_have_stopped && is_concluded_later)
    }

    /// `found` with these commits' change to the file, if the call's `result` holds that change too.
    fn applied(&self, path: &RepoPath, step: &Step, found: &Version, result: &Version) -> Option<Version> {
        let on_disk =
            |commit: &Checkout, like| commit.as_checked_out(path, commit.head_version(path), like).ok();
        let theirs = on_disk(&self.with, result)?;
        // A new worktree starts with the commit's file, whatever the call goes on to make of it.
        if self.logged.moved.makes_worktree() {
            return (*found == Version::Absent).then_some(theirs);
        }
        let change = Change::between(&on_disk(&self.without, found)?, &theirs);
        if change.onto(result).ok()? != *result {
            return None;
        }
        let applied = change.onto(found).ok()?;
        // A hard reset leaves only their version. A revert must then bring back the file as it was.
        // `git stash && git pull` leaves only theirs too, but a pop will bring the other lines back.
        let has_overwritten_work = *result == theirs && applied != theirs && !is_a_stash(step);
        if has_overwritten_work { None } else { Some(applied) }
    }
}

impl Timeline {
    /// Takes what `arrivals` brought out of the agent's steps, and returns the steps that had some.
    pub(super) fn set_apart(&mut self, arrivals: &[Arrival], kept: &Kept) -> Vec<usize> {
        let call_of = |at: &usize| self.steps[*at].author.as_ref().and_then(|it| it.call.as_ref());
        let own = Vec::from_iter(self.own.iter().copied());
        let mut affected = Vec::new();
        for of_one_call in own.chunk_by(|one, next| one + 1 == *next && call_of(one) == call_of(next)) {
            let (Some(&first), Some(&last)) = (of_one_call.first(), of_one_call.last()) else { continue };
            let path = &self.file.path;
            let is_due =
                |arrival: &&Arrival| arrival.changes(&self.file) && arrival.may_explain(&self.steps[first]);
            let due: Vec<_> = arrivals.iter().filter(is_due).collect();
            if due.is_empty() {
                continue;
            }
            let found = self.version(self.steps[first].before.as_ref(), kept);
            let result = self.version(self.steps[last].after.as_ref(), kept);
            let mut brought = found.clone();
            for arrival in due {
                brought = arrival.applied(path, &self.steps[first], &brought, &result).unwrap_or(brought);
            }
            // Content that was not kept cannot be compared, and could not be shown or undone either.
            let is_unkept = found.why_missing().or(result.why_missing()).is_some();
            if brought == found && !is_unkept {
                continue;
            }
            if is_unkept {
                brought = result.clone();
            }
            // With nothing of its own in the call, the agent is not among the file's authors for it.
            if brought == result {
                self.own.retain(|at| !of_one_call.contains(at));
            }
            self.mixed.push(Mixed { steps: first..=last, brought });
            affected.extend(of_one_call);
        }
        affected
    }
}
