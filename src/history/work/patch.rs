//! An agent's lines as a patch that `git apply` takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::checkout::{Checkout, name_of, quoted};
use super::{Timeline, Work, is_a_stash, is_in_tree, names};
use crate::git::Git;
use crate::history::FileId;
use crate::history::merge::{Alone, Steps, Version};
use crate::ids::RepoPath;

const SHA256_DIGITS: usize = 64;

#[derive(Default)]
pub struct Patch {
    pub text: Vec<u8>,
    /// The files that it does not hold, and why.
    pub left_out: Vec<Remark>,
    /// What a reader should know of the files that it holds.
    pub remarks: Vec<Remark>,
}

/// A sentence about one file.
#[derive(Clone, serde::Serialize)]
pub struct Remark {
    pub path: RepoPath,
    #[serde(rename = "reason")]
    pub text: String,
}

impl Remark {
    pub(in crate::history) fn new(path: &RepoPath, text: impl Into<String>) -> Self {
        Self { path: path.clone(), text: text.into() }
    }
}

impl Work<'_> {
    /// The patch for its files in `paths`, or for all. It fits HEAD wherever the lines can stand there.
    pub fn patch(&self, paths: &[PathBuf]) -> Result<Patch> {
        let files = self.files_to_show(paths)?;
        let checkouts = self.checkouts(&files)?;
        let mut patch = Patch::default();
        if paths.is_empty() {
            patch.remarks = self.remarks_on_scratch();
        }
        let mut changes = BTreeMap::new();
        for timeline in files.into_iter().filter(|timeline| !self.was_carried_on(timeline)) {
            let path = &timeline.file.path;
            if !is_in_tree(&timeline.file) {
                patch.left_out.push(Remark::new(path, "it is not among the repository's files"));
            } else if changes.contains_key(path) {
                patch.left_out.push(Remark::new(path, "the agent changed it in a second checkout too"));
            } else {
                let checkout = &checkouts[&self.place_of(&timeline.file).checkout];
                changes.extend(self.lines_in(timeline, checkout, &mut patch)?.map(|lines| (path, lines)));
            }
        }
        if !changes.is_empty() {
            let mut heads = checkouts.values().filter_map(|checkout| checkout.head.as_ref());
            let hash = if heads.any(|head| head.len() == SHA256_DIGITS) { "sha256" } else { "sha1" };
            patch.text = written_by_git(&changes, hash)?;
        }
        Ok(patch)
    }

    /// Scratch is shown only if a path names its worktree, or something in it.
    fn files_to_show(&self, paths: &[PathBuf]) -> Result<Vec<&Timeline>> {
        let names =
            |path: &PathBuf, file: &FileId| path.starts_with(file.top()) && file.real().starts_with(path);
        let is_named = |timeline: &&Timeline| paths.iter().any(|path| names(path, &timeline.file));
        let scratch: Vec<_> = self.scratch.iter().filter(is_named).collect();
        let mut others = paths.to_vec();
        others.retain(|path| !scratch.iter().any(|timeline| names(path, &timeline.file)));
        if others.is_empty() && !scratch.is_empty() {
            return Ok(scratch);
        }
        Ok([self.files_in(&others)?, scratch].concat())
    }

    /// One file without and with the agent's lines. What there is to say of it goes to `patch`.
    fn lines_in(&self, timeline: &Timeline, checkout: &Checkout, patch: &mut Patch) -> Result<Option<Alone>> {
        let path = &timeline.file.path;
        let kept = self.history().kept();
        let form = |version| checkout.as_stored(path, version);
        let weave = timeline.weave(kept, &form)?;
        let standing = weave.standing(&timeline.own);
        if standing.is_empty() && weave.has(&timeline.own) {
            patch.remarks.push(Remark::new(path, "its change was reverted"));
            return Ok(None);
        }
        // HEAD may hold the lines already, so they are first put in and then taken out.
        let head = checkout.head_version(path);
        let at_head = weave.onto(&head, &timeline.own).and_then(|with| {
            Ok(Alone { without: weave.off(&with, &timeline.own)?, with, entangled: Steps::new() })
        });
        let lines = match at_head {
            // HEAD may only resemble the agent's version, as one side of a conflict that it resolved does.
            Ok(lines) if lines.with == head && !weave.explains(&head) => {
                timeline.as_made(&standing, kept, &form)?
            }
            Ok(lines) if lines.without != lines.with => Ok(lines),
            Ok(_) => timeline.as_made(&standing, kept, &form)?,
            Err(conflict) => {
                let others = self.others_in(timeline, &conflict.steps);
                if !others.is_empty() {
                    let remark =
                        format!("this part does not fit HEAD, because of lines by {}", names(&others));
                    patch.remarks.push(Remark::new(path, remark));
                }
                timeline.as_made(&standing, kept, &form)?
            }
        };
        let Ok(mut lines) = lines else {
            patch.left_out.push(Remark::new(path, "its lines cannot be told from those of others"));
            return Ok(None);
        };
        // Lines that were stashed over a pull have no earlier version of the file to be shown on.
        if lines.without == lines.with
            && let Ok(with) = weave.onto(&head, &standing)
        {
            lines = Alone { without: head, with, entangled: Steps::new() };
        }
        if lines.without == lines.with {
            if timeline.own_steps().last().is_some_and(is_a_stash) {
                patch
                    .remarks
                    .push(Remark::new(path, "the agent has stashed its lines: see `git stash list`"));
            }
            return Ok(None);
        }
        if lines.with == Version::Absent && checkout.hides(path) {
            return Ok(None);
        }
        if let Some(reason) = lines.without.why_missing().or(lines.with.why_missing()) {
            patch.left_out.push(Remark::new(path, reason));
            return Ok(None);
        }
        let entangled = self.others_in(timeline, &lines.entangled);
        if !entangled.is_empty() {
            let remark = format!("this part includes lines by {}, which it built on", names(&entangled));
            patch.remarks.push(Remark::new(path, remark));
        }
        if timeline.has_inferred(&standing) {
            patch.remarks.push(Remark::new(path, "this change is inferred, and could be someone else's"));
        }
        Ok(Some(lines))
    }
}

