//! What is kept for each agent: the call that started it, its links and what it has spent.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::analysis::call::LaunchKind;
use crate::clock;
use crate::contract::{Link, Mode};
use crate::ids::{AgentId, CallId, RepoPath};

/// An agent joined to its contract.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub agent: AgentId,
    pub agent_type: String,
    pub name: Option<String>,
    #[serde(default)]
    pub role: Role,
    /// The subagent that started it, if one did.
    pub parent: Option<AgentId>,
    /// The call whose contract is its task link.
    pub call: Option<CallId>,
    pub background: bool,
    /// The folder that it was started in.
    #[serde(with = "crate::text::path")]
    pub folder: PathBuf,
    /// The policy's mode at binding, which its own links take.
    pub mode: Mode,
    /// The policy's links as they were at binding, and those of contracts from `sdc bind`.
    pub links: Vec<Link>,
    /// Whether its whole chain restricted it when last written. Used only when sdc fails.
    pub restricted: bool,
    /// Whether `sdc bind` has registered a contract for it since it was bound.
    pub awaited: bool,
    /// Where its entries start in the log.
    pub offset: u64,
}

/// How the host runs an agent, which decides how its parent hears of its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Its end is the result of a call, or the host sends word of it.
    #[default]
    Subagent,
    /// It falls idle and goes on again, and its lead has no event for either.
    Teammate,
    /// Only the end of its whole workflow is announced.
    InWorkflow,
}

/// A call that starts agents, from when it is let through until its agent stops or it lapses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub call: CallId,
    #[serde(rename = "tool")]
    pub kind: LaunchKind,
    pub parent: AgentId,
    pub name: Option<String>,
    /// The agent that it started, once that is known.
    pub agent: Option<AgentId>,
    pub background: bool,
    /// Whether the agent gets a worktree of its own.
    pub isolated: bool,
    /// Whether it has a task block or a restricted parent.
    pub restricted: bool,
    /// The type of agent, as the model spelt it.
    #[serde(default)]
    pub agent_type: String,
    /// Whether it runs a script that may put terms in its agents' prompts.
    #[serde(default)]
    pub may_set_terms: bool,
}

/// What an agent with a budget or duties has used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// When its clock started.
    pub started: String,
    pub calls: u64,
    pub files: BTreeSet<RepoPath>,
    /// Times that its answer was sent back.
    pub retries: u32,
    /// Whether it gave its answer in a call, so that its last words are not its answer.
    pub handed_back: bool,
    /// A digest of the last receipt that the main agent was given for it.
    pub receipt: Option<String>,
    /// A digest of the troubles that the user was last told of.
    pub notice: Option<String>,
}

impl Binding {
    /// Whether `address` is its id or its name.
    pub fn answers_to(&self, address: &str) -> bool {
        self.agent.as_str() == address || self.name.as_deref() == Some(address)
    }
}

impl Role {
    pub fn is_subagent(self) -> bool {
        self == Self::Subagent
    }
}

impl Launch {
    pub fn new(call: CallId, kind: LaunchKind, parent: AgentId) -> Self {
        Self {
            call,
            kind,
            parent,
            name: None,
            agent: None,
            background: false,
            isolated: false,
            restricted: false,
            agent_type: String::new(),
            may_set_terms: false,
        }
    }

    /// Whether it starts one agent, which is not known yet.
    pub fn awaits_its_agent(&self) -> bool {
        self.kind == LaunchKind::Agent && self.agent.is_none()
    }

    /// What a launch that does not verify is taken for.
    pub fn damaged() -> Self {
        Self { restricted: true, ..Self::new(CallId::new(""), LaunchKind::Agent, AgentId::main()) }
    }

    /// Whether `address` is its agent's id or name.
    pub fn answers_to(&self, address: &str) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.as_str() == address)
            || self.name.as_deref() == Some(address)
    }
}

impl Tally {
    pub fn starting(now: SystemTime) -> Self {
        Self { started: clock::millis(now), ..Self::default() }
    }
}
