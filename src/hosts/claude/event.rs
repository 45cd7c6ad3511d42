//! A hook event of Claude Code, as an event for the engine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::teammate::Teammate;
use super::{prompt, tools};
use crate::analysis::call::Work;
use crate::engine::{CallResult, Caller, Event, Happening, Launched, Start, Stop, ToolCall};
use crate::hosts::foreign::Foreign;
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Delivery, Ending, Maker, Outcome};
use crate::json::{Object, text_of};
use crate::{files, places};

/// The reasons for a session's end after which the client goes on with another, and takes its agents along.
const REPLACED: [&str; 2] = ["clear", "resume"];

/// The event as the client sends it, with its large fields left unparsed.
#[derive(Debug, Deserialize)]
pub struct HookEvent<'a> {
    pub hook_event_name: String,
    session_id: Option<String>,
    pub transcript_path: Option<String>,
    cwd: Option<String>,
    /// Present only inside a subagent.
    agent_id: Option<String>,
    agent_type: Option<String>,
    /// Why a session starts: `startup`, `resume`, `clear`, `fork` or `compact`.
    source: Option<String>,
    /// Why a session ends.
    reason: Option<String>,
    /// The calls of one turn of the model, once all have been answered.
    #[serde(default)]
    tool_calls: Vec<Answered>,
    tool_name: Option<String>,
    tool_use_id: Option<CallId>,
    /// How long a tool ran, without hooks and the permission prompt.
    duration_ms: Option<f64>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    #[serde(borrow)]
    last_assistant_message: Option<&'a RawValue>,
    #[serde(borrow)]
    background_tasks: Option<&'a RawValue>,
    // These tell of other hosts.
    model: Option<IgnoredAny>,
    turn_id: Option<IgnoredAny>,
    timestamp: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
struct Answered {
    tool_use_id: Option<CallId>,
}

/// One of the client's background tasks that is still running.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    command: Option<String>,
}

