//! Content that git already holds, and that sdc therefore need not copy.

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::kept::{self, LINK};
use super::snapshot::{Content, Entry, Stamp};
use crate::analysis::{GitIndex, IndexEntry, git_config, own_git_dir};
use crate::git::{self, Git};

/// The raw bytes of a git object's id.
pub type BlobId = Box<[u8]>;

/// The content of blobs, by their hex ids. None stands for one that the repository does not have.
pub fn read(repository: &Path, ids: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
    let answer = objects(repository).args(["cat-file", "--batch"]).input(ids.join("\n") + "\n").output()?;
    let mut rest = &answer[..];
    let mut blobs = Vec::new();
    for _ in ids {
        let end = memchr::memchr(b'\n', rest).context("git's answer ends too soon")?;
        let header = String::from_utf8_lossy(&rest[..end]);
        rest = &rest[end + 1..];
        let Some(size) = header.rsplit(' ').next().and_then(|size| size.parse::<usize>().ok()) else {
            blobs.push(None);
            continue;
        };
        blobs.push(Some(rest.get(..size).context("git's answer ends too soon")?.to_vec()));
        rest = rest.get(size + 1..).unwrap_or_default();
    }
    Ok(blobs)
}

/// Git for reading objects as they are stored, and never from a remote.
fn objects(repository: &Path) -> Git {
    // `repository` may be a `.git` folder, which some users' settings refuse to find unasked.
    let options = ["--no-replace-objects", "-c", "safe.bareRepository=all"];
    Git::asking(repository).args(options).env("GIT_NO_LAZY_FETCH", "1")
}

/// Whether the file at `real` holds exactly the blob `id`.
pub fn is_content_of(real: &Path, id: &[u8]) -> bool {
    kept::look(real).and_then(|found| kept::content(real, &found)).is_some_and(|bytes| is_id_of(&bytes, id))
}

/// Whether `id` names the blob that holds exactly `bytes`.
pub fn is_id_of(bytes: &[u8], id: &[u8]) -> bool {
    id_of(bytes, id.len()) == id
}

/// The id of the blob that holds `bytes`, in a repository whose ids have this `length`.
pub fn id_of(bytes: &[u8], length: usize) -> Vec<u8> {
    let header = format!("blob {}\0", bytes.len());
    if length == Sha1::output_size() {
        Sha1::new().chain_update(header).chain_update(bytes).finalize().to_vec()
    } else {
        Sha256::new().chain_update(header).chain_update(bytes).finalize().to_vec()
    }
}

/// The top of the innermost repository that holds `real`, a file in the checkout at `top`.
pub fn repository_of(real: &Path, top: &Path) -> PathBuf {
    let mut folders = real.ancestors().skip(1).take_while(|folder| folder.starts_with(top) && *folder != top);
    folders.find(|folder| folder.join(".git").exists()).unwrap_or(top).into()
}

/// Marks each entry whose content is in the commit that the repository at `top/below` has checked out.
/// If git cannot be asked, none is marked, and they are copied like any other.
pub fn mark_committed(top: &Path, below: &[u8], entries: &mut [Entry]) {
    let repository = top.join(super::snapshot::path_of(below));
    let index = GitIndex::of(&repository);
    let prefix = if below.is_empty() { Vec::new() } else { [below, b"/"].concat() };
    let tracked = |entry: &Entry| index.get(entry.name.strip_prefix(&prefix[..])?);
    let candidates: Vec<&IndexEntry> = entries.iter().filter_map(tracked).collect();
    if candidates.is_empty() {
        return;
    }
    let Ok(staged) = staged(&repository) else { return };
    let Ok(converted) = converted(&repository, &index, &candidates) else { return };
    for entry in entries {
        let Some(indexed) = tracked(entry) else { continue };
        if staged.contains(&indexed.name) || converted.contains(&indexed.name) {
            continue;
        }
        let is_the_blob = is_unchanged(indexed, &entry.stamp, &index)
            || (indexed.size == entry.stamp.size as u32
                && is_content_of(&top.join(entry.path()), &indexed.id));
        if is_the_blob {
            entry.content = Content::Blob(indexed.id.clone());
        }
    }
}

/// Whether a file is as git last found it. The index keeps the low 32 bits of each number.
fn is_unchanged(indexed: &IndexEntry, stamp: &Stamp, index: &GitIndex) -> bool {
    let changed = super::Moment::from_parts(indexed.changed.0.into(), indexed.changed.1.into());
    indexed.size == stamp.size as u32
        && indexed.inode == stamp.inode as u32
        && changed == stamp.changed
        && (indexed.mode == LINK) == (stamp.mode == LINK)
        && index.written().is_some_and(|written| stamp.changed < written.into())
}

/// The files whose staged content is in no commit. Git drops such content once it is unstaged.
fn staged(repository: &Path) -> Result<HashSet<Vec<u8>>> {
    let arguments = ["diff-index", "--cached", "--name-only", "--no-renames", "-z", "HEAD", "--"];
    let answer = objects(repository).args(arguments).output()?;
    Ok(git::paths(&answer).iter().map(|path| path.as_os_str().as_bytes().to_vec()).collect())
}

/// The files that git converts as it stores them: line ends, encodings, and filters such as LFS.
fn converted(repository: &Path, index: &GitIndex, candidates: &[&IndexEntry]) -> Result<HashSet<Vec<u8>>> {
    if !may_convert(repository, index) {
        return Ok(HashSet::new());
    }
    let ids: String = candidates.iter().map(|entry| hex::encode(&entry.id) + "\n").collect();
    let names: Vec<u8> = candidates.iter().flat_map(|entry| [&entry.name[..], b"\0"].concat()).collect();
    let (sizes, filters) = std::thread::scope(|scope| {
        let ask =
            Git::asking(repository).args(["check-attr", "--stdin", "-z", "filter", "working-tree-encoding"]);
        let filters = scope.spawn(|| ask.input(names).output());
        let ask =
            objects(repository).args(["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"]);
        (ask.input(ids).output(), filters.join())
    });

    // Converting line ends always changes the size. A filter need not.
    let sizes = String::from_utf8(sizes?)?;
    let sizes: HashMap<&str, &str> = sizes.lines().filter_map(|line| line.split_once(' ')).collect();
    let resized = candidates.iter().filter(|entry| {
        sizes.get(&*hex::encode(&entry.id)).and_then(|size| size.parse().ok()) != Some(entry.size)
    });
    let mut converted: HashSet<_> = resized.map(|entry| entry.name.clone()).collect();
    let filters = filters.ok().context("cannot run git")??;
    let fields: Vec<_> = filters.split(|byte| *byte == 0).collect();
    for attribute in fields.chunks_exact(3) {
        if !matches!(attribute[2], b"unspecified" | b"unset") {
            converted.insert(attribute[0].to_vec());
        }
    }
    Ok(converted)
}

/// Whether anything tells git to convert files. Asking about each one costs as much as `git status`.
fn may_convert(repository: &Path, index: &GitIndex) -> bool {
    let Some(git_dir) = own_git_dir(repository) else { return true };
    let config = git_config::Config::of(Some(&git_dir.common));
    index.entries().any(|entry| entry.name.ends_with(b".gitattributes"))
        || repository.join(".gitattributes").exists()
        || git_dir.common.join("info/attributes").exists()
        || config.user_file("attributesfile", "attributes").is_some_and(|file| file.exists())
        || config.get("core", "autocrlf").is_some_and(|value| !value.eq_ignore_ascii_case("false"))
}
