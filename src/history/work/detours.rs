//! Says when a command has only set lines aside, which a later one brings back.
//!
//! By its steps alone, an agent that runs `git stash` and `git stash pop` has written every uncommitted
//! line in the checkout. A commit hook that stashes, or a file that is moved away and back, looks the same.

use crate::history::{Source, Step};

/// What a command does with git's stash, if it does just one of these.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stashing {
    Push,
    Pop,
}

/// Whether lines that `later` puts back as they were before `earlier` count as never changed.
///
/// What a file tool changes is meant, and may have been committed in between. Between two agents the
/// likelier story is that one undid the other's work, unless a stash shows otherwise.
pub(super) fn is_detour(earlier: &Step, later: &Step) -> bool {
    if is_deliberate(earlier) || is_deliberate(later) {
        return false;
    }
    match (stashing(earlier), stashing(later)) {
        (Some(Stashing::Push), _) | (_, Some(Stashing::Pop)) => true,
        // The stash holds the earlier step's lines, which are still its author's when they return.
        (_, Some(Stashing::Push)) => false,
        _ => matches!((&earlier.author, &later.author), (Some(one), Some(other)) if one.is_same_agent(other)),
    }
}

pub(in crate::history) fn is_a_stash(step: &Step) -> bool {
    stashing(step) == Some(Stashing::Push)
}

fn is_deliberate(step: &Step) -> bool {
    step.source == Source::Revert || step.author.as_ref().is_some_and(|author| author.command.is_none())
}

/// This goes by the command's words, which is enough: it counts only where the lines match exactly.
fn stashing(step: &Step) -> Option<Stashing> {
    let command = step.author.as_ref()?.command.as_deref()?;
    let words: Vec<_> = command.split(|c: char| c.is_whitespace() || ";&|()".contains(c)).collect();
    let mut found = Vec::new();
    for (at, _) in words.iter().enumerate().filter(|(_, word)| **word == "stash") {
        match words.get(at + 1).copied() {
            Some("pop" | "apply") => found.push(Stashing::Pop),
            Some("list" | "show" | "drop") => {}
            _ => found.push(Stashing::Push),
        }
    }
    found.dedup();
    match found[..] {
        [only] if words.contains(&"git") => Some(only),
        _ => None,
    }
}
