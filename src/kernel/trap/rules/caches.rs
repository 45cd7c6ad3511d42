//! The folders in which tools keep what they download and derive. Any command may write there.

use std::path::{Path, PathBuf};

use crate::analysis::Workspace;
use crate::analysis::resolve::resolve;
use crate::places;

/// Tool caches in the home folder, each with the file that shows a project to need it.
const IN_HOME: &[(&str, &str)] = &[
    (".cache", "."),
    (".npm", "package.json"),
    (".yarn/berry", "yarn.lock"),
    (".local/share/pnpm", "pnpm-lock.yaml"),
    (".local/share/uv", "uv.lock"),
    (".bun/install", "bun.lock"),
    (".gradle", "gradlew"),
    (".m2/repository", "pom.xml"),
    ("go/pkg", "go.mod"),
    (".config/go/telemetry", "go.mod"),
    (".nuget/packages", "global.json"),
    (".hex", "mix.exs"),
];
/// Variables that move a cache.
const VARIABLES: [&str; 7] = [
    "XDG_CACHE_HOME",
    "GOCACHE",
    "GOMODCACHE",
    "npm_config_cache",
    "CARGO_TARGET_DIR",
    "UV_CACHE_DIR",
    "PIP_CACHE_DIR",
];
/// What cargo keeps in its home, beside its settings and installed programs.
const IN_CARGO_HOME: [&str; 6] =
    ["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache", ".global-cache-journal"];
/// The folders, within caches, in which Go, uv, Bun, Maven and NuGet keep packages under their own names.
const PACKAGE_STORES: [&str; 5] =
    ["pkg/mod", "archive-v0", ".bun/install", ".m2/repository", ".nuget/packages"];
/// Folders that are caches wherever they are, whether git ignores them or not.
const ANYWHERE: [&str; 4] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

pub struct Caches {
    folders: Vec<PathBuf>,
    cargo_home: PathBuf,
}

impl Caches {
    pub fn new(workspace: &Workspace) -> Self {
        let home = workspace.home();
        let cargo_home = resolve(&places::from_env("CARGO_HOME").unwrap_or_else(|| home.join(".cargo")));
        let mut folders = Vec::new();
        for (name, _) in IN_HOME {
            let folder = home.join(name);
            folders.push(if folder.is_symlink() { resolve(&folder) } else { folder });
        }
        folders.extend(Self::named_by_variables().map(|folder| resolve(&folder)));
        folders.extend(IN_CARGO_HOME.map(|name| cargo_home.join(name)));
        folders.retain(|folder| !workspace.root().starts_with(folder));
        Self { folders, cargo_home }
    }

    pub fn named_by_variables() -> impl Iterator<Item = PathBuf> {
        VARIABLES.into_iter().filter_map(places::from_env)
    }

    pub fn hold(&self, real: &Path) -> bool {
        self.folders.iter().any(|folder| real.starts_with(folder))
            || real.iter().any(|name| ANYWHERE.iter().any(|cache| name == *cache))
    }

    /// Whether `real` is where a tool unpacks the packages that it downloads.
    pub fn hold_packages(&self, real: &Path) -> bool {
        let is_store = |folder: &Path| PACKAGE_STORES.iter().any(|store| folder.ends_with(store));
        let in_cargo = |name| real.starts_with(self.cargo_home.join(name));
        in_cargo("registry") || in_cargo("git") || (self.hold(real) && real.ancestors().any(is_store))
    }

    /// Whether a cache lies somewhere beneath `folder`.
    pub fn lie_under(&self, folder: &Path) -> bool {
        self.folders.iter().any(|cache| cache.starts_with(folder))
    }

    /// Every folder that has a cache directly in it or is one.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain([&self.cargo_home])
    }

    /// Makes the caches that the project needs. A tool that finds one missing says so itself.
    pub fn make_needed(workspace: &Workspace) {
        if !workspace.home().is_dir() {
            return;
        }
        for (name, marker) in
            IN_HOME.iter().chain(&[(".cargo", "Cargo.toml"), (".local/share/uv", "pyproject.toml")])
        {
            if workspace.project().join(marker).exists() {
                let _ = std::fs::create_dir_all(workspace.home().join(name));
            }
        }
    }
}
