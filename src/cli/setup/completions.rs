//! `sdc completions`.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{Cli, Outcome, status};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

// The bash of macOS cannot `source` a pipe.
const EXAMPLES: &str = "\
Examples:
  eval \"$(sdc completions bash)\"    In ~/.bashrc
  source <(sdc completions zsh)     In ~/.zshrc, after compinit
  sdc completions fish | source     In ~/.config/fish/config.fish";

impl Args {
    pub fn run(self) -> Outcome {
        // The generator panics if a write fails, as it does on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "sdc", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(status(true))
    }
}
