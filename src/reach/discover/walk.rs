//! The walks through a repository's folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::analysis::{Ignores, is_build_folder};
use crate::limits::TREE_FILES;

/// The names that make their folder one of note.
const MARKS: [&str; 4] = [".claude", ".claude-plugin", "CLAUDE.md", "CLAUDE.local.md"];
const MARKDOWN_DEPTH: usize = 16;

/// The folders that may be a project or a plugin, or hold instructions, each before those in it.
///
/// Ignore rules pick the folders. What the client loads from one, it loads whether git ignores it or not.
pub fn folders_of_note(root: &Path) -> Vec<PathBuf> {
    let ignores = Ignores::default();
    let git = root.join(".git");
    let mut folders = BTreeSet::from([root.to_owned()]);
    let mut entries = WalkDir::new(root).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let path = entry.path();
        let name = entry.file_name();
        if MARKS.iter().any(|mark| name == *mark) {
            folders.extend(path.parent().map(PathBuf::from));
        }
        if !entry.file_type().is_dir() {
            continue;
        }
        let below_root = path.strip_prefix(root).unwrap_or(path);
        if is_never_searched(&entry) || ignores.is_ignored(root, below_root, Some(&git)) {
            entries.skip_current_dir();
        } else if lies_among_plugins(path) {
            folders.insert(path.into());
        }
    }
    folders.into_iter().collect()
}

pub fn lies_among_plugins(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with("plugins"))
}

fn is_never_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    name == ".git"
        || name == "node_modules"
        || (name == "worktrees" && entry.path().ends_with(".claude/worktrees"))
}

/// The Markdown files at or beneath a path. Links are followed, but not round a loop.
pub fn markdown(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkDir::new(path).follow_links(true).max_depth(MARKDOWN_DEPTH).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(|entry| !is_never_searched(entry)).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);
    files.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
}

/// Every path in a project, ignored ones too, outside the folders that tools fill.
pub fn all_paths(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_dir() && (name == ".git" || name == "worktrees" || is_build_folder(&name)) {
            entries.skip_current_dir();
        }
        paths.push(entry.into_path());
        if paths.len() == TREE_FILES {
            break;
        }
    }
    paths
}