/// Commits the files without and with the lines in a scratch repository, and has git compare the two.
/// So renames, modes, binary files and odd names are written exactly as git reads them.
fn written_by_git(changes: &BTreeMap<&RepoPath, Alone>, hash: &str) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let git = || Git::isolated(scratch.path());
    git().args(["init", "--quiet", "--bare", "--template=", &format!("--object-format={hash}")]).output()?;
    let without = import("without", changes.iter().map(|(path, lines)| (*path, &lines.without)))?;
    let with = import("with", changes.iter().map(|(path, lines)| (*path, &lines.with)))?;
    // On a file system that ignores case, `init` has told git to ignore it too.
    git()
        .args(["-c", "core.ignoreCase=false", "fast-import", "--quiet"])
        .input([without, with].concat())
        .output()?;
    let compare = ["-c", "core.quotePath=false", "diff-tree", "--patch", "--binary", "--find-renames"];
    git().args(compare).args(["without", "with"]).output()
}

/// A commit of `files` on `branch`, in the language of `git fast-import`.
fn import<'f>(branch: &str, files: impl Iterator<Item = (&'f RepoPath, &'f Version)>) -> Result<Vec<u8>> {
    let mut stream = format!("commit refs/heads/{branch}\ncommitter sdc <> 0 +0000\ndata 0\n").into_bytes();
    for (path, version) in files {
        let Version::File { mode, content } = version else { continue };
        let bytes = content.bytes()?;
        stream
            .extend(format!("M {mode:o} inline {}\ndata {}\n", quoted(&name_of(path)), bytes.len()).bytes());
        stream.extend(bytes);
        stream.push(b'\n');
    }
    Ok(stream)
}
