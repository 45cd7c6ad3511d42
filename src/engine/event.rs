//! What a host tells the engine, and what the engine answers, in no host's words.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use serde_json::value::RawValue;

use crate::analysis::call::Call;
use crate::files;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{CallRef, Delivery, Ending, Maker, Outcome};
use crate::judge::Denial;
use crate::text::clip;

/// Characters of a tool's name that the log keeps.
const TOOL_CHARS: usize = 200;

/// One event of a live session.
pub struct Event<'a> {
    /// The host's id for the session.
    pub session: Option<String>,
    /// The absolute folder that the session started in.
    pub project: Option<PathBuf>,
    pub caller: Caller,
    pub happening: Happening<'a>,
}

/// Whose event it is, where and when.
#[derive(Clone, Debug)]
pub struct Caller {
    pub agent: AgentId,
    /// Empty if the event does not say.
    pub agent_type: String,
    /// The absolute folder that the agent is in.
    pub cwd: PathBuf,
    pub time: SystemTime,
}

pub enum Happening<'a> {
    SessionStarted(Start, Delivery),
    /// A subagent starts, or is resumed.
    AgentStarted(Delivery),
    /// A call is about to run.
    Before(ToolCall<'a>),
    After(ToolCall<'a>, CallResult<'a>),
    /// An agent has been given the results of these calls. One that has had no `After` never ran.
    CallsAnswered(Vec<CallId>),
    /// An agent is given a prompt: the user's, or the host's news of background work.
    Prompted(Ended, Delivery),
    /// An agent has given its answer, and is about to stop.
    Stopping(Stop),
    /// The process of a subagent that has one of its own is exiting.
    AgentExited,
    /// The session ends, and its agents with it.
    SessionEnded(Delivery),
    /// The session ends, and the host takes its running agents on to another.
    SessionReplaced(Delivery),
    /// The file that [`Response::bell`] named has changed.
    BellRung,
}

/// The background work that a prompt tells of. The user's own prompts tell of none.
#[derive(Default)]
pub struct Ended {
    /// The ids or names of the tasks, of which some may be agents.
    pub agents: Vec<AgentId>,
    /// Those that did not come to their own end.
    pub killed: Vec<AgentId>,
    /// The calls that started them.
    pub calls: Vec<CallId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// The session begins, or the user takes it up again. The main agent's clock starts.
    Afresh,
    /// It goes on with a shorter context.
    Compacted,
}

pub struct Stop {
    /// The agent's last words.
    pub answer: String,
    /// Whether shell commands are still running in the background.
    pub commands_go_on: bool,
    /// The ids of the agents, workflows and teammates that are still running, if the host says.
    pub tasks: Option<Vec<AgentId>>,
    pub delivery: Delivery,
}

#[derive(Clone, Debug)]
pub struct ToolCall<'a> {
    pub id: Option<CallId>,
    pub maker: Maker,
    pub call: Call<'a>,
}

pub struct CallResult<'a> {
    pub ending: Ending,
    /// `Ok`, `Failed` or `Background`.
    pub outcome: Outcome,
    /// What the agent is about to be shown, in the host's own shape.
    pub output: Option<&'a RawValue>,
    /// How long it ran, without the wait for the user's consent, if the host says.
    pub took: Option<Duration>,
    /// For a call that starts or resumes an agent.
    pub launched: Option<Launched>,
    /// The task that the call has stopped, which may be an agent.
    pub killed: Option<AgentId>,
}

pub struct Launched {
    pub agent: Option<AgentId>,
    /// Whether the agent goes on in the background.
    pub is_running: bool,
}

/// The engine's answer. The default says nothing.
#[derive(Debug, Default)]
pub struct Response {
    pub answer: Answer,
    /// Lines for the model.
    pub context: Vec<String>,
    /// Lines for the user's screen.
    pub notices: Vec<String>,
    /// The shell line to run in place of the call's.
    pub command: Option<String>,
    /// The message to send in place of the call's.
    pub message: Option<String>,
    /// The result to show in place of the call's.
    pub output: Option<Value>,
    /// A file for the host to watch from now on.
    pub bell: Option<PathBuf>,
}

/// There is no `Allow`, which would skip the user's own prompts.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Answer {
    /// sdc has no objection. The user's own rules still apply.
    #[default]
    Proceed,
    Ask(Denial),
    Deny(Denial),
    /// The agent may not stop yet.
    SendBack(Denial),
}

impl Event<'_> {
    /// Another event of the same caller's.
    pub fn with<'b>(&self, happening: Happening<'b>) -> Event<'b> {
        Event {
            session: self.session.clone(),
            project: self.project.clone(),
            caller: self.caller.clone(),
            happening,
        }
    }
}

impl Stop {
    /// A stop in a host that says nothing of background work.
    pub fn with(answer: String, delivery: Delivery) -> Self {
        Self { answer, commands_go_on: false, tasks: None, delivery }
    }
}

impl CallResult<'_> {
    /// A call that succeeded, with nothing more known of it.
    pub fn done() -> Self {
        Self {
            ending: Ending::Result,
            outcome: Outcome::Ok,
            output: None,
            took: None,
            launched: None,
            killed: None,
        }
    }
}

impl Caller {
    pub fn now(agent: AgentId, agent_type: &str, cwd: PathBuf) -> Self {
        Self { agent, agent_type: agent_type.into(), cwd, time: SystemTime::now() }
    }
}

impl<'a> ToolCall<'a> {
    /// A call that the model makes.
    pub fn new(id: CallId, call: Call<'a>) -> Self {
        Self { id: Some(id), maker: Maker::Model, call }
    }

    /// How the log names the call.
    pub fn reference(&self) -> CallRef {
        CallRef { id: self.id.as_ref().map(logged_id), tool: clip(&self.call.tool, TOOL_CHARS).into() }
    }
}

/// A call's id as the log holds it. One that is long or odd is hashed.
pub fn logged_id(id: &CallId) -> CallId {
    CallId::new(files::name(id.as_str()))
}

impl Response {
    pub fn telling(context: Vec<String>) -> Self {
        Self { context, ..Self::default() }
    }
}
