//! Git's records in another repository go back together, or not at all.
//!
//! The kernel sees git write objects and refs when an agent commits in another repository, or pushes to one
//! on this disk. Later work rests on those files without changing them, so no merge of one file would object.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Choice;
use super::plan::Chosen;
use crate::analysis::own_git_dir;
use crate::history::Moment;
use crate::history::work::is_in_tree;

/// Drops git's records from `chosen`, in each repository that has been used since the agent changed them.
/// Returns the git folders of those. `root` is the project's checkout, whose repository is not one.
pub(super) fn spare_those_in_use(chosen: &mut Vec<Chosen>, choice: &Choice, root: &Path) -> Vec<PathBuf> {
    let mut by_git_dir: BTreeMap<PathBuf, Vec<&Chosen>> = BTreeMap::new();
    for file in chosen.iter().filter(|file| !is_in_tree(&file.timeline.file)) {
        if let Some(git_dir) = git_dir_of(&file.timeline.file.real()) {
            by_git_dir.entry(git_dir).or_default().push(file);
        }
    }
    let projects = own_git_dir(root).map(|dirs| dirs.common);
    let mut spared = Vec::new();
    let mut staying = BTreeSet::new();
    for (git_dir, files) in by_git_dir {
        let is_named = choice.paths.iter().any(|path| path.starts_with(&git_dir));
        let tied: Vec<_> = files.iter().filter(|file| !can_go_back_alone(file, &git_dir)).collect();
        if Some(&git_dir) != projects.as_ref()
            && !is_named
            && !tied.is_empty()
            && is_used_since(&git_dir, &files)
        {
            staying.extend(tied.iter().map(|file| file.timeline.file.real()));
            spared.push(git_dir);
        }
    }
    chosen.retain(|file| !staying.contains(&file.timeline.file.real()));
    spared
}

/// The git folder that a file is in, or that it links a worktree to.
fn git_dir_of(real: &Path) -> Option<PathBuf> {
    if real.ends_with(".git") {
        return Some(own_git_dir(real.parent()?)?.common);
    }
    let is_git_dir = |folder: &&Path| {
        folder.ends_with(".git") || (folder.join("HEAD").is_file() && folder.join("objects").is_dir())
    };
    // A submodule's is inside that of its project.
    real.ancestors().skip(1).filter(is_git_dir).last().map(PathBuf::from)
}

/// Whether anything in the git folder has changed since the agent began there, but by the steps of `files`.
fn is_used_since(git_dir: &Path, files: &[&Chosen]) -> bool {
    let has_other_steps = |file: &&Chosen| {
        file.steps.first().is_some_and(|first| file.timeline.steps.len() - first > file.steps.len())
    };
    if files.iter().any(has_other_steps) {
        return true;
    }
    let steps = files.iter().flat_map(|file| file.steps.iter().map(|at| &file.timeline.steps[*at]));
    let Some(began) = steps.map(|step| step.at).min() else { return false };
    let known: BTreeSet<_> = files.iter().map(|file| file.timeline.file.real()).collect();
    // Git touches an object that it would have written again, so an object counts from when it was made.
    let changed_at = |real: &Path, found: Metadata| match found.created() {
        Ok(made) if real.starts_with(git_dir.join("objects")) => Moment::from(made),
        _ => Moment::of_change(&found),
    };
    // What cannot be looked at may have changed.
    WalkDir::new(git_dir).into_iter().any(|entry| match entry {
        Ok(entry) if entry.file_type().is_dir() || known.contains(entry.path()) => false,
        Ok(entry) => !entry.metadata().is_ok_and(|found| changed_at(entry.path(), found) < began),
        Err(_) => git_dir.exists(),
    })
}

/// No commit rests on a hook or a setting, and an object that comes back harms none. A deleted ref cannot
/// come back alone, since git may have packed it, and moved it on since.
fn can_go_back_alone(file: &Chosen, git_dir: &Path) -> bool {
    let real = file.timeline.file.real();
    let is_in = |name: &str| real.starts_with(git_dir.join(name));
    let was_there = file.steps.first().is_some_and(|first| file.timeline.steps[*first].before.is_some());
    is_in("hooks") || is_in("info") || (was_there && (is_in("objects") || is_in("config")))
}
