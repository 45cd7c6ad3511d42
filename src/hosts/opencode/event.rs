//! An event from the plugin, as an event for the engine.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::tools::Given;
use crate::analysis::call::Work;
use crate::engine::{CallResult, Caller, Ended, Event, Happening, Launched, Prefix, Start, Stop, ToolCall};
use crate::hosts::hook::delivery;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Ending, Outcome};
use crate::json::Object;

/// The event as `plugin.js` sends it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sent<'a> {
    pub event: Name,
    /// None for the main agent.
    pub agent: Option<Subagent>,
    /// The main agent's session.
    pub root: String,
    directory: PathBuf,
    #[serde(default)]
    pub servers: Vec<String>,
    /// The shell that runs commands.
    #[serde(default)]
    pub shell: PathBuf,
    #[serde(default)]
    pub prefix: Prefix,

    #[serde(default)]
    tool: String,
    #[serde(rename = "callID")]
    call_id: Option<CallId>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    #[serde(default)]
    resumes: bool,
    /// The session that started the one which the call resumes.
    resumed_parent: Option<AgentId>,
    /// Whether a failed command got as far as its shell.
    #[serde(default)]
    has_started: bool,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
    /// A command's status. One that was killed has none.
    exit: Option<i64>,
    /// The agent that a `task` call ran.
    child: Option<AgentId>,
    #[serde(default)]
    background: bool,
    #[serde(default)]
    answer: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Name {
    /// A session starts, or a subagent starts or is resumed.
    Start,
    /// An agent is told that its background `child` has ended.
    Prompt,
    Before,
    After,
    /// A call has failed, or the user has refused it.
    Error,
    /// An agent has answered, and can be sent back.
    Stop,
    /// An agent has stopped, and cannot.
    Idle,
    End,
}

/// Each subagent has a session of its own.
#[derive(Deserialize)]
pub struct Subagent {
    pub id: AgentId,
    /// Its parent's session.
    pub parent: String,
    #[serde(rename = "type")]
    pub agent_type: Option<String>,
    /// The `task` call that started it.
    pub call: Option<CallId>,
}

impl<'a> Sent<'a> {
    pub fn decode(&self, text: &str) -> Event<'a> {
        let cwd = self.directory.clone();
        let caller = match &self.agent {
            Some(agent) => {
                Caller::now(agent.id.clone(), agent.agent_type.as_deref().unwrap_or_default(), cwd)
            }
            None => Caller::now(AgentId::main(), "", cwd),
        };
        let happening = self.happening(text);
        Event { session: Some(self.root.clone()), project: Some(self.directory.clone()), caller, happening }
    }

    pub fn given(&self) -> Given<'a, '_> {
        let is_stranger_to = |agent: &Subagent| self.resumed_parent.as_ref() != Some(&agent.id);
        Given {
            tool: &self.tool,
            args: Object::of(self.args),
            folder: &self.directory,
            servers: &self.servers,
            resumes: self.resumes,
            resumes_stranger: self.resumes && self.agent.as_ref().is_some_and(is_stranger_to),
        }
    }

    fn happening(&self, text: &str) -> Happening<'a> {
        match self.event {
            Name::Start if self.agent.is_some() => Happening::AgentStarted(delivery(text)),
            Name::Start => Happening::SessionStarted(Start::Afresh, delivery(text)),
            Name::Prompt => {
                let ended = Ended { agents: Vec::from_iter(self.child.clone()), ..Ended::default() };
                Happening::Prompted(ended, delivery(text))
            }
            Name::Before => Happening::Before(self.call()),
            Name::After => self.after(Ending::Result),
            Name::Error => self.after(Ending::Error),
            Name::Stop | Name::Idle => Happening::Stopping(Stop::with(self.answer.clone(), delivery(text))),
            Name::End => Happening::SessionEnded(delivery(text)),
        }
    }

    fn call(&self) -> ToolCall<'a> {
        let given = self.given();
        let mut call = given.call();
        if self.tool.is_empty() || !given.args.is_object() {
            call.work = Work::Malformed("the event has no `tool`, or its `args` is not an object");
        }
        ToolCall { id: self.call_id.clone(), maker: Default::default(), call }
    }

    fn after(&self, ending: Ending) -> Happening<'a> {
        let call = self.call();
        let is_shell = call.call.shell_line().is_some();
        if ending == Ending::Error && is_shell && !self.has_started {
            // The user, or a rule of theirs, has refused it.
            return Happening::CallsAnswered(Vec::from_iter(call.id));
        }
        let outcome = match ending {
            Ending::Error => Outcome::Failed,
            Ending::Result if is_shell && self.exit != Some(0) => Outcome::Failed,
            Ending::Result => Outcome::Ok,
        };
        let mut launched = None;
        if call.call.work.may_run_an_agent() {
            launched = Some(Launched { agent: self.child.clone(), is_running: self.background });
        }
        Happening::After(
            call,
            CallResult { ending, outcome, output: self.output, launched, ..CallResult::done() },
        )
    }
}
