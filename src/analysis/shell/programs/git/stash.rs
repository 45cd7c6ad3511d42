//! `git stash`. All the checkouts of a repository share one list of stashes.

use std::path::PathBuf;

use super::ask::{Checkout, Ignored, Status};
use super::changes::{Index, Stash};
use super::files::paths_of;
use super::{Git, Shell};
use crate::effect::{Loss, Work};
use crate::text::clip;

const KEEP_IT: &str = "All checkouts share one list of stashes. Name your own from `git stash list`, or use `git stash apply`, which keeps it.";

impl Git<'_> {
    pub fn stash(&self, shell: &mut Shell) {
        if self.verb_among("list show") {
            return self.show_stash(shell);
        }
        // It prints the id of a commit, which nothing points to.
        if self.verb_among("create") {
            return;
        }
        if self.verb_among("pop apply branch") {
            self.apply_stash(shell);
        }
        if self.verb_among("pop drop branch clear") {
            self.drop_stashes(shell);
        } else if !self.verb_among("apply store") {
            self.push_stash(shell);
        }
        self.changes_checkout(shell, "");
    }

    /// The place in the list of the stash that the command names.
    fn stash_number(&self, stashes: &[Stash]) -> Option<usize> {
        let at = if self.verb_among("branch") { 2 } else { 1 };
        let Some(name) = self.options.operands.get(at) else { return Some(0) };
        let number = name.trim_start_matches("refs/").trim_start_matches("stash@{").trim_end_matches('}');
        let by_id = |stash: &Stash| matches!(stash, Stash::Existing(commit) if commit.id.starts_with(name));
        number.parse().ok().or_else(|| stashes.iter().position(by_id))
    }

    fn apply_stash(&self, shell: &mut Shell) {
        if self.verb_among("branch") {
            self.switches(shell, None);
            shell.lost();
        }
        self.write_files(shell, |shell, checkout| {
            let stashes = stashes_to_take_from(shell, checkout);
            match stashes.get(self.stash_number(&stashes)?) {
                Some(Stash::Existing(commit)) => checkout.stashed(&commit.id),
                Some(Stash::Fresh(files)) => Some(files.clone()),
                None => None,
            }
        });
    }

    fn drop_stashes(&self, shell: &mut Shell) {
        let Some(checkout) = self.checkout_here(shell) else { return };
        let mut stashes = stashes_to_take_from(shell, &checkout);
        let dropped = match self.stash_number(&stashes) {
            _ if self.verb_among("clear") => std::mem::take(&mut stashes),
            Some(number) if number < stashes.len() => vec![stashes.remove(number)],
            Some(_) => Vec::new(),
            None => return shell.lost(),
        };
        shell.git.changes.stashes = Some(stashes);
        if self.guarded_checkout(shell).is_some() {
            self.discards(shell, losses(dropped), KEEP_IT);
        }
    }

    /// Drops every stash, by some other means than `git stash clear`.
    pub fn clears_stashes(&self, shell: &mut Shell, checkout: &Checkout) {
        let dropped = shell.git.stashes(checkout);
        shell.git.changes.stashes = Some(Vec::new());
        self.discards(shell, losses(dropped), KEEP_IT);
    }

    fn push_stash(&self, shell: &mut Shell) {
        let may_be_dirtier = shell.any_unknown || !shell.written.is_empty();
        self.write_files(shell, |shell, checkout| {
            if shell.git.stale {
                shell.lost();
            }
            let files = self.stashed_files(checkout)?;
            // With nothing to save it makes no stash, and a later `pop` takes someone else's.
            if may_be_dirtier || !files.is_empty() {
                let mut stashes = shell.git.stashes(checkout);
                stashes.insert(0, Stash::Fresh(files.clone()));
                shell.git.changes.stashes = Some(stashes);
                shell.git.changes.stashes_in_doubt |= files.is_empty();
            }
            Some(files)
        });
        let takes_all = self.options.operands.len() <= usize::from(self.verb_among("push save"));
        if !self.options.has("-k --keep-index") {
            self.unstages(shell, if takes_all { Index::Emptied } else { Index::InDoubt });
        }
    }

    fn stashed_files(&self, checkout: &Checkout) -> Option<Vec<PathBuf>> {
        let options = &self.options;
        let pathspec = match &options.operands[..] {
            _ if self.verb_among("save") => &[],
            [_, rest @ ..] if self.verb_among("push") => rest,
            all => all,
        };
        let takes_untracked = options.has("-u -a --include-untracked --all");
        let is_taken = |entry: &Status| {
            if options.has("-S --staged") { entry.staged } else { entry.tracked || takes_untracked }
        };
        let ignored = if options.has("-a --all") { Ignored::Listed } else { Ignored::LeftOut };
        let mut files = paths_of(checkout.status(pathspec, ignored)?, is_taken);
        // Once it has something to save, it resets the files, and those that it did not see too.
        if !files.is_empty() && !options.has("-S --staged") {
            files.extend(checkout.edited_unseen(pathspec)?);
        }
        Some(files)
    }
}

/// If the line may have made fewer stashes than it means to, a number may stand for someone else's.
fn stashes_to_take_from(shell: &mut Shell, checkout: &Checkout) -> Vec<Stash> {
    let stashes = shell.git.stashes(checkout);
    let has_older = stashes.iter().any(|stash| matches!(stash, Stash::Existing(_)));
    if has_older && shell.git.changes.stashes_in_doubt {
        shell.lost();
    }
    stashes
}

fn losses(dropped: Vec<Stash>) -> Vec<Loss> {
    let existing = dropped.into_iter().filter_map(|stash| match stash {
        Stash::Existing(commit) => Some(commit),
        Stash::Fresh(_) => None,
    });
    existing
        .map(|commit| {
            Loss::of(Work::Stash(commit.id), format!("the stash \"{}\"", clip(&commit.subject, 60)))
        })
        .collect()
}
