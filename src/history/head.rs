//! Which files a checkout, pull, reset or rebase has changed, so that no running command is blamed.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::analysis::own_git_dir;
use crate::git::{self, Git};

/// The length of a checkout's log of HEAD.
pub fn log_length(top: &Path) -> u64 {
    log_of(top).and_then(|log| log.metadata().ok()).map_or(0, |found| found.len())
}

fn log_of(top: &Path) -> Option<PathBuf> {
    Some(own_git_dir(top)?.own.join("logs/HEAD"))
}

/// The files that are as they are because HEAD has moved since its log was `length` long.
pub fn moved_files(top: &Path, length: u64) -> Result<HashSet<PathBuf>> {
    let mut news = Vec::new();
    if let Some(mut log) = log_of(top).and_then(|log| File::open(log).ok()) {
        log.seek(SeekFrom::Start(length))?;
        log.read_to_end(&mut news)?;
    }
    let news = String::from_utf8_lossy(&news);
    let moves: Vec<_> = news.lines().filter_map(Move::parse).filter(Move::changes_files).collect();
    let (Some(first), Some(last)) = (moves.first(), moves.last()) else { return Ok(HashSet::new()) };
    let differing = |commits: &[&str]| -> Result<HashSet<PathBuf>> {
        let diff =
            Git::asking(top).args(["diff", "--name-only", "--no-renames", "-z"]).args(commits).args(["--"]);
        Ok(git::paths(&diff.output()?).into_iter().collect())
    };
    Ok(&differing(&[first.from, last.to])? - &differing(&[last.to])?)
}

/// A line of the log.
struct Move<'a> {
    from: &'a str,
    to: &'a str,
    message: &'a str,
}

impl<'a> Move<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        let mut ids =
            fields.split(' ').take_while(|id| id.len() >= 40 && id.bytes().all(|it| it.is_ascii_hexdigit()));
        Some(Self { from: ids.next()?, to: ids.next()?, message })
    }

    /// A commit moves HEAD to what the files already are, whoever made them so.
    fn changes_files(&self) -> bool {
        let is_first = self.from.bytes().all(|digit| digit == b'0');
        self.from != self.to && !is_first && !self.message.starts_with("commit")
    }
}
