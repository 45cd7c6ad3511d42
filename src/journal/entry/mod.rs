//! What the log says, as types. [`Record`](super::log::Record) is the same as it lies on disk.

mod change;
mod grant;
mod logged;
mod refs;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use change::{Change, FileState, Source, StepId};
pub use grant::Grant;
pub use logged::Logged;
pub use refs::{MadeCommit, RefKind, RefMove};

use crate::contract::{Chain, Link, Mode};
use crate::ids::{AgentId, CallId, RepoPath};
use crate::judge::{Code, Decision, Denial, Satisfied, Verdict};

/// One thing that happened, and to whom.
#[derive(Clone, Debug)]
pub struct Entry {
    pub agent: AgentId,
    /// The id of the agent's own contract.
    pub contract: Option<String>,
    /// What was amiss and refused nothing.
    pub warnings: Vec<String>,
    pub fact: Fact,
}

/// An entry that was read back, with the time at which it was committed.
#[derive(Clone, Debug)]
pub struct Dated {
    /// UTC milliseconds, which sort as text.
    pub ts: String,
    pub entry: Entry,
}

#[derive(Clone, Debug)]
pub enum Fact {
    SessionStarted {
        profile: Profile,
        delivery: Delivery,
    },
    SessionEnded {
        delivery: Delivery,
    },
    /// A subagent started, or with no profile, was resumed.
    AgentStarted {
        profile: Option<Profile>,
        delivery: Delivery,
    },
    /// An agent was joined to its contract, or its contract changed.
    Bound {
        profile: Profile,
    },
    /// A person widened the agent's task link. The profile has its links as they are now.
    Granted {
        grant: Grant,
        profile: Profile,
    },
    Judged(Box<Judged>),
    Finished(Finished),
    /// The host said that the background work of these calls has ended.
    TasksEnded {
        calls: Vec<CallId>,
        delivery: Delivery,
    },
    /// An agent gave its answer. The ruling holds what was still due, a line for each term.
    Stopped {
        outcome: Outcome,
        ruling: Ruling,
        delivery: Delivery,
    },
    /// Changes that were found by comparing the tree.
    Observed(Observed),
    /// Changes that are no agent's.
    Outside {
        changes: Vec<Change>,
    },
    /// Some changes of the entry's agent may be missing from the log.
    NotSeen(NotSeen),
    /// The kernel layer took a command on.
    Confined {
        call: CallRef,
        /// Under `sdc run`, where no other entry tells of the command or its agent.
        run: Option<Run>,
    },
    KernelRefused {
        call: CallRef,
        objection: Objection,
    },
    KernelSaw {
        call: CallRef,
        changes: Vec<Change>,
    },
    /// Branches, tags, stashes or worktrees were made, moved or removed while a call ran.
    RefsMoved {
        call: CallRef,
        moves: Vec<RefMove>,
    },
    /// The entry's agent is a revert, which undid the changes of `target`.
    Reverted {
        target: AgentId,
        profile: Profile,
        changes: Vec<Change>,
    },
    /// `sdc validate`, and every line that the Python package wrote.
    Validated {
        tool: String,
        ruling: Ruling,
    },
    /// From a later release.
    Unknown,
}

/// A call that was judged before it ran.
#[derive(Clone, Debug, Default)]
pub struct Judged {
    pub call: CallRef,
    pub maker: Maker,
    pub ruling: Ruling,
    pub effects: Vec<Logged>,
    /// The shell line, without the content that it writes.
    pub command: Option<String>,
    /// A short digest of the whole line, by which a rewritten one is known.
    pub digest: Option<String>,
    /// Whether the line leaves a process running.
    pub detached: bool,
    /// The agent's worktree, if it has one.
    pub checkout: Option<RepoPath>,
    pub satisfies: Satisfied,
    /// The files that the call is about to write, with `before` alone.
    pub kept: Vec<Change>,
    /// The tag by which the kernel layer knows the command.
    pub tag: Option<String>,
}

/// A call that has returned.
#[derive(Clone, Debug)]
pub struct Finished {
    pub call: CallRef,
    pub ending: Ending,
    pub outcome: Outcome,
    pub changes: Vec<Change>,
    /// Something that should not have happened, such as a denied call that ran.
    pub flag: Option<String>,
    /// What sdc took out of its result.
    pub note: String,
}

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub call: Option<CallId>,
    pub command: Option<String>,
    pub changes: Vec<Change>,
    /// The agents that could have made the changes. If there are any, the changes are not the
    /// entry's agent's.
    pub candidates: Vec<AgentId>,
    /// The call by which each candidate could have made them.
    pub candidate_calls: BTreeMap<AgentId, CallId>,
}

#[derive(Clone, Debug)]
pub struct NotSeen {
    pub call: Option<CallId>,
    pub command: Option<String>,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub command: String,
    pub profile: Profile,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallRef {
    pub id: Option<CallId>,
    pub tool: String,
}

/// Who makes a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Maker {
    #[default]
    Model,
    /// The host, for a command that a skill holds inline. No event marks its end.
    Skill,
}

/// How the host says that a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Result,
    Error,
}

