//! `sdc uninstall`.

use std::io::Write;

use clap::ValueEnum;
use serde_json::json;

use super::host::Host;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::hosts::setup::Uninstalled;
use crate::text::plain;

/// Take sdc out of Claude Code, Codex or OpenCode
///
/// Removes what `sdc install` wrote, in your settings too. The key and the logs stay.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The coding agent
    #[arg(long, default_value = "claude")]
    host: Host,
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
        let Uninstalled { removed, plugin } = self.host.setup(None)?.uninstall()?;
        let plugin = plugin.to_string_lossy();
        if self.json {
            print_json(&json!({"removed": removed, "plugin": plugin}))?;
            return Ok(status(true));
        }
        if removed {
            writeln!(
                stdout(),
                "Removed sdc from {}. The key and the logs are kept.\n\
                 Restart running {} sessions: they block tool calls when their hook is gone.",
                plain(&plugin),
                self.host.name()
            )?;
        } else {
            writeln!(stdout(), "sdc is not installed in {}.", plain(&plugin))?;
        }
        for host in Host::value_variants() {
            if host.setup(None).is_ok_and(|setup| setup.is_installed()) {
                let command = format!("sdc uninstall --host {}", host.key());
                writeln!(stdout(), "It is installed in {}; `{command}` takes it out.", host.name())?;
            }
        }
        Ok(status(true))
    }
}
