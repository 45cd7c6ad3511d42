//! What the earlier git commands of a line have done. None of it is on disk to be asked about yet.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::ask::{Checkout, Commit};
use super::settings::Settings;

#[derive(Default)]
pub struct Line {
    /// Whether the index, HEAD or a ref may have changed, so that git's answers may no longer hold.
    pub stale: bool,
    /// Whether what was staged before the line may have been committed or unstaged since.
    pub(super) index_emptied: bool,
    /// The ref that each checkout's HEAD stands for, where it has been looked at or switched.
    heads: BTreeMap<PathBuf, Option<String>>,
    /// Where refs have been moved to, or `None` if that cannot be told.
    tips: BTreeMap<String, Option<Tip>>,
    pub(super) made_refs: BTreeSet<String>,
    pub(super) made_worktrees: BTreeSet<PathBuf>,
    stashes: Option<Vec<Stash>>,
    settings: BTreeMap<PathBuf, Rc<Settings>>,
}

/// A commit that is there now, with a number of the line's own commits on top of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    pub base: String,
    pub fresh: usize,
}

#[derive(Clone)]
pub enum Stash {
    Existing(Commit),
    /// Made by this line, of these files.
    Fresh(Vec<PathBuf>),
}

/// What stands for a detached HEAD where the name of a branch would.
pub const DETACHED: &str = "HEAD";

impl Line {
    /// The full name of the branch that the checkout is on, or [`DETACHED`].
    pub(super) fn branch(&mut self, checkout: &Checkout) -> Option<String> {
        let on_disk = || checkout.text(&["symbolic-ref", "--quiet", "HEAD"]).or(Some(DETACHED.into()));
        self.heads.entry(checkout.top.clone()).or_insert_with(on_disk).clone()
    }

    pub(super) fn switch(&mut self, checkout: &Checkout, branch: Option<String>) {
        self.heads.insert(checkout.top.clone(), branch);
    }

    pub(super) fn set(&mut self, name: &str, tip: Option<Tip>) {
        self.tips.insert(name.into(), tip);
    }

    /// Moves the branch that the checkout is on.
    pub(super) fn set_head(&mut self, checkout: &Checkout, tip: Option<Tip>) {
        if let Some(branch) = self.branch(checkout) {
            self.set(&branch, tip);
        }
    }

    /// The refs that the line has set or deleted.
    pub(super) fn moved(&self) -> impl Iterator<Item = (&str, Option<&Tip>)> {
        self.tips.iter().map(|(name, tip)| (name.as_str(), tip.as_ref()))
    }

    pub(super) fn has_moved(&self, name: &str) -> bool {
        self.tips.contains_key(name)
    }

    /// The commit that a revision will name by now.
    pub(super) fn resolve(&mut self, checkout: &Checkout, revision: &str) -> Option<Tip> {
        let (name, steps) = split_steps(revision);
        let name = if matches!(name, "HEAD" | "@") { self.branch(checkout)? } else { name.into() };
        let moved = self.tips.get(&name).or_else(|| self.tips.get(&format!("refs/heads/{name}")));
        let Tip { base, fresh } = match moved {
            Some(tip) => tip.clone()?,
            // `HEAD@{1}` and `ORIG_HEAD` mean something else once a ref has moved.
            None if !self.tips.is_empty() && (name.contains("@{") || name.contains("HEAD")) => return None,
            None => Tip { base: name, fresh: 0 },
        };
        let base = checkout.commit_id(&format!("{base}~{}", steps.saturating_sub(fresh)))?;
        Some(Tip { base, fresh: fresh.saturating_sub(steps) })
    }

    /// The stashes as they will be by now, the newest first.
    pub(super) fn stashes(&mut self, checkout: &Checkout) -> &mut Vec<Stash> {
        let on_disk = || checkout.stashes().unwrap_or_default().into_iter().map(Stash::Existing).collect();
        self.stashes.get_or_insert_with(on_disk)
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
