//! A call that is about to run: verify, analyse, judge, record, answer.

use std::time::SystemTime;

use anyhow::{Result, bail};

use super::binding::Held;
use super::{Answer, Caller, Engine, Knowledge, Response, ToolCall};
use crate::analysis::call::{Call, Work};
use crate::analysis::{Context, analyse, shell};
use crate::contract::{Chain, Mode, Terms};
use crate::effect::{Action, Class, Effect, Role};
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::{Entry, Fact, Judged, Logged, Maker, Ruling};
use crate::journal::log::Clue;
use crate::journal::store::Tally;
use crate::journal::{Mask, Turn};
use crate::judge::{self, Decision, Denial, Spent, Verdict, judge};
use crate::{clock, files};

/// All that the engine made of a call.
pub struct Judgement {
    pub chain: Chain,
    pub action: Action,
    pub decision: Decision,
    remarks: Remarks,
    /// The shell line with its tag for the shell prefix.
    tagged: Option<String>,
}

/// What sdc has to say of a call, besides its decision.
#[derive(Default)]
pub(super) struct Remarks {
    /// For the model.
    context: Vec<String>,
    /// For the user's screen.
    notices: Vec<String>,
    /// For the log.
    warnings: Vec<String>,
}

/// What comes of a call that delegates or reports, once the judge has let it through.
pub(super) enum Followed {
    Done(Remarks),
    Refused(Decision),
}

