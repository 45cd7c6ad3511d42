//! Makes a planned commit with `git commit`, so that the user's hooks, signing and identity apply.
//!
//! Git is given an index of its own that holds HEAD and the agent's lines, as `git commit --patch` does.
//! The files on disk are never touched.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::{TempDir, TempPath};

use super::checkout::{Checkout, Entry, path_named};
use super::commit::Commit;
use super::index::set_entries;
use crate::analysis::own_git_dir;
use crate::files;
use crate::git::Git;
use crate::history::merge::Change;
use crate::ids::RepoPath;

/// The files that show that `git commit` would conclude something else, and what that is.
const UNDER_WAY: [(&str, &str); 3] =
    [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "git revert")];

/// `git commit` itself said no: a hook, signing, a missing identity.
#[derive(Debug, thiserror::Error)]
#[error("nothing was committed: {0}")]
pub struct Refused(String);

pub struct Made {
    pub id: String,
    /// The files that the user's hooks changed in it.
    pub changed_by_hooks: Vec<RepoPath>,
    /// The tree that it had before the hooks ran.
    planned: String,
}

impl Commit {
    pub fn make(&self, message: &str) -> Result<Made> {
        // Ctrl-C stops git and its hooks. This process lives on, to give back the lock and the branch.
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::default())?;
        }
        let git_dir = own_git_dir(&self.checkout.top).context("the repository is gone")?.own;
        let scratch = TempDir::with_prefix_in("sdc-commit", &git_dir)
            .with_context(|| format!("cannot write in {}", git_dir.display()))?;
        match &self.branch {
            Some(branch) => self.on_new_branch(branch, message, &git_dir, scratch.path()),
            None => self.on_head(message, &git_dir, scratch.path()),
        }
    }

    fn git(&self) -> Git {
        Git::as_user(&self.checkout.top)
    }

    fn on_head(&self, message: &str, git_dir: &Path, scratch: &Path) -> Result<Made> {
        ensure_nothing_is_under_way(git_dir)?;
        // With the lock, nobody commits in between, whose commit this one would silently take back.
        let lock = lock_index(git_dir)?;
        let paths: Vec<_> = self.files.iter().map(|file| file.path.clone()).collect();
        let now = Checkout::open(&self.checkout.top, &paths)?;
        let is_as_planned = |path| now.in_index.get(path) == self.checkout.in_index.get(path);
        ensure!(
            now.head == self.checkout.head && paths.iter().all(is_as_planned),
            "HEAD or the index changed meanwhile; run this again"
        );
        let made = self.commit_with(&|| self.git(), message, git_dir, scratch)?;
        self.update_index(&made, git_dir, scratch).with_context(|| {
            format!("commit {} was made, but the index was not brought up to it", made.id)
        })?;
        drop(lock);
        Ok(made)
    }

    /// A worktree with no files lends git a second HEAD, while hooks still run among the user's files.
    fn on_new_branch(&self, branch: &str, message: &str, git_dir: &Path, scratch: &Path) -> Result<Made> {
        let head = self.checkout.head.as_ref().context("a branch needs a first commit to start from")?;
        self.git().args(["branch", "--no-track", "--", branch, head]).output()?;
        let worktree = scratch.join("sdc-commit");
        let add = self.git().args(["worktree", "add", "--quiet", "--no-checkout", "--"]).args([&worktree]);
        let made = add.args([branch]).output().and_then(|_| {
            let lent = own_git_dir(&worktree).context("git made no worktree")?.own;
            let git = || self.git().env("GIT_DIR", &lent).env("GIT_WORK_TREE", &self.checkout.top);
            let made = self.commit_with(&git, message, git_dir, scratch);
            self.git().args(["worktree", "remove", "--force"]).args([&worktree]).output()?;
            made
        });
        if made.is_err() {
            // With the old value given, a branch that has a commit after all is not deleted.
            let _ = self.git().args(["update-ref", "-d", &format!("refs/heads/{branch}"), head]).output();
        }
        made
    }

    fn commit_with(
        &self,
        git: &dyn Fn() -> Git,
        message: &str,
        git_dir: &Path,
        scratch: &Path,
    ) -> Result<Made> {
        // Starting from a copy spares git from reading every file again.
        let index = copy_of_index(git_dir, scratch.join("index"))?;
        let git = || git().env("GIT_INDEX_FILE", &index);
        match &self.checkout.head {
            Some(head) => git().args(["read-tree", "--reset", head]).output()?,
            None => git().args(["read-tree", "--empty"]).output()?,
        };
        let mut entries = Vec::new();
        for file in &self.files {
            entries.push((&file.path, self.checkout.store(&file.committed)?));
        }
        set_entries(&git, &borrowed(&entries))?;
        let planned = git().args(["write-tree"]).line()?;

        let commit = git().args(["commit", "--quiet", "--cleanup=whitespace", "--file=-"]);
        commit.input(message).output().map_err(|error| Refused(format!("{error:#}")))?;
        let id = git().args(["rev-parse", "HEAD"]).line()?;
        let differing = git().args(["diff-tree", "-r", "--name-only", "-z", &planned, &id]).output()?;
        let names = differing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(Made { id, changed_by_hooks: names.map(path_named).collect(), planned })
    }

    /// Brings the user's index up to the new commit, and keeps what they had staged. It is locked.
    fn update_index(&self, made: &Made, git_dir: &Path, scratch: &Path) -> Result<()> {
        let mut paths: BTreeSet<_> = self.files.iter().map(|file| file.path.clone()).collect();
        paths.extend(made.changed_by_hooks.iter().cloned());
        let paths = Vec::from_iter(paths);
        let top = &self.checkout.top;
        let after = Checkout::open_at(top, Some(made.id.clone()), &paths)?;
        let planned = Checkout::open_at(top, Some(made.planned.clone()), &made.changed_by_hooks)?;
        let mut entries = Vec::new();
        for path in &paths {
            let staged = match self.files.iter().find(|file| file.path == *path) {
                Some(file) => file.staged.clone(),
                None if planned.is_staged(path) && !planned.is_only_announced(path) => {
                    Some(planned.index_version(path))
                }
                None => None,
            };
            let Some(mut staged) = staged else {
                entries.push((path, after.in_head.get(path).cloned()));
                continue;
            };
            // The index takes a hook's change too, or the next commit would take it back. Where the
            // two conflict, what the user staged stays, since it may be nowhere else.
            if made.changed_by_hooks.contains(path) {
                let by_hooks = Change::between(&planned.head_version(path), &after.head_version(path));
                staged = by_hooks.onto(&staged).unwrap_or(staged);
            }
            entries.push((path, self.checkout.store(&staged)?));
        }
        let index = copy_of_index(git_dir, scratch.join("next-index"))?;
        set_entries(&|| self.git().env("GIT_INDEX_FILE", &index), &borrowed(&entries))?;
        Ok(fs::rename(index, git_dir.join("index"))?)
    }
}

