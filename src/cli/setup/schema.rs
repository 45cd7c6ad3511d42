//! `sdc schema`.

use std::io::Write;

use crate::cli::{Outcome, status};
use crate::contract::Policy;

/// Print the JSON Schema of .claude/sdc.toml, for editors
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sdc schema > .claude/sdc.schema.json    Then start sdc.toml with: #:schema sdc.schema.json"
)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Outcome {
        writeln!(std::io::stdout(), "{:#}", Policy::schema())?;
        Ok(status(true))
    }
}
