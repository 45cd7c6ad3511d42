//! When an agent's calls ran, by its session's log.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::Work;
use super::logged::moment_of;
use crate::history::Moment;
use crate::ids::CallId;
use crate::journal::entry::{Dated, Fact, Outcome};

struct Call {
    id: Option<CallId>,
    start: Moment,
    end: Option<Moment>,
}

impl Work<'_> {
    /// A call that has not ended runs until now.
    pub(in crate::history) fn call_times(&self) -> Result<Vec<RangeInclusive<Moment>>> {
        let mut calls = Vec::new();
        self.timelines.session.log().read_from(0, |record| {
            let Dated { ts, entry } = record.into();
            if entry.agent == self.agent {
                take(&mut calls, entry.fact, moment_of(&ts));
            }
        })?;
        Ok(calls.iter().map(|call| call.start..=call.end.unwrap_or_else(Moment::now)).collect())
    }
}

fn take(calls: &mut Vec<Call>, fact: Fact, at: Moment) {
    match fact {
        Fact::Judged(judged) if judged.ruling.lets_through() => {
            calls.push(Call { id: judged.call.id, start: at, end: None });
        }
        Fact::Finished(finished) if finished.outcome != Outcome::Background => {
            if let Some(call) = calls.iter_mut().rfind(|call| call.id == finished.call.id) {
                call.end = Some(at);
            }
        }
        Fact::Stopped { .. } => {
            for call in calls {
                call.end.get_or_insert(at);
            }
        }
        _ => {}
    }
}
