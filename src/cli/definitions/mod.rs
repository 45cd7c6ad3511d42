//! Commands that read agent definitions.

mod check;
mod explain;
mod init;
mod list;

use std::path::{Path, PathBuf};

use crate::reach::{self, Config, Repository};

super::commands!(Init in init, Check in check, List in list, Explain in explain);

/// The part of a repository that a command is about.
#[derive(clap::Args)]
struct Scope {
    /// A repository, a plugin, or one file in them
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Leave out paths that match, in place of the configured ones (repeatable)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl Scope {
    /// The repository, its settings, and a test of whether one of its paths is in this part.
    fn read(&self) -> anyhow::Result<(Repository, Config, impl Fn(&str) -> bool + use<>)> {
        let root = reach::root_for(&self.path)?;
        let (config, part) = (
            Config::read(&root),
            self.path.canonicalize()?.strip_prefix(&root).map(PathBuf::from).unwrap_or_default(),
        );
        config.problems.iter().for_each(|problem| super::complain(format_args!("sdc: warning: {problem}")));
        let excluded = config.excluded(&self.exclude)?;
        Ok((Repository::read(&root)?, config, move |path: &str| {
            Path::new(path).starts_with(&part) && !excluded.is_match(path)
        }))
    }
}
