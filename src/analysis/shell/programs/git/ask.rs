//! Asks git what a command would touch. No question changes the repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::git::{self, Git};

/// Commits that one question lists. An agent that would drop more has not made them all.
const COMMITS_LISTED: &str = "--max-count=500";

/// A checkout, seen from the folder that a command runs in.
pub struct Checkout {
    pub cwd: PathBuf,
    pub top: PathBuf,
}

/// One line of `git status`.
pub struct Status {
    pub staged: bool,
    /// Whether the file differs from the index.
    pub edited: bool,
    pub tracked: bool,
    pub path: PathBuf,
}

/// Whether a status takes in the files that git ignores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    Listed,
    LeftOut,
}

/// A commit or a stash.
#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

impl Checkout {
    pub fn around(cwd: &Path) -> Option<Self> {
        let top = cwd.ancestors().find(|folder| folder.join(".git").exists())?;
        Some(Self { cwd: cwd.into(), top: top.into() })
    }

    pub fn ask(&self, arguments: &[&[&str]]) -> Option<Vec<u8>> {
        Git::asking(&self.cwd).args(arguments.concat()).output().ok()
    }

    /// An answer that is text, without its last line end.
    pub fn text(&self, arguments: &[&str]) -> Option<String> {
        Git::asking(&self.cwd).args(arguments).line().ok()
    }

    /// An answer of NUL-separated paths that start from the top.
    pub fn paths(&self, arguments: &[&[&str]]) -> Option<Vec<PathBuf>> {
        Some(git::paths(&self.ask(arguments)?).iter().map(|path| self.top.join(path)).collect())
    }

    /// The files that differ from HEAD or are untracked.
    pub fn status(&self, pathspec: &[&str], ignored: Ignored) -> Option<Vec<Status>> {
        let ignored = if ignored == Ignored::Listed { "--ignored" } else { "--ignored=no" };
        let answer =
            self.ask(&[&["status", "--porcelain", "-z", "--no-renames", "-uall", ignored, "--"], pathspec])?;
        let entries = answer.split(|byte| *byte == 0).filter_map(|entry| {
            let [index, tree, _, name @ ..] = entry else { return None };
            let tracked = !b"?!".contains(index);
            let path = self.top.join(OsStr::from_bytes(name));
            Some(Status { staged: tracked && *index != b' ', edited: *tree != b' ', tracked, path })
        });
        Some(entries.collect())
    }

    /// The edited files that a status does not show, since they are marked `--assume-unchanged`.
    /// A checkout or a reset overwrites them all the same.
    pub fn edited_unseen(&self, pathspec: &[&str]) -> Option<Vec<PathBuf>> {
        let answer = self.ask(&[&["ls-files", "-z", "-v", "--stage", "--full-name", "--"], pathspec])?;
        let mut edited = Vec::new();
        for entry in answer.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"h ")) {
            let tab = entry.iter().position(|byte| *byte == b'\t')?;
            let staged_id = entry[..tab].split(|byte| *byte == b' ').nth(2)?;
            let path = self.top.join(OsStr::from_bytes(&entry[tab + 1..]));
            let id = Git::asking(&self.cwd).args(["hash-object", "--"]).args([&path]).line();
            if !id.is_ok_and(|id| id.as_bytes() == staged_id) {
                edited.push(path);
            }
        }
        Some(edited)
    }

    /// The files that differ between HEAD and a revision.
    pub fn differing(&self, revision: &str, pathspec: &[&str]) -> Option<Vec<PathBuf>> {
        let options = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--end-of-options"];
        self.paths(&[&options, &["HEAD", revision, "--"], pathspec])
    }

    pub fn tracked(&self, pathspec: &[&str]) -> Option<Vec<PathBuf>> {
        self.paths(&[&["ls-files", "-z", "--full-name", "--"], pathspec])
    }

    /// The files in a stash. `diff.relative` would leave out those above the working folder.
    pub fn stashed(&self, stash: &str) -> Option<Vec<PathBuf>> {
        let options =
            ["-z", "--name-only", "--no-renames", "--no-relative", "--no-ext-diff", "--include-untracked"];
        self.paths(&[&["stash", "show"], &options, &[stash]])
    }

    /// What `git clean` would remove with these flags.
    pub fn cleaned(&self, flags: &[&str], pathspec: &[&str]) -> Option<Vec<PathBuf>> {
        let answer = String::from_utf8(self.ask(&[&["clean", "-n"], flags, &["--"], pathspec])?).ok()?;
        let mut removed = Vec::new();
        for name in answer.lines().filter_map(|line| line.strip_prefix("Would remove ")) {
            // git quotes an odd name.
            if name.starts_with('"') {
                return None;
            }
            removed.push(self.cwd.join(name.trim_end_matches('/')));
        }
        Some(removed)
    }

    pub fn is_revision(&self, name: &str) -> bool {
        self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{tree}}")])
            .is_some()
    }

    /// The id of the commit that a revision names.
    pub fn commit_id(&self, revision: &str) -> Option<String> {
        self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
    }

    /// The full name of the ref that a revision names, if it names one.
    pub fn full_name(&self, revision: &str) -> Option<String> {
        let name = self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--symbolic-full-name",
            "--end-of-options",
            revision,
        ])?;
        (!name.is_empty()).then_some(name)
    }

    /// The full names of the refs that match a pattern of `git for-each-ref`.
    pub fn refs(&self, pattern: &str) -> Vec<String> {
        let names =
            self.text(&["for-each-ref", "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)", pattern]);
        names.unwrap_or_default().split_whitespace().map(String::from).collect()
    }

    /// The commits that these arguments of `git rev-list` select, the newest first.
    pub fn commits(&self, selection: &[&str]) -> Option<Vec<Commit>> {
        self.described(&[&["rev-list", "--pretty=oneline", COMMITS_LISTED], selection, &["--"]].concat())
    }

    /// The stashes, the newest first.
    pub fn stashes(&self) -> Option<Vec<Commit>> {
        self.described(&["stash", "list", "--no-show-signature", "--format=%H %gs"])
    }

    fn described(&self, arguments: &[&str]) -> Option<Vec<Commit>> {
        let answer = self.text(arguments)?;
        let lines = answer.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        Some(lines.map(|(id, subject)| Commit { id: id.into(), subject: subject.into() }).collect())
    }
}
