//! Which files a checkout, pull, reset or rebase has changed, so that no running command is blamed.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::blobs;
use super::snapshot::path_of;
use crate::analysis::own_git_dir;
use crate::git::{self, Git};

/// The length of a checkout's log of HEAD.
pub fn log_length(top: &Path) -> u64 {
    log_of(top).and_then(|log| log.metadata().ok()).map_or(0, |found| found.len())
}

fn log_of(top: &Path) -> Option<PathBuf> {
    Some(own_git_dir(top)?.own.join("logs/HEAD"))
}

/// What moves of HEAD have done to a checkout.
#[derive(Default)]
pub struct Moved {
    /// The files that are as they are because of the moves.
    pub files: HashSet<PathBuf>,
    /// The commit that HEAD has left, if a reset was among the moves. Unlike the others, a reset
    /// overwrites work that was not committed.
    pub reset_from: Option<String>,
}

/// The moves of HEAD since its log was `length` long.
pub fn moved_since(top: &Path, length: u64) -> Result<Moved> {
    let mut news = Vec::new();
    if let Some(mut log) = log_of(top).and_then(|log| File::open(log).ok()) {
        log.seek(SeekFrom::Start(length))?;
        log.read_to_end(&mut news)?;
    }
    let news = String::from_utf8_lossy(&news);
    let moves: Vec<_> = news.lines().filter_map(Move::parse).filter(Move::changes_files).collect();
    let (Some(first), Some(last)) = (moves.first(), moves.last()) else { return Ok(Moved::default()) };
    let differing = |commits: &[&str]| -> Result<HashSet<PathBuf>> {
        let diff =
            Git::asking(top).args(["diff", "--name-only", "--no-renames", "-z"]).args(commits).args(["--"]);
        Ok(git::paths(&diff.output()?).into_iter().collect())
    };
    let has_reset = moves.iter().any(|one| one.message.starts_with("reset"));
    Ok(Moved {
        files: &differing(&[first.from, last.to])? - &differing(&[last.to])?,
        reset_from: has_reset.then(|| first.from.into()),
    })
}

/// The blobs of a commit, by path.
pub fn blobs_in(top: &Path, commit: &str) -> Result<HashMap<PathBuf, Vec<u8>>> {
    let listing = Git::asking(top).args(["ls-tree", "-r", "-z", commit]).output()?;
    // Each is `MODE TYPE ID`, a tab and the path.
    let parse = |entry: &[u8]| {
        let tab = memchr::memchr(b'\t', entry)?;
        let id = entry[..tab].rsplit(|byte| *byte == b' ').next()?;
        Some((path_of(&entry[tab + 1..]).to_owned(), hex::decode(id).ok()?))
    };
    Ok(listing.split(|byte| *byte == 0).filter_map(parse).collect())
}

/// Whether git would store `content`, as the file at `path`, in the blob `id`.
pub fn is_stored_as(top: &Path, path: &Path, content: &[u8], id: &[u8]) -> Result<bool> {
    if blobs::is_id_of(content, id) {
        return Ok(true);
    }
    // Line ends or a filter may be all the difference.
    let hash = Git::asking(top).args(["hash-object", "--stdin", "--path"]).args([path]).input(content);
    Ok(hash.line()? == hex::encode(id))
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
