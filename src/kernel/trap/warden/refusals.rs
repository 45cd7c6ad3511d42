//! Tells a confined command, and the log, what it was refused.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::Assignment;
use crate::journal::Mask;
use crate::journal::entry::{CallRef, Entry, Fact, Run};
use crate::judge::Denial;
use crate::text::complain;

/// Different refusals that are printed, and that are logged.
const PRINTED: usize = 10;
const LOGGED: usize = 200;

pub struct Refusals<'a> {
    assignment: &'a Assignment,
    call: CallRef,
    reported: HashSet<String>,
}

impl<'a> Refusals<'a> {
    /// Logs that the command is about to start confined.
    pub fn open(assignment: &'a Assignment, run: Option<Run>) -> Result<Self> {
        let tool = if run.is_some() { "run" } else { "Bash" };
        let call = CallRef { id: assignment.author.call.clone(), tool: tool.into() };
        let refusals = Self { assignment, call, reported: HashSet::new() };
        refusals.log(Fact::Confined { call: refusals.call.clone(), run })?;
        Ok(refusals)
    }

    pub fn report(&mut self, denial: &Denial) {
        if self.reported.len() >= LOGGED || !self.reported.insert(denial.detail.clone()) {
            return;
        }
        if self.reported.len() <= PRINTED {
            complain(denial);
        }
        // The command is held whether or not that can be recorded.
        let refused = Fact::KernelRefused { call: self.call.clone(), objection: denial.into() };
        if let Err(error) = self.log(refused) {
            complain(format_args!("sdc: warning: {error:#}"));
        }
    }

    fn log(&self, fact: Fact) -> Result<()> {
        let Some(journal) = self.assignment.journal() else { return Ok(()) };
        let Assignment { author, chain, .. } = self.assignment;
        journal.lock()?.commit(Entry::new(&author.agent, fact).under(chain), &Mask::of(chain))
    }
}
