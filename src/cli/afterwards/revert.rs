//! `sdc revert`.

use std::io::Write;

use anyhow::{Context, ensure};
use serde_json::json;

use crate::cli::{Outcome, here, print_json, status, stdout};
use crate::engine::story::{Agent, Story, find_agent};
use crate::history::{Kept, Plan};
use crate::ids::AgentId;
use crate::journal::entry::{Entry, Fact, Profile};
use crate::journal::store::{Session, Store};
use crate::journal::{Journal, Mask};
use crate::text::plain;

const EXAMPLES: &str = "\
Examples:
  sdc revert a3f --dry-run         What would be undone
  sdc revert a3f --out-of-scope    Only its breaches
  sdc revert revert-57             Undo a revert, by the id that it printed";

/// Undo one agent's changes, and nobody else's
///
/// A file that has changed since is left and named, and the exit status is then 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The agent's id, the start of it, or its name
    agent: String,
    /// Only the changes that broke its contract
    #[arg(long)]
    out_of_scope: bool,
    /// Change nothing
    #[arg(long)]
    dry_run: bool,
    /// Its session, if that is not the latest one with such an agent
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let store = Store::locate()?;
        let found = find_agent(&store.project_around(&here()?), &self.agent, self.session.as_deref())?;
        let story = Story::read(&found.session.log(), Some(&store.key()?), "")?;
        ensure!(
            story.integrity.is_sound(),
            "nothing was reverted, since the session's record cannot be trusted: {}",
            story.integrity.summary()
        );
        self.revert(story.agent(&found.id).context("the agent has no record")?, &story, &found.session)
    }

    fn revert(&self, agent: &Agent, story: &Story, session: &Session) -> Outcome {
        let files = agent.changed().filter(|file| !self.out_of_scope || file.change.breach.is_some());
        let plan = Plan {
            project: &story.project,
            kept: Kept::of(session),
            changes: files.map(|file| (file.change.clone(), file.interleaved)).collect(),
        };
        let journal = Journal::on_disk(session.clone(), None)?;
        // No file is changed unless the log can be opened to say so.
        journal.lock()?;
        let (steps, changes) = plan.carry_out(self.dry_run);
        let mut undo = None;
        if !self.dry_run && !changes.is_empty() {
            let mut log = journal.lock()?;
            let id = undo.insert(AgentId::new(format!("revert-{}", log.next_number()?)));
            let profile = Profile {
                agent_type: "revert".into(),
                parent: Some(AgentId::main()),
                task: format!("undo {}", agent.id),
                ..Profile::default()
            };
            log.commit(
                Entry::new(id, Fact::Reverted { target: agent.id.clone(), profile, changes }),
                &Mask::default(),
            )?;
            if story.integrity.sealed {
                log.seal()?;
            }
        }
        let complete = steps.iter().all(|step| step.reason.is_none());
        if self.json {
            return print_json(&json!({"agent": agent.id, "session": session.name, "dry_run": self.dry_run, "files": steps, "undo": undo})).map(|()| status(complete));
        }
        let mut out = stdout();
        for step in &steps {
            let reason = step.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            writeln!(
                out,
                "{}{:9}{}{}",
                if self.dry_run { "would be " } else { "" },
                step.action,
                plain(step.path.as_str()),
                plain(&reason)
            )?;
        }
        if steps.is_empty() {
            writeln!(
                out,
                "Agent {} has no {} to undo.",
                plain(agent.id.as_str()),
                if self.out_of_scope { "breach" } else { "change" }
            )?;
        }
        undo.iter().try_for_each(|id| writeln!(out, "To undo this: sdc revert {id}"))?;
        Ok(status(complete))
    }
}
