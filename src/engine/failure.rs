//! The response when sdc itself fails: a restricted subagent is denied, and everyone else goes on.

use anyhow::{Result, anyhow};

use super::{Answer, Engine, Event, Happening, Host, Response, Setting, ToolCall, locate, notices, screen};
use crate::analysis::Workspace;
use crate::analysis::call::Work;
use crate::contract::{Block, Mode};
use crate::files::LockTimeout;
use crate::ids::AgentId;
use crate::journal::Mask;
use crate::journal::entry::{Entry, Fact, Judged, Ruling};
use crate::journal::log::{Clue, Depth};
use crate::journal::store::{Binding, Fault, Launch, Session, Standing};
use crate::judge::Denial;
use crate::limits::DELEGATION_DEPTH;
use crate::text::plain;

/// The response to an event that ended in `error`. The log is told, if it can be.
pub fn fail(event: &Event, host: &dyn Host, setting: &Setting, error: &anyhow::Error) -> Response {
    let response = respond(event, host, setting, error);
    if let Happening::Before(call) = &event.happening
        // Waiting for a lock again could outlast the host's patience, and the refusal with it.
        && !error.is::<LockTimeout>()
    {
        // The cause may well be that nothing can be written.
        let _ = Engine::open(event, host, setting)
            .and_then(|engine| engine.record_failure(&event.caller.agent, call, &response.answer, error));
    }
    if !event.caller.agent.is_main()
        && let Ok((_, home)) = locate(event, host)
    {
        for line in &response.notices {
            let _ = notices::alert(&home, &event.caller.agent, line);
        }
    }
    response
}

/// The response to an event that cannot be finished, after a panic or at the deadline. Locks may be
/// held, so nothing is recorded.
pub fn give_up(event: &Event, host: &dyn Host, setting: &Setting, cause: &str) -> Response {
    respond(event, host, setting, &anyhow!("{cause}"))
}

fn respond(event: &Event, host: &dyn Host, setting: &Setting, error: &anyhow::Error) -> Response {
    let cause = plain(&format!("{error:#}")).into_owned();
    let is_subagent = !event.caller.agent.is_main();
    let is_restricted =
        setting.session_contract.is_some() || (is_subagent && may_be_restricted(event, host).unwrap_or(true));
    let mut response =
        Response { notices: vec![format!("sdc: {cause}. Run `sdc doctor`.")], ..Response::default() };
    match &event.happening {
        Happening::Before(call) => {
            let work = &call.call.work;
            if sets_terms(event, host, work) || (is_restricted && !reports_back(event, host, work)) {
                let code = Fault::code_of(error);
                let advice = if is_subagent {
                    "Do not work around this. Stop, and report it to whoever started you."
                } else {
                    "Tell the user, who can run `sdc doctor`."
                };
                let denial = Denial::new(code, format!("this call cannot be checked: {cause}."));
                response.answer = Answer::Deny(denial.advice(advice));
            }
        }
        Happening::After(call, result) if is_restricted && matches!(call.call.work, Work::Search { .. }) => {
            let withhold = |output| screen::withheld(host, output, "sdc could not check this result");
            response.output = result.output.and_then(withhold);
        }
        _ => {}
    }
    response
}

impl Engine<'_> {
    fn record_failure(
        &self,
        agent: &AgentId,
        call: &ToolCall,
        answer: &Answer,
        error: &anyhow::Error,
    ) -> Result<()> {
        let mut judged = Judged { call: call.reference(), maker: call.maker, ..Judged::default() };
        let mut warnings = Vec::new();
        match answer {
            Answer::Deny(denial) => judged.ruling = Ruling::Denied(denial.into()),
            _ => warnings.push(plain(&format!("{error:#}")).into_owned()),
        }
        let mut locked = self.journal.lock()?;
        let is_same = |entry: &Entry| matches!(&entry.fact, Fact::Judged(other) if other.ruling.code() == judged.ruling.code());
        if let Some(id) = &judged.call.id
            && locked.find(Clue::Call(id), Depth::Recent, is_same)?.is_some()
        {
            return Ok(());
        }
        locked
            .commit(Entry::new(agent, Fact::Judged(judged.into())).with_warnings(warnings), &Mask::default())
    }
}

