//! Records what a confined command was refused, and what it changed.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::contract::Chain;
use crate::history::Kept;
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::{CallRef, Change, Entry, Fact, FileState, Run};
use crate::journal::{Journal, Mask};
use crate::judge::Denial;
use crate::text::complain;

/// Different refusals that are printed, and that are logged.
const PRINTED: usize = 10;
const LOGGED: usize = 200;

pub struct Ledger {
    journal: Option<Journal>,
    agent: AgentId,
    call: CallRef,
    chain: Chain,
    /// Each file that the command has been let write, as it was before.
    before: BTreeMap<PathBuf, Option<FileState>>,
    refused: HashSet<String>,
}

impl Ledger {
    /// Records that the command is about to start.
    pub fn open(
        journal: Option<Journal>,
        agent: AgentId,
        call: CallRef,
        run: Option<Run>,
        chain: &Chain,
    ) -> Result<Self> {
        let ledger = Self {
            journal,
            agent,
            call,
            chain: chain.clone(),
            before: BTreeMap::new(),
            refused: HashSet::new(),
        };
        ledger.append(Fact::Confined { call: ledger.call.clone(), run })?;
        Ok(ledger)
    }

    fn append(&self, fact: Fact) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        journal.lock()?.commit(Entry::new(&self.agent, fact).under(&self.chain), &Mask::of(&self.chain))
    }

    /// The command is held whether or not it can be recorded.
    fn or_warn<T>(result: Result<T>) -> Option<T> {
        result.map_err(|error| complain(format_args!("sdc: warning: {error:#}"))).ok()
    }

    pub fn refuse(&mut self, denial: &Denial) {
        if self.refused.len() >= LOGGED || !self.refused.insert(denial.detail.clone()) {
            return;
        }
        if self.refused.len() <= PRINTED {
            complain(denial);
        }
        Self::or_warn(self.append(Fact::KernelRefused { call: self.call.clone(), objection: denial.into() }));
    }

    /// Keeps a file's content before its first change.
    pub fn keep(&mut self, real: &Path) {
        let Some(session) =
            self.journal.as_ref().map(Journal::session).filter(|_| !self.before.contains_key(real))
        else {
            return;
        };
        self.before
            .extend(Self::or_warn(Kept::of(session).capture(real, true)).map(|state| (real.into(), state)));
    }

    pub fn record_changes(&mut self) {
        let Some(session) = self.journal.as_ref().map(Journal::session) else { return };
        let mut changes = Vec::new();
        for (real, before) in
            self.before.iter_mut().filter(|(real, before)| !FileState::holds(before.as_ref(), real))
        {
            if let Some(after) = Self::or_warn(Kept::of(session).capture(real, true)) {
                let before = std::mem::replace(before, after.clone());
                changes.push(Change::new(RepoPath::of(real, &self.chain.project), before, after));
            }
        }
        if !changes.is_empty() {
            Self::or_warn(self.append(Fact::KernelSaw { call: self.call.clone(), changes }));
        }
    }
}
