//! What the engine asks of Codex, answered from the agent's transcript and sdc's own notes of tasks.

use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::value::RawValue;

use super::event::{Sent, agent_of};
use super::tasks::{Task, Tasks};
use super::thread::Thread;
use super::tools::Tool;
use super::{CODEX, bind, gaps, tools};
use crate::analysis::call::Call;
use crate::analysis::{Dialect, Grep, Habits};
use crate::contract::Terms;
use crate::engine::{Abilities, Event, Host, Origin, Part, Request};
use crate::history::Asked;
use crate::hosts::patch::Patch;
use crate::hosts::setup::binaries::MAIN;
use crate::ids::AgentId;
use crate::json::Object;

/// How long a child of the first protocol waits for its parent's hook, which learns the child's id.
const JOIN_WAIT: Duration = Duration::from_secs(5);

pub struct Codex<'a> {
    pub sent: &'a Sent<'a>,
    pub event: &'a Event<'a>,
}

impl Codex<'_> {
    /// The caller's thread, if it is a subagent's.
    pub fn thread(&self) -> Option<Thread> {
        let thread = Thread::read(self.sent.transcript()?)?;
        if thread.id == self.event.caller.agent.as_str() { Some(thread) } else { None }
    }

    /// The name in `address`, unless that is the path of an agent that is not the caller's own child.
    pub fn child_name<'n>(&self, address: &'n str) -> Option<&'n str> {
        let Some((parent, name)) = address.rsplit_once('/') else { return Some(address) };
        let own =
            if self.event.caller.agent.is_main() { tools::ROOT.into() } else { self.thread()?.agent_path? };
        if parent == own { Some(name) } else { None }
    }

    /// Whether the event's message to `address` is only a word to the caller's parent.
    pub fn is_report_to(&self, address: &str) -> bool {
        Tool::named(&self.sent.tool_name) != Tool::FollowUp
            && self.thread().is_some_and(|own| own.has_parent_at(address))
    }

    /// Whether `address` is a child of the caller's, or a path through one.
    fn leads_to_a_child(&self, address: &str) -> Result<bool> {
        let relative = self.thread().and_then(|own| own.path_below(address)).unwrap_or(address);
        if relative.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Ok(false);
        }
        let child = relative.split_once('/').map_or(relative, |(first, _)| first);
        Ok(Tasks::of(self.event)?.get(&self.event.caller.agent, child)?.call.is_some())
    }

    /// The patch that the event's call applies, and the folder that it is applied in.
    fn patch(&self) -> Option<(String, PathBuf)> {
        let folder = self.sent.folder(&self.event.caller.cwd);
        tools::patch_of(&self.sent.tool_name, &Object::of(self.sent.tool_input), &folder)
    }

    fn parent(&self, thread: &Thread) -> Option<AgentId> {
        Some(agent_of(thread.parent_thread_id.as_ref()?, self.sent.session_id.as_ref()?))
    }

    /// The task that the caller was spawned for. The first protocol has no names, so there it goes by its id.
    pub fn task(&self, thread: &Thread) -> Option<Task> {
        let name = thread.task_name().unwrap_or(&thread.id);
        Tasks::of(self.event).ok()?.get(&self.parent(thread)?, name).ok()
    }
}

impl Host for Codex<'_> {
    fn origin(&self, agent: &AgentId) -> Option<Origin> {
        if *agent != self.event.caller.agent {
            return None;
        }
        let thread = self.thread()?;
        let parent = self.parent(&thread)?;
        Some(Origin {
            call: self.task(&thread).and_then(|task| task.call),
            parent: if parent.is_main() { None } else { Some(parent) },
            name: thread.task_name().map(String::from),
            ..Origin::default()
        })
    }

    fn abilities(&self) -> Abilities {
        // Codex takes `ask` for a hook that has failed.
        Abilities {
            name: CODEX.name,
            asks: false,
            sends_back: true,
            announces_reports: false,
            announces_failures: false,
        }
    }

    fn request_to(&self, address: &str) -> Result<Request> {
        Ok(if Tool::named(&self.sent.tool_name) == Tool::Message {
            Request::Nothing
        } else if self.leads_to_a_child(address)? {
            Request::WorkBeneath
        } else {
            Request::Work
        })
    }

    fn lesson(&self) -> Option<String> {
        Some(format!(
            "sdc can hold a subagent to a contract. It cannot read spawn_agent's message. So when delegated work \
             should stay in a scope, first run this as a shell command of its own, then spawn with the same task_name:\n\
             {}\n\
             Other keys: read, forbid, tools, deny_tools, max_calls, max_minutes, output, must_write. `write = []` is \
             read-only. Give parallel agents scopes that do not overlap. To grant a running agent one more file, bind \
             again with `add_write`. If spawn_agent has no task_name, put the terms in its message, fenced as ```contract. \
             You get a receipt of what each agent really changed.",
            bind_command()
        ))
    }

    fn gaps(&self, terms: &Terms) -> Vec<String> {
        gaps::of(terms)
    }

    fn habits(&self) -> Habits {
        let shell = env::var_os("SHELL").unwrap_or_default();
        Habits { dialect: Dialect::of_shell(Path::new(&shell)), grep: Grep::System }
    }

    fn asked(&self, _call: &Call, _output: Option<&RawValue>) -> Option<Asked> {
        let (patch, _) = self.patch()?;
        Patch::parse(&patch).asked()
    }

    fn parts(&self) -> Vec<Part> {
        let Some((patch, folder)) = self.patch() else { return Vec::new() };
        Patch::parse(&patch).parts(&folder)
    }

    fn is_shape(&self, member: &str) -> bool {
        matches!(member, "type" | "mimeType")
    }
}

/// Holds a child of the first protocol back until the call that spawned it is known.
pub fn await_join(host: &Codex) {
    let Some(thread) = host.thread() else { return };
    let began = Instant::now();
    while thread.task_name().is_none()
        && host.task(&thread).is_some_and(|task| task.call.is_none())
        && began.elapsed() < JOIN_WAIT
    {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The command that binds terms. Codex runs a login shell, whose PATH may lack sdc, so the installed copy is named.
pub fn bind_command() -> String {
    let beside = env::current_exe().unwrap_or_default().with_file_name(MAIN);
    let quoted = beside.to_str().and_then(|path| shlex::try_quote(path).ok());
    let program = match quoted {
        Some(path) if beside.is_file() => path,
        _ => MAIN.into(),
    };
    format!("{program} {}", bind::FORM)
}
