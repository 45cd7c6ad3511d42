//! The worktrees that a command's agent makes in a temp folder. git may set one up and take it away again.
//! Nothing else in it is open, since a commit there can move a branch of the project.

use std::path::Path;

use super::{Caller, Change, Rules, afresh, is_git};
use crate::analysis::Worktree;

impl Rules {
    /// Reads the workspace again, and finds where the agent's worktrees are now.
    pub(super) fn look_again(&mut self) {
        self.workspace = afresh(&self.workspace);
        let is_own = |worktree: &&Worktree| self.throwaways.iter().any(|own| own.git_dir == worktree.git_dir);
        self.throwaways = self.workspace.temporary_worktrees().filter(is_own).cloned().collect();
    }

    /// Returns the worktree that `change` makes, if it makes one in a temp folder.
    ///
    /// git first lists a new worktree in the repository, then writes its `.git`, and then checks it out.
    pub fn note_new_worktree(&mut self, change: &Change) -> Option<Worktree> {
        let real = &change.place.real;
        if change.place.exists || change.is_folder || !real.ends_with(".git") {
            return None;
        }
        self.look_again();
        let worktree =
            self.workspace.temporary_worktrees().find(|it| Some(&*it.top) == real.parent())?.clone();
        if !self.own.contains(&worktree.git_dir.join("gitdir")) {
            return None;
        }
        self.throwaways.push(worktree.clone());
        Some(worktree)
    }

    /// Whether a change at `real` is git's making, moving or removing one of the agent's worktrees.
    pub(super) fn is_upkeep_of_throwaway(&self, real: &Path, caller: &Caller) -> bool {
        let holds_it = |worktree: &&Worktree| self.workspace.checkout_of(real) == Some(&worktree.top);
        let Some(Worktree { git_dir, .. }) = self.throwaways.iter().find(holds_it) else { return false };
        // `git worktree add` has another git check the files out, which writes the index last.
        let is_being_made = self.own.contains(&git_dir.join("gitdir")) && !git_dir.join("index").exists();
        is_git(caller) && (is_being_made || caller.arguments().is_some_and(|words| runs_worktree(&words)))
    }
}

/// Whether git's arguments, with its own name first, are those of `git worktree`.
fn runs_worktree(arguments: &[String]) -> bool {
    let mut words = arguments.iter().skip(1);
    while let Some(word) = words.next() {
        match word.as_str() {
            "-C" | "-c" => _ = words.next(),
            option if option.starts_with('-') => {}
            command => return command == "worktree",
        }
    }
    false
}
