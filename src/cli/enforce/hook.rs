//! `sdc hook`. What an installation runs never reaches the argument parser.

use crate::cli::Outcome;
use crate::cli::setup::Host;

/// Answer one hook event from standard input
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc hook < event.json")]
pub struct Args {
    /// The coding agent that sends it
    #[arg(long, default_value = "claude")]
    host: Host,
}

impl Args {
    pub fn run(self) -> Outcome {
        Ok(crate::hosts::entry::as_hook(&["--host".into(), self.host.key().into()]))
    }
}