/// What became of a call, or of an agent's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Failed,
    /// Its work goes on after the event.
    Background,
    /// The answer was sent back.
    Retry,
    /// The kernel layer has taken the command on.
    Confined,
    /// The call never ran: the user, or a rule of theirs, refused it.
    Refused,
    /// The call got no result. It may have run in part, or not at all.
    Interrupted,
    /// The agent was stopped before it had answered.
    Killed,
    #[serde(other)]
    Other,
}

/// How an event with no call id arrived, by which a repeat of it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delivery {
    /// A short digest of the event.
    pub digest: String,
    /// A short digest of the installation of the hook that it came through.
    pub via: String,
}

/// Who an agent is and what it is held to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub agent_type: String,
    pub name: Option<String>,
    #[serde(with = "crate::ids::or_empty")]
    pub parent: Option<AgentId>,
    pub task: String,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ruling {
    #[default]
    Allowed,
    /// It was put to the user.
    Asked(Objection),
    Denied(Objection),
    /// It would have been denied, and went on all the same.
    Observed(Objection),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub code: CodeName,
    pub detail: String,
}

/// A code as the log spells it. It may be one that only another release knows.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CodeName(String);

impl Entry {
    pub fn new(agent: &AgentId, fact: Fact) -> Self {
        Self { agent: agent.clone(), contract: None, warnings: Vec::new(), fact }
    }

    /// The entry of an agent that is held to `chain`.
    pub fn under(self, chain: &Chain) -> Self {
        Self { contract: chain.contract_id().map(String::from), ..self }
    }

    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }
}

impl Fact {
    /// The changes to files that it records.
    pub fn changes(&self) -> &[Change] {
        match self {
            Self::Finished(Finished { changes, .. })
            | Self::Observed(Observed { changes, .. })
            | Self::KernelSaw { changes, .. }
            | Self::Reverted { changes, .. } => changes,
            _ => &[],
        }
    }

    /// What it says was denied, or would have been.
    pub fn denial(&self) -> Option<&Objection> {
        match self {
            Self::Judged(judged) => judged.ruling.denial(),
            Self::Stopped { ruling, .. } | Self::Validated { ruling, .. } => ruling.denial(),
            Self::KernelRefused { objection, .. } => Some(objection),
            _ => None,
        }
    }

    pub fn profile(&self) -> Option<&Profile> {
        match self {
            Self::SessionStarted { profile, .. }
            | Self::Bound { profile }
            | Self::Granted { profile, .. }
            | Self::Reverted { profile, .. } => Some(profile),
            Self::AgentStarted { profile, .. } => profile.as_ref(),
            Self::Confined { run, .. } => run.as_ref().map(|run| &run.profile),
            _ => None,
        }
    }

    pub fn delivery(&self) -> Option<&Delivery> {
        match self {
            Self::SessionStarted { delivery, .. }
            | Self::SessionEnded { delivery }
            | Self::AgentStarted { delivery, .. }
            | Self::TasksEnded { delivery, .. }
            | Self::Stopped { delivery, .. } => Some(delivery),
            _ => None,
        }
    }
}

impl Judged {
    /// The first thing that the call does which its text does not show.
    pub fn unknown(&self) -> Option<&str> {
        self.effects.iter().find_map(|effect| match effect {
            Logged::Unknown(what) => Some(what.as_str()),
            _ => None,
        })
    }
}

impl Ruling {
    /// The ruling for a denial by a link that has `mode`.
    pub fn refusal(objection: Objection, mode: Mode) -> Self {
        match mode {
            Mode::Enforce => Self::Denied(objection),
            Mode::Observe => Self::Observed(objection),
        }
    }

    pub fn lets_through(&self) -> bool {
        !matches!(self, Self::Denied(_))
    }

    pub fn objection(&self) -> Option<&Objection> {
        match self {
            Self::Allowed => None,
            Self::Asked(objection) | Self::Denied(objection) | Self::Observed(objection) => Some(objection),
        }
    }

    /// The objection, if the call was denied or would have been.
    pub fn denial(&self) -> Option<&Objection> {
        match self {
            Self::Denied(objection) | Self::Observed(objection) => Some(objection),
            Self::Allowed | Self::Asked(_) => None,
        }
    }

    pub fn code(&self) -> Option<&CodeName> {
        self.objection().map(|objection| &objection.code)
    }
}

impl From<&Decision> for Ruling {
    fn from(decision: &Decision) -> Self {
        match &decision.verdict {
            Verdict::Pass => Self::Allowed,
            Verdict::Ask(denial) => Self::Asked(denial.into()),
            Verdict::Deny(denial) => Self::refusal(denial.into(), decision.mode),
        }
    }
}

impl From<&Denial> for Objection {
    fn from(denial: &Denial) -> Self {
        Self { code: denial.code.into(), detail: denial.summary() }
    }
}

impl CodeName {
    pub fn spelt(name: &str) -> Self {
        Self(name.into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Code> for CodeName {
    fn from(code: Code) -> Self {
        Self(code.to_string())
    }
}

impl fmt::Display for CodeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
