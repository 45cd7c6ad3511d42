//! Works out whose commits and refs a move would drop. The judge decides whether the agent may.

use std::collections::HashSet;

use super::ask::{Checkout, Commit};
use super::changes::{Moved, Tip};
use super::line::{DETACHED, Line};
use super::{Git, Shell, shown};
use crate::effect::{Effect, GitEffect, Loss, Work, ref_label, short_id};
use crate::text::clip;

pub const ADD_A_COMMIT: &str = "Make a new commit instead, or use `git revert`.";
pub const LEAVE_IT: &str = "Leave it as it is. If the task needs it gone, say so in your report.";

fn commit_loss(commit: Commit) -> Loss {
    let label = format!("commit {} (\"{}\")", short_id(&commit.id), clip(&commit.subject, 60));
    Loss::of(Work::Commit(commit.id), label)
}

pub fn ref_loss(name: &str) -> Loss {
    Loss::of(Work::Ref(name.into()), ref_label(name))
}

/// The arguments of `git rev-list` for every ref but `name`, where the line has left it.
fn other_refs(line: &Line, name: &str) -> Vec<String> {
    let moved = &line.changes.refs;
    let left_out =
        [name, "refs/stash", "refs/remotes/*/HEAD"].into_iter().chain(moved.keys().map(String::as_str));
    let mut arguments: Vec<String> = left_out.map(|name| format!("--exclude={name}")).collect();
    arguments.push("--glob=refs/*".into());
    for (other, place) in moved {
        if let Moved::To(tip) = place
            && other != name
            && other != DETACHED
        {
            arguments.push(tip.base.clone());
        }
    }
    arguments
}

/// What a command drops depends on where the refs are. If that is in doubt, so is the answer.
fn rely_on_refs(shell: &mut Shell) {
    if shell.git.changes.refs_in_doubt {
        shell.lost();
    }
}

