//! The warden: the witness, with the calls that break the contract refused.

mod provisional;
mod refusals;
pub mod wall;

use std::time::Duration;

use rustix::io::Errno;

use super::linux::{Answer, Caller, Gate, Left, Request};
use super::rules::{Change, Reading, Ruling};
use super::witness::{Lasting, Witness};
use crate::contract::Chain;
use crate::judge::{Code, Denial, judge_write};
pub use provisional::Provisional;
pub use refusals::Refusals;

pub struct Warden<'a> {
    pub witness: Witness<'a>,
    /// The chain with the links that are only observed, which refuse nothing.
    pub whole_chain: &'a Chain,
    pub provisional: Provisional,
    pub refusals: Refusals<'a>,
}

/// Why a call fails.
enum Refusal {
    Denied(Denial),
    /// The program expects that it may, so nothing is said.
    Unremarked,
}

/// How a change that is let through is recorded.
enum Permit {
    Unrecorded,
    Recorded,
    /// Outside the scope, and a breach unless it is renamed into it, removed, or left as an empty log.
    Provisional,
}

impl Warden<'_> {
    fn rule(&mut self, request: &Request, caller: &Caller) -> Result<(), Refusal> {
        let changes = self.witness.begin(request, caller);
        match request {
            Request::Read(place) => match self.witness.rules.read(place) {
                Err(denial)
                    if denial.code == Code::OutOfScopeRead && self.provisional.covers(&place.real) => {}
                ruling => ruling.map_err(Refusal::Denied)?,
            },
            Request::Unreadable => {
                let detail = " has closed its memory to sdc, so the files that it names cannot be checked.";
                return Err(Refusal::Denied(Denial::new(Code::Opaque, detail)));
            }
            _ => {}
        }
        let permits: Result<Vec<_>, _> = changes.iter().map(|change| self.permit(change, caller)).collect();
        for (change, permit) in changes.iter().zip(permits?) {
            self.witness.rules.note(change);
            match permit {
                Permit::Unrecorded => {}
                Permit::Recorded => {
                    self.provisional.note(change);
                    let breach = self.observed_breach(change);
                    let lasting = self.witness.expect_of(change, breach);
                    self.witness.record(change, caller, breach, lasting);
                }
                Permit::Provisional => {
                    self.witness.record(change, caller, Some(Code::OutOfScopeWrite), Lasting::Unlikely);
                }
            }
        }
        Ok(())
    }

    /// The term of an observed link that a permitted change breaks.
    fn observed_breach(&self, change: &Change) -> Option<Code> {
        if !self.whole_chain.observes() {
            return None;
        }
        let rules = &self.witness.rules;
        let target = rules.as_side_effect(rules.target(&change.place));
        judge_write(&target, "", self.whole_chain).err().map(|denial| denial.code)
    }

    fn permit(&mut self, change: &Change, caller: &Caller) -> Result<Permit, Refusal> {
        let rules = &self.witness.rules;
        let denial = match rules.change(change, caller) {
            Ruling::Free => return Ok(Permit::Unrecorded),
            Ruling::Allowed => return Ok(Permit::Recorded),
            Ruling::ReadOnlyRepository(denial) => {
                return Err(denial.map_or(Refusal::Unremarked, Refusal::Denied));
            }
            Ruling::Against(denial) => denial,
        };
        if denial.code != Code::OutOfScopeWrite {
            return Err(Refusal::Denied(denial));
        }
        if change.is_folder && !change.place.exists && rules.leads_to_open_ground(&change.place.real) {
            return Ok(Permit::Unrecorded);
        }
        match rules.reading_of_database(change) {
            Some(Reading::TriesToOpen) => return Err(Refusal::Unremarked),
            // It is never cleared away as drafts are, since another program may be using it by then.
            Some(Reading::MakesLog) => return Ok(Permit::Provisional),
            Some(Reading::KeepsHouse | Reading::ClearsAway) | None => {}
        }
        if self.provisional.admit(change, rules) {
            Ok(Permit::Provisional)
        } else {
            Err(Refusal::Denied(denial))
        }
    }
}

impl Gate for Warden<'_> {
    fn answer(&mut self, request: &Request, caller: &Caller) -> Answer {
        match self.rule(request, caller) {
            Ok(()) => return Answer::Proceed,
            Err(Refusal::Unremarked) => {}
            Err(Refusal::Denied(denial)) => {
                let program = match caller.program() {
                    Some(name) => format!("`{}`", crate::text::plain(&name)),
                    None => "the command".into(),
                };
                self.refusals.report(&Denial { detail: program + &denial.detail, ..denial });
            }
        }
        Answer::Fail(Errno::ACCESS)
    }

    fn patience(&self) -> Option<Duration> {
        self.witness.patience()
    }

    fn wake(&mut self) {
        self.witness.wake();
    }

    fn command_ended(&mut self, left: Left) {
        match left {
            Left::Nothing => self.all_ended(),
            // A child may yet rename its draft.
            Left::Children => self.witness.settle_finished(),
        }
    }

    fn all_ended(&mut self) {
        self.witness.rules.refresh();
        for denial in self.provisional.clear(&self.witness.rules) {
            self.refusals.report(&denial);
        }
        self.witness.all_ended();
    }

    fn take_over(&mut self) {
        self.witness.take_over();
    }
}
