//! The part of a repository that `check` or `list` is about.

use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::GlobSet;

use crate::cli::{complain, here};
use crate::reach::{Config, Repository, Selection};

#[derive(clap::Args)]
pub struct Scope {
    /// A repository, a plugin, or agent and skill files or folders of them, wherever they lie [default: the top of this repository]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Leave out paths that match, in place of the configured ones (repeatable)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

/// A repository, and which of its files the user asked about.
pub struct View {
    pub repository: Repository,
    pub config: Config,
    selection: Selection,
    excluded: GlobSet,
}

impl Scope {
    pub fn is_named(&self) -> bool {
        !self.paths.is_empty()
    }

    pub fn read(&self) -> Result<View> {
        let selection = select(&self.paths)?;
        let config = Config::read(&selection.root);
        for problem in &config.problems {
            complain(format_args!("sdc: warning: {problem}"));
        }
        let excluded = config.excluded(&self.exclude)?;
        Ok(View { repository: Repository::read(&selection)?, config, selection, excluded })
    }
}

impl View {
    /// Whether a path from the repository's top was asked about.
    pub fn shows(&self, path: &str) -> bool {
        self.selection.holds(path) && !self.excluded.is_match(path)
    }

    /// The named paths that hold nothing to check, even among the excluded files.
    pub fn empty_parts(&self) -> Vec<PathBuf> {
        let holds_any =
            |part: &Path| self.repository.checked_paths().any(|path| Path::new(path).starts_with(part));
        let empty = self.selection.parts.iter().filter(|part| !holds_any(part));
        empty.map(|part| self.selection.root.join(part)).collect()
    }
}

/// The named paths, or with none, the project that `init` writes for.
pub fn select(paths: &[PathBuf]) -> Result<Selection> {
    if paths.is_empty() {
        return Selection::named(&[here()?.root().to_owned()]);
    }
    Selection::named(paths)
}

/// What leads from the working directory to `root`: nothing, or folders with a closing slash.
pub fn prefix_of(root: &Path) -> String {
    let Ok(cwd) = std::env::current_dir() else { return String::new() };
    match root.strip_prefix(cwd) {
        Ok(below) => below.join("").to_string_lossy().into(),
        Err(_) => String::new(),
    }
}
