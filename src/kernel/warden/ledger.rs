//! Records what a confined command was refused, and what it changed.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::complain;
use crate::contract::Secret;
use crate::history::Kept;
use crate::journal::log::{Change, FileState, Logged, Outcome, Record};
use crate::journal::store::Session;
use crate::judge::Denial;

/// Different refusals that are printed, and that are logged.
const PRINTED: usize = 10;
const LOGGED: usize = 200;

pub struct Ledger {
    session: Option<(Session, Secret)>,
    record: Record,
    project: PathBuf,
    /// Each file that the command has been let write, as it was before.
    before: BTreeMap<PathBuf, Option<FileState>>,
    refused: HashSet<String>,
}

impl Ledger {
    /// Records that the command is about to start.
    pub fn open(session: Option<(Session, Secret)>, record: Record, project: &Path) -> Result<Self> {
        let template = Record { profile: None, command: None, ..record.clone() };
        let ledger = Self {
            session,
            record: template,
            project: project.into(),
            before: BTreeMap::new(),
            refused: HashSet::new(),
        };
        ledger.append(Record { outcome: Some(Outcome::Confined), ..record }).map(|()| ledger)
    }

    fn append(&self, record: Record) -> Result<()> {
        self.session.iter().try_for_each(|(session, key)| {
            session.log().lock(key, Some(&self.project))?.append(record.clone())
        })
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
        let mut record = self.record.clone();
        record.deny(denial);
        Self::or_warn(self.append(record));
    }

    /// Keeps a file's content before its first change.
    pub fn keep(&mut self, real: &Path) {
        let Some((session, _)) = self.session.as_ref().filter(|_| !self.before.contains_key(real)) else {
            return;
        };
        self.before
            .extend(Self::or_warn(Kept::of(session).capture(real, true)).map(|state| (real.into(), state)));
    }

    pub fn record_changes(&mut self) {
        let Some((session, _)) = &self.session else { return };
        let mut changes = Vec::new();
        for (real, before) in
            self.before.iter_mut().filter(|(real, before)| !FileState::holds(before.as_ref(), real))
        {
            if let Some(after) = Self::or_warn(Kept::of(session).capture(real, true)) {
                let before = std::mem::replace(before, after.clone());
                changes.push(Change { path: Logged::path(real, &self.project), before, after, breach: None });
            }
        }
        if !changes.is_empty() {
            Self::or_warn(self.append(Record { changes, ..self.record.clone() }));
        }
    }
}
