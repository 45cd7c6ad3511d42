//! A call that has run: record what it did, withhold what may not be seen, and give receipts.

use anyhow::Result;

use super::binding::Held;
use super::refs::Ended;
use super::screen::Screened;
use super::{CallResult, Caller, Engine, Launched, Response, ToolCall};
use crate::effect::{Action, Effect};
use crate::files;
use crate::history::Returned;
use crate::ids::{AgentId, CallId};
use crate::journal::Mask;
use crate::journal::entry::{Ending, Entry, Fact, Finished, Judged, Logged, Outcome};
use crate::journal::log::Clue;
use crate::journal::store::Launch;
use crate::judge::{Code, Denial, Spent, Verdict, judge};

/// A call that has run, beside what sdc knew of it before.
pub(super) struct Review<'a> {
    pub call: &'a ToolCall<'a>,
    pub result: &'a CallResult<'a>,
    /// How it was judged, if it was.
    pub start: Option<Judged>,
    /// What it did, if that is not what was judged: another hook rewrote it, or sdc never saw it.
    pub unjudged: Option<Action>,
    pub outcome: Outcome,
    pub slip: Option<Slip>,
}

/// How a call got past sdc.
pub(super) enum Slip {
    /// Holds what the denial said.
    RanThoughDenied(String),
    Rewritten(Denial),
    NeverJudged(Denial),
    /// The kernel layer should have taken it on.
    Unconfined,
}

