//! New files just outside the scope, let through as the first half of write-then-rename onto one that may be written.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::contract::Chain;
use crate::effect::{Class, Guard};
use crate::files;
use crate::judge::{Denial, judge_write};
use crate::kernel::trap::rules::{Change, How, Rules, names};

/// Files in a folder that are looked at for one that is in scope.
const NEIGHBOURS: usize = 5000;

pub struct Provisional {
    paths: BTreeSet<PathBuf>,
    /// Files that the command has removed or moved away. While one is missing, any leftover may be
    /// all that remains of it.
    removed: BTreeSet<PathBuf>,
    /// Where leftovers go, unless the state cannot be written.
    shelf: Option<PathBuf>,
}

impl Provisional {
    pub fn new(shelf: Option<PathBuf>) -> Self {
        Self { paths: BTreeSet::new(), removed: BTreeSet::new(), shelf }
    }

    pub fn covers(&self, path: &Path) -> bool {
        !self.paths.is_empty() && path.ancestors().any(|above| self.paths.contains(above))
    }

    /// Takes in a change outside the scope if it looks like a step towards one inside it.
    pub fn admit(&mut self, change: &Change, rules: &Rules) -> bool {
        let real = &change.place.real;
        if self.covers(real) {
            return true;
        }
        if change.place.exists {
            return false;
        }
        let is_step = if change.is_folder {
            names::is_staging_folder(real) || names::may_ignore_itself(real)
        } else {
            is_draft_of_a_neighbour(change, rules)
        };
        if is_step {
            self.paths.insert(real.clone());
        }
        is_step
    }

    /// Takes note of a change that the contract allows.
    pub fn note(&mut self, change: &Change) {
        if matches!(change.how, How::Remove | How::Leave) && !change.is_folder {
            self.removed.insert(change.place.real.clone());
        }
    }

    /// Deals with each path that was neither renamed nor removed, and says what became of it.
    pub fn clear(&mut self, rules: &Rules) -> Vec<Denial> {
        let may_be_only_copy = self.removed.iter().any(|path| path.symlink_metadata().is_err());
        let mut denials = Vec::new();
        for path in std::mem::take(&mut self.paths) {
            if path.symlink_metadata().is_err() {
                continue;
            }
            let Err(denial) = judge_write(
                &rules.as_side_effect(rules.workspace.link_target(&path)),
                "the command",
                &rules.chain,
            ) else {
                continue;
            };
            let shelved = if may_be_only_copy { None } else { self.shelve(&path).ok() };
            let outcome = match shelved {
                Some(place) => format!("has been removed. What it held is in {}.", place.display()),
                None => "is still there, since it may be the only copy of something. Say so in your report."
                    .into(),
            };
            denials.push(denial.advice(format!("It was taken for a temporary file, and {outcome}")));
        }
        denials
    }

    /// Moves a leftover out of the project, and returns where it is now.
    fn shelve(&self, path: &Path) -> io::Result<PathBuf> {
        let shelf = self.shelf.as_ref().ok_or(ErrorKind::ReadOnlyFilesystem)?;
        files::make_folder(shelf)?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(shelf)?.keep();
        let place = folder.join(path.file_name().unwrap_or_default());
        match fs::rename(path, &place) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices && path.symlink_metadata()?.is_file() => {
                fs::copy(path, &place)?;
                fs::remove_file(path)?;
            }
            moved => moved?,
        }
        Ok(place)
    }
}

/// Whether a new file is beside one that the command may write, and is named or made as a draft of that would be.
fn is_draft_of_a_neighbour(change: &Change, rules: &Rules) -> bool {
    let real = &change.place.real;
    let (Some(folder), Some(name)) = (real.parent(), real.file_name().and_then(|name| name.to_str())) else {
        return false;
    };
    if names::is_compressed(real) {
        return false;
    }
    let is_private = matches!(change.how, How::Open(opening) if opening.is_private);
    let looks_temporary = is_private || names::is_temporary(real);

    let mut neighbours = names_in_scope(&rules.chain);
    neighbours.extend(names_in(folder));
    if !looks_temporary {
        neighbours.retain(|neighbour| extends(name, neighbour));
    } else if let Some((stem, _)) = name.rsplit_once('.') {
        // `out.log.tmp` may be about to become the first `out.log`.
        neighbours.push(stem.into());
    }
    neighbours.iter().any(|neighbour| is_writable_file(&folder.join(neighbour), rules))
}

/// A name for each `write` pattern's last part, since the file that a draft is for may not be there yet.
fn names_in_scope(chain: &Chain) -> Vec<String> {
    let patterns = chain.links.iter().flat_map(|link| link.terms.write.iter().flat_map(|list| &list.0));
    patterns
        .filter_map(|pattern| pattern.rsplit('/').next())
        .map(|last| last.replace(['*', '?'], "x"))
        .collect()
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(NEIGHBOURS);
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// Whether `name` is `other` with a suffix, as `a.py.lock` and `.a.py.swp` are of `a.py`.
fn extends(name: &str, other: &str) -> bool {
    let has_suffix = |name: &str| name.strip_prefix(other).is_some_and(|rest| rest.starts_with('.'));
    has_suffix(name) || has_suffix(name.trim_start_matches('.'))
}

/// Whether it is a file that is in scope, or open because git ignores it.
fn is_writable_file(path: &Path, rules: &Rules) -> bool {
    let target = rules.as_side_effect(rules.workspace.link_target(path));
    matches!(target.class, Class::Ordinary | Class::Ignored)
        && !target.real.is_dir()
        && rules.chain.may_write(&target)
}