impl Engine<'_> {
    pub fn before(&mut self, caller: &Caller, call: &ToolCall) -> Result<Judgement> {
        let held = self.hold(caller)?;
        let action = self.analyse(caller, &call.call, &held)?;
        let mask = Mask::of(&held.chain).with_arguments(&action.texts);
        let mut judged = self.describe(call, &action, &held);

        let turn = self.journal.begin(&held.agent)?;
        let earlier = earlier_ruling(&turn, &judged, &mask)?;
        // A call that was let through before has been paid for, and what it delegates has been filed.
        let is_settled = earlier.as_ref().is_some_and(Ruling::lets_through);
        let spent = if is_settled { self.nothing_spent(&held)? } else { self.spent(&held, caller.time)? };
        let mut decision = self.decide(&action, &held, spent)?;

        if earlier.is_none() {
            self.look_back_from(call, &held)?;
            self.note_new_call(&held)?;
        }
        let mut remarks = Remarks::default();
        if decision.lets_through() && !is_settled {
            match self.follow(caller, call, &held, earlier.as_ref())? {
                Followed::Done(made) => remarks = made,
                Followed::Refused(refusal) => decision = refusal,
            }
        }
        let mut tagged = None;
        if decision.lets_through() {
            let agreed = self.if_agreed(&held, &action, &decision);
            let running_under = agreed.as_ref().unwrap_or(&held);
            if !is_settled {
                remarks.warnings.extend(self.keep_before(call, &action, running_under, &mut judged)?);
                remarks.warnings.extend(self.watch_refs(call, &action, &held));
                self.charge(&action, &held, caller.time)?;
            }
            tagged = self.tag(call, &action, running_under, &mut judged)?;
        }
        if held.binding.is_some() && call.maker == Maker::Model {
            remarks.context.extend(self.journal.take_note(&held.agent, super::grant::TOPIC)?);
        }

        judged.ruling = Ruling::from(&decision);
        if earlier.is_none_or(|earlier| earlier.code() != judged.ruling.code()) {
            let entry = held.entry(Fact::Judged(judged.into())).with_warnings(remarks.warnings.clone());
            turn.commit(entry, &mask)?;
        }
        Ok(Judgement { chain: held.chain, action, decision, remarks, tagged })
    }

    pub(super) fn analyse(&self, caller: &Caller, call: &Call, held: &Held) -> Result<Action> {
        if let Work::Malformed(reason) = call.work {
            bail!(reason);
        }
        let context = Context {
            workspace: &self.workspace,
            cwd: &caller.cwd,
            guard: &held.chain,
            habits: self.host.habits(),
            is_replayed: self.setting.knowledge == Knowledge::Transcript,
        };
        let mut action = analyse(call, &context);

        // Of a large folder, analysis reports only the first path that the chain objects to. One that
        // is only observed must not hide one that is refused.
        let enforced = held.chain.enforced();
        if held.chain.observes() && enforced.restricts() {
            let mut effects = analyse(call, &Context { guard: &*enforced, ..context }).effects;
            effects.retain(|effect| !action.effects.contains(effect));
            action.effects.splice(..0, effects);
        }

        action.caller = Some(held.agent.clone());
        if let Work::Message { to, .. } = &call.work
            && held.parent().is_some_and(|parent| parent.as_str() == to.address)
        {
            action.role = Role::Report;
        }
        Ok(action)
    }

    /// The judge's decision, in a form that the host can carry out.
    fn decide(&self, action: &Action, held: &Held, mut spent: Spent) -> Result<Decision> {
        spent.shared = self.shared_git_state(action, held)?;
        let ruled = self.ask_before_reverting(action, judge(action, &held.chain, &spent));
        Ok(self.as_the_host_can(ruled))
    }

    /// The call's entry, so far without a ruling.
    fn describe(&self, call: &ToolCall, action: &Action, held: &Held) -> Judged {
        let project = self.workspace.project();
        let mut judged = Judged {
            call: call.reference(),
            maker: call.maker,
            effects: self.logged_effects(action, held),
            detached: action.effects.contains(&Effect::Detached),
            satisfies: judge::satisfied_rules(action, &held.chain),
            ..Judged::default()
        };
        if let Some(line) = call.call.shell_line() {
            judged.command = Some(shell::loggable(&line.command));
            judged.digest = Some(files::short_digest(line.command.as_bytes()));
        }
        if self.workspace.checkout() != self.workspace.root() {
            judged.checkout = Some(RepoPath::of(self.workspace.checkout(), project));
        }
        judged
    }

    /// A call's effects for the log. A temporary path is among them only if it can meet `must_write`.
    pub(super) fn logged_effects(&self, action: &Action, held: &Held) -> Vec<Logged> {
        let project = self.workspace.project();
        let mut logged = Logged::all(action, project);
        for effect in &action.effects {
            if let Effect::Write(target) | Effect::MakeDir(target) = effect
                && target.class == Class::Scratch
                && judge::is_asked_for(&target.placed, &held.chain)
            {
                logged.push(Logged::Write(RepoPath::of(&target.real, project)));
            }
        }
        logged
    }

    /// Does sdc's own part of a call that delegates, amends or reports.
    fn follow(
        &self,
        caller: &Caller,
        call: &ToolCall,
        held: &Held,
        earlier: Option<&Ruling>,
    ) -> Result<Followed> {
        match &call.call.work {
            Work::Delegate(delegation) => self.delegate(caller, call, delegation, held),
            Work::Spawn(spawning) => self.spawn(caller, call, spawning, held),
            Work::Message { to, text } => {
                if let Some(refusal) = self.work_for_a_stranger(&to.address, held)? {
                    return Ok(Followed::Refused(refusal));
                }
                let childs_home =
                    if held.agent.is_main() { self.at_other_home_of(&to.address)? } else { None };
                childs_home.as_ref().unwrap_or(self).amend(&to.address, text, held)
            }
            Work::Report { answer: Some(answer) } => self.hand_back(caller, call, answer, held, earlier),
            _ => Ok(Followed::telling(Vec::new())),
        }
    }

    /// What the agent has used by `now`.
    pub(super) fn spent(&self, held: &Held, now: SystemTime) -> Result<Spent> {
        let mut spent = self.nothing_spent(held)?;
        if held.chain.any(Terms::have_budget)
            && let Some(tally) = self.journal.tally(&held.agent)?
        {
            spent.time =
                clock::parse(&tally.started).map(|start| clock::since(start, now)).unwrap_or_default();
            spent.calls = tally.calls;
            spent.files = tally.files.iter().map(|path| path.real(self.workspace.project())).collect();
        }
        Ok(spent)
    }

    /// A full budget, under contracts that may have been revoked.
    pub(super) fn nothing_spent(&self, held: &Held) -> Result<Spent> {
        Ok(Spent { revoked: self.journal.revoked(&held.chain.links)?, ..Spent::default() })
    }

    /// Counts a call that was let through against the agent's budgets.
    fn charge(&self, action: &Action, held: &Held, now: SystemTime) -> Result<()> {
        if action.role == Role::Report || !held.chain.any(Terms::have_budget) {
            return Ok(());
        }
        let counts_files = held.chain.any(|terms| terms.max_files.is_some());
        self.update_tally(&held.agent, now, |tally| {
            tally.calls += 1;
            if counts_files {
                let project = self.workspace.project();
                tally
                    .files
                    .extend(judge::counted_files(action).map(|file| RepoPath::of(&file.real, project)));
            }
        })
    }

    /// Changes an agent's tally. If it has none, its clock starts `now`.
    pub(super) fn update_tally(
        &self,
        agent: &AgentId,
        now: SystemTime,
        change: impl FnOnce(&mut Tally),
    ) -> Result<()> {
        let locked = self.journal.lock()?;
        let mut tally = self.journal.tally(agent)?.unwrap_or_else(|| Tally::starting(now));
        change(&mut tally);
        locked.save_tally(agent, &tally)
    }
}