impl Engine<'_> {
    pub(super) fn after(
        &mut self,
        caller: &Caller,
        call: &ToolCall,
        result: &CallResult,
    ) -> Result<Response> {
        let began = result.took.map(Returned::began_before);
        let held = self.hold(caller)?;
        let unended = self.end_the_killed(&result.killed);
        let turn = self.journal.begin(&held.agent)?;
        let reference = call.reference();
        let mut start = None;
        let mut is_repeat = false;
        if let Some(id) = &reference.id {
            start = self.journal.lock()?.judgement_of(&held.agent, id)?;
            let is_end =
                |entry: &Entry| matches!(&entry.fact, Fact::Finished(end) if end.ending == result.ending);
            is_repeat = turn.earlier(Clue::Call(id), is_end)?.is_some();
        }
        let held = self.as_agreed(&held, start.as_ref()).unwrap_or(held);
        let review = self.review(caller, call, result, start, &held)?;
        let Screened { output, notes } = self.screen(caller, &review, &held)?;
        if is_repeat {
            // The host takes the result of whichever installation answers last.
            return Ok(Response { output, ..Response::default() });
        }

        let arguments = review.unjudged.as_ref().map(|action| action.texts.as_slice());
        let mask = Mask::of(&held.chain).with_arguments(arguments.unwrap_or_default());
        let mut seen = self.changes_after(&review, &held)?;
        let may_move_refs =
            call.call.shell_line().is_some() || review.start.as_ref().and_then(Judged::unknown).is_some();
        if may_move_refs && let Some(id) = &reference.id {
            seen.warnings.extend(self.record_refs(Ended::Call { call: id, outcome: review.outcome, began }));
        }
        let flag = review.slip.as_ref().map(|slip| mask.text(&slip.describe()));
        let mut response = Response { output, context: notes.clone(), ..Response::default() };
        response.context.extend(flag.iter().map(|flag| format!("sdc: flagged: {flag}")));
        response.notices.extend(seen.warnings.iter().map(|warning| format!("sdc: {warning}")));

        let finished = Finished {
            call: reference,
            ending: result.ending,
            outcome: review.outcome,
            changes: seen.changes,
            flag,
            note: notes.join(" "),
        };
        turn.commit(
            held.entry(Fact::Finished(finished)).with_warnings(seen.warnings).with_warnings(unended),
            &mask,
        )?;

        if let Some(id) = &call.id
            && let Some(launched) = &result.launched
            && let Some(child) = self.follow_launch(id, launched, result.ending)?
        {
            let childs_home = self.at_other_home(&child)?;
            response.context.push(childs_home.as_ref().unwrap_or(self).receipt(&child)?);
        }
        response.context.extend(self.journal.take_mail(&held.agent)?);
        Ok(response)
    }

    fn review<'a>(
        &self,
        caller: &Caller,
        call: &'a ToolCall,
        result: &'a CallResult,
        start: Option<Judged>,
        held: &Held,
    ) -> Result<Review<'a>> {
        let unjudged = self.unjudged(caller, call, start.as_ref(), held)?;
        let refusal = unjudged.as_ref().and_then(|action| {
            match judge(action, &held.chain.enforced(), &Spent::default()).verdict {
                Verdict::Deny(denial) => Some(denial),
                // What the user was asked about passes by now, so nobody was asked about this.
                Verdict::Ask(denial)
                    if matches!(denial.code, Code::OutOfScopeRead | Code::OutOfScopeWrite) =>
                {
                    Some(denial)
                }
                Verdict::Pass | Verdict::Ask(_) => None,
            }
        });
        // What a subagent leaves running is still its work.
        let is_detached = !held.agent.is_main() && start.as_ref().is_some_and(|start| start.detached);
        let outcome = if is_detached { Outcome::Background } else { result.outcome };
        // A tool that fails has done nothing, but a command that fails has run.
        let did_run = result.ending == Ending::Result || call.call.shell_line().is_some();

        let slip = match (&start, refusal) {
            (Some(start), _) if did_run && !start.ruling.lets_through() => {
                start.ruling.denial().map(|denial| Slip::RanThoughDenied(denial.detail.clone()))
            }
            (Some(_), Some(denial)) => Some(Slip::Rewritten(denial)),
            (None, Some(denial)) => Some(Slip::NeverJudged(denial)),
            (Some(start), None) if self.is_unconfined(start, outcome) => Some(Slip::Unconfined),
            (_, None) => None,
        };
        Ok(Review { call, result, start, unjudged, outcome, slip })
    }

    /// What the call did, unless that is what was judged.
    fn unjudged(
        &self,
        caller: &Caller,
        call: &ToolCall,
        start: Option<&Judged>,
        held: &Held,
    ) -> Result<Option<Action>> {
        let Some(start) = start else { return self.analyse(caller, &call.call, held).map(Some) };
        // A command's effects depend on the disk before it ran, so it is known by its text.
        if let Some(line) = call.call.shell_line()
            && start.digest == Some(files::short_digest(line.command.as_bytes()))
        {
            return Ok(None);
        }
        let action = self.analyse(caller, &call.call, held)?;
        let effects = Mask::of(&held.chain).effects(&self.logged_effects(&action, held));
        let same_paths =
            effects.iter().filter_map(Logged::path).eq(start.effects.iter().filter_map(Logged::path));
        let is_same = call.call.shell_line().is_none() && same_paths;
        Ok(if is_same { None } else { Some(action) })
    }

    /// Follows up a call that starts agents, and returns the agent if it has finished.
    fn follow_launch(&self, call: &CallId, launched: &Launched, ending: Ending) -> Result<Option<AgentId>> {
        let locked = self.journal.lock()?;
        let launch = self.journal.launch(call)?;
        if launched.is_running {
            if let Some(launch) = launch {
                let agent = launched.agent.clone().or(launch.agent);
                locked.save_launch(&Launch { agent, background: true, ..launch })?;
            }
            return Ok(None);
        }
        locked.end_launch(call)?;
        if launched.agent.is_none() && ending == Ending::Error {
            // The call failed without naming its agent, which may have done work all the same.
            return Ok(launch.and_then(|launch| launch.agent));
        }
        Ok(launched.agent.clone())
    }
}

impl Review<'_> {
    /// Whether the call should not have run, and its result may hold what the agent may not see.
    pub fn has_leaked(&self) -> bool {
        let only_writes =
            |effects: &[Effect]| effects.iter().all(|effect| matches!(effect, Effect::Write(_)));
        match (&self.slip, &self.unjudged, &self.start) {
            (None | Some(Slip::Unconfined), ..) => false,
            (_, Some(action), _) => !only_writes(&action.effects),
            (_, None, Some(start)) if start.command.is_none() => {
                start.effects.is_empty()
                    || start.effects.iter().any(|effect| !matches!(effect, Logged::Write(_)))
            }
            (_, None, _) => true,
        }
    }
}

impl Slip {
    fn describe(&self) -> String {
        match self {
            Self::RanThoughDenied(detail) => format!("a denied call ran anyway: {detail}"),
            Self::Rewritten(denial) => format!("the call was rewritten after it was judged: {}", denial.summary()),
            Self::NeverJudged(denial) => format!("a call ran that sdc never judged: {}", denial.summary()),
            Self::Unconfined => {
                "this command should have been confined, and the kernel layer has no record of it; see `sdc doctor`".into()
            }
        }
    }
}
