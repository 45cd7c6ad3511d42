//! What a revert sets out to do. It is written before any file is touched, so that a revert that is
//! killed can be finished or undone, and later merges know which steps it took out.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::files;
use crate::history::{Author, FileId, FileState, Moment, Source, Step, StepId};
use crate::ids::{AgentId, SessionId};
use crate::journal::store::{Project, Session};

/// The folder, in a session's, that holds the reverts of its agents.
const FOLDER: &str = "reverts";

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub id: AgentId,
    pub session: SessionId,
    /// The agent, or the earlier revert, that it undoes.
    pub target: AgentId,
    pub began: Moment,
    pub finished: bool,
    /// Once it has finished, only the files that it did change.
    pub files: Vec<FileChange>,
    /// The folders that it removes if they are left empty.
    pub removes: Vec<Folder>,
    /// The folders that it makes for files that come back.
    pub makes: Vec<Folder>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileChange {
    pub file: FileId,
    /// The file in a worktree that is gone, whose change is taken out of `file`.
    pub origin: Option<FileId>,
    pub before: Option<FileState>,
    pub after: Option<FileState>,
    /// The steps that it takes out, and those that it puts back.
    pub out: Vec<StepId>,
    pub back: Vec<StepId>,
    pub staged: Option<Staged>,
}

/// A change to a file's entry in git's index.
#[derive(Clone, Serialize, Deserialize)]
pub struct Staged {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Folder {
    #[serde(with = "crate::text::path")]
    pub path: PathBuf,
    /// Its permissions, if they are known.
    pub mode: Option<u32>,
}

impl Record {
    /// A revert with an id that no other in the project has.
    pub fn new(session: &Session, target: &AgentId, others: &[Self]) -> Result<Self> {
        loop {
            // The letter keeps it apart from the ids of version 0.2, which are numbers.
            let random = getrandom::u32().ok().context("cannot get a random number")?;
            let id = AgentId::new(format!("revert-{:06x}", 0xa0_0000 + random % 0x60_0000));
            if others.iter().all(|other| other.id != id) {
                return Ok(Self {
                    id,
                    session: session.name.clone(),
                    target: target.clone(),
                    began: Moment::now(),
                    finished: false,
                    files: Vec::new(),
                    removes: Vec::new(),
                    makes: Vec::new(),
                });
            }
        }
    }

    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let mut records = Vec::new();
        for session in files::list(&project.folder.join("sessions"))? {
            records.extend(Self::of(&project.session_named(SessionId::new(session)))?);
        }
        Ok(records)
    }

    pub fn of(session: &Session) -> Result<Vec<Self>> {
        let folder = session.folder.join(FOLDER);
        let mut records = Vec::new();
        for name in files::list(&folder)? {
            // Without its record, a revert counts as a change like any other.
            let stored = files::read(&folder.join(name))?.unwrap_or_default();
            records.extend(serde_json::from_slice::<Self>(&stored).ok());
        }
        Ok(records)
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        let path = session.folder.join(FOLDER).join(&*files::name(self.id.as_str()));
        files::Staged::beside(&path, &serde_json::to_vec(self)?)?.with_mode(0o600)?.put_in_place()
    }

    pub fn author(&self) -> Author {
        Author { session: self.session.clone(), agent: self.id.clone(), call: None, command: None }
    }

    /// The name under which a file is written before it takes its place.
    pub fn temporary_name(&self) -> String {
        format!(".sdc-{}.tmp", files::name(self.id.as_str()))
    }

    /// The position of the step by which it made `change`, if it got that far.
    pub fn step_of(&self, change: &FileChange, steps: &[Step]) -> Option<usize> {
        let is_recorded = |step: &Step| {
            step.after == change.after && step.author.as_ref().is_some_and(|author| author.agent == self.id)
        };
        // It was killed after it changed the file and before it said so.
        let is_unrecorded = |step: &Step| {
            step.before == change.before
                && step.after == change.after
                && step.at.at_the_latest() >= self.began
                && matches!(step.source, Source::Outside | Source::Observed)
        };
        steps.iter().position(is_recorded).or_else(|| steps.iter().position(is_unrecorded))
    }
}
