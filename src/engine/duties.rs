//! What is due when an agent ends: `output`, `must_write` and `must_run`.
//!
//! An agent that has not delivered is sent back, at most [`STOP_RETRIES`] times. Then it may stop,
//! and its receipt says what is unmet.

use anyhow::Result;

use super::before::Followed;
use super::binding::Held;
use super::story::{Agent, Story};
use super::{Answer, Caller, Engine, Knowledge, Response, Stop, ToolCall};
use crate::contract::{Chain, Mode, Terms};
use crate::journal::Mask;
use crate::journal::entry::{CallRef, Fact, Judged, Objection, Outcome, Ruling};
use crate::judge::{self, Code, Denial, Done};
use crate::limits::STOP_RETRIES;
use crate::text::count;

/// What an agent still owes.
#[derive(Default)]
struct Owed {
    /// To any link.
    open: Vec<Denial>,
    /// To the links that are enforced.
    enforced: Vec<Denial>,
    /// What is amiss in its answer and does not refuse it.
    warnings: Vec<String>,
}

impl Engine<'_> {
    pub(super) fn stopping(&mut self, caller: &Caller, stop: &Stop) -> Result<Response> {
        if self.is_hosts_own(caller) {
            return Ok(Response::default());
        }
        let held = self.hold(caller)?;
        let turn = self.journal.begin(&held.agent)?;
        if super::session::is_repeat(&turn, &stop.delivery)? {
            return Ok(Response::default());
        }
        // A child's report may have come since its last call, and the receipt would never be read.
        if !self.host.abilities().announces_reports {
            let mail = self.journal.take_mail(&held.agent)?;
            if !mail.is_empty() {
                return Ok(Response::telling(mail));
            }
        }
        let mut warnings = self.changes_at_stop(&held, stop);
        if held.agent.is_main()
            && let Some(tasks) = &stop.tasks
        {
            warnings.extend(self.end_the_killed(&self.missing_from(tasks)));
        }

        let mut owed = Owed::default();
        let mut goes_back = false;
        if held.chain.any(Terms::have_duties) {
            let tally = self.journal.tally(&held.agent)?.unwrap_or_default();
            // An answer that was given in a call has been checked, and cannot be given again.
            let answer = if tally.handed_back { None } else { Some(stop.answer.as_str()) };
            owed = self.owed(answer, &held)?;
            goes_back = answer.is_some()
                && self.host.abilities().sends_back
                && tally.retries < STOP_RETRIES
                && self.can_mend(&owed, caller, &held)?;
            self.update_tally(&held.agent, caller.time, |tally| {
                tally.handed_back = false;
                tally.retries = if goes_back { tally.retries + 1 } else { 0 };
            })?;
        }

        let outcome = if goes_back {
            Outcome::Retry
        } else if stop.commands_go_on {
            Outcome::Background
        } else {
            Outcome::Ok
        };
        warnings.append(&mut owed.warnings);
        let stopped = Fact::Stopped { outcome, ruling: owed.ruling(), delivery: stop.delivery.clone() };
        turn.commit(held.entry(stopped).with_warnings(warnings), &Mask::of(&held.chain))?;
        if goes_back {
            return Ok(Response { answer: Answer::SendBack(owed.denial()), ..Response::default() });
        }
        let notice = self.release(&held, outcome)?;
        let mut notices = Vec::new();
        // An agent in a process of its own has a screen of its own too.
        if self.host.works_for_another_session() {
            notices.extend(notice);
        }
        if held.agent.is_main() && !owed.enforced.is_empty() {
            let terms = count(owed.enforced.len(), "term");
            notices.push(format!("sdc: the session's contract has {terms} unmet. Run `sdc audit`."));
        }
        Ok(Response { notices, ..Response::default() })
    }

    /// A host has agents of its own, which have no type and make no call. They stop too.
    fn is_hosts_own(&self, caller: &Caller) -> bool {
        !caller.agent.is_main()
            && caller.agent_type.is_empty()
            && !self.journal.is_bound(&caller.agent)
            && self.host.origin(&caller.agent).is_none()
    }

    /// What is still due from an agent that will give no answer.
    pub(super) fn left_undone(&self, held: &Held) -> Result<Ruling> {
        if !held.chain.any(Terms::have_duties) {
            return Ok(Ruling::Allowed);
        }
        let has_answered = self.journal.tally(&held.agent)?.is_some_and(|tally| tally.handed_back);
        Ok(self.owed(if has_answered { None } else { Some("") }, held)?.ruling())
    }

    /// Checks an answer that is given in a call. `earlier` is what the same call got before.
    pub(super) fn hand_back(
        &self,
        caller: &Caller,
        call: &ToolCall,
        answer: &str,
        held: &Held,
        earlier: Option<&Ruling>,
    ) -> Result<Followed> {
        if self.setting.knowledge != Knowledge::Live || !held.chain.any(Terms::have_duties) {
            return Ok(Followed::telling(Vec::new()));
        }
        if self.journal.session_on_disk().is_some() {
            // A change that may be its own must not wait for another agent's command to return. If this
            // fails, it does so again at the agent's stop, which reports it.
            let _ = self.publish_for(&held.agent);
        }
        let owed = self.owed(Some(answer), held)?;
        // The same event gets the same answer, and uses up no retry.
        if earlier.is_some() && !owed.enforced.is_empty() {
            return Ok(Followed::refused(owed.denial(), Mode::Enforce));
        }
        let retries = self.journal.tally(&held.agent)?.unwrap_or_default().retries;
        let goes_back = retries < STOP_RETRIES && self.can_mend(&owed, caller, held)?;
        self.update_tally(&held.agent, caller.time, |tally| {
            tally.retries += u32::from(goes_back);
            tally.handed_back = !goes_back;
        })?;
        if goes_back {
            return Ok(Followed::refused(owed.denial(), Mode::Enforce));
        }
        // The answer is not looked at again when the agent stops, so its fault is recorded now.
        if let Some(fault) = owed.open.iter().find(|denial| denial.code == Code::OutputSchemaMismatch) {
            let call = CallRef { id: None, ..call.reference() };
            let judged = Judged { call, ruling: Ruling::Observed(fault.into()), ..Judged::default() };
            self.journal.lock()?.commit(held.entry(Fact::Judged(judged.into())), &Mask::of(&held.chain))?;
        }
        Ok(Followed::warning(owed.warnings))
    }

    fn owed(&self, answer: Option<&str>, held: &Held) -> Result<Owed> {
        let done = self.done(held)?;
        let (open, warnings) = open_duties(answer, &done, &held.chain);
        let (enforced, _) = open_duties(answer, &done, &held.chain.enforced());
        Ok(Owed { open, enforced, warnings })
    }

    fn done(&self, held: &Held) -> Result<Done> {
        let story = Story::from_journal(&self.journal, held.offset())?;
        let ran = story.agent(&held.agent).map(Agent::rules_met).unwrap_or_default();
        Ok(Done { ran, written: self.delivered(&story, held) })
    }

    /// Whether sending the agent back can help. One that may only report back can mend only its answer.
    fn can_mend(&self, owed: &Owed, caller: &Caller, held: &Held) -> Result<bool> {
        let Some(first) = owed.enforced.first() else { return Ok(false) };
        let spent = self.spent(held, caller.time)?;
        Ok(first.code == Code::OutputSchemaMismatch
            || judge::exhausted(&held.chain.enforced(), &spent).is_none())
    }
}

