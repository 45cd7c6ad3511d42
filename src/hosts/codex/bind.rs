//! `sdc bind --subagent-id NAME --block TERMS`, as a Codex agent runs it.
//!
//! Hooks cannot read the message that spawns an agent, so its terms come in this command. The command
//! runs in Codex's sandbox, where the state is read-only. So the hook files the terms when it sees the
//! call, and the command only confirms that.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};

use super::event::agent_of;
use super::tasks::Tasks;
use super::thread::last_name;
use crate::analysis::call::{Call, Recipient, Work};
use crate::analysis::shell::{Literal, literal_commands};
use crate::contract::Block;
use crate::engine::{self, Answer, CallResult, Event, Happening, Host, Response, Setting, ToolCall};
use crate::hosts::setup::binaries::MAIN;
use crate::ids::CallId;
use crate::journal::store::Store;
use crate::judge::{Code, Denial};
use crate::text::plain;

/// How the command is written.
pub const FORM: &str = r#"bind --subagent-id TASK_NAME --block 'write = ["src/auth/**", "tests/auth/**"]
must_run = ["Bash(pytest *)"]'"#;

/// The terms for one task.
#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    name: String,
    block: String,
}

/// The `sdc bind --block` commands of a line that is all plain words.
pub fn requests(line: &str) -> Vec<Request> {
    if !line.contains("--block") {
        return Vec::new();
    }
    literal_commands(line).unwrap_or_default().iter().filter_map(request).collect()
}

fn request(command: &Literal) -> Option<Request> {
    let [program, subcommand, options @ ..] = command.words.as_slice() else { return None };
    if Path::new(program).file_name()? != MAIN || subcommand != "bind" {
        return None;
    }
    let mut name = None;
    let mut block = None;
    let mut words = options.iter();
    while let Some(word) = words.next() {
        let (option, value) = match word.split_once('=') {
            Some(joined) => joined,
            None => (word.as_str(), words.next()?.as_str()),
        };
        match option {
            "--subagent-id" => name = Some(last_name(value).into()),
            "--block" => block = Some(value.into()),
            _ => return None,
        }
    }
    Some(Request { name: name?, block: block? })
}

/// Terms as a prompt would hold them.
pub fn fenced(block: &str) -> String {
    let fence = if block.contains("```") { "~~~~~~" } else { "```" };
    format!("{fence}contract\n{block}\n{fence}")
}

/// Why the terms cannot be used, if they cannot. It is asked before the command is judged.
pub fn fault(request: &Request, event: &Event) -> Result<Option<Denial>> {
    let tasks = Tasks::of(event)?;
    let task = tasks.get(&event.caller.agent, &request.name)?;
    let text = fenced(&request.block);
    let is_running = tasks.address(&request.name, &task)?.is_some();
    let block = if is_running { Block::of_message(&text) } else { Block::of_task(&text) };
    Ok(block.err().map(|error| {
        Denial::new(Code::Unbound, format!("no terms were bound to {}: {error}.", plain(&request.name)))
            .advice(format!("Mend it and run it again. The terms are TOML or JSON:\nsdc {FORM}"))
    }))
}

/// Files the terms for the task's spawn. If it has been spawned, they amend those that it has.
pub fn file(
    request: &Request,
    event: &Event,
    call: &CallId,
    host: &dyn Host,
    setting: &Setting,
) -> Result<Response> {
    let tasks = Tasks::of(event)?;
    let parent = &event.caller.agent;
    let mut task = tasks.get(parent, &request.name)?;
    let text = fenced(&request.block);
    let mut response = Response::default();
    if let Some(address) = tasks.address(&request.name, &task)? {
        let work = Work::Message { to: Recipient { address, is_main: false }, text: text.clone() };
        let id = CallId::new(format!("{call}-{}", request.name));
        let message = ToolCall::new(id, Call { tool: "SendMessage".into(), arguments: "{}", work });
        let send = |happening| engine::serve(&event.with(happening), host, setting);
        response = send(Happening::Before(message.clone()));
        if response.answer != Answer::Proceed {
            return Ok(response);
        }
        response.context.extend(send(Happening::After(message, CallResult::done())).context);
    }
    // A spawn that Codex refused leaves no event, and may be tried again.
    if Block::of_task(&text).is_ok() {
        task.block = Some(request.block.clone());
    }
    task.bound_by = Some(call.clone());
    tasks.put(parent, &request.name, &task)?;
    Ok(response)
}

/// The command's own side.
pub struct InShell {
    session: String,
    thread: String,
    call: CallId,
}

impl InShell {
    /// The call of a Codex agent's that this process is part of, if it is part of one.
    pub fn detect() -> Option<Self> {
        Some(Self {
            session: env::var("CODEX_SESSION_ID").ok()?,
            thread: env::var("CODEX_THREAD_ID").ok()?,
            call: CallId::new(env::var("CODEX_TOOL_CALL_ID").ok()?),
        })
    }

    /// Fails unless the hook has filed this call's terms for `name`.
    pub fn confirm(&self, name: &str) -> Result<()> {
        let agent = agent_of(&self.thread, &self.session);
        let mut is_filed = false;
        // The command may run in a folder of another project than its session's.
        for project in Store::locate()?.projects()? {
            let task = Tasks::in_session(project.session(&self.session)).get(&agent, last_name(name))?;
            is_filed |= task.bound_by.as_ref() == Some(&self.call);
        }
        ensure!(
            is_filed,
            "no terms were bound to {}, because sdc's hook did not see them. Run this as a command of its own, \
             with the terms in single quotes. If that fails too, the hooks are not installed or not trusted: \
             tell the user to run `sdc doctor --host codex`",
            plain(name)
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_however_it_is_spelt() {
        let expected = || Request { name: "a".into(), block: "write = []".into() };
        for line in [
            "sdc bind --subagent-id a --block 'write = []'",
            "/opt/sdc bind --block='write = []' --subagent-id=/root/a",
            "cd src && sdc bind --subagent-id a \\\n --block \"write = []\"",
        ] {
            assert_eq!(requests(line), [expected()], "{line}");
        }
        assert_eq!(requests(&format!("sdc {FORM}\nsdc {FORM}")).len(), 2);
    }

    #[test]
    fn a_line_that_only_mentions_it_files_nothing() {
        for line in [
            "echo sdc bind --subagent-id a --block 'write = []'",
            "sdc bind --subagent-id a --block \"$TERMS\"",
            "sdc bind --subagent-id a --block 'write = []' --help",
            "true || sdc bind --subagent-id a --block 'write = []'",
        ] {
            assert_eq!(requests(line), [], "{line}");
        }
    }
}
