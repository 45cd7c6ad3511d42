//! The worktrees that a command's agent makes in a temp folder, which are open to it.

use super::{Change, Rules, afresh};
use crate::analysis::Worktree;

impl Rules {
    /// Reads the workspace again, and opens those of the agent's worktrees that are still there.
    pub(super) fn look_again(&mut self) {
        self.workspace = afresh(&self.workspace);
        let is_own = |worktree: &&Worktree| self.throwaways.iter().any(|own| own.git_dir == worktree.git_dir);
        self.throwaways = self.workspace.temporary_worktrees().filter(is_own).cloned().collect();
        for worktree in &self.throwaways {
            self.workspace.open_worktree(worktree.clone());
        }
    }

    /// Opens and returns the worktree that `change` makes, if it makes one in a temp folder.
    ///
    /// git first lists a new worktree in the repository, then writes its `.git`, and then checks it out.
    pub fn open_new_worktree(&mut self, change: &Change) -> Option<Worktree> {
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
        self.workspace.open_worktree(worktree.clone());
        Some(worktree)
    }
}
