//! A hook event of Codex, as an event for the engine.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::tools::{self, Tool};
use crate::analysis::call::Work;
use crate::engine::{CallResult, Caller, Ended, Event, Happening, Launched, Start, Stop, ToolCall};
use crate::hosts::hook::delivery;
use crate::ids::{AgentId, CallId};
use crate::json::{Object, text_of};

/// The event as the client sends it, with its large fields left unparsed.
#[derive(Deserialize)]
pub struct Sent<'a> {
    pub hook_event_name: String,
    /// The main agent's, in every agent's events.
    pub session_id: Option<String>,
    /// None under `--ephemeral`.
    transcript_path: Option<String>,
    agent_transcript_path: Option<String>,
    /// The folder that the call runs in.
    cwd: Option<PathBuf>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    source: Option<String>,
    #[serde(default)]
    pub tool_name: String,
    tool_use_id: Option<CallId>,
    /// For a patch that was piped to `apply_patch`, the shell call that piped it.
    parent_tool_use_id: Option<CallId>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    last_assistant_message: Option<&'a RawValue>,
}

/// The agent that has this thread, in the session whose main agent has the thread `session`.
pub fn agent_of(thread: &str, session: &str) -> AgentId {
    if thread == session { AgentId::main() } else { AgentId::of_subagent(thread) }
}

impl<'a> Sent<'a> {
    /// The event for the engine, unless it is one that sdc has no part in.
    pub fn decode(&self, text: &str) -> Option<Event<'a>> {
        // The hook runs in the session's folder, wherever the call does.
        let project = std::env::current_dir().ok().or_else(|| self.cwd.clone());
        let home = project.clone().unwrap_or_default();
        let happening = self.happening(text, &self.folder(&home))?;
        let caller = Caller::now(self.agent(), self.agent_type.as_deref().unwrap_or_default(), home);
        Some(Event { session: self.session_id.clone(), project, caller, happening })
    }

    /// The transcript of the agent whose event it is.
    pub fn transcript(&self) -> Option<&str> {
        self.agent_transcript_path.as_deref().or(self.transcript_path.as_deref())
    }

    pub fn folder(&self, project: &Path) -> PathBuf {
        self.cwd.as_ref().map_or_else(|| project.into(), |cwd| project.join(cwd))
    }

    fn agent(&self) -> AgentId {
        self.agent_id.as_deref().map_or_else(AgentId::main, AgentId::of_subagent)
    }

    fn happening(&self, text: &str, folder: &Path) -> Option<Happening<'a>> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" if self.source.as_deref() == Some("compact") => {
                Happening::SessionStarted(Start::Compacted, delivery(text))
            }
            "SessionStart" => Happening::SessionStarted(Start::Afresh, delivery(text)),
            "SubagentStart" => Happening::AgentStarted(delivery(text)),
            "UserPromptSubmit" => Happening::Prompted(Ended::default(), delivery(text)),
            "PreToolUse" => Happening::Before(self.call(folder)),
            "PostToolUse" => self.after(folder),
            "SubagentStop" if self.agent().is_main() => return None,
            "SubagentStop" | "Stop" => {
                let answer = text_of(self.last_assistant_message);
                Happening::Stopping(Stop::with(answer, delivery(text)))
            }
            "SessionEnd" => Happening::SessionEnded(delivery(text)),
            _ => return None,
        })
    }

    fn call(&self, folder: &Path) -> ToolCall<'a> {
        let input = Object::of(self.tool_input);
        let mut call = tools::call(&self.tool_name, &input, folder);
        if self.tool_name.is_empty() {
            call.work = Work::Malformed("the event has no `tool_name`");
        }
        // A piped patch is announced as two calls, and only the inner one ends. So both take one id.
        let id = match (Tool::named(&self.tool_name), &self.parent_tool_use_id) {
            (Tool::Patch, Some(outer)) => Some(outer.clone()),
            _ => self.tool_use_id.clone(),
        };
        ToolCall { id, maker: Default::default(), call }
    }

    /// Codex does not say whether a command failed, so each counts as having succeeded.
    fn after(&self, folder: &Path) -> Happening<'a> {
        let mut result = CallResult { output: self.tool_response, ..CallResult::done() };
        if Tool::named(&self.tool_name) == Tool::Spawn {
            // The result is JSON in a string. Only the first protocol's names the agent.
            let agent = Object::new(&text_of(self.tool_response)).get("agent_id");
            result.launched = Some(Launched { agent, is_running: true });
        }
        Happening::After(self.call(folder), result)
    }
}
