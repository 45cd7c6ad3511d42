//! What git ignores, read from the ignore files without running git.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Folders that builds, tests and package managers fill.
const BUILD_FOLDERS: &[&str] = &[
    "target",
    "node_modules",
    "__pycache__",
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
    ".venv",
    ".tox",
    ".nox",
    ".cache",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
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

pub fn is_build_folder(name: &str) -> bool {
    BUILD_FOLDERS.contains(&name) || name.ends_with(".egg-info")
}

/// Each folder's rules are read once, when first needed.
#[derive(Debug, Default)]
pub struct Ignores {
    by_folder: Mutex<HashMap<PathBuf, Arc<Gitignore>>>,
    /// `info/exclude` and the user's own file, matched on relative paths.
    shared: OnceLock<[Gitignore; 2]>,
}

impl Ignores {
    /// Whether `below`, in the checkout at `top`, is in a well-known build folder that git ignores.
    pub fn is_build_output(&self, top: &Path, below: &Path, common_dir: Option<&Path>) -> bool {
        let well_known = |folder: &&Path| {
            let name = folder.file_name().and_then(|name| name.to_str());
            name.is_some_and(is_build_folder)
        };
        // Asking about a file inside also finds `build/*`, and caches that ignore themselves.
        let mut folders = below.ancestors().filter(well_known).filter(|folder| !top.join(folder).is_file());
        folders.any(|folder| self.is_ignored(top, &folder.join("any file"), common_dir))
    }

    /// Whether git ignores `below`, in the checkout at `top`.
    pub fn is_ignored(&self, top: &Path, below: &Path, common_dir: Option<&Path>) -> bool {
        let shared = self.shared.get_or_init(|| {
            let exclude = common_dir.map(|dir| rules(Path::new(""), &dir.join("info/exclude")));
            [exclude.unwrap_or_else(Gitignore::empty), GitignoreBuilder::new("").build_global().0]
        });
        below.ancestors().filter(|path| !path.as_os_str().is_empty()).any(|path| {
            let full = top.join(path);
            let is_dir = path != below || full.is_dir();
            let own = path
                .ancestors()
                .skip(1)
                .map(|folder| self.of(top.join(folder)).matched(&full, is_dir).map(|_| ()));
            let mut matches = own.chain(shared.iter().map(|rules| rules.matched(path, is_dir).map(|_| ())));
            matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
        })
    }

    fn of(&self, folder: PathBuf) -> Arc<Gitignore> {
        let mut cache = self.by_folder.lock().unwrap_or_else(PoisonError::into_inner);
        cache
            .entry(folder)
            .or_insert_with_key(|folder| Arc::new(rules(folder, &folder.join(".gitignore"))))
            .clone()
    }
}

/// As in git, a line or a file that cannot be read ignores nothing.
fn rules(folder: &Path, file: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    builder.add(file);
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
