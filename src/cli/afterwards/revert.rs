//! `sdc revert`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::subject::Named;
use crate::cli::{Outcome, ancestry, complain, print_json, status, stdout};
use crate::engine::starter::refuse_hidden_revert;
use crate::history::{self, Action, Choice, FileOutcome, Reverted, Work};
use crate::ids::AgentId;
use crate::text::plain;

const EXAMPLES: &str = "\
Examples:
  sdc revert 'login check' --dry-run    What would be undone
  sdc revert a3f docs                   Only its changes in this folder
  sdc revert a3f --out-of-scope         Only its breaches
  sdc revert revert-c41d07              Undo a revert, by the id that it printed";

/// Undo one agent's changes, and keep everyone else's
///
/// A file in which someone has built on the agent's lines is left and named, and the exit status is then 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    named: Named,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only the changes that broke its contract
    #[arg(long)]
    out_of_scope: bool,
    /// Change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let subject = self.named.find("nothing was reverted")?;
        let agent = &subject.agent;
        let history = subject.history();
        let choice = Choice { only_breaches: self.out_of_scope, paths: subject.resolve(&self.paths) };
        let reverted = if self.dry_run {
            Work::of(&history, &agent.session, &agent.id)?.try_revert(&choice)?
        } else {
            refuse_hidden_revert(&ancestry::starter(), agent, &history, &choice)?;
            history::revert(&history, &agent.session, &agent.id, &choice)?
        };
        for warning in &reverted.warnings {
            complain(format_args!("sdc: {warning}"));
        }
        if self.json {
            print_json(&json!({
                "agent": agent.id,
                "session": agent.session.name,
                "dry_run": self.dry_run,
                "files": reverted.files,
                "undo": reverted.undo,
            }))?;
        } else {
            self.print(&agent.id, &reverted)?;
        }
        let has_left_a_file = reverted.files.iter().any(|file| file.action == Action::Left);
        Ok(status(!has_left_a_file && reverted.warnings.is_empty()))
    }

    fn print(&self, agent: &AgentId, reverted: &Reverted) -> Result<()> {
        let mut out = stdout();
        let mood = if self.dry_run { "would be " } else { "" };
        for file in &reverted.files {
            writeln!(out, "{mood}{}", plain(&line(file)))?;
        }
        if reverted.files.is_empty() && reverted.undo.is_some() {
            writeln!(out, "No file changed: someone had already taken the lines out. They now stay out.")?;
        } else if reverted.files.is_empty() && reverted.warnings.is_empty() {
            let what = if self.out_of_scope { "breach" } else { "change" };
            writeln!(out, "Agent {} has no {what} to undo.", plain(agent.as_str()))?;
        }
        if reverted.files.iter().any(|file| file.inferred && file.action != Action::Left) {
            writeln!(
                out,
                "Inferred: it changed while the agent's command ran, and could be a save of yours."
            )?;
        }
        if let Some(id) = &reverted.undo {
            writeln!(out, "To undo this: sdc revert {id}")?;
        }
        Ok(())
    }
}

fn line(file: &FileOutcome) -> String {
    let action = match file.action {
        Action::Restored => "restored",
        Action::Removed => "removed",
        Action::Left => "left",
    };
    let mut line = format!("{action:9}{}", file.path);
    if file.inferred {
        line += " (inferred)";
    }
    if file.unstaged {
        line += ", and unstaged";
    }
    if let Some(reason) = &file.reason {
        line += &format!(": {reason}");
    }
    line
}
