//! SessionStart, SubagentStart, UserPromptSubmit and SessionEnd.

use std::time::SystemTime;

use anyhow::Result;

use super::Hook;
use crate::clock;
use crate::contract::{BLOCK_FORM, Holder, Mode};
use crate::files;
use crate::hosts::claude::event::{Reply, text_of};
use crate::journal::log::{Profile, Record};
use crate::journal::store::{Binding, MAIN, Tally};
use crate::text::plain;

/// What the parent is taught, around [`BLOCK_FORM`], in under 150 words.
const LESSON: [&str; 2] = [
    "sdc can hold a subagent to a contract. When delegated work should stay in a scope, put one block in the Agent prompt:",
    "Other keys: read, forbid, tools, deny_tools, max_calls, max_minutes, output, must_write. `write = []` is read-only. \
     Give parallel agents scopes that do not overlap. To grant a running agent one more file, send it a block with `add_write`. \
     You get a receipt of what each agent really changed. The sdc:delegation skill has the rest.",
];

pub fn start(hook: &mut Hook) -> Result<Reply> {
    let (held, standing) = (hook.hold()?, hook.session.project.standing(&hook.workspace, &hook.key));
    let terms = held.chain.describe();
    let profile = Profile {
        agent_type: hook.event.agent_type.clone().unwrap_or_default(),
        links: held.chain.links.clone(),
        ..Profile::default()
    };
    if !hook.record_once(Record { profile: Some(profile.into()), ..hook.record(Some(&held)) })? {
        return Ok(Reply::default());
    }
    if hook.event.source.as_deref() != Some("compact") {
        hook.restart_clock(held.chain.any(crate::contract::Terms::have_budget))?;
    }
    let mut reply = Reply::telling([LESSON[0], BLOCK_FORM, LESSON[1]].map(String::from).into());
    reply.context.extend(
        standing
            .policy
            .require_contract
            .then(|| "This project requires a block in every Agent prompt.".into()),
    );
    reply.context.extend(
        terms
            .iter()
            .filter(|_| held.mode == Mode::Enforce)
            .map(|line| format!("Your own calls are held to: {}", plain(line))),
    );
    reply.warning = standing
        .broken
        .map(|broken| format!("sdc: no subagent can start until the policy is mended: {}", plain(&broken)));
    Ok(reply)
}

pub fn subagent_start(hook: &mut Hook) -> Result<Reply> {
    if hook.agent == MAIN {
        return Ok(Reply::default());
    }
    let agent_type = hook.event.agent_type.clone().unwrap_or_default();
    let resumed = hook.session.binding(hook.agent).read::<Binding>(&hook.key)?;
    let standing = hook.session.project.standing(&hook.workspace, &hook.key);
    let (chain, mode) = match &resumed {
        Some(binding) => (hook.chain_of(binding)?, binding.mode),
        None => {
            let shared = hook.session_links()?.into_iter().map(crate::contract::Link::without_duties);
            (
                hook.workspace
                    .chain(Holder::Subagent, shared.chain(standing.links_for(&agent_type)).collect()),
                standing.policy.mode,
            )
        }
    };
    let profile = resumed
        .is_none()
        .then(|| Profile { agent_type, links: chain.links.clone(), ..Profile::default() }.into());
    if !hook.record_once(Record { profile, ..hook.record(None) })? {
        return Ok(Reply::default());
    }
    hook.restart_clock(true)?;
    let lines = chain
        .describe()
        .into_iter()
        .filter(|_| mode == Mode::Enforce)
        .map(|line| format!("- {}", plain(&line)));
    let mut context: Vec<_> = lines.collect();
    if !context.is_empty() {
        context.insert(0, "sdc holds you to these terms, besides any contract block in your prompt. If the task needs more, say so in your report.".into());
    }
    Ok(Reply::telling(context))
}

/// The client tells the main agent of a finished background task in a prompt.
pub fn prompt(hook: &mut Hook) -> Result<Reply> {
    let prompt = text_of(hook.event.prompt);
    let tagged = |tag: &str| -> Vec<String> {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        prompt
            .split(&open)
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(&close)?.0.trim().to_owned()))
            .take(200)
            .collect()
    };
    let (tasks, ended) = (
        tagged("task-id"),
        tagged("tool-use-id").iter().map(|id| files::name(id).into_owned()).collect::<Vec<_>>(),
    );
    if tasks.is_empty() {
        return Ok(Reply::default());
    }
    let held = hook.hold()?;
    let warnings = hook.observe(&held, false, &|call, _| ended.iter().any(|id| id == call));
    if !hook.record_once(Record { ended, warnings: warnings.into_iter().collect(), ..hook.record(None) })? {
        return Ok(Reply::default());
    }
    let agents = tasks.iter().filter(|id| hook.session.binding(id).path.exists());
    Ok(Reply::telling(agents.map(|agent| hook.receipt(agent)).collect::<Result<_>>()?))
}

pub fn end(hook: &mut Hook) -> Result<Reply> {
    // The log is sealed whatever has become of the contract.
    let warning = hook.hold().ok().and_then(|held| hook.observe(&held, false, &|_, _| true));
    hook.record_once(Record { warnings: warning.into_iter().collect(), ..hook.record(None) })?;
    let mut log = hook.lock()?;
    hook.session.end_launches(&hook.key, |_| true)?;
    log.seal().map(|()| Reply::default())
}

impl Hook<'_> {
    /// Appends the record, unless another installation of the hook has. Returns whether it did.
    fn record_once(&self, mut record: Record) -> Result<bool> {
        let mut log = self.lock()?;
        let first = self.is_first(&mut record, &log);
        if first {
            log.append(record)?;
        }
        Ok(first)
    }

    /// Starts the agent's clock again. With `create`, one that has none gets one.
    fn restart_clock(&self, create: bool) -> Result<()> {
        let (_lock, file) = (self.lock()?, self.session.tally(self.agent));
        let Some(tally) = file.read::<Tally>(&self.key)?.or_else(|| create.then(Tally::default)) else {
            return Ok(());
        };
        file.write(&Tally { started: clock::millis(SystemTime::now()), ..tally }, &self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lesson_is_short_and_its_block_is_valid() {
        let lesson = [LESSON[0], BLOCK_FORM, LESSON[1]].join("\n");
        assert!(lesson.split_whitespace().count() < 150);
        assert!(crate::contract::Block::of_task(&lesson).unwrap().is_some());
    }
}
