//! `sdc uninstall`.

use std::io::Write;

use serde_json::json;

use crate::cli::{Outcome, print_json, status, stdout};
use crate::setup::Installation;
use crate::text::plain;

/// Take sdc out of Claude Code
///
/// Removes what `sdc install` wrote, in settings.json too. The key and the logs stay.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  sdc uninstall           Remove the plugin; then restart running sessions
  SDC_DISABLE=1 claude    Turn sdc off for one session instead";

impl Args {
    pub fn run(self) -> Outcome {
        let installation = Installation::locate()?;
        let removed = installation.uninstall()?;
        let plugin = installation.folder.to_string_lossy();
        if self.json {
            print_json(&json!({"removed": removed, "plugin": plugin}))?;
        } else if removed {
            writeln!(
                stdout(),
                "Removed sdc from {}. The key and the logs are kept.\n\
                 Restart running Claude Code sessions: they block tool calls when their hook is gone.",
                plain(&plugin)
            )?;
        } else {
            writeln!(stdout(), "sdc is not installed in {}.", plain(&plugin))?;
        }
        Ok(status(true))
    }
}
