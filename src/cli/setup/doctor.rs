//! `sdc doctor`.

use std::io::Write;

use anstyle::AnsiColor;
use serde_json::json;

use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::setup::doctor::{Health, examine};
use crate::text::plain;

/// Say whether the hook is installed, has run and can bind, and which layers are active
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc doctor    Exit 1 if something keeps contracts from holding")]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let checks = examine(&here()?)?;
        let ok = checks.iter().all(|check| check.status != Health::Fail);
        if self.json {
            return print_json(&json!({"ok": ok, "version": env!("CARGO_PKG_VERSION"), "checks": checks}))
                .map(|()| status(ok));
        }
        let mut out = stdout();
        for check in checks {
            let (word, colour) = match check.status {
                Health::Ok => ("ok", AnsiColor::Green),
                Health::Note => ("note", AnsiColor::Yellow),
                Health::Fail => ("FAIL", AnsiColor::Red),
            };
            let colour = colour.on_default();
            writeln!(out, "{colour}{word:5}{colour:#}{:10}{}", check.name, plain(&check.detail))?;
        }
        Ok(status(ok))
    }
}
