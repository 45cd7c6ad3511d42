//! `sdc schema`.

use std::io::Write;

use crate::cli::{Outcome, status};

/// Print the JSON Schema of .claude/sdc.toml, for editors
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sdc schema > .claude/sdc.schema.json    Then start sdc.toml with: #:schema sdc.schema.json"
)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Outcome {
        std::io::stdout().write_all(include_bytes!("../../../schema/sdc.schema.json"))?;
        Ok(status(true))
    }
}
