//! Changes entries of git's index, and keeps the marks by which the user has git overlook a file.

use std::collections::BTreeSet;

use anyhow::Result;

use super::checkout::{Entry, name_of, nul_separated, path_named};
use crate::git::Git;
use crate::ids::RepoPath;

/// Makes a git command that works on the index in question.
pub type OnIndex<'g> = &'g dyn Fn() -> Git;

/// The files that git does not compare with the disk.
#[derive(Default)]
pub struct Overlooked {
    /// Marked `--skip-worktree`, by the user or by a sparse checkout.
    pub skipped: BTreeSet<RepoPath>,
    assumed_unchanged: BTreeSet<RepoPath>,
}

impl Overlooked {
    pub fn among(git: OnIndex, paths: &BTreeSet<&RepoPath>) -> Result<Self> {
        let mut overlooked = Self::default();
        // Each row is a letter, a space and the path. The letter is lower case for a file assumed unchanged.
        for row in git().args(["ls-files", "-v", "-z"]).output()?.split(|byte| *byte == 0) {
            let [letter, b' ', name @ ..] = row else { continue };
            let path = path_named(name);
            if !paths.contains(&path) {
                continue;
            }
            if letter.is_ascii_lowercase() {
                overlooked.assumed_unchanged.insert(path.clone());
            }
            if letter.eq_ignore_ascii_case(&b'S') {
                overlooked.skipped.insert(path);
            }
        }
        Ok(overlooked)
    }

    fn mark_again(self, git: OnIndex) -> Result<()> {
        for (mark, paths) in
            [("--skip-worktree", self.skipped), ("--assume-unchanged", self.assumed_unchanged)]
        {
            if !paths.is_empty() {
                let paths = nul_separated(&Vec::from_iter(paths));
                git().args(["update-index", mark, "-z", "--stdin"]).input(paths).output()?;
            }
        }
        Ok(())
    }
}

/// Sets files in the index. None removes one.
pub fn set_entries(git: OnIndex, entries: &[(&RepoPath, Option<&Entry>)]) -> Result<()> {
    let mut staying = entries.iter().filter_map(|(path, entry)| Some((*path, (*entry)?))).peekable();
    // `--index-info` wants an id for a removal too, of a length that only another entry shows.
    let Some(digits) = staying.peek().map(|(_, entry)| entry.blob.len()) else {
        return remove(git, &Vec::from_iter(entries.iter().map(|(path, _)| (*path).clone())));
    };
    let mut removed = Vec::new();
    let mut added = Vec::new();
    for (path, entry) in entries {
        let (list, fields) = match entry {
            Some(Entry { mode, blob }) => (&mut added, format!("{mode:o} {blob}\t")),
            None => (&mut removed, format!("0 {}\t", "0".repeat(digits))),
        };
        list.extend(fields.bytes().chain(name_of(path)).chain([0]));
    }
    // A new entry has no marks. Without its mark, a local password would go into the next `commit -a`.
    let overlooked = Overlooked::among(git, &staying.map(|(path, _)| path).collect())?;
    // Removals go first, since a new file may take the place of a folder.
    git().args(["update-index", "-z", "--index-info"]).input([removed, added].concat()).output()?;
    overlooked.mark_again(git)
}

fn remove(git: OnIndex, paths: &[RepoPath]) -> Result<()> {
    git()
        .args(["update-index", "--force-remove", "-z", "--stdin"])
        .input(nul_separated(paths))
        .output()
        .map(drop)
}