/// Whether the call only tells the agent's parent, which is how it can say that sdc has failed.
fn reports_back(event: &Event, host: &dyn Host, work: &Work) -> bool {
    match work {
        Work::Report { .. } => true,
        Work::Message { to, .. } => {
            to.is_main || parent(event, host).is_some_and(|parent| parent.as_str() == to.address)
        }
        _ => false,
    }
}

fn parent(event: &Event, host: &dyn Host) -> Option<AgentId> {
    let (_, session) = locate(event, host).ok()?;
    session.binding(&event.caller.agent).peek::<Binding>().ok()??.parent
}

/// Whether the call delegates under terms that would now be dropped.
fn sets_terms(event: &Event, host: &dyn Host, work: &Work) -> bool {
    match work {
        Work::Delegate(delegation) => {
            let standing = locate(event, host).and_then(|(workspace, _)| Standing::read(&workspace));
            let policy = standing.unwrap_or_default().policy;
            policy.mode == Mode::Enforce && (policy.require_contract || has_block(&delegation.prompt))
        }
        Work::Message { text, .. } => Block::of_message(text) != Ok(None),
        _ => false,
    }
}

/// Whether a prompt has a contract block, or an attempt at one.
fn has_block(prompt: &str) -> bool {
    Block::of_task(prompt) != Ok(None)
}

/// A guess about a subagent from whatever can still be read, erring towards yes.
fn may_be_restricted(event: &Event, host: &dyn Host) -> Result<bool> {
    let (workspace, session) = locate(event, host)?;
    let file = session.binding(&event.caller.agent);
    // While there is a key, a binding that was edited says nothing.
    let binding = match session.project.store.existing_key() {
        Ok(Some(key)) => file.read::<Binding>(&key)?,
        _ => file.peek()?,
    };
    match binding {
        Some(binding) if binding.mode == Mode::Observe => Ok(false),
        Some(binding) => is_restricted(binding, &session),
        None => may_get_terms(event, host, &session, &workspace),
    }
}

/// An amendment may have restricted one of its parents since it was bound.
fn is_restricted(mut binding: Binding, session: &Session) -> Result<bool> {
    for _ in 0..DELEGATION_DEPTH {
        if binding.restricted {
            break;
        }
        let Some(parent) = &binding.parent else { return Ok(false) };
        let Some(above) = session.binding(parent).peek()? else { break };
        binding = above;
    }
    Ok(true)
}

/// Whether an agent that is not bound yet might have been bound to any terms.
fn may_get_terms(event: &Event, host: &dyn Host, session: &Session, workspace: &Workspace) -> Result<bool> {
    let agent = &event.caller.agent;
    let standing = Standing::read(workspace)?;
    if standing.policy.mode == Mode::Observe {
        return Ok(false);
    }
    let origin = host.origin(agent).unwrap_or_default();
    if standing.links_for(origin.type_of(&event.caller)).iter().any(|link| link.terms.restrict()) {
        return Ok(true);
    }
    for file in session.all_sealed(Session::LAUNCHES)? {
        if let Some(launch) = file.peek::<Launch>()?
            && (launch.restricted || (launch.may_set_terms && origin.in_workflow))
            && origin.call.as_ref().is_none_or(|call| *call == launch.call)
        {
            return Ok(true);
        }
    }
    if let Some(parent) = &origin.parent
        && session.binding(parent).peek::<Binding>()?.is_some_and(|parent| parent.restricted)
    {
        return Ok(true);
    }
    for address in [Some(agent.as_str()), origin.name.as_deref()].into_iter().flatten() {
        if !crate::files::list(&session.project.waiting_for(address))?.is_empty() {
            return Ok(true);
        }
    }
    Ok(host.prompt(agent).is_some_and(|prompt| has_block(&prompt)))
}