impl<'a> HookEvent<'a> {
    /// The event for the engine, unless it is one that sdc has no part in. `text` is all of it as it was sent.
    pub fn decode(&self, text: &str, teammate: Option<&Teammate>) -> Option<Event<'a>> {
        let mut session = self.session_id.clone();
        let mut agent = self.agent();
        let mut happening = self.happening(text)?;
        if let Some(teammate) = teammate {
            session = Some(teammate.lead_session.clone());
            if agent.is_main() {
                agent = teammate.id.clone();
                happening = self.for_teammate(happening)?;
            }
        }
        let cwd = self.cwd.as_ref().map(PathBuf::from).filter(|cwd| cwd.is_absolute());
        let project = places::from_env("CLAUDE_PROJECT_DIR").or_else(|| cwd.clone());
        let project = project.or_else(|| std::env::current_dir().ok());
        let cwd = cwd.or_else(|| project.clone()).unwrap_or_default();
        let caller = Caller::now(agent, self.agent_type.as_deref().unwrap_or_default(), cwd);
        Some(Event { session, project, caller, happening })
    }

    /// The host that sent the event, unless that is Claude Code. The environment would not tell, since
    /// one host can be started from another's shell.
    pub fn foreign(&self) -> Option<Foreign> {
        let transcript =
            self.transcript_path.as_deref().and_then(|path| Path::new(path).file_stem()?.to_str());
        // Claude Code names a transcript after its session, whatever fields its events may gain.
        if transcript.is_some() && transcript == self.session_id.as_deref() {
            return None;
        }
        // Codex keeps no transcript under `--ephemeral`.
        let has_its_transcript = transcript.map_or(self.model.is_some(), |name| name.starts_with("rollout-"));
        if self.turn_id.is_some() || has_its_transcript {
            Some(Foreign::Codex)
        } else if self.timestamp.is_some() {
            Some(Foreign::Copilot)
        } else {
            None
        }
    }

    /// Whether a session begins, or is taken up again.
    pub fn starts_session(&self) -> bool {
        self.hook_event_name == "SessionStart" && self.source.as_deref() != Some("compact")
    }

    /// What an event of a teammate's own session means, seen from its lead's.
    fn for_teammate(&self, happening: Happening<'a>) -> Option<Happening<'a>> {
        let is_new_process = matches!(self.source.as_deref(), None | Some("startup"));
        match happening {
            Happening::SessionStarted(_, delivery) if is_new_process => {
                Some(Happening::AgentStarted(delivery))
            }
            Happening::SessionEnded(_) => Some(Happening::AgentExited),
            Happening::SessionStarted(..) | Happening::SessionReplaced(_) | Happening::BellRung => None,
            other => Some(other),
        }
    }

    fn agent(&self) -> AgentId {
        match self.agent_id.as_deref() {
            None | Some("") => AgentId::main(),
            Some(id) => AgentId::of_subagent(id),
        }
    }

    fn happening(&self, text: &str) -> Option<Happening<'a>> {
        Some(match self.hook_event_name.as_str() {
            "PreToolUse" => Happening::Before(self.call_to_judge(Maker::Model)),
            "PreSkillShellCommand" => Happening::Before(self.call_to_judge(Maker::Skill)),
            "PostToolUse" => self.after(Ending::Result),
            "PostToolUseFailure" => self.after(Ending::Error),
            "SessionStart" => {
                let start =
                    if self.source.as_deref() == Some("compact") { Start::Compacted } else { Start::Afresh };
                Happening::SessionStarted(start, delivery(text))
            }
            "SubagentStart" => Happening::AgentStarted(delivery(text)),
            "PostToolBatch" => Happening::CallsAnswered(
                self.tool_calls.iter().filter_map(|call| call.tool_use_id.clone()).collect(),
            ),
            "UserPromptSubmit" => Happening::Prompted(prompt::ended(&text_of(self.prompt)), delivery(text)),
            "FileChanged" => Happening::BellRung,
            "SubagentStop" if self.agent().is_main() => return None,
            "SubagentStop" | "Stop" => Happening::Stopping(self.stop(text)),
            "SessionEnd" if self.reason.as_deref().is_some_and(|reason| REPLACED.contains(&reason)) => {
                Happening::SessionReplaced(delivery(text))
            }
            "SessionEnd" => Happening::SessionEnded(delivery(text)),
            _ => return None,
        })
    }

    fn tool(&self) -> &str {
        self.tool_name.as_deref().unwrap_or_default()
    }

    fn call_to_judge(&self, maker: Maker) -> ToolCall<'a> {
        let input = Object::of(self.tool_input);
        let mut call = tools::call(self.tool(), &input);
        if self.tool().is_empty() {
            call.work = Work::Malformed("the event has no `tool_name`");
        } else if !input.is_object() {
            call.work = Work::Malformed("the event's `tool_input` is not an object");
        }
        // The client takes no rewritten input for a skill's command, so that cannot be tagged.
        if let Work::Shell(line) = &mut call.work
            && maker == Maker::Skill
        {
            line.passes_prefix = false;
        }
        ToolCall { id: self.tool_use_id.clone(), maker, call }
    }

    fn after(&self, ending: Ending) -> Happening<'a> {
        let input = Object::of(self.tool_input);
        let response = Object::of(self.tool_response);
        let call = tools::call(self.tool(), &input);
        let is_shell = call.shell_line().is_some();
        let outcome = if ending == Ending::Error {
            Outcome::Failed
        } else if is_shell
            && (tools::runs_in_background(self.tool(), &input) || response.has("backgroundTaskId"))
        {
            Outcome::Background
        } else if response.has("interrupted") || response.has("returnCodeInterpretation") {
            // The client takes some failures, such as grep's finding nothing, for success.
            Outcome::Failed
        } else {
            Outcome::Ok
        };
        let launched = if call.work.may_run_an_agent() { Some(launched(&response)) } else { None };
        let killed = if self.tool() == "TaskStop" { response.get("task_id") } else { None };
        let call = ToolCall { id: self.tool_use_id.clone(), maker: Maker::Model, call };
        let took = self.duration_ms.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok());
        Happening::After(
            call,
            CallResult { ending, outcome, took, output: self.tool_response, launched, killed },
        )
    }

    fn stop(&self, text: &str) -> Stop {
        let tasks: Option<Vec<Task>> =
            self.background_tasks.and_then(|raw| serde_json::from_str(raw.get()).ok());
        Stop {
            answer: text_of(self.last_assistant_message),
            commands_go_on: tasks.iter().flatten().any(|task| task.command.is_some()),
            tasks: tasks.as_deref().map(agents_among),
            delivery: delivery(text),
        }
    }
}

/// A kind of task that is not known to be a command may hold agents.
fn agents_among(tasks: &[Task]) -> Vec<AgentId> {
    let others = tasks.iter().filter(|task| !matches!(task.kind.as_str(), "shell" | "monitor"));
    others.map(|task| AgentId::new(&task.id)).collect()
}

fn launched(response: &Object) -> Launched {
    let status = response.text("status").unwrap_or_default();
    let is_running =
        status.ends_with("launched") || status.ends_with("spawned") || response.has("background");
    Launched { agent: response.get("agentId"), is_running }
}

fn delivery(event: &str) -> Delivery {
    let installation = std::env::var_os("CLAUDE_PLUGIN_ROOT").unwrap_or_default();
    Delivery {
        digest: files::short_digest(event.as_bytes()),
        via: files::short_digest(installation.as_encoded_bytes()),
    }
}
