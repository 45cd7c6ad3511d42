//! Asks git which files a command would touch. No question changes the repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::git::Git;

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

impl Checkout {
    pub fn around(cwd: &Path) -> Option<Self> {
        Some(Self {
            cwd: cwd.into(),
            top: cwd.ancestors().find(|folder| folder.join(".git").exists())?.into(),
        })
    }

    fn ask(&self, arguments: &[&[&str]]) -> Option<Vec<u8>> {
        Git::asking(&self.cwd).args(arguments.concat()).output().ok()
    }

    /// The answer's NUL-separated paths, which start from the top.
    fn paths(&self, arguments: &[&[&str]]) -> Option<Vec<PathBuf>> {
        let answer = self.ask(arguments)?;
        Some(
            answer
                .split(|byte| *byte == 0)
                .filter(|name| !name.is_empty())
                .map(|name| self.top.join(OsStr::from_bytes(name)))
                .collect(),
        )
    }

    /// The files that differ from HEAD or are untracked, and with `ignored` those too.
    pub fn status(&self, pathspec: &[&str], ignored: bool) -> Option<Vec<Status>> {
        let flags = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uall",
            if ignored { "--ignored" } else { "--ignored=no" },
            "--",
        ];
        let answer = self.ask(&[&flags, pathspec])?;
        let entries = answer.split(|byte| *byte == 0).filter_map(|entry| {
            let [index, tree, _, name @ ..] = entry else { return None };
            let tracked = !b"?!".contains(index);
            Some(Status {
                staged: tracked && *index != b' ',
                edited: *tree != b' ',
                tracked,
                path: self.top.join(OsStr::from_bytes(name)),
            })
        });
        Some(entries.collect())
    }

    /// The files that differ between HEAD and a revision.
    pub fn differing(&self, revision: &str, pathspec: &[&str]) -> Option<Vec<PathBuf>> {
        self.paths(&[
            &[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--no-renames",
                "--end-of-options",
                "HEAD",
                revision,
                "--",
            ],
            pathspec,
        ])
    }

    pub fn tracked(&self, pathspec: &[&str]) -> Option<Vec<PathBuf>> {
        self.paths(&[&["ls-files", "-z", "--full-name", "--"], pathspec])
    }

    pub fn stashed(&self, stash: &[&str]) -> Option<Vec<PathBuf>> {
        self.paths(&[
            &["stash", "show", "-z", "--name-only", "--no-renames", "--no-ext-diff", "--include-untracked"],
            stash,
        ])
    }

    /// What `git clean` would remove with these flags.
    pub fn cleaned(&self, flags: &[&str], pathspec: &[&str]) -> Option<Vec<PathBuf>> {
        let answer = String::from_utf8(self.ask(&[&["clean", "-n"], flags, &["--"], pathspec])?).ok()?;
        let names = answer.lines().filter_map(|line| line.strip_prefix("Would remove "));
        names
            .map(|name| (!name.starts_with('"')).then(|| self.cwd.join(name.trim_end_matches('/'))))
            .collect()
    }

    pub fn is_revision(&self, name: &str) -> bool {
        self.ask(&[&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{tree}}")]])
            .is_some()
    }
}
