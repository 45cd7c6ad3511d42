//! Says when a command has only set lines aside, which a later one brings back.
//!
//! By its steps alone, an agent that runs `git stash` and `git stash pop` has written every uncommitted
//! line in the checkout. A commit hook that stashes, or a file that is moved away and back, looks the same.

use std::path::Path;

use anyhow::Result;

use super::Timeline;
use super::checkout::Checkout;
use super::git_words::{GitCommand, git_commands, names_its_file};
use crate::git::Git;
use crate::history::merge::{Change, UNLISTED};
use crate::history::{Kept, Moment, Source, Step};

/// The file's latest commits that are searched for a step.
const COMMITS_SEARCHED: &str = "--max-count=20";

/// What a command does with git's stash, if it does just one of these.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stashing {
    Push,
    Pop,
}

impl Timeline {
    /// Whether lines that `later` puts back as they were before the step at `earlier` count as never changed.
    pub(super) fn is_detour(&self, earlier: usize, later: &Step, kept: &Kept) -> bool {
        // `UNLISTED` is the step for what a switch, pull or rebase changed. If HEAD moves again and the
        // lines return, they are their first authors', even if the commit that holds them is the agent's.
        if earlier == UNLISTED {
            return takes_head_back(later);
        }
        let Some(earlier) = self.steps.get(earlier) else { return false };
        if is_by_file_tool_or_revert(earlier) || is_by_file_tool_or_revert(later) {
            return false;
        }
        match (stashing(earlier), stashing(later), &earlier.author, &later.author) {
            (Some(Stashing::Push), ..) | (_, Some(Stashing::Pop), ..) => true,
            // The stash holds the earlier step's lines, which are still its author's when they return.
            (_, Some(Stashing::Push), ..) => false,
            (.., Some(one), Some(other)) if one.is_same_call(other) => true,
            // Once a change is committed, undoing it is work of its own.
            (.., Some(one), Some(other)) if one.is_same_agent(other) => {
                is_round_trip(earlier, later) || !self.was_committed(earlier, kept).unwrap_or(false)
            }
            // Between two authors, the likelier story is that one undid the other's work.
            _ => false,
        }
    }

    /// Whether a commit that was written since `step` has made the step's change.
    fn was_committed(&self, step: &Step, kept: &Kept) -> Result<bool> {
        let top = self.file.top();
        let path = &self.file.path;
        let log =
            Git::asking(&top).args(["--literal-pathspecs", "log", COMMITS_SEARCHED, "--format=%at %P", "--"]);
        for line in log.args([path.real(Path::new(""))]).line()?.lines() {
            let mut words = line.split(' ');
            let (Some(seconds), Some(parent)) = (words.next(), words.next()) else { continue };
            // git has whole seconds, so a commit in the step's own second is told by what it changed.
            let is_later = step.at < Moment::from_parts(seconds.parse::<i64>()? + 1, 0);
            if !is_later || parent.is_empty() {
                continue;
            }
            let checkout = Checkout::open_at(&top, Some(parent.into()), std::slice::from_ref(path))?;
            let before = checkout.as_stored(path, self.version(step.before.as_ref(), kept))?;
            let after = checkout.as_stored(path, self.version(step.after.as_ref(), kept))?;
            let in_parent = checkout.head_version(path);
            if Change::between(&before, &after).onto(&in_parent).is_ok_and(|with_it| with_it != in_parent) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(in crate::history) fn is_a_stash(step: &Step) -> bool {
    stashing(step) == Some(Stashing::Push)
}

pub(super) fn is_a_pop(step: &Step) -> bool {
    stashing(step) == Some(Stashing::Pop)
}

/// Whether git only took HEAD away in one step, and takes it somewhere in the other.
fn is_round_trip(away: &Step, back: &Step) -> bool {
    let away = git_commands(away);
    !away.is_empty() && away.iter().all(GitCommand::moves_head) && takes_head_back(back)
}

/// Whether a move of HEAD explains lines that a step puts back, and not something else in its shell line.
fn takes_head_back(step: &Step) -> bool {
    if names_its_file(step) {
        return false;
    }
    let mut has_moved = false;
    let mut has_committed = false;
    for command in git_commands(step) {
        match command.name.as_str() {
            "revert" => return false,
            "commit" => has_committed = true,
            // These keep what the line has just committed, so that is the likelier cause.
            "pull" | "merge" | "rebase" if has_committed => {}
            _ => has_moved |= command.moves_head(),
        }
    }
    has_moved
}

/// Those say exactly which lines they change, so nothing of theirs is a side effect.
fn is_by_file_tool_or_revert(step: &Step) -> bool {
    step.source == Source::Revert || step.author.as_ref().is_some_and(|author| author.command.is_none())
}

fn stashing(step: &Step) -> Option<Stashing> {
    let mut found = Vec::new();
    for command in git_commands(step).iter().filter(|command| command.name == "stash") {
        match command.arguments.first().map(String::as_str) {
            Some("pop" | "apply") => found.push(Stashing::Pop),
            Some("list" | "show" | "drop") => {}
            _ => found.push(Stashing::Push),
        }
    }
    found.dedup();
    match found[..] {
        [only] => Some(only),
        _ => None,
    }
}
