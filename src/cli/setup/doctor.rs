//! `sdc doctor`.

use std::io::Write;
use std::path::PathBuf;

use anstyle::AnsiColor;
use serde_json::json;

use super::host::Host;
use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::hosts::setup::Health;
use crate::text::plain;

/// Say whether sdc is installed and working, and how it finds what scripts change
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc doctor    Exit 1 if something keeps contracts from holding")]
pub struct Args {
    /// The coding agent
    #[arg(long, default_value = "claude")]
    host: Host,
    /// The Claude Code whose version to check, if not the one on PATH
    #[arg(long, value_name = "PATH")]
    claude: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let checks = self.host.setup(self.claude)?.examine(&here()?)?;
        let ok = checks.iter().all(|check| check.finding.status != Health::Fail);
        if self.json {
            print_json(&json!({"ok": ok, "version": env!("CARGO_PKG_VERSION"), "checks": checks}))?;
            return Ok(status(ok));
        }
        let mut out = stdout();
        for check in checks {
            let (word, colour) = match check.finding.status {
                Health::Ok => ("ok", AnsiColor::Green),
                Health::Note => ("note", AnsiColor::Yellow),
                Health::Fail => ("FAIL", AnsiColor::Red),
            };
            let colour = colour.on_default();
            writeln!(out, "{colour}{word:5}{colour:#}{:10}{}", check.name, plain(&check.finding.detail))?;
        }
        Ok(status(ok))
    }
}
