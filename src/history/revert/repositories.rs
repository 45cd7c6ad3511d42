//! Keeps a revert from taking commits out of a git repository.
//!
//! The kernel sees git write objects and refs when an agent commits in another repository, or pushes to one
//! on this disk. Later commits may rest on those objects without changing them, so no merge would object.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::plan::Chosen;

/// Drops git's own records from `chosen`, in each repository that would lose an object. Returns the git
/// folders of those.
pub(super) fn spare_commits(chosen: &mut Vec<Chosen>) -> BTreeSet<PathBuf> {
    let made = chosen.iter().filter(|file| is_new(file));
    let spared: BTreeSet<_> = made.filter_map(|file| git_dir_of_object(&file.timeline.file.real())).collect();
    chosen.retain(|file| {
        let real = file.timeline.file.real();
        let inside = spared.iter().find_map(|git_dir| real.strip_prefix(git_dir).ok());
        inside.is_none_or(|inside| can_go_back_alone(file, inside))
    });
    spared
}

/// Whether a revert would remove the file.
fn is_new(file: &Chosen) -> bool {
    let was_absent = file.steps.first().is_some_and(|first| file.timeline.steps[*first].before.is_none());
    was_absent && file.timeline.last_state().is_some()
}

fn git_dir_of_object(real: &Path) -> Option<PathBuf> {
    let stores = real.ancestors().skip(1).filter(|folder| folder.ends_with("objects"));
    let is_git_dir = |folder: &&Path| folder.join("HEAD").is_file() && folder.join("refs").is_dir();
    stores.filter_map(Path::parent).find(is_git_dir).map(PathBuf::from)
}

/// Whether every commit stays whole and reachable if the file, at `inside` in a git folder, is reverted.
fn can_go_back_alone(file: &Chosen, inside: &Path) -> bool {
    if inside.starts_with("hooks") || inside.starts_with("info") {
        return true;
    }
    (inside.starts_with("objects") || inside == Path::new("config")) && !is_new(file)
}
