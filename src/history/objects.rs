//! Notices that a command may have deleted objects from `.git`, which no comparison of files covers.
//!
//! git itself removes objects only when it packs or prunes them. So the folders that hold them are
//! listed at each comparison, and git is asked to check the repository only if something has gone.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::commands::Span;
use super::step::Moment;
use super::store::History;
use super::tree::Tree;
use crate::git::Git;
use crate::{files, text};

/// How long git may take over one repository.
const CHECKING_TIME: Duration = Duration::from_secs(5);
/// How long after writing a pack git may still be removing what the pack replaces.
const TIDYING_TIME: Duration = Duration::from_secs(5 * 60);

/// The folders in one repository's `objects`, by name.
type Folders = BTreeMap<String, Folder>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Folder {
    changed: Moment,
    /// A short hash of each name in it, sorted.
    names: Vec<u32>,
}

impl History<'_> {
    /// Lists the repository's objects, as was last done at the time `last`. If some that it needs have gone
    /// since, no restricted command that ran meanwhile is reported clean.
    pub(super) fn check_objects(&self, tree: &Tree, last: Moment, spans: &[Span]) -> Result<()> {
        let Some(git_dir) = self.workspace.git_dir() else { return Ok(()) };
        let record = tree.folder.join("objects");
        let before: BTreeMap<String, Folders> = files::read_replaceable(&record)?.unwrap_or_default();
        let mut now = BTreeMap::new();
        for repository in with_submodules(git_dir) {
            let name = text::path::encode(&repository).into_owned();
            let folders = list(&repository, before.get(&name), last);
            now.insert(name, folders);
        }
        if now == before {
            return Ok(());
        }

        let suspects: Vec<_> =
            spans.iter().filter(|span| span.is_restricted() && !span.is_over_by(Some(last))).collect();
        for (name, folders) in &before {
            if suspects.is_empty() || !has_lost_any(folders, now.get(name)) {
                continue;
            }
            let Some(damage) = damage_to(&text::path::decode(name), self.workspace.checkout()) else {
                continue;
            };
            let reason = format!("objects were removed from {name} while the command ran, and {damage}");
            for span in &suspects {
                self.not_seen(&span.author, &reason)?;
            }
        }
        files::replace(&record, &serde_json::to_vec(&now)?)
    }
}

/// A `.git` folder, and those of its submodules.
fn with_submodules(git_dir: &Path) -> Vec<PathBuf> {
    let mut repositories = vec![git_dir.to_owned()];
    let mut open = vec![git_dir.join("modules")];
    while let Some(folder) = open.pop() {
        for inner in folders_in(&folder) {
            // A submodule's name can have slashes in it.
            if inner.path().join("HEAD").is_file() {
                open.push(inner.path().join("modules"));
                repositories.push(inner.path());
            } else {
                open.push(inner.path());
            }
        }
    }
    repositories
}

fn folders_in(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
}

/// Reads only the folders that may have changed since they were `known`, at the time `last`.
fn list(repository: &Path, known: Option<&Folders>, last: Moment) -> Folders {
    let mut folders = Folders::new();
    for entry in folders_in(&repository.join("objects")) {
        let (Ok(name), Ok(found)) = (entry.file_name().into_string(), entry.metadata()) else { continue };
        if is_passing(name.as_bytes()) {
            continue;
        }
        let changed = Moment::of_change(&found);
        let folder = match known.and_then(|known| known.get(&name)) {
            Some(same) if same.changed == changed && changed.at_the_latest() < last => same.clone(),
            _ => Folder { changed, names: names_in(&entry.path()) },
        };
        folders.insert(name, folder);
    }
    folders
}

fn names_in(folder: &Path) -> Vec<u32> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_encoded_bytes();
        if !is_passing(&name) {
            let mut hasher = DefaultHasher::new();
            hasher.write(&name);
            names.push(hasher.finish() as u32);
        }
    }
    names.sort_unstable();
    names
}

/// Whether git makes a file or folder of this name for a moment, as it writes objects.
fn is_passing(name: &[u8]) -> bool {
    name.starts_with(b"tmp_")
        || name.starts_with(b".")
        || name.ends_with(b".lock")
        || name.ends_with(b".keep")
}

fn has_lost_any(before: &Folders, now: Option<&Folders>) -> bool {
    before.iter().any(|(name, folder)| {
        let left = now.and_then(|now| now.get(name)).map_or(&[][..], |now| &now.names);
        folder.names.iter().any(|name| left.binary_search(name).is_err())
    })
}

/// What is wrong with a repository, unless it has every object that its refs, reflogs and indexes need.
fn damage_to(repository: &Path, checkout: &Path) -> Option<&'static str> {
    let has_packed = has_just_packed(repository);
    let mut check = Git::asking(checkout)
        .env("GIT_DIR", repository)
        // A submodule's own work tree may be gone.
        .env("GIT_WORK_TREE", checkout)
        .env("GIT_NO_LAZY_FETCH", "1")
        .args(["-c", "core.commitGraph=false", "fsck", "--connectivity-only", "--no-dangling"]);
    if has_packed {
        // Many a repository has long had a reflog that names a lost commit, which packing does not mind.
        check = check.args(["--no-reflogs"]);
    }
    match check.succeeds_within(CHECKING_TIME) {
        Ok(true) => None,
        Ok(false) => Some("`git fsck` now finds it damaged"),
        // A large repository is never checked in time, and any commit or fetch may set off its packing.
        Err(_) if has_packed => None,
        Err(_) => Some("`git fsck` did not finish, so some that it needs may be among them"),
    }
}

/// Whether git has just written a pack, which would explain why objects have gone.
fn has_just_packed(repository: &Path) -> bool {
    let since = Moment::now().minus(TIDYING_TIME);
    // git touches a pack whenever it is given one of its objects again. It leaves the pack's index alone.
    let is_new_index = |entry: fs::DirEntry| {
        let written = entry.metadata().and_then(|found| found.modified());
        entry.path().extension().is_some_and(|kind| kind == "idx")
            && written.is_ok_and(|time| Moment::from(time) > since)
    };
    fs::read_dir(repository.join("objects/pack")).into_iter().flatten().flatten().any(is_new_index)
}
