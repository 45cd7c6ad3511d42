//! A change to a file, as the log holds it.

use serde::{Deserialize, Serialize};

use super::CodeName;
use crate::ids::RepoPath;

/// A file at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileState {
    /// Its type and permissions, as `st_mode`.
    pub mode: u32,
    /// The name of its kept content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// Its size and time, for a file whose content is not kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
}

/// A file before and after. A state that is left out means that there was no file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: RepoPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<FileState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<FileState>,
    /// The code of the term that the change broke.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breach: Option<CodeName>,
    /// How it came to be known. Version 0.2 left this to the kind of entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The step that it is in the file's history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepId>,
}

/// How a change came to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Proven: the call named the file, and the change is the one that it asked for.
    Tool,
    /// Proven: a process of the agent's command was seen to make it.
    Kernel,
    /// Inferred: the file changed while the agent's command ran.
    Observed,
    /// No agent's: a person, an editor, a checkout.
    Outside,
    /// Made by `sdc revert`.
    Revert,
}

/// Names a step among those of its file, for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StepId(pub u64);

impl Change {
    pub fn new(path: RepoPath, before: Option<FileState>, after: Option<FileState>) -> Self {
        Self { path, before, after, breach: None, source: None, step: None }
    }
}
