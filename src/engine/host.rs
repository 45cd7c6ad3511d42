//! What the engine may ask of the coding agent that it runs in.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Caller, Readable};
use crate::analysis::Habits;
use crate::analysis::call::Call;
use crate::contract::Terms;
use crate::history::Asked;
use crate::ids::{AgentId, CallId};

/// A host's adapter, for one session. Each default is that of a host that cannot say.
pub trait Host {
    /// The host's own record of where an agent came from.
    fn origin(&self, _agent: &AgentId) -> Option<Origin> {
        None
    }

    /// The calls that the host has joined to some agent.
    fn joined_calls(&self) -> Vec<CallId> {
        Vec::new()
    }

    /// The prompt that an agent was started with.
    fn prompt(&self, _agent: &AgentId) -> Option<String> {
        None
    }

    /// Whether this process of the host is an agent of another session, whose id its events carry.
    fn works_for_another_session(&self) -> bool {
        false
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            name: "this host",
            asks: true,
            sends_back: true,
            announces_reports: true,
            announces_failures: true,
        }
    }

    /// What the event's message asks of the agent at `address`.
    fn request_to(&self, _address: &str) -> Result<Request> {
        Ok(Request::Nothing)
    }

    /// What the main agent is taught about delegating, if not the usual.
    fn lesson(&self) -> Option<String> {
        None
    }

    /// A clause for each way in which sdc cannot enforce `terms` in full here.
    fn gaps(&self, _terms: &Terms) -> Vec<String> {
        Vec::new()
    }

    /// What its shell is like.
    fn habits(&self) -> Habits {
        Habits::default()
    }

    /// What a file held before a tool changed it, going by the tool's result.
    fn original(&self, _output: &RawValue) -> Original {
        Original::Unknown
    }

    /// The change that a file tool's call asked for, if it spells that out.
    fn asked(&self, _call: &Call, _output: Option<&RawValue>) -> Option<Asked> {
        None
    }

    /// All that the event's call may leave in the files that it names, if it is a patch that has yet to run.
    fn parts(&self) -> Vec<Part> {
        Vec::new()
    }

    /// Whether an agent's call that may change files is over before its next one is judged.
    fn runs_calls_in_turn(&self) -> bool {
        false
    }

    /// The id of the host's process. Once that is gone, none of its calls is running.
    fn process(&self) -> Option<u32> {
        None
    }

    /// Whether a result's member of this name says what kind of result it is, and must stay as it is.
    fn is_shape(&self, _member: &str) -> bool {
        false
    }

    /// Takes out of a search's result all that comes from files that may not be read, and says how
    /// many lines that was. `None` means that it cannot, and the whole result is then withheld.
    fn filter_search(&self, _output: &mut Value, _readable: &mut Readable) -> Option<usize> {
        None
    }
}

/// What a host lets its hooks do.
pub struct Abilities {
    /// What its users call it.
    pub name: &'static str,
    /// It can put a call to the user.
    pub asks: bool,
    /// It can have the agent that is stopping answer again.
    pub sends_back: bool,
    /// An event of the parent's marks the arrival of a background agent's report.
    pub announces_reports: bool,
    /// An event marks the end of a file tool's call that fails.
    pub announces_failures: bool,
}

/// What a patch would leave of one file.
pub struct Part {
    pub path: PathBuf,
    /// `None` if it removes the file.
    pub content: Option<Vec<u8>>,
}

/// What a message asks of its recipient, as far as the tool that sends it shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    Nothing,
    Work,
    /// Work, and the address is one that the host gives to an agent beneath the sender.
    WorkBeneath,
}

/// For a call that comes from no session.
pub struct NoHost;

impl Host for NoHost {}

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The call that started it, if one did and the host says which.
    pub call: Option<CallId>,
    /// The subagent that started it.
    pub parent: Option<AgentId>,
    pub agent_type: Option<String>,
    pub name: Option<String>,
    pub worktree: Option<PathBuf>,
    /// Whether a workflow's script started it.
    pub in_workflow: bool,
    /// Whether it is a member of a team. The host knows such an agent by its name, not by its call.
    pub is_teammate: bool,
    /// A few words on its task.
    pub description: Option<String>,
}

impl Origin {
    /// The type of the agent that `caller` is. A teammate's events may give its name instead.
    pub fn type_of<'a>(&'a self, caller: &'a Caller) -> &'a str {
        match &self.agent_type {
            Some(recorded) if self.is_teammate || caller.agent_type.is_empty() => recorded,
            _ => &caller.agent_type,
        }
    }
}

pub enum Original {
    Content(String),
    /// There was no file.
    Absent,
    Unknown,
}
