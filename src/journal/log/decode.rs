//! A line of the log as an entry.

use std::mem::take;

use super::record::{Kind, Record, Verdict};
use crate::ids::AgentId;
use crate::journal::entry::{
    CallRef, Dated, Delivery, Ending, Entry, Fact, Finished, Judged, Maker, NotSeen, Objection, Observed,
    Outcome, Profile, Ruling, Run,
};
use crate::judge::Satisfied;

impl From<Record> for Dated {
    fn from(mut record: Record) -> Self {
        let fact = record.take_fact();
        let entry = Entry {
            // The Python package wrote `subagent` alone.
            agent: record.agent.or(record.subagent).unwrap_or_else(AgentId::main),
            contract: if record.contract_id.is_empty() { None } else { Some(record.contract_id) },
            warnings: record.warnings,
            fact,
        };
        Self { ts: record.ts, entry }
    }
}

impl Record {
    fn take_fact(&mut self) -> Fact {
        match self.event {
            Kind::SessionStart => Fact::SessionStarted {
                profile: self.take_profile().unwrap_or_default(),
                delivery: self.take_delivery(),
            },
            Kind::SessionEnd => Fact::SessionEnded { delivery: self.take_delivery() },
            Kind::SubagentStart => {
                Fact::AgentStarted { profile: self.take_profile(), delivery: self.take_delivery() }
            }
            Kind::Bind => Fact::Bound { profile: self.take_profile().unwrap_or_default() },
            Kind::Grant => Fact::Granted {
                grant: self.grant.take().unwrap_or_default(),
                profile: self.take_profile().unwrap_or_default(),
            },
            Kind::PreToolUse => self.take_judged(Maker::Model),
            Kind::PreSkillShellCommand => self.take_judged(Maker::Skill),
            Kind::PostToolUse => self.take_finished(Ending::Result),
            Kind::PostToolUseFailure => self.take_finished(Ending::Error),
            Kind::UserPromptSubmit => {
                Fact::TasksEnded { calls: take(&mut self.ended), delivery: self.take_delivery() }
            }
            Kind::SubagentStop | Kind::Stop => Fact::Stopped {
                outcome: self.outcome.unwrap_or(Outcome::Ok),
                ruling: self.take_ruling(),
                delivery: self.take_delivery(),
            },
            Kind::Observed => Fact::Observed(Observed {
                call: self.tool_use_id.take(),
                command: self.command.take(),
                changes: take(&mut self.changes),
                candidates: take(&mut self.candidates),
                candidate_calls: take(&mut self.candidate_calls),
            }),
            Kind::Outside => Fact::Outside { changes: take(&mut self.changes) },
            Kind::NotSeen => Fact::NotSeen(NotSeen {
                call: self.tool_use_id.take(),
                command: self.command.take(),
                reason: take(&mut self.detail),
            }),
            Kind::Kernel => self.take_kernel(),
            Kind::Refs => Fact::RefsMoved { call: self.take_call(), moves: take(&mut self.refs) },
            Kind::Revert => match self.reverts.take() {
                Some(target) => Fact::Reverted {
                    target,
                    profile: self.take_profile().unwrap_or_default(),
                    changes: take(&mut self.changes),
                },
                None => Fact::Unknown,
            },
            Kind::Validate => Fact::Validated { tool: take(&mut self.tool), ruling: self.take_ruling() },
            Kind::Other => Fact::Unknown,
        }
    }

    fn take_delivery(&mut self) -> Delivery {
        Delivery { digest: self.digest.take().unwrap_or_default(), via: self.via.take().unwrap_or_default() }
    }

    fn take_profile(&mut self) -> Option<Profile> {
        self.profile.take().map(|profile| *profile)
    }

    fn take_call(&mut self) -> CallRef {
        CallRef { id: self.tool_use_id.take(), tool: take(&mut self.tool) }
    }

    fn take_objection(&mut self) -> Objection {
        Objection { code: take(&mut self.code), detail: take(&mut self.detail) }
    }

    fn take_ruling(&mut self) -> Ruling {
        match self.verdict {
            Verdict::Allowed if self.code.is_empty() => Ruling::Allowed,
            Verdict::Allowed => Ruling::Asked(self.take_objection()),
            Verdict::Denied if self.observed => Ruling::Observed(self.take_objection()),
            Verdict::Denied => Ruling::Denied(self.take_objection()),
        }
    }

    fn take_judged(&mut self, maker: Maker) -> Fact {
        Fact::Judged(Box::new(Judged {
            call: self.take_call(),
            maker,
            ruling: self.take_ruling(),
            effects: take(&mut self.effects),
            command: self.command.take(),
            digest: self.digest.take(),
            detached: self.detached,
            checkout: self.checkout.take(),
            satisfies: Satisfied {
                rules: take(&mut self.satisfies),
                unless_changed: take(&mut self.satisfies_unless_changed),
            },
            kept: take(&mut self.kept),
            tag: self.tag.take(),
        }))
    }

    fn take_finished(&mut self, ending: Ending) -> Fact {
        Fact::Finished(Finished {
            call: self.take_call(),
            ending,
            outcome: self.outcome.unwrap_or(Outcome::Other),
            changes: take(&mut self.changes),
            flag: self.flag.take(),
            note: take(&mut self.detail),
        })
    }

    fn take_kernel(&mut self) -> Fact {
        let call = self.take_call();
        if self.verdict == Verdict::Denied {
            return Fact::KernelRefused { call, objection: self.take_objection() };
        }
        if self.outcome == Some(Outcome::Confined) {
            let command = self.command.take().unwrap_or_default();
            return Fact::Confined { call, run: self.take_profile().map(|profile| Run { command, profile }) };
        }
        Fact::KernelSaw { call, changes: take(&mut self.changes) }
    }
}
