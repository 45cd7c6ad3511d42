//! `sdc grant`.

use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::json;

use crate::cli::ancestry;
use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::engine::grant::{Extent, Granted, grant};
use crate::engine::starter::refuse_subagents;
use crate::engine::story::{Found, Matches, find_agents};
use crate::journal::entry::Grant;
use crate::journal::store::Store;
use crate::text::plain;

/// Let a running agent write or read more
///
/// Widens the terms of its task, and tells it so at its next call. The policy, a parent's scope and `forbid`
/// still hold; if they deny all of a pattern, the exit status is 1. Subagents cannot run this.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "sdc grant [OPTIONS] <AGENT> <--write <PATTERN>...|--read <PATTERN>...>")]
#[command(group = clap::ArgGroup::new("rights").args(["write", "read"]).required(true).multiple(true))]
pub struct Args {
    /// The agent's id, the start of it, its name, or words of its task
    agent: String,
    /// Paths that it may write too, as patterns from the folder that its session started in
    #[arg(long, value_name = "PATTERN", num_args = 1..)]
    write: Vec<String>,
    /// Paths that it may read too
    #[arg(long, value_name = "PATTERN", num_args = 1..)]
    read: Vec<String>,
    /// Its session, if that is not the latest one with such an agent
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  sdc grant a3f --write src/billing/pay.py
  sdc grant 'login flow' --write 'tests/**' --read docs";

impl Args {
    pub fn run(self) -> Outcome {
        let workspace = here()?;
        let project = Store::locate()?.project_around(&workspace);
        refuse_subagents(&project, &ancestry::starter())?;
        let agent = choose(find_agents(&project, &self.agent, self.session.as_deref())?)?;
        let granted = grant(&agent, &Grant { write: self.write, read: self.read })?;
        let is_running = is_running(&agent)?;
        if self.json {
            print_json(&json!({
                "agent": agent.id,
                "session": agent.session.name,
                "running": is_running,
                "added": granted.added,
                "folder": granted.folder.to_string_lossy(),
                "hindrances": granted.hindrances,
            }))?;
        } else {
            print(&agent, &granted, is_running, workspace.project())?;
        }
        let is_stopped = granted.hindrances.iter().any(|it| it.extent == Extent::All && !it.asks);
        Ok(status(!is_stopped))
    }
}

/// The agent that is meant. One that runs goes before earlier ones with a task like its own.
fn choose(mut matches: Matches) -> Result<Found> {
    let mut running = Vec::new();
    for agent in &matches.agents {
        if is_running(agent)? {
            running.push(agent.clone());
        }
    }
    if !running.is_empty() {
        matches.agents = running;
    }
    matches.only()
}

fn is_running(agent: &Found) -> Result<bool> {
    Ok(agent.session.summary()?.is_running(&agent.id, SystemTime::now()))
}

fn print(agent: &Found, granted: &Granted, is_running: bool, cwd: &Path) -> Result<()> {
    let mut who = format!("agent {}", agent.id);
    if !agent.profile.task.is_empty() {
        who += &format!(" ({})", agent.profile.task);
    }
    let mut lines = vec![if granted.added.is_empty() {
        format!("Nothing was changed: the task of {who} does not hold it back from that.")
    } else {
        format!("The task of {who} now lets it {} too.", granted.added)
    }];
    let mut patterns = granted.added.write.iter().chain(&granted.added.read);
    if granted.folder != cwd && patterns.any(|pattern| !pattern.starts_with(['/', '~'])) {
        lines.push(format!(
            "Patterns start from {}, not from the folder that you are in.",
            granted.folder.display()
        ));
    }
    lines.extend(granted.hindrances.iter().map(ToString::to_string));
    if !granted.hindrances.is_empty() {
        lines.push("A grant widens only the scope of the agent's own task.".into());
    }
    if !granted.added.is_empty() {
        let when = if is_running {
            "It is told at its next call."
        } else {
            "It has stopped, and is told if it is resumed."
        };
        lines.push(when.into());
    }
    let mut out = stdout();
    for line in lines {
        writeln!(out, "{}", plain(&line))?;
    }
    Ok(())
}
