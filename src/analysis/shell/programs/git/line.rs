//! The repository as the line has left it so far. None of that is on disk to be asked about yet, so
//! an answer is git's own, corrected by the [`Changes`] on the way to the command in hand.
//!
//! This assumes that nobody else moves a ref while the line runs, and that no unknown command does.
//! A line that has such a command is unknown already.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::ask::Checkout;
use super::changes::{Changes, Head, Moved, Stash, Tip};
use super::settings::Settings;

#[derive(Default)]
pub struct Line {
    /// Whether the index, HEAD or a ref may have changed on any way, so that git's answers may no longer hold.
    pub stale: bool,
    /// Whether the command in hand may have made its changes even if it fails, as a merge does.
    pub may_stop_midway: bool,
    /// Those of the command in hand, and of the commands on the way to it.
    pub(super) changes: Changes,
    /// The top of each worktree of the project that the line adds in a temp folder.
    pub(super) new_worktrees: Vec<PathBuf>,
    branches_on_disk: BTreeMap<PathBuf, String>,
    settings: BTreeMap<PathBuf, Rc<Settings>>,
}

/// What stands for a detached HEAD where the name of a branch would.
pub const DETACHED: &str = "HEAD";

impl Line {
    /// The full name of the branch that the checkout is on, or [`DETACHED`]. `None` if that cannot be told.
    pub(super) fn branch(&mut self, checkout: &Checkout) -> Option<String> {
        if let Some(head) = self.changes.heads.get(&checkout.top) {
            return head.now.clone();
        }
        let on_disk = || checkout.text(&["symbolic-ref", "--quiet", "HEAD"]).unwrap_or(DETACHED.into());
        Some(self.branches_on_disk.entry(checkout.top.clone()).or_insert_with(on_disk).clone())
    }

    /// The revision that `-` stands for by now, if that can be told.
    pub(super) fn previous_branch(&self, checkout: &Checkout) -> Option<String> {
        match self.changes.heads.get(&checkout.top) {
            Some(head) => Some(head.before.as_ref()?.strip_prefix("refs/heads/")?.into()),
            None => Some("@{-1}".into()),
        }
    }

    pub(super) fn switch(&mut self, checkout: &Checkout, branch: Option<String>) {
        let before = self.branch(checkout);
        self.changes.heads.insert(checkout.top.clone(), Head { now: branch, before });
    }

    /// Points a ref at a commit, or with `None` at one that cannot be told.
    pub(super) fn set(&mut self, name: &str, tip: Option<Tip>) {
        self.changes.refs.insert(name.into(), tip.map_or(Moved::Somewhere, Moved::To));
    }

    /// Moves the branch that the checkout is on.
    pub(super) fn set_head(&mut self, checkout: &Checkout, tip: Option<Tip>) {
        if let Some(branch) = self.branch(checkout) {
            self.set(&branch, tip);
        }
    }

    pub(super) fn delete(&mut self, name: &str) {
        self.changes.refs.insert(name.into(), Moved::Deleted);
    }

    pub(super) fn has_moved(&self, name: &str) -> bool {
        self.changes.refs.contains_key(name)
    }

    pub(super) fn has_ref(&self, checkout: &Checkout, name: &str) -> bool {
        match self.changes.refs.get(name) {
            Some(moved) => *moved != Moved::Deleted,
            None => checkout.is_revision(name),
        }
    }

    fn has_changed_refs(&self) -> bool {
        !self.changes.refs.is_empty() || !self.changes.heads.is_empty()
    }

    /// The commit that a revision will name by now.
    pub(super) fn resolve(&mut self, checkout: &Checkout, revision: &str) -> Option<Tip> {
        let (name, steps) = split_steps(revision);
        let name = if matches!(name, "HEAD" | "@") { self.branch(checkout)? } else { name.into() };
        let refs = &self.changes.refs;
        // `HEAD@{1}` and `ORIG_HEAD` mean something else once a ref has moved.
        let is_relative = name.contains("@{") || name.contains("HEAD");
        let Tip { base, fresh } = match refs.get(&name).or_else(|| refs.get(&format!("refs/heads/{name}"))) {
            Some(Moved::To(tip)) => tip.clone(),
            Some(Moved::Somewhere | Moved::Deleted) => return None,
            None if is_relative && !refs.is_empty() => return None,
            None if name.starts_with("@{-") && self.has_changed_refs() => return None,
            None => Tip { base: name, fresh: 0 },
        };
        let base = checkout.commit_id(&format!("{base}~{}", steps.saturating_sub(fresh)))?;
        Some(Tip { base, fresh: fresh.saturating_sub(steps) })
    }

    /// A revision that git can be asked about now, in place of one that the line may have given
    /// another meaning. If that cannot be told it is `HEAD`, which proves no difference.
    pub(super) fn on_disk(&mut self, checkout: &Checkout, revision: &str) -> String {
        if !self.has_changed_refs() {
            return revision.into();
        }
        self.resolve(checkout, revision).map_or("HEAD".into(), |tip| tip.base)
    }

    /// The stashes as they will be by now, the newest first.
    pub(super) fn stashes(&self, checkout: &Checkout) -> Vec<Stash> {
        match &self.changes.stashes {
            Some(stashes) => stashes.clone(),
            None => checkout.stashes().unwrap_or_default().into_iter().map(Stash::Existing).collect(),
        }
    }

    pub(super) fn settings(&mut self, checkout: &Checkout) -> Rc<Settings> {
        self.settings.entry(checkout.top.clone()).or_insert_with(|| Rc::new(Settings::of(checkout))).clone()
    }
}

/// A revision without its closing `~2` or `^`, and how many first parents those go back.
fn split_steps(revision: &str) -> (&str, usize) {
    let mut name = revision;
    let mut steps = 0_usize;
    loop {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let count = match (stem.chars().next_back(), &name[stem.len()..]) {
            (Some('~' | '^'), "") | (Some('^'), "1") => 1,
            (Some('~'), digits) => digits.parse().unwrap_or(usize::MAX),
            _ => return (name, steps),
        };
        steps = steps.saturating_add(count);
        name = &stem[..stem.len() - 1];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_back_are_counted() {
        for (revision, expected) in [
            ("HEAD", ("HEAD", 0)),
            ("HEAD~", ("HEAD", 1)),
            ("v1.2~3^^1", ("v1.2", 5)),
            ("main^2~1", ("main^2", 1)),
            ("1234567", ("1234567", 0)),
        ] {
            assert_eq!(split_steps(revision), expected);
        }
    }
}
