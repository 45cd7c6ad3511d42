//! An entry as a line of the log.

use super::record::{Kind, Record, Verdict};
use crate::journal::entry::{
    CallRef, Delivery, Ending, Entry, Fact, Finished, Judged, Maker, Observed, Outcome, Profile, Ruling,
};

impl From<Entry> for Record {
    fn from(entry: Entry) -> Self {
        let is_main = entry.agent.is_main();
        let mut record = Self {
            agent: Some(entry.agent.clone()),
            subagent: if is_main { None } else { Some(entry.agent) },
            contract_id: entry.contract.unwrap_or_default(),
            warnings: entry.warnings,
            ..Self::default()
        };
        match entry.fact {
            Fact::SessionStarted { profile, delivery } => {
                record.set_event(Kind::SessionStart, delivery);
                record.set_profile(profile);
            }
            Fact::SessionEnded { delivery } => record.set_event(Kind::SessionEnd, delivery),
            Fact::AgentStarted { profile, delivery } => {
                record.set_event(Kind::SubagentStart, delivery);
                record.profile = profile.map(Box::new);
            }
            Fact::Bound { profile } => {
                record.event = Kind::Bind;
                record.set_profile(profile);
            }
            Fact::Granted { grant, profile } => {
                record.event = Kind::Grant;
                record.grant = Some(grant);
                record.set_profile(profile);
            }
            Fact::Judged(judged) => record.set_judged(*judged),
            Fact::Finished(finished) => record.set_finished(finished),
            Fact::TasksEnded { calls, delivery } => {
                record.set_event(Kind::UserPromptSubmit, delivery);
                record.ended = calls;
            }
            Fact::Stopped { outcome, ruling, delivery } => {
                record.set_event(if is_main { Kind::Stop } else { Kind::SubagentStop }, delivery);
                record.outcome = Some(outcome);
                record.set_ruling(ruling);
            }
            Fact::Observed(observed) => record.set_observed(observed),
            Fact::Outside { changes } => {
                record.event = Kind::Outside;
                record.agent = None;
                record.changes = changes;
            }
            Fact::NotSeen(not_seen) => {
                record.event = Kind::NotSeen;
                record.tool_use_id = not_seen.call;
                record.command = not_seen.command;
                record.detail = not_seen.reason;
            }
            Fact::Confined { call, run } => {
                record.set_call(Kind::Kernel, call);
                record.outcome = Some(Outcome::Confined);
                if let Some(run) = run {
                    record.command = Some(run.command);
                    record.set_profile(run.profile);
                }
            }
            Fact::KernelRefused { call, objection } => {
                record.set_call(Kind::Kernel, call);
                record.set_ruling(Ruling::Denied(objection));
            }
            Fact::KernelSaw { call, changes } => {
                record.set_call(Kind::Kernel, call);
                record.changes = changes;
            }
            Fact::RefsMoved { call, moves } => {
                record.set_call(Kind::Refs, call);
                record.refs = moves;
            }
            Fact::Reverted { target, profile, changes } => {
                record.event = Kind::Revert;
                record.reverts = Some(target);
                record.set_profile(profile);
                record.changes = changes;
            }
            Fact::Validated { tool, ruling } => {
                // A contract that is bound to nobody names no agent.
                record.agent = record.subagent.clone();
                record.set_call(Kind::Validate, CallRef { id: None, tool });
                record.set_ruling(ruling);
            }
            Fact::Unknown => record.event = Kind::Other,
        }
        record
    }
}

impl Record {
    fn set_event(&mut self, kind: Kind, delivery: Delivery) {
        self.event = kind;
        self.digest = Some(delivery.digest);
        self.via = Some(delivery.via);
    }

    fn set_call(&mut self, kind: Kind, call: CallRef) {
        self.event = kind;
        self.tool_use_id = call.id;
        self.tool = call.tool;
    }

    fn set_profile(&mut self, profile: Profile) {
        self.profile = Some(Box::new(profile));
    }

    fn set_ruling(&mut self, ruling: Ruling) {
        self.observed = matches!(ruling, Ruling::Observed(_));
        if ruling.denial().is_some() {
            self.verdict = Verdict::Denied;
        }
        if let Some(objection) = ruling.objection() {
            self.code = objection.code.clone();
            self.detail = objection.detail.clone();
        }
    }

    fn set_judged(&mut self, judged: Judged) {
        let kind = match judged.maker {
            Maker::Model => Kind::PreToolUse,
            Maker::Skill => Kind::PreSkillShellCommand,
        };
        self.set_call(kind, judged.call);
        self.set_ruling(judged.ruling);
        self.effects = judged.effects;
        self.command = judged.command;
        self.digest = judged.digest;
        self.detached = judged.detached;
        self.checkout = judged.checkout;
        self.satisfies = judged.satisfies.rules;
        self.satisfies_unless_changed = judged.satisfies.unless_changed;
        self.kept = judged.kept;
        self.tag = judged.tag;
    }

    fn set_finished(&mut self, finished: Finished) {
        let kind = match finished.ending {
            Ending::Result => Kind::PostToolUse,
            Ending::Error => Kind::PostToolUseFailure,
        };
        self.set_call(kind, finished.call);
        self.outcome = Some(finished.outcome);
        self.changes = finished.changes;
        self.flag = finished.flag;
        self.detail = finished.note;
    }

    fn set_observed(&mut self, observed: Observed) {
        self.event = Kind::Observed;
        if !observed.candidates.is_empty() {
            self.agent = None;
            self.subagent = None;
        }
        self.tool_use_id = observed.call;
        self.command = observed.command;
        self.changes = observed.changes;
        self.candidates = observed.candidates;
        self.candidate_calls = observed.candidate_calls;
    }
}
