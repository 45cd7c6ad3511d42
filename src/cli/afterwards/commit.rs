//! `sdc commit`.

use std::io::Write;

use anyhow::{Result, ensure};
use serde_json::json;

use super::subject::Named;
use crate::cli::{Outcome, complain, print_json, status, stdout};
use crate::engine::story::Found;
use crate::history::{Commit, Made, Refused, Work};
use crate::text::{count, plain};

const EXAMPLES: &str = "\
Examples:
  sdc commit 'login check'              With its task as the subject
  sdc commit a3f -m 'Fix the login'
  sdc commit a3f --branch fix-login     On a new branch; HEAD stays where it is";

/// Commit one agent's lines, and leave everyone else's uncommitted
///
/// Your hooks and signing apply, and what you had staged stays staged. If the lines cannot stand
/// without another agent's, nothing is committed and the exit status is 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    named: Named,
    /// The message, in place of the agent's task
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Put the commit on this new branch, and leave HEAD and the index alone
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Commit nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let subject = self.named.find("nothing was committed")?;
        subject.ensure_is_no_revert()?;
        let agent = &subject.agent;
        let message = self.message_for(agent)?;
        let history = subject.history();
        let commit = Work::of(&history, &agent.session, &agent.id)?.commit(self.branch.as_deref())?;
        if !self.json {
            print_plan(&commit)?;
        }
        let can_be_made = commit.obstacles.is_empty() && !commit.files.is_empty();
        let mut made = None;
        if can_be_made && !self.dry_run {
            match commit.make(&message) {
                Ok(commit) => made = Some(commit),
                Err(error) if error.is::<Refused>() => complain(format_args!("sdc: {error}")),
                Err(error) => return Err(error),
            }
        }
        if self.json {
            print_json(&json!({
                "agent": agent.id,
                "session": agent.session.name,
                "dry_run": self.dry_run,
                "commit": made.as_ref().map(|made| &made.id),
                "branch": self.branch,
                "message": message,
                "files": commit.files,
                "left_out": commit.left_out,
                "obstacles": commit.obstacles,
                "changed_by_hooks": made.as_ref().map_or(&[][..], |made| &made.changed_by_hooks),
            }))?;
        } else if let Some(made) = &made {
            self.print_made(made, &commit, &message)?;
        } else if !commit.obstacles.is_empty() || (commit.files.is_empty() && !commit.left_out.is_empty()) {
            writeln!(stdout(), "Nothing was committed.")?;
        } else if commit.files.is_empty() {
            writeln!(stdout(), "Agent {} has no lines that HEAD lacks.", plain(agent.id.as_str()))?;
        }
        Ok(status(made.is_some() || (self.dry_run && can_be_made)))
    }

    fn message_for(&self, agent: &Found) -> Result<String> {
        let task = agent.profile.task.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = match &self.message {
            Some(given) => given.trim().to_owned(),
            None if task.is_empty() => format!("Changes by agent {}", plain(agent.id.as_str())),
            None => plain(&task).into_owned(),
        };
        ensure!(!text.is_empty(), "the message is empty");
        // Git reads trailers only from the last paragraph.
        let gap = if ends_in_trailers(&text) { "\n" } else { "\n\n" };
        let mut message = format!("{text}{gap}Sdc-Agent: {}\n", plain(agent.id.as_str()));
        if let Some(contract) = &agent.contract {
            message += &format!("Sdc-Contract: {}\n", plain(contract));
        }
        Ok(message)
    }

    fn print_made(&self, made: &Made, commit: &Commit, message: &str) -> Result<()> {
        let mut out = stdout();
        for path in &made.changed_by_hooks {
            writeln!(
                out,
                "A hook changed {} in the commit, which may now hold others' lines.",
                plain(path.as_str())
            )?;
        }
        let id = made.id.get(..12).unwrap_or(&made.id);
        let branch =
            self.branch.as_ref().map(|name| format!(" on branch {}", plain(name))).unwrap_or_default();
        let subject = plain(message.lines().next().unwrap_or_default());
        Ok(writeln!(out, "Committed {} as {id}{branch}: {subject}", count(commit.files.len(), "file"))?)
    }
}

/// Whether a message's last paragraph is made of lines such as `Reviewed-by: …`.
fn ends_in_trailers(message: &str) -> bool {
    let is_key = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| is_key(key));
    message.rsplit_once("\n\n").is_some_and(|(_, last)| last.lines().all(is_trailer))
}

/// Breaches and inferred changes come first, since they are what a person may not want in a commit.
fn print_plan(commit: &Commit) -> Result<()> {
    let mut out = stdout();
    let mut files: Vec<_> = commit.files.iter().collect();
    files.sort_by_key(|file| (file.breach.is_none(), !file.inferred));
    for file in files {
        let (label, note) = match (&file.breach, file.inferred) {
            (Some(_), true) => ("BREACH", ", inferred"),
            (Some(_), false) => ("BREACH", ""),
            (None, true) => ("inferred", ""),
            (None, false) => ("changed", ""),
        };
        writeln!(out, "{label:9}{}  {}{note}", plain(file.path.as_str()), file.lines.counts())?;
    }
    for (label, remarks) in [("left out", &commit.left_out), ("conflict", &commit.obstacles)] {
        for remark in remarks {
            writeln!(out, "{label:9}{}: {}", plain(remark.path.as_str()), plain(&remark.text))?;
        }
    }
    Ok(())
}
