//! `sdc install`.

use std::io::Write;

use serde_json::json;

use crate::cli::{Outcome, print_json, status, stdout};
use crate::setup::{Confinement, Installation};
use crate::text::plain;

/// Add sdc to Claude Code, or update it there
///
/// Writes a plugin and a copy of this binary to skills/sdc in ~/.claude, or in $CLAUDE_CONFIG_DIR.
/// Run it again after an upgrade.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also hold subagents' shell commands to their contracts in the kernel (Linux; edits settings.json)
    #[arg(long)]
    confine: bool,
    /// Turn that off again
    #[arg(long, conflicts_with = "confine")]
    no_confine: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  sdc install              Record every subagent, and enforce contracts
  sdc install --confine    Stop scripts and builds at the contract's edge too";

impl Args {
    pub fn run(self) -> Outcome {
        let installation = Installation::locate()?;
        let verb = if installation.exists() { "Updated to" } else { "Installed" };
        installation.install(match (self.confine, self.no_confine) {
            (true, _) => Confinement::On,
            (_, true) => Confinement::Off,
            _ => Confinement::Unchanged,
        })?;
        let (version, confine) = (env!("CARGO_PKG_VERSION"), installation.is_confined());
        let (plugin, binary) = (installation.folder.to_string_lossy(), installation.binary.to_string_lossy());
        if self.json {
            print_json(&json!({"version": version, "plugin": plugin, "binary": binary, "confine": confine}))?;
            return Ok(status(true));
        }
        let mut out = stdout();
        writeln!(out, "{verb} sdc {version} in {}.", plain(&plugin))?;
        if confine || self.no_confine {
            let (state, file) = (if confine { "on" } else { "off" }, installation.settings.to_string_lossy());
            writeln!(out, "Kernel confinement of subagents' commands is {state} in {}.", plain(&file))?;
        }
        writeln!(
            out,
            "New Claude Code sessions record every subagent.\n\n  \
             sdc doctor    Check the installation\n  \
             sdc init      Write standing terms for a repository\n  \
             sdc audit     See who changed what in the last session"
        )?;
        Ok(status(true))
    }
}
