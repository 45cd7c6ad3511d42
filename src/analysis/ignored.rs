//! What git ignores, read from the ignore files without running git.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git_config::Config;
use super::git_index::{self, GitIndex};

/// Folders that builds, tests and package managers fill.
const BUILD_FOLDERS: &[&str] = &[
    "target",
    "node_modules",
    "build",
    "dist",
    "out",
    "obj",
    "coverage",
    "htmlcov",
    "venv",
    "_build",
    "zig-out",
    "DerivedData",
    "Pods",
    ".cache",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".vite",
    ".nyc_output",
    ".build",
    ".zig-cache",
    ".dart_tool",
    ".stack-work",
    ".eggs",
];

/// Caches that nobody commits. Most put an ignore file inside, but only once they have been filled.
const CACHES: &[&str] =
    &["__pycache__", ".venv", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"];

pub fn is_build_folder(name: &str) -> bool {
    BUILD_FOLDERS.contains(&name) || CACHES.contains(&name) || name.ends_with(".egg-info")
}

/// Gives the content of a file of rules, which is empty if there is none.
type Reader<'a> = &'a dyn Fn(&Path) -> Vec<u8>;

/// Each ignore file and each index is read once, when first needed.
#[derive(Debug, Default)]
pub struct Ignores {
    by_folder: Mutex<HashMap<PathBuf, Arc<Gitignore>>>,
    indexes: Mutex<HashMap<PathBuf, Arc<GitIndex>>>,
    /// For each build folder that was asked about, whether it is known to hold no tracked file.
    untracked: Mutex<HashMap<PathBuf, bool>>,
    shared: OnceLock<Shared>,
}

/// What holds for the whole repository.
#[derive(Debug)]
struct Shared {
    case: Case,
    /// `info/exclude` and then `core.excludesFile`, matched on relative paths.
    rules: Vec<Gitignore>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Case {
    Matters,
    Ignored,
}

impl Ignores {
    /// Whether `below`, in the checkout at `top`, is in a well-known build folder that git ignores.
    pub fn is_build_output(&self, top: &Path, below: &Path, common_dir: Option<&Path>) -> bool {
        let is_output_folder = |folder: &Path| {
            let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            if !is_build_folder(name) || top.join(folder).is_file() {
                return false;
            }
            // Asking about a file inside also finds `build/*`, and folders that ignore themselves.
            CACHES.contains(&name) || self.is_excluded(top, &folder.join("any file"), common_dir)
        };
        let Some(folder) = below.ancestors().filter(|folder| is_output_folder(folder)).last() else {
            return false;
        };
        self.is_surely_untracked(top, folder) || !self.is_tracked(top, below)
    }

    /// The usual answer for a build folder, which needs only a small part of the index.
    fn is_surely_untracked(&self, top: &Path, folder: &Path) -> bool {
        let mut known = self.untracked.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(top.join(folder)).or_insert_with(|| {
            let mut above = folder.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
            let is_in_submodule = above.any(|above| top.join(above).join(".git").exists());
            !is_in_submodule && git_index::lacks(top, folder.as_os_str().as_bytes())
        })
    }

    /// Whether git ignores `below`, in the checkout at `top`. It ignores no tracked file, whatever the
    /// rules say, and so no folder that holds one.
    pub fn is_ignored(&self, top: &Path, below: &Path, common_dir: Option<&Path>) -> bool {
        self.is_excluded(top, below, common_dir) && !self.is_tracked(top, below)
    }

    /// Whether the rules exclude `below` or a folder above it.
    fn is_excluded(&self, top: &Path, below: &Path, common_dir: Option<&Path>) -> bool {
        self.is_excluded_by(top, below, common_dir, &|file| fs::read(file).unwrap_or_default())
    }

    /// Whether the rules that `read` gives do. They are remembered, so it must be the same at each call.
    pub fn is_excluded_by(&self, top: &Path, below: &Path, common_dir: Option<&Path>, read: Reader) -> bool {
        let shared = self.shared.get_or_init(|| Shared::read(top, common_dir, read));
        let mut inherited = Vec::new();
        let mut path = PathBuf::new();
        for name in below {
            inherited.extend(self.rules_in(top.join(&path), shared.case, read));
            path.push(name);
            let full = top.join(&path);
            let is_folder = path != below || full.symlink_metadata().is_ok_and(|found| found.is_dir());
            let own = inherited.iter().rev().map(|rules| rules.matched(&full, is_folder));
            let mut matches = own.chain(shared.rules.iter().map(|rules| rules.matched(&path, is_folder)));
            if matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore()) {
                return true;
            }
        }
        false
    }

    /// A missing file is looked for again each time, since a running command may be about to write it.
    fn rules_in(&self, folder: PathBuf, case: Case, read: Reader) -> Option<Arc<Gitignore>> {
        let mut known = self.by_folder.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(rules) = known.get(&folder) {
            return Some(Arc::clone(rules));
        }
        let rules = Arc::new(rules(&folder, &read(&folder.join(".gitignore")), case)?);
        known.insert(folder, Arc::clone(&rules));
        Some(rules)
    }

    fn is_tracked(&self, top: &Path, below: &Path) -> bool {
        let index = {
            let mut known = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(known.entry(top.into()).or_insert_with(|| Arc::new(GitIndex::of(top))))
        };
        let is_submodule =
            |path: &&Path| index.get(path.as_os_str().as_bytes()).is_some_and(|it| it.is_submodule());
        match below.ancestors().skip(1).find(is_submodule) {
            Some(submodule) => {
                self.is_tracked(&top.join(submodule), below.strip_prefix(submodule).unwrap_or(below))
            }
            None => index.covers(below.as_os_str().as_bytes()),
        }
    }
}

impl Shared {
    fn read(top: &Path, common_dir: Option<&Path>, read: Reader) -> Self {
        let config = Config::of(common_dir);
        let case = if config.is_on("core", "ignorecase") { Case::Ignored } else { Case::Matters };
        let exclude = common_dir.map(|dir| dir.join("info/exclude"));
        let users = config.user_file("excludesfile", "ignore").map(|file| top.join(file));
        let files = exclude.into_iter().chain(users);
        Self { case, rules: files.filter_map(|file| rules(Path::new(""), &read(&file), case)).collect() }
    }
}

/// The rules in a file's `bytes`, if it has any. As in git, a line that cannot be read ignores nothing.
fn rules(folder: &Path, bytes: &[u8], case: Case) -> Option<Gitignore> {
    if bytes.is_empty() {
        return None;
    }
    let mut builder = GitignoreBuilder::new(folder);
    builder.case_insensitive(case == Case::Ignored).ok()?;
    builder.allow_unclosed_class(false);
    for line in String::from_utf8_lossy(bytes).trim_start_matches('\u{FEFF}').lines() {
        let _ = builder.add_line(None, &with_literal_braces(line));
    }
    builder.build().ok()
}

/// The `ignore` crate reads `{a,b}` as a choice, and git does not.
fn with_literal_braces(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    let mut characters = line.chars();
    let mut in_class = false;
    while let Some(character) = characters.next() {
        match character {
            '{' | '}' if !in_class => escaped.push('\\'),
            '[' => in_class = true,
            ']' => in_class = false,
            _ => {}
        }
        escaped.push(character);
        if character == '\\' {
            escaped.extend(characters.next());
        }
    }
    escaped
}
