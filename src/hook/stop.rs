//! SubagentStop, Stop and `SubagentHandback`: what is due when an agent ends.

use anyhow::Result;

use super::{Held, Hook};
use crate::contract::{Mode, Source, Terms};
use crate::history::Kept;
use crate::hosts::claude::event::{Object, Reply, text_of};
use crate::hosts::claude::meta::Subagents;
use crate::journal::log::{Appender, Kind, Logged, Outcome, Record};
use crate::journal::store::{Binding, MAIN};
use crate::judge::{self, Denial, Done, Spent, Verdict};
use crate::kernel::Ticket;
use crate::limits::STOP_RETRIES;
use crate::report::{self, Story};

pub fn handle(hook: &mut Hook) -> Result<Reply> {
    let is_known = |agent| {
        hook.session.binding(agent).path.exists()
            || Subagents::of(hook.event.transcript_path.as_deref()).meta(agent).is_some()
    };
    // The client's internal agents stop too.
    if hook.kind == Kind::SubagentStop
        && (hook.agent == MAIN
            || (hook.event.agent_type.as_deref().is_none_or(str::is_empty) && !is_known(hook.agent)))
    {
        return Ok(Reply::default());
    }
    let held = hook.hold()?;
    let mut record = hook.record(Some(&held));
    let tasks: Vec<serde_json::Value> =
        hook.event.background_tasks.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    let commands_go_on = tasks.iter().any(|task| task.get("command").is_some());
    if held.binding.is_some() {
        record
            .warnings
            .extend(hook.observe(&held, false, &|_, agent| agent == hook.agent && !commands_go_on));
    }
    Ticket::withdraw(&hook.session, hook.agent)?;
    let mut log = hook.lock()?;
    if !hook.is_first(&mut record, &log) {
        return Ok(Reply::default());
    }
    record.outcome = Some(if commands_go_on { Outcome::Background } else { Outcome::Ok });
    if held.chain.any(Terms::have_duties) {
        let mut tally = hook.tally()?;
        let answer =
            (!std::mem::take(&mut tally.handed_back)).then(|| text_of(hook.event.last_assistant_message));
        let open = hook.open_duties(answer.as_deref(), &held, &mut record)?;
        let again = !open.is_empty()
            && answer.is_some()
            && tally.retries < STOP_RETRIES
            && hook.can_mend(&open, &held);
        tally.retries = if again { tally.retries + 1 } else { 0 };
        hook.session.tally(hook.agent).write(&tally, &hook.key)?;
        if let Some(first) = open.first() {
            record.deny(first);
            record.detail = open.iter().map(Denial::summary).collect::<Vec<_>>().join("\n");
            record.observed = held.mode == Mode::Observe;
        }
        if again {
            log.append(Record { outcome: Some(Outcome::Retry), ..record })?;
            return Ok(Reply { block: Some(sent_back(&open).to_string()), ..Reply::default() });
        }
    }
    log.append(record)?;
    // A call that its agent has outlived without an event of its own never ran.
    hook.session.end_launches(&hook.key, |launch| {
        launch.agent.as_deref() == Some(hook.agent)
            || (launch.parent == hook.agent && launch.agent.is_none() && launch.tool != "Workflow")
    })?;
    drop(log);
    if let Some(parent) = held.binding.filter(|binding| binding.background).and_then(|binding| binding.parent)
    {
        hook.session.post(&parent, hook.agent, &hook.receipt(hook.agent)?)?;
    }
    Ok(Reply::default())
}

/// One denial for all that is open.
fn sent_back(open: &[Denial]) -> Denial {
    let details: Vec<_> = open.iter().map(Denial::summary).collect();
    Denial::new(open[0].code, details.join("\nAlso: "))
        .advice("Put that right, then give your whole answer again: only your last message is passed on. If it cannot be done, say why in it.")
}

impl Hook<'_> {
    /// The terms that are not met. An answer that is left out has been checked before.
    fn open_duties(&self, answer: Option<&str>, held: &Held, record: &mut Record) -> Result<Vec<Denial>> {
        let story = Story::read_from(&self.log, held.binding.as_ref().map_or(0, |binding| binding.offset))?;
        // What its children wrote counts, since delegating is a way of getting it done.
        let agents = story
            .agent(self.agent)
            .into_iter()
            .chain(story.beneath(self.agent).into_iter().map(|(_, agent)| agent));
        let written =
            agents.flat_map(|agent| &agent.written).map(|path| Logged::real(path, self.workspace.project()));
        let done = Done {
            written: written.map(|real| self.workspace.placed(&real)).collect(),
            ran: story.agent(self.agent).map(|agent| agent.ran.clone()).unwrap_or_default(),
        };
        let mut open = judge::unmet(&done, &held.chain);
        match answer.map(|answer| judge::check_answer(answer, &held.chain)) {
            Some(Ok(warnings)) => record.warnings.extend(warnings),
            Some(Err(denial)) => open.insert(0, denial),
            None => {}
        }
        Ok(open)
    }

    /// Whether sending the agent back can help: one that may only report back can mend only its answer.
    fn can_mend(&self, open: &[Denial], held: &Held) -> bool {
        let enforced = held.mode == Mode::Enforce
            || held.chain.links.iter().any(|link| link.source == Source::Session && link.terms.have_duties());
        let spent = self.tally().map_or_else(|_| Spent::default(), |tally| self.spent(&tally));
        let any_call = judge::judge(&Default::default(), &held.chain, &spent);
        let finished = matches!(any_call, Verdict::Deny(denial) if denial.code == judge::Code::OverBudget)
            || self.session.project.store.check_revoked(&held.chain.links).is_err();
        enforced && (!finished || open[0].code == judge::Code::OutputSchemaMismatch)
    }

    /// Checks a report that is handed back by a call. The log's lock is held.
    pub(super) fn hand_back(
        &self,
        input: &Object,
        held: &Held,
        record: &mut Record,
        log: &mut Appender,
    ) -> Result<Option<Denial>> {
        if !held.chain.any(Terms::have_duties) {
            return Ok(None);
        }
        let (mut tally, open) = (
            self.tally()?,
            self.open_duties(Some(&input.text("message").unwrap_or_default()), held, record)?,
        );
        let again = !open.is_empty() && tally.retries < STOP_RETRIES && self.can_mend(&open, held);
        (tally.retries, tally.handed_back) = (tally.retries + u32::from(again), !again);
        self.session.tally(self.agent).write(&tally, &self.key)?;
        if let Some(denial) =
            open.first().filter(|denial| !again && denial.code == judge::Code::OutputSchemaMismatch)
        {
            let mut failed = Record { tool_use_id: None, observed: true, ..self.record(Some(held)) };
            failed.deny(denial);
            log.append(failed)?;
        }
        Ok(again.then(|| sent_back(&open)))
    }

    pub(super) fn receipt(&self, agent: &str) -> Result<String> {
        let offset =
            self.session.binding(agent).read::<Binding>(&self.key)?.map_or(0, |binding| binding.offset);
        Ok(report::receipt(&Story::read_from(&self.log, offset)?, agent, &Kept::of(&self.session)))
    }
}
