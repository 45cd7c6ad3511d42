//! One line of the log as it lies on disk. docs/formats.md describes each field, and users query
//! them, so none may change its meaning. Code that decides anything works from an entry instead.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::ids::{AgentId, CallId, RepoPath, SessionId};
use crate::journal::entry::{Change, CodeName, Grant, Logged, Outcome, Profile, RefMove};
use crate::text;

/// What a record is about. The names are those of Claude Code's events, whatever the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    SubagentStart,
    SubagentStop,
    Stop,
    PreToolUse,
    PreSkillShellCommand,
    PostToolUse,
    PostToolUseFailure,
    Bind,
    Grant,
    Observed,
    Outside,
    NotSeen,
    Kernel,
    Refs,
    Revert,
    /// The Python package's lines have no `event`.
    #[default]
    Validate,
    /// From a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    #[default]
    Allowed,
    Denied,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub v: u32,
    pub seq: u64,
    pub ts: String,
    pub event: Kind,
    #[serde(with = "crate::ids::or_empty")]
    pub agent: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<CallId>,
    pub contract_id: String,
    #[serde(with = "crate::ids::or_empty")]
    pub subagent: Option<AgentId>,
    pub tool: String,
    pub verdict: Verdict,
    pub code: CodeName,
    pub detail: String,
    pub warnings: Vec<String>,
    pub effects: Vec<Logged>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub detached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<RepoPath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub satisfies: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub satisfies_unless_changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<AgentId>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub candidate_calls: BTreeMap<AgentId, CallId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<RefMove>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverts: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Box<Profile>>,
    /// This and the next two are on a log's first record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
}

impl Record {
    /// The folder that the session started in, if this is its first record.
    pub fn project(&self) -> Option<PathBuf> {
        self.project.as_deref().map(text::path::decode)
    }

    /// The files that it names.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.effects.iter().filter_map(Logged::path).chain(self.changes.iter().map(|change| &change.path))
    }
}
