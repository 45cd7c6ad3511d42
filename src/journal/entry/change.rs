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
}

impl Change {
    pub fn new(path: RepoPath, before: Option<FileState>, after: Option<FileState>) -> Self {
        Self { path, before, after, breach: None }
    }
}