impl Git<'_> {
    /// The checkout, if it is of the project's repository and the agent must leave others' work in it alone.
    pub fn guarded_checkout(&self, shell: &Shell) -> Option<Checkout> {
        if !shell.context.guard.guards_history() {
            return None;
        }
        let checkout = self.checkout_here(shell)?;
        shell.context.workspace.is_checkout(&checkout.top).then_some(checkout)
    }

    pub fn discards(&self, shell: &mut Shell, losses: Vec<Loss>, instead: &'static str) {
        if !losses.is_empty() {
            let by = shown(&format!("git {}", self.command));
            shell.add(Effect::Git(GitEffect::Discard { by, losses, instead }));
        }
    }

    /// Puts the checkout on `branch`, which is a full name, [`DETACHED`], or `None` if it is not known.
    pub fn switches(&self, shell: &mut Shell, branch: Option<String>) {
        let Some(checkout) = self.guarded_checkout(shell) else { return };
        let stays =
            branch.as_deref() != Some(DETACHED) && branch.is_some() && branch == shell.git.branch(&checkout);
        if !stays {
            let by = format!("git {}", self.command);
            shell.add(Effect::Git(GitEffect::Switch { by, checkout: checkout.top.clone() }));
        }
        shell.git.switch(&checkout, branch);
    }

    /// `git commit --amend`. Gives the commit that the new one will stand on.
    pub fn amends(&self, shell: &mut Shell, checkout: &Checkout) -> Option<Tip> {
        rely_on_refs(shell);
        match shell.git.resolve(checkout, "HEAD") {
            Some(Tip { base, fresh: 0 }) => {
                let amended = checkout.commits(&["--no-walk", &base]).unwrap_or_default();
                let losses = amended.into_iter().map(commit_loss).collect();
                self.discards(shell, losses, "Make a new commit instead.");
            }
            Some(_) => {}
            None => shell.lost(),
        }
        shell.git.resolve(checkout, "HEAD~")
    }

    /// Points the ref `name`, or with `HEAD` the current branch, at a revision.
    pub fn moves_ref(&self, shell: &mut Shell, name: &str, revision: &str) {
        let Some(checkout) = self.guarded_checkout(shell) else { return };
        let name = if name == "HEAD" { shell.git.branch(&checkout) } else { Some(name.into()) };
        let Some(name) = name.filter(|name| super::is_known(name)) else { return shell.lost() };
        let new = shell.git.resolve(&checkout, revision);
        if !shell.git.has_ref(&checkout, &name) {
            shell.git.changes.made_refs.insert(name.clone());
        } else {
            match (shell.git.resolve(&checkout, &name), &new) {
                (Some(old), Some(new)) => {
                    let losses = self.commits_lost(shell, &checkout, &name, &old, Some(new));
                    self.discards(shell, losses, ADD_A_COMMIT);
                }
                // A name that is no revision makes the command fail, unless the line gives it a meaning first.
                (Some(_), None) if self.is_spelt_out() && !shell.git.stale && !shell.any_unknown => return,
                _ => shell.lost(),
            }
        }
        shell.git.set(&name, new);
    }

    pub fn deletes_ref(&self, shell: &mut Shell, name: &str) {
        let Some(checkout) = self.guarded_checkout(shell) else { return };
        if !super::is_known(name) {
            return shell.lost();
        }
        if !shell.git.has_ref(&checkout, name) {
            return;
        }
        let mut losses = self.name_lost(shell, &checkout, name);
        if let Some(old) = shell.git.resolve(&checkout, name) {
            losses.extend(self.commits_lost(shell, &checkout, name, &old, None));
        }
        self.discards(shell, losses, LEAVE_IT);
        shell.git.delete(name);
        // Of several refs, it deletes those that it can.
        shell.git.may_stop_midway |= self.options.operands.len() > 1;
    }

    /// What is lost when the name of a ref goes, whatever becomes of its commits.
    pub fn name_lost(&self, shell: &mut Shell, checkout: &Checkout, name: &str) -> Vec<Loss> {
        rely_on_refs(shell);
        if self.is_own_ref(shell, checkout, name) { Vec::new() } else { vec![ref_loss(name)] }
    }

    /// Whether the ref is the agent's without any record: this line made it, or it is the branch
    /// that the agent's own worktree came with.
    fn is_own_ref(&self, shell: &mut Shell, checkout: &Checkout, name: &str) -> bool {
        if name == DETACHED || shell.git.changes.made_refs.contains(name) {
            return true;
        }
        let workspace = shell.context.workspace;
        let in_own_worktree = workspace.is_isolated() && checkout.top == workspace.checkout();
        // It could have switched to a branch of someone else's, so the name must be the worktree's own too.
        let folder = checkout.top.file_name().unwrap_or_default().to_string_lossy();
        let is_named_for_it = name.rsplit('/').next().is_some_and(|last| last.ends_with(&*folder));
        in_own_worktree && name.starts_with("refs/heads/") && is_named_for_it
    }

    /// The commits that leave a ref which goes from `old` to `new`. A ref's own maker may let go of
    /// those that another ref still holds, since then nobody loses anything.
    pub fn commits_lost(
        &self,
        shell: &mut Shell,
        checkout: &Checkout,
        name: &str,
        old: &Tip,
        new: Option<&Tip>,
    ) -> Vec<Loss> {
        rely_on_refs(shell);
        let mut leaving = vec![old.base.as_str(), "--not"];
        leaving.extend(new.map(|new| new.base.as_str()));
        let holders = other_refs(&shell.git, name);
        let holders: Vec<&str> = holders.iter().map(String::as_str).collect();
        let held_only_here = checkout.commits(&[&leaving[..], &holders].concat());
        // What a merge brought in stays where it came from, so the merge's maker may undo it.
        let on_its_line = match new {
            Some(_) if !self.is_own_ref(shell, checkout, name) => {
                checkout.commits(&[&["--first-parent"], &leaving[..]].concat())
            }
            _ => Some(Vec::new()),
        };
        let (Some(held_only_here), Some(on_its_line)) = (held_only_here, on_its_line) else {
            shell.lost();
            return Vec::new();
        };
        let ids: HashSet<String> = held_only_here.iter().map(|commit| commit.id.clone()).collect();
        let mut losses: Vec<Loss> = held_only_here.into_iter().map(commit_loss).collect();
        for commit in on_its_line.into_iter().filter(|commit| !ids.contains(&commit.id)) {
            let mut loss = commit_loss(commit);
            loss.belongs_to_maker_of.push(Work::Ref(name.into()));
            losses.push(loss);
        }
        losses
    }

    /// Makes new commits in place of those of the current branch that `upstream` lacks.
    pub fn replays(&self, shell: &mut Shell, checkout: &Checkout, upstream: Option<&Tip>) {
        let Some(name) = shell.git.branch(checkout) else { return };
        let Some(old) = shell.git.resolve(checkout, "HEAD") else { return };
        let losses = match upstream {
            Some(upstream) => self.commits_lost(shell, checkout, &name, &old, Some(upstream)),
            None => checkout.commits(&[&old.base]).unwrap_or_default().into_iter().map(commit_loss).collect(),
        };
        self.discards(shell, losses, "Merge instead, or rebase only your own commits.");
    }
}
