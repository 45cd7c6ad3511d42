//! What the hook answers when sdc itself fails: a restricted subagent is denied, and everyone else goes on.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use memchr::memmem;

use super::{CONTRACT_VAR, EVENT, Hook, answer, kind_of, locate};
use crate::analysis::Workspace;
use crate::cli::complain;
use crate::contract::{Block, Mode};
use crate::hosts::claude::event::{Event, Object, Reply};
use crate::hosts::claude::meta::Subagents;
use crate::journal::log::Kind;
use crate::journal::store::{Binding, Fault, Launch, Session, Standing};
use crate::judge::{Code, Denial};
use crate::places;
use crate::text::plain;

/// Answers an event that cannot be parsed. It is let through only if it is plainly not a subagent's call.
pub fn unreadable(bytes: &[u8], cause: &str) -> ExitCode {
    let has = |text: &str| memmem::find(bytes, text.as_bytes()).is_some();
    let (is_call, is_named) =
        (has("\"PreToolUse\"") || has("\"PreSkillShellCommand\""), has("\"hook_event_name\""));
    let delegates = has("\"Agent\"") || has("\"Task\"");
    let is_mains = has("\"tool_input\"")
        && !has("\"agent_id\"")
        && !delegates
        && places::from_env(CONTRACT_VAR).is_none();
    if is_named && (!is_call || is_mains) {
        return answer(
            Reply {
                warning: Some(format!("sdc: {}. It was not checked or recorded.", plain(cause))),
                ..Reply::default()
            },
            "",
        );
    }
    complain(format_args!("sdc: {cause}. The call is refused, since it may be a restricted subagent's."));
    ExitCode::from(2)
}

/// Answers and exits from wherever the hook has got to.
pub fn give_up(cause: &str) {
    let event =
        EVENT.get().and_then(|text| serde_json::from_str::<Event>(text.trim_start_matches('\u{FEFF}')).ok());
    let status = event.map(|event| answer(reply(&event, &anyhow!("{cause}"), false), &event.hook_event_name));
    std::process::exit(if status == Some(ExitCode::SUCCESS) { 0 } else { 2 });
}

/// The reply to an event that ended in `error`. With `record`, the log is told if it can be.
pub fn reply(event: &Event, error: &anyhow::Error, record: bool) -> Reply {
    let cause = plain(&format!("{error:#}")).into_owned();
    let code = error.downcast_ref::<Fault>().map_or(Code::Unbound, |fault| fault.code);
    let kind = kind_of(event);
    let is_call = matches!(kind, Kind::PreToolUse | Kind::PreSkillShellCommand);
    let reports_back = matches!(event.tool(), "SubagentHandback" | "StructuredOutput");
    let restricted = places::from_env(CONTRACT_VAR).is_some()
        || may_be_restricted(event).unwrap_or(event.subagent().is_some());
    let refused = is_call && !reports_back && (restricted || sets_terms(event));
    let advice = match event.subagent() {
        Some(_) => "Do not work around this. Stop, and report it to whoever started you.",
        None => "Tell the user, who can run `sdc doctor`.",
    };
    let denial = Denial::new(code, format!("this call cannot be checked: {cause}.")).advice(advice);
    if record
        && is_call
        && !cause.contains("lock")
        && let Ok(hook) = Hook::open(event)
    {
        let mut record = hook.record(None);
        if refused {
            record.deny(&denial)
        } else {
            record.warnings.push(cause.clone())
        }
        // The cause may well be that nothing can be written.
        let _ = hook.lock().and_then(|mut log| {
            match record
                .tool_use_id
                .as_ref()
                .and_then(|call| log.recent("tool_use_id", call, |twin| twin.code == record.code))
            {
                Some(_) => Ok(()),
                None => log.append(record),
            }
        });
    }
    let mut reply = if refused { Reply::deny(denial) } else { Reply::default() };
    if restricted && kind == Kind::PostToolUse && event.tool() == "Grep" {
        reply.output = super::results::withheld(event, "sdc could not check this result");
    }
    reply.warning = Some(format!("sdc: {cause}. Run `sdc doctor`."));
    reply
}

/// Whether the call delegates under terms that would now be dropped.
fn sets_terms(event: &Event) -> bool {
    let input = Object::of(event.tool_input);
    match event.tool() {
        "Agent" | "Task" => {
            let standing = locate(event).and_then(|(_, workspace, _)| Standing::read(&workspace));
            let observes = standing.as_ref().is_ok_and(|standing| standing.policy.mode == Mode::Observe);
            let demands = standing.is_ok_and(|standing| standing.policy.require_contract);
            !observes && (demands || Block::of_task(&input.text("prompt").unwrap_or_default()) != Ok(None))
        }
        "SendMessage" => Block::of_message(&input.text("message").unwrap_or_default()) != Ok(None),
        _ => false,
    }
}

/// A guess from whatever can still be read, erring towards yes.
fn may_be_restricted(event: &Event) -> Result<bool> {
    let Some(agent) = event.subagent() else { return Ok(false) };
    let (session, workspace, _) = locate(event)?;
    if let Ok(Some(key)) = session.project.store.existing_key() {
        // A binding that was edited says nothing.
        session.binding(agent).read::<Binding>(&key)?;
    }
    match session.binding(agent).peek::<Binding>()? {
        Some(binding) => Ok(binding.mode == Mode::Enforce && is_restricted(&binding, &session, 0)?),
        None => before_binding(event, agent, &session, &workspace),
    }
}

/// An amendment may have restricted one of its parents since it was bound.
fn is_restricted(binding: &Binding, session: &Session, depth: usize) -> Result<bool> {
    let Some(parent) = binding.parent.as_ref().filter(|_| !binding.restricted) else {
        return Ok(binding.restricted);
    };
    let above = session.binding(parent).peek::<Binding>()?.filter(|_| depth < 64);
    above.map_or(Ok(true), |above| is_restricted(&above, session, depth + 1))
}

fn before_binding(event: &Event, agent: &str, session: &Session, workspace: &Workspace) -> Result<bool> {
    let standing = Standing::read(workspace)?;
    if standing.policy.mode == Mode::Observe {
        return Ok(false);
    }
    let subagents = Subagents::of(event.transcript_path.as_deref());
    let meta = subagents.meta(agent).unwrap_or_default();
    let mut launches = Vec::new();
    for file in session.all_sealed("launches")? {
        launches.extend(file.peek::<Launch>()?);
    }
    let may_be_its_own = |launch: &Launch| meta.tool_use_id.as_ref().is_none_or(|call| *call == launch.call);
    let is_awaited = |name: &str| session.project.waiting(name).map_or(true, |waiting| !waiting.is_empty());
    let parent = meta
        .parent_agent_id
        .as_ref()
        .map(|parent| session.binding(parent).peek::<Binding>())
        .transpose()?
        .flatten();
    Ok(standing
        .links_for(event.agent_type.as_deref().unwrap_or_default())
        .iter()
        .any(|link| link.terms.restrict())
        || launches.iter().any(|launch| launch.restricted && may_be_its_own(launch))
        || parent.is_some_and(|parent| parent.restricted)
        || [Some(agent), meta.name.as_deref()].into_iter().flatten().any(is_awaited)
        || subagents.prompt(agent).is_some_and(|prompt| Block::of_task(&prompt) != Ok(None)))
}
