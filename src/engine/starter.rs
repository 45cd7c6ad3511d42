//! Refuses a grant or a revert that is hidden in an agent's script. One that a call shows is the hook's to judge.

use std::time::SystemTime;

use anyhow::{Result, bail, ensure};

use crate::engine::story::Found;
use crate::engine::untagged;
use crate::history::{Choice, History, Work};
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Dated, Fact, Outcome};
use crate::journal::store::{Project, Session};
use crate::limits::SILENCE;
use crate::text::plain;
use crate::{clock, files};

/// The shell prefix sets this to the id of the call, for a script that it only times. Unlike the processes
/// above, it can be read on any Unix.
pub const CALL_VAR: &str = "SDC_CALL";

const WAY_OUT: &str = "Only a person widens a contract: run it from a terminal of your own";

/// What can be told of who started this process.
pub struct Starter {
    /// Each argument of each process above this one, and each command that a host has wrapped in one.
    pub lines: Vec<String>,
    /// Whether the environment is that of an agent's shell, and the processes above do not say which call's.
    pub is_unknown_call: bool,
    /// The call that [`CALL_VAR`] names.
    pub call: Option<CallId>,
    /// Whether the environment has the shell prefix, so that a script's would name its call.
    pub has_prefix: bool,
    /// Whether standard input is a terminal, at which a person may have typed the command.
    pub is_at_terminal: bool,
}

/// An agent's command that does more than its text shows, or that shows a revert.
struct Script {
    agent: AgentId,
    call: Option<CallId>,
    digest: String,
    /// Whether the hook saw all that it does, and so has judged its revert.
    is_plain_revert: bool,
    has_ended: bool,
}

impl Starter {
    /// The last of the `scripts` that is known to have started this process.
    fn among<'s>(&self, scripts: &'s [Script]) -> Option<&'s Script> {
        let digests: Vec<_> =
            self.lines.iter().map(|line| files::short_digest(untagged(line).as_bytes())).collect();
        let mut scripts = scripts.iter().filter(|script| !script.is_plain_revert);
        let by_mark = scripts.clone().rfind(|script| self.call.is_some() && script.call == self.call);
        by_mark.or_else(|| scripts.rfind(|script| digests.contains(&script.digest)))
    }
}

/// Fails if an agent's script has started this process, or may have, to make a revert that the hook would
/// not let through without asking.
pub fn refuse_hidden_revert(
    starter: &Starter,
    target: &Found,
    history: &History,
    choice: &Choice,
) -> Result<()> {
    const OWN_COMMAND: &str = "Run `sdc revert` as a command of its own, or from a terminal";
    let scripts = recent_scripts(&target.session.project)?;
    let running = || scripts.iter().filter(|script| !script.has_ended);
    let (suspects, started) = match starter.among(&scripts) {
        // A person may be typing in a terminal that a script once opened.
        Some(script) if script.has_ended && starter.is_at_terminal => return Ok(()),
        Some(script) => (vec![script], "started"),
        None if starter.is_unknown_call && !starter.has_prefix && !starter.is_at_terminal => {
            if running().any(|script| script.is_plain_revert) {
                return Ok(());
            }
            (running().collect(), "may have started")
        }
        None => return Ok(()),
    };
    if let Some(script) = suspects.iter().find(|script| !script.agent.is_main() && script.agent != target.id)
    {
        bail!(
            "nothing was reverted: a command of agent {} {started} this, and a subagent may not revert another",
            plain(script.agent.as_str())
        );
    }
    ensure!(
        suspects.is_empty()
            || Work::of(history, &target.session, &target.id)?.inferred_in_revert(choice)?.is_empty(),
        "nothing was reverted: an agent's script {started} this, and it would undo a change that may be the \
         user's. {OWN_COMMAND}"
    );
    Ok(())
}

/// Fails if a subagent's command has started this process to make a grant, or may have.
pub fn refuse_subagents(project: &Project, starter: &Starter) -> Result<()> {
    let mut scripts = recent_scripts(project)?;
    scripts.retain(|script| !script.agent.is_main() && !script.is_plain_revert);
    if let Some(script) = starter.among(&scripts) {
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
                let is_unknown = judged.unknown().is_some();
                let shows_revert = judged.command.as_deref().is_some_and(|line| line.contains("sdc revert"));
                if let Some(digest) = judged.digest
                    && (is_unknown || shows_revert)
                {
                    scripts.push(Script {
                        agent: entry.agent,
                        call: judged.call.id,
                        digest,
                        is_plain_revert: !is_unknown,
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
