//! Leaves out the steps by which an agent set a file's changes aside and brought them back.
//!
//! After `git stash` and `git stash pop`, the file is as it was, yet by the steps alone the agent has
//! written every uncommitted line in it. A commit hook that stashes does the same.

use crate::history::{Source, Step};

/// The git commands that put a file back to a version which git holds.
const SETTING_ASIDE: [&str; 4] = ["stash", "checkout", "restore", "reset"];

/// Each step that is left still starts from the one before it.
pub(super) fn without_detours(mut steps: Vec<Step>) -> Vec<Step> {
    let mut direct = Vec::with_capacity(steps.len());
    // The latest go first. An edit, a stash and a pop are then the edit, and not the pop.
    while !steps.is_empty() {
        match start_of_detour(&steps) {
            Some(start) => steps.truncate(start),
            None => direct.extend(steps.pop()),
        }
    }
    direct.reverse();
    direct
}

/// Where the detour begins that the last of `steps` ends, if it ends one.
///
/// An edit that a later call undoes is none, since it may have been committed in between.
fn start_of_detour(steps: &[Step]) -> Option<usize> {
    /// A detour is a few steps long, and a file's history may be thousands.
    const LONGEST: usize = 16;
    let last = steps.last()?;
    let author = last.author.as_ref().filter(|_| last.source != Source::Revert)?;
    for (at, step) in steps.iter().enumerate().rev().take(LONGEST).skip(1) {
        let its = step.author.as_ref().filter(|its| its.is_same_agent(author))?;
        let is_one_call = its.call.is_some() && its.is_same_call(author);
        if step.before == last.after && (is_one_call || its.command.as_deref().is_some_and(sets_aside)) {
            return Some(at);
        }
    }
    None
}

fn sets_aside(command: &str) -> bool {
    let words = command.split(|c: char| !c.is_ascii_alphanumeric());
    words.skip_while(|word| *word != "git").any(|word| SETTING_ASIDE.contains(&word))
}