pub(super) fn ensure_nothing_is_under_way(git_dir: &Path) -> Result<()> {
    match UNDER_WAY.iter().find(|(file, _)| git_dir.join(file).exists()) {
        Some((_, what)) => bail!("a {what} is under way; finish it first, or use --branch"),
        None => Ok(()),
    }
}

fn borrowed<'e>(entries: &'e [(&RepoPath, Option<Entry>)]) -> Vec<(&'e RepoPath, Option<&'e Entry>)> {
    entries.iter().map(|(path, entry)| (*path, entry.as_ref())).collect()
}

/// Takes git's own lock on the index, until the result is dropped.
fn lock_index(git_dir: &Path) -> Result<TempPath> {
    let path = git_dir.join("index.lock");
    File::create_new(&path)
        .with_context(|| format!("cannot create {}; is another git command running?", path.display()))?;
    Ok(TempPath::try_from_path(path)?)
}

fn copy_of_index(git_dir: &Path, copy: PathBuf) -> Result<PathBuf> {
    let index = git_dir.join("index");
    if let Some(found) = files::optional(index.metadata())? {
        fs::copy(&index, &copy).with_context(|| format!("cannot copy {}", index.display()))?;
        // By this time git knows which files changed too soon after it for their own times to show it.
        File::options().write(true).open(&copy)?.set_modified(found.modified()?)?;
    }
    Ok(copy)
}
