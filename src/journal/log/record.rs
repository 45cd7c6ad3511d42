//! One line of the log. docs/formats.md describes each field.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::contract::Link;
use crate::effect::{Action, Class, Effect, Target};
use crate::judge::Denial;
use crate::text::{self, clip, mask_secrets};

/// What a record is about: a hook event, or something that sdc did.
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
    /// An agent was joined to its contract, or its contract changed.
    Bind,
    /// Changes found by comparing the tree.
    Observed,
    /// What the kernel layer refused or saw written.
    Kernel,
    Revert,
    /// `sdc validate`, and every line that the Python package wrote.
    #[default]
    Validate,
    /// From a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Ruling {
    #[default]
    Allowed,
    Denied,
}

/// How a call or an agent ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Failed,
    /// The call goes on after its event.
    Background,
    /// The answer was sent back.
    Retry,
    /// The kernel layer has taken the command on.
    Confined,
    #[serde(other)]
    Other,
}

/// An effect as it is logged. A path is relative to the project if it is in there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Logged {
    Read(String),
    Search(String),
    Write(String),
    Repository(String),
    Unknown(String),
}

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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<FileState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<FileState>,
    /// The code of the term that the change broke.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breach: Option<String>,
}

/// Who an agent is and what it is held to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub agent_type: String,
    pub name: Option<String>,
    pub parent: String,
    pub task: String,
    pub links: Vec<Link>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub v: u32,
    pub seq: u64,
    pub ts: String,
    pub event: Kind,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
    pub contract_id: String,
    pub subagent: String,
    pub tool: String,
    pub verdict: Ruling,
    pub code: String,
    pub detail: String,
    pub warnings: Vec<String>,
    pub effects: Vec<Logged>,
    /// The denial was only recorded, because the policy observes.
    #[serde(skip_serializing_if = "is_default")]
    pub observed: bool,
    /// The command, with its secrets masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// A short digest of the event or its input, by which a repeated or rewritten one is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Which installation of the hook wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// The agent's worktree, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<String>,
    /// The `must_run` rules that the call meets if it succeeds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub satisfies: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// The files that the call is about to write, with `before` alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// The agents that could have made `changes`, when that cannot be told.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
    /// Something that should not have happened, such as a denied call that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<String>,
    /// The tag by which the kernel layer knows the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The calls whose background commands have ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<String>,
    /// The agent whose changes a revert undoes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverts: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Box<Profile>>,
    /// This and the next two are on a log's first record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
}

impl Record {
    pub fn new(event: Kind, agent: &str) -> Self {
        let subagent = if agent == crate::journal::store::MAIN { String::new() } else { agent.into() };
        Self { event, agent: agent.into(), subagent, ..Self::default() }
    }

    pub fn deny(&mut self, denial: &Denial) {
        self.verdict = Ruling::Denied;
        self.code = denial.code.to_string();
        self.detail = mask_secrets(&denial.summary()).into();
    }

    pub fn is_denied(&self) -> bool {
        self.verdict == Ruling::Denied
    }

    /// Whether it judges a call before it runs.
    pub fn is_call(&self) -> bool {
        matches!(self.event, Kind::PreToolUse | Kind::PreSkillShellCommand)
    }

    /// Whether the call was let through.
    pub fn ran(&self) -> bool {
        !self.is_denied() || self.observed
    }

    /// The files that it names.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.effects.iter().filter_map(Logged::named).chain(self.changes.iter().map(|change| &change.path))
    }

    pub fn unknown(&self) -> Option<&str> {
        self.effects
            .iter()
            .find_map(|effect| if let Logged::Unknown(what) = effect { Some(what.as_str()) } else { None })
    }
}

impl std::fmt::Display for Logged {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Read(path) => write!(f, "reads {path}"),
            Self::Search(path) => write!(f, "searches {path}"),
            Self::Write(path) => write!(f, "writes {path}"),
            Self::Repository(command) => write!(f, "changes the repository: {command}"),
            Self::Unknown(what) => write!(f, "unknown: {what}"),
        }
    }
}

impl Logged {
    /// The path that it names, if any.
    pub fn named(&self) -> Option<&String> {
        match self {
            Self::Read(path) | Self::Search(path) | Self::Write(path) => Some(path),
            _ => None,
        }
    }

    /// An action's effects, without scratch files and repeats.
    pub fn all(action: &Action, project: &Path) -> Vec<Self> {
        const MOST: usize = 200;
        let path =
            |target: &Target| (target.class != Class::Scratch).then(|| Self::path(&target.real, project));
        let words = |text: &str| clip(&mask_secrets(text), 120).into_owned();
        let mut all = Vec::new();
        for effect in &action.effects {
            let logged = match effect {
                Effect::Unknown(what) | Effect::TooLarge(what) if all.len() <= MOST => {
                    Some(Self::Unknown(words(what)))
                }
                _ if all.len() >= MOST => None,
                Effect::Read(target) => path(target).map(Self::Read),
                Effect::Search(target) => path(target).map(Self::Search),
                Effect::Write(target) => path(target).map(Self::Write),
                Effect::Repository(command) => Some(Self::Repository(words(command))),
                _ => None,
            };
            all.extend(logged.filter(|logged| !all.contains(logged)));
        }
        all
    }

    /// A path as the log writes it.
    pub fn path(real: &Path, project: &Path) -> String {
        let relative = real.strip_prefix(project).unwrap_or(real);
        if relative.as_os_str().is_empty() { ".".into() } else { text::path::encode(relative).into() }
    }

    /// The path that [`Self::path`] stands for.
    pub fn real(path: &str, project: &Path) -> PathBuf {
        project.join(text::path::decode(path))
    }
}