/// The ruling that the same call got, if its event has arrived before.
fn earlier_ruling(turn: &Turn, judged: &Judged, mask: &Mask) -> Result<Option<Ruling>> {
    let Some(id) = &judged.call.id else { return Ok(None) };
    let is_same = |entry: &Entry| match &entry.fact {
        Fact::Judged(other) => {
            other.maker == judged.maker
                && other.digest == judged.digest
                && other.effects == mask.effects(&judged.effects)
        }
        _ => false,
    };
    match turn.earlier(Clue::Call(id), is_same)? {
        Some(Entry { fact: Fact::Judged(earlier), .. }) => Ok(Some(earlier.ruling)),
        _ => Ok(None),
    }
}

impl Judgement {
    /// One that comes with no remarks and no tag.
    pub(super) fn of(chain: Chain, action: Action, decision: Decision) -> Self {
        Self { chain, action, decision, remarks: Remarks::default(), tagged: None }
    }
}

impl Followed {
    pub fn telling(context: Vec<String>) -> Self {
        Self::Done(Remarks { context, ..Remarks::default() })
    }

    pub fn warning(warnings: Vec<String>) -> Self {
        Self::Done(Remarks { warnings, ..Remarks::default() })
    }

    /// Terms were set. Everyone is told of the `gaps`, which are those that the host cannot enforce.
    pub fn bound(mut context: Vec<String>, gaps: Vec<String>) -> Self {
        context.extend(gaps.clone());
        Self::Done(Remarks { context, notices: gaps.clone(), warnings: gaps })
    }

    pub fn refused(denial: Denial, mode: Mode) -> Self {
        Self::Refused(Decision { verdict: Verdict::Deny(denial), mode })
    }
}

impl From<Judgement> for Response {
    fn from(judgement: Judgement) -> Self {
        let answer = match (judgement.decision.mode, judgement.decision.verdict) {
            (Mode::Enforce, Verdict::Ask(denial)) => Answer::Ask(denial),
            (Mode::Enforce, Verdict::Deny(denial)) => Answer::Deny(denial),
            (Mode::Observe, _) | (_, Verdict::Pass) => Answer::Proceed,
        };
        Self {
            answer,
            context: judgement.remarks.context,
            notices: judgement.remarks.notices,
            command: judgement.tagged,
            ..Self::default()
        }
    }
}