/// The terms that are not met, the answer's shape first, and the warnings about the answer.
fn open_duties(answer: Option<&str>, done: &Done, chain: &Chain) -> (Vec<Denial>, Vec<String>) {
    let mut open = Vec::new();
    let mut warnings = Vec::new();
    match answer.map(|answer| judge::check_answer(answer, chain)) {
        Some(Ok(found)) => warnings = found,
        Some(Err(denial)) => open.push(denial),
        None => {}
    }
    open.extend(judge::unmet(done, chain));
    (open, warnings)
}

impl Owed {
    fn ruling(&self) -> Ruling {
        let Some(first) = self.open.first() else { return Ruling::Allowed };
        let lines: Vec<_> = self.open.iter().map(Denial::summary).collect();
        let mode = if self.enforced.is_empty() { Mode::Observe } else { Mode::Enforce };
        Ruling::refusal(Objection { code: first.code.into(), detail: lines.join("\n") }, mode)
    }

    /// One denial for all that it is sent back for.
    fn denial(&self) -> Denial {
        let code = self.enforced.first().map_or(Code::Unmet, |first| first.code);
        let details: Vec<_> = self.enforced.iter().map(Denial::summary).collect();
        Denial::new(code, details.join("\nAlso: ")).advice(
            "Put that right, then give your whole answer again: only your last message is passed on. \
             If it cannot be done, say why in it.",
        )
    }
}
