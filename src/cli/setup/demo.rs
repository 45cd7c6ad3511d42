//! `sdc demo`.

use std::path::PathBuf;

use crate::cli::{Outcome, status, stdout};

/// Send a made-up session through the real hook, with no client or account
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdc demo\n  sdc demo --html demo.html")]
pub struct Args {
    /// Also write the audit's page to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Outcome {
        crate::demo::play(&mut stdout(), self.html.map(std::path::absolute).transpose()?.as_deref())?;
        Ok(status(true))
    }
}
