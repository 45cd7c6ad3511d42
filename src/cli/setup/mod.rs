//! Commands that set sdc up.

mod completions;
mod install;
mod uninstall;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Install(install::Args),
    Uninstall(uninstall::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Install(args) => args.run(),
            Self::Uninstall(args) => args.run(),
            Self::Completions(args) => args.run(),
        }
    }
}
