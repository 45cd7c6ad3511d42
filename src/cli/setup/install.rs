//! `sdc install`.

use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::host::Host;
use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::hosts::setup::{Check, Choices, Health, Setup, Switch};
use crate::text::plain;

/// Add sdc to Claude Code, Codex or OpenCode, or update it there
///
/// Writes a plugin and copies of sdc and sdc-hook to skills/sdc in ~/.claude, or in $CLAUDE_CONFIG_DIR.
/// Sets the shell prefix in settings.json there, to see what agents' commands change.
/// With --host, they go in that agent's own folder instead.
/// Run it again after an upgrade.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Do not have the kernel watch subagents' commands; infer their changes
    #[arg(long)]
    no_witness: bool,
    /// Turn the witness on again (Linux)
    #[arg(long, conflicts_with = "no_witness")]
    witness: bool,
    /// Also hold subagents' shell commands to their contracts in the kernel (Linux)
    #[arg(long)]
    confine: bool,
    /// Turn that off again
    #[arg(long, conflicts_with = "confine")]
    no_confine: bool,
    /// Set no shell prefix in settings.json; what scripts change is then inferred
    #[arg(long, conflicts_with_all = ["witness", "no_witness", "confine"])]
    no_shell_prefix: bool,
    /// Set the shell prefix again
    #[arg(long, conflicts_with = "no_shell_prefix")]
    shell_prefix: bool,
    /// Show `sdc status` in Claude Code's status line, beneath any that you have
    #[arg(long, conflicts_with = "print_hooks")]
    status_line: bool,
    /// Take it out again
    #[arg(long, conflicts_with_all = ["status_line", "print_hooks"])]
    no_status_line: bool,
    /// Install nothing, and print hooks for this client's version to merge into its settings
    #[arg(long, conflicts_with_all = ["witness", "no_witness", "confine", "no_confine", "shell_prefix", "no_shell_prefix"])]
    print_hooks: bool,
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

const EXAMPLES: &str = "\
Examples:
  sdc install                 Record every subagent, and enforce contracts
  sdc install --confine       Stop scripts and builds at the contract's edge too
  sdc install --host codex    The same contracts and log, in Codex";

const NEXT_STEPS: &str = "
  sdc doctor    Check the installation
  sdc init      Write rules for this repository's subagents
  sdc audit     See who changed what in the last session";

impl Args {
    pub fn run(self) -> Outcome {
        let choices = self.choices();
        anyhow::ensure!(
            choices.status_line == Switch::Unchanged || matches!(self.host, Host::Claude),
            "only Claude Code has a status line for sdc; run `sdc status` or `sdc watch` beside {}",
            self.host.name()
        );
        let setup = self.host.setup(self.claude)?;
        if self.print_hooks {
            print_json(&setup.hook_settings()?)?;
            return Ok(status(true));
        }
        let mut installed = setup.install(&choices)?;
        let obstacle = obstacle(setup.as_ref());
        if let Some(cause) = &obstacle {
            installed.notes.push(format!("But {cause}."));
        }
        let version = env!("CARGO_PKG_VERSION");
        let plugin = installed.plugin.to_string_lossy();
        if self.json {
            print_json(&json!({
                "version": version,
                "plugin": plugin,
                "binary": installed.binary.to_string_lossy(),
                "hook": installed.hook.to_string_lossy(),
                "witness": installed.witnessed,
                "confine": installed.confined,
                "notes": installed.notes,
            }))?;
            return Ok(status(true));
        }
        let mut out = stdout();
        let verb = if installed.updated { "Updated to" } else { "Installed" };
        writeln!(out, "{verb} sdc {version} in {}.", plain(&plugin))?;
        for note in &installed.notes {
            writeln!(out, "{}", plain(note))?;
        }
        let host = self.host.name();
        if obstacle.is_some() {
            writeln!(out, "Until that changes, {host} sessions record and enforce nothing.")?;
        } else if installed.awaits_user {
            writeln!(out, "After that, new {host} sessions record every subagent.")?;
        } else {
            writeln!(out, "New {host} sessions record every subagent.")?;
        }
        writeln!(out, "{NEXT_STEPS}")?;
        if !matches!(self.host, Host::Claude) {
            writeln!(out, "Give doctor and uninstall the same --host {}.", self.host.key())?;
        }
        Ok(status(true))
    }

    fn choices(&self) -> Choices {
        let switch = |on, off| match (on, off) {
            (true, _) => Switch::On,
            (_, true) => Switch::Off,
            _ => Switch::Unchanged,
        };
        let needs_prefix = self.shell_prefix || self.witness || self.no_witness || self.confine;
        Choices {
            shell_prefix: switch(needs_prefix, self.no_shell_prefix),
            witness: switch(self.witness, self.no_witness),
            confinement: switch(self.confine, self.no_confine),
            status_line: switch(self.status_line, self.no_status_line),
        }
    }
}

/// What keeps the host from running sdc though it is installed, in the words of `doctor`.
fn obstacle(setup: &dyn Setup) -> Option<String> {
    // The installation is done, and is no failure because it cannot be examined.
    let checks = setup.examine(&here().ok()?).ok()?;
    let finding = checks.into_iter().find(|check| check.name == Check::INSTALLED)?.finding;
    if finding.status == Health::Fail { Some(finding.detail) } else { None }
}
