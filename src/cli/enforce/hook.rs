//! `sdc hook`, as `--help` shows it. The real call never reaches the argument parser.

use crate::cli::Outcome;

/// Answer one Claude Code hook event from standard input
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc hook < event.json")]
pub struct Args {}

impl Args {
    pub fn run(self) -> Outcome {
        Ok(crate::hosts::claude::hook::main())
    }
}
