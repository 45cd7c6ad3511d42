//! The part of a repository that `check` or `list` is about.

use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::GlobSet;

use crate::cli::{complain, here};
use crate::reach::{Config, Repository, Selection};

#[derive(clap::Args)]
pub struct Scope {
    /// A repository, a plugin, or agent and skill files or folders of them, wherever they lie [default: this folder, or if it has none, the top of its repository]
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

/// The named paths. With none, this folder, or the top of its repository if there is nothing to check here.
pub fn select(paths: &[PathBuf]) -> Result<Selection> {
    if !paths.is_empty() {
        return Selection::named(paths);
    }
    let this_folder = Selection::named(&[".".into()])?;
    let top = here()?.root().to_owned();
    if std::env::current_dir()? == top {
        return Ok(this_folder);
    }
    let has_something = Repository::read(&this_folder)?.checked_paths().any(|path| this_folder.holds(path));
    if has_something { Ok(this_folder) } else { Selection::named(&[top]) }
}

/// What leads from the working directory to `root`: nothing, or folders with a closing slash.
pub fn prefix_of(root: &Path) -> String {
    let Ok(cwd) = std::env::current_dir() else { return String::new() };
    match root.strip_prefix(cwd) {
        Ok(below) => below.join("").to_string_lossy().into(),
        Err(_) => String::new(),
    }
}
