//! Takes one agent's steps out of its files, and keeps what everyone else has done since.
//!
//! `plan` works out each file's next version and changes nothing. `carry_out` writes a record of the
//! plan, and then the files. Undoing a revert is a revert too: it puts back the steps that were taken out.

mod carry_out;
mod databases;
mod elsewhere;
mod folders;
mod moves;
mod plan;
mod repositories;
mod staging;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

pub use carry_out::revert;

use super::Work;
use super::work::revert_record::Record;
use crate::analysis::sqlite;
use crate::ids::{AgentId, RepoPath};
use crate::journal::store::Session;

/// Which of an agent's changes to undo. The default is all of them.
#[derive(Default)]
pub struct Choice {
    pub only_breaches: bool,
    /// Resolved files or folders.
    pub paths: Vec<PathBuf>,
}

/// What a revert did, or would do.
pub struct Reverted {
    pub files: Vec<FileOutcome>,
    /// The id by which it can be undone, if it took any step out.
    pub undo: Option<AgentId>,
    /// What went wrong besides the files.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct FileOutcome {
    pub path: RepoPath,
    pub action: Action,
    /// Why it was left.
    pub reason: Option<String>,
    /// The agents whose changes are in the way.
    pub conflicts_with: Vec<AgentId>,
    /// Whether a change that is undone was only inferred to be the agent's.
    pub inferred: bool,
    /// Whether git's index is changed too.
    pub unstaged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Restored,
    Removed,
    Left,
}

/// The reverts of a session's agents that were killed or are still running: each one's id, and its target's.
pub fn unfinished_reverts(session: &Session) -> Vec<(AgentId, AgentId)> {
    let records = Record::of(session).unwrap_or_default();
    records.into_iter().filter(|record| !record.finished).map(|record| (record.id, record.target)).collect()
}

impl Work<'_> {
    /// What a revert would do.
    pub fn try_revert(&self, choice: &Choice) -> Result<Reverted> {
        let plan = self.plan_revert(choice)?;
        Ok(Reverted { files: self.outcomes(&plan.files), undo: None, warnings: plan.warnings })
    }

    /// The files in which a revert would undo a change that is only inferred to be the agent's.
    pub fn inferred_in_revert(&self, choice: &Choice) -> Result<Vec<RepoPath>> {
        let chosen = self.chosen(choice)?;
        let is_database = |path: &PathBuf| sqlite::is_database(path);
        let has_inferred = chosen.iter().any(|file| file.timeline.has_inferred(&file.steps));
        if !has_inferred && !choice.paths.iter().any(is_database) {
            return Ok(Vec::new());
        }
        // A file that would be left counts too, since its conflict may be gone by the time the revert runs.
        let files = self.try_revert(choice)?.files;
        Ok(files.into_iter().filter(|file| file.inferred).map(|file| file.path).collect())
    }
}
