//! Refuses a grant or a revert that is hidden in an agent's script. One that a call shows is the hook's to judge.

use std::time::SystemTime;

use anyhow::{Result, bail};

use crate::engine::untagged;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Dated, Fact, Outcome};
use crate::journal::store::{Project, Session};
use crate::limits::SILENCE;
use crate::text::plain;
use crate::{clock, files};

const WAY_OUT: &str = "Only a person widens a contract: run it from a terminal of your own";

/// What can be told of who started this process.
pub struct Starter {
    /// Each argument of each process above this one, and each command that a host has wrapped in one.
    pub lines: Vec<String>,
    /// Whether the environment is that of an agent's shell, and the processes above do not say which call's.
    pub is_unknown_call: bool,
}

/// An agent's command that does more than its text shows.
struct Script {
    agent: AgentId,
    call: Option<CallId>,
    digest: String,
    has_ended: bool,
}

impl Starter {
    fn digests(&self) -> Vec<String> {
        self.lines.iter().map(|line| files::short_digest(untagged(line).as_bytes())).collect()
    }
}

/// The agent whose running script has started this process, where the processes above it show that.
pub fn agent_behind(project: &Project, starter: &Starter) -> Result<Option<AgentId>> {
    let digests = starter.digests();
    let mut scripts = recent_scripts(project)?.into_iter();
    Ok(scripts
        .rfind(|script| !script.has_ended && digests.contains(&script.digest))
        .map(|script| script.agent))
}

/// Fails if a subagent's command has started this process to make a grant, or may have.
pub fn refuse_subagents(project: &Project, starter: &Starter) -> Result<()> {
    let digests = starter.digests();
    let mut scripts = recent_scripts(project)?;
    scripts.retain(|script| !script.agent.is_main());
    if let Some(script) = scripts.iter().rfind(|script| digests.contains(&script.digest)) {
        bail!(
            "nothing was granted, since a command of agent {} started this. {WAY_OUT}",
            plain(script.agent.as_str())
        );
    }
    if starter.is_unknown_call
        && let Some(script) = scripts.iter().find(|script| !script.has_ended)
    {
        let agent = plain(script.agent.as_str());
        bail!(
            "nothing was granted, since a running command of agent {agent} may have started this. {WAY_OUT}"
        );
    }
    Ok(())
}

fn recent_scripts(project: &Project) -> Result<Vec<Script>> {
    let now = SystemTime::now();
    let mut scripts = Vec::new();
    for (session, written) in project.sessions_with_times()? {
        if clock::since(written, now) < SILENCE {
            scripts.extend(scripts_of(&session)?);
        }
    }
    Ok(scripts)
}

fn scripts_of(session: &Session) -> Result<Vec<Script>> {
    let mut scripts: Vec<Script> = Vec::new();
    session.log().read_from(0, |record| {
        let entry = Dated::from(record).entry;
        match entry.fact {
            Fact::Judged(judged) if judged.ruling.lets_through() => {
                if let (Some(_), Some(digest)) = (judged.unknown(), &judged.digest) {
                    let digest = digest.clone();
                    scripts.push(Script {
                        agent: entry.agent,
                        call: judged.call.id,
                        digest,
                        has_ended: false,
                    });
                }
            }
            Fact::Finished(finished) if finished.outcome != Outcome::Background => {
                if let Some(script) = scripts.iter_mut().rfind(|script| script.call == finished.call.id) {
                    script.has_ended = true;
                }
            }
            Fact::Stopped { outcome, .. } if !matches!(outcome, Outcome::Background | Outcome::Retry) => {
                for script in scripts.iter_mut().filter(|script| script.agent == entry.agent) {
                    script.has_ended = true;
                }
            }
            _ => {}
        }
    })?;
    Ok(scripts)
}
