//! Codex's tools, as calls in no host's words. Each takes the name that rules know its like by.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::analysis::by_name;
use crate::analysis::call::{Access, Call, Delegation, FileOperation, Recipient, ShellLine, Work};
use crate::analysis::shell::{Literal, literal_commands};
use crate::hosts::patch::Patch;
use crate::hosts::paths;
use crate::json::Object;

/// The address of the main agent.
pub const ROOT: &str = "/root";
/// The names under which Codex gives the shell its patch tool.
pub const PATCH_PROGRAMS: [&str; 2] = ["apply_patch", "applypatch"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Shell,
    Patch,
    Image,
    Spawn,
    /// Leaves a message, which starts no turn of its recipient's.
    Message,
    /// Sets an agent to work, even one that has stopped.
    FollowUp,
    /// The first protocol's one tool for both of those.
    Input,
    /// Waits for other agents, or talks to the user. An agent needs these to finish its task.
    Wait,
    Interrupt,
    Plan,
    Other,
}

impl Tool {
    pub fn named(name: &str) -> Self {
        // A hook gets the tool's namespace joined to its name.
        let spaces = ["collaboration", "multi_agent_v1", "clock"];
        match spaces.iter().find_map(|space| name.strip_prefix(space)).unwrap_or(name) {
            "Bash" => Self::Shell,
            "apply_patch" => Self::Patch,
            "view_image" => Self::Image,
            "spawn_agent" => Self::Spawn,
            "send_message" => Self::Message,
            "followup_task" | "resume_agent" => Self::FollowUp,
            "send_input" => Self::Input,
            "wait_agent" | "list_agents" | "list_agent_models" | "wait" | "sleep" | "curr_time" => Self::Wait,
            "request_user_input" | "request_user_input_async" | "send_message_to_user_async" => Self::Wait,
            "interrupt_agent" | "close_agent" => Self::Interrupt,
            "update_plan" => Self::Plan,
            _ => Self::Other,
        }
    }
}

/// The call of the tool `name`, in the absolute `folder`.
pub fn call<'a>(name: &str, input: &Object<'a>, folder: &Path) -> Call<'a> {
    let (tool, work) = match patch_of(name, input, folder) {
        Some((text, folder)) => {
            let patch = Patch::parse(&text);
            (patch.tool(), patch.work(&folder))
        }
        None => work(name, input, folder),
    };
    Call { tool: tool.into(), arguments: input.raw, work: paths::if_unambiguous(work) }
}

fn work<'a>(name: &'a str, input: &Object, folder: &Path) -> (&'a str, Work) {
    let text = |argument: &str| input.text(argument).unwrap_or_default();
    match Tool::named(name) {
        Tool::Shell => {
            let Some(command) = input.text("command") else {
                return ("Bash", Work::Malformed("the event's `tool_input` has no `command`"));
            };
            let folder = Some(folder.to_string_lossy().into_owned());
            ("Bash", Work::Shell(ShellLine { command, folder, ..ShellLine::default() }))
        }
        Tool::Patch => ("Edit", Work::Malformed("the event's `tool_input` has no patch")),
        Tool::Image => {
            let path = paths::literal(folder, &text("path"));
            ("Read", Work::Files(vec![FileOperation { path, access: Access::Read }]))
        }
        Tool::Spawn => {
            let delegation = Delegation {
                agent_type: input.text("agent_type").unwrap_or_else(|| "default".into()),
                name: input.text("task_name"),
                description: text("task_name"),
                prompt: message(input),
                background: true,
                ..Delegation::default()
            };
            ("Agent", Work::Delegate(delegation))
        }
        Tool::Message | Tool::FollowUp | Tool::Input => {
            let address = input.text("target").unwrap_or_else(|| text("id"));
            let to = Recipient { is_main: address == ROOT, address };
            ("SendMessage", Work::Message { to, text: message(input) })
        }
        Tool::Wait => (name, Work::Report { answer: None }),
        Tool::Interrupt => ("TaskStop", Work::Poll),
        Tool::Plan => ("TodoWrite", Work::Inert),
        Tool::Other => (name, by_name::work(name, input)),
    }
}

/// What one agent says to another. The first protocol takes it as `message`, or as a list of `items`.
fn message(input: &Object) -> String {
    let items: Vec<Value> = input.get("items").unwrap_or_default();
    let mut parts = Vec::from_iter(input.text("message"));
    parts.extend(items.iter().filter_map(|item| item["text"].as_str()).map(String::from));
    parts.join("\n")
}

/// The patch that a call applies, and the folder that it is applied in.
pub fn patch_of(name: &str, input: &Object, folder: &Path) -> Option<(String, PathBuf)> {
    match Tool::named(name) {
        Tool::Patch => Some((input.text("command")?, folder.into())),
        Tool::Shell => piped_patch(&input.text("command")?, folder),
        _ => None,
    }
}

/// The patch of a line that is `apply_patch <<EOF` or `apply_patch PATCH`, alone or after a `cd`.
pub fn piped_patch(line: &str, folder: &Path) -> Option<(String, PathBuf)> {
    if !PATCH_PROGRAMS.iter().any(|program| line.contains(program)) {
        return None;
    }
    let mut commands = literal_commands(line)?;
    let Literal { words, input } = commands.pop()?;
    let (program, arguments) = words.split_first()?;
    if !PATCH_PROGRAMS.contains(&program.as_str()) {
        return None;
    }
    let patch = match arguments {
        [] => input?,
        [patch] => patch.clone(),
        _ => return None,
    };
    let folder = match commands.as_slice() {
        [] => folder.into(),
        [before] => match before.words.as_slice() {
            [cd, to] if cd == "cd" && folder.join(to).is_dir() => folder.join(to),
            _ => return None,
        },
        _ => return None,
    };
    Some((patch, folder))
}
