//! `sdc bind --subagent-id NAME --block TERMS`, as a Codex agent runs it.
//!
//! Hooks cannot read the message that spawns an agent, so its terms come in this command. The command
//! runs in Codex's sandbox, where the state is read-only. So the hook files the terms when it sees the
//! call, and the command only confirms that.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};

use super::event::agent_of;
use super::host::Codex;
use super::tasks::{Stage, Task, Tasks};
use super::thread::last_name;
use crate::analysis::call::{Call, Recipient, Work};
use crate::analysis::shell::{Literal, literal_commands};
use crate::contract::{Block, BlockError};
use crate::engine::{self, Answer, CallResult, Happening, Response, Setting, ToolCall};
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
    /// The task's name, or its path.
    address: String,
    block: String,
}

impl Request {
    fn name(&self) -> &str {
        last_name(&self.address)
    }
}

/// The `sdc bind --block` commands of a line that is all plain words.
pub fn requests(line: &str) -> Vec<Request> {
    if !line.contains("--block") {
        return Vec::new();
    }
    literal_commands(line).unwrap_or_default().iter().filter_map(request).collect()
}

/// A line that is nothing but such commands, without their terms.
///
/// Elsewhere `sdc bind --block` writes to the state, which a subagent may not. Here it only confirms what the
/// hook filed for the caller's own child, unless another command in the line takes Codex's variables away.
pub fn without_terms(line: &str) -> Option<String> {
    let mut lines = Vec::new();
    for command in literal_commands(line)? {
        let Request { address, .. } = request(&command)?;
        lines.push(shlex::try_join([command.words[0].as_str(), "bind", "--subagent-id", &address]).ok()?);
    }
    Some(lines.join("\n"))
}

fn request(command: &Literal) -> Option<Request> {
    let [program, subcommand, options @ ..] = command.words.as_slice() else { return None };
    if Path::new(program).file_name()? != MAIN || subcommand != "bind" {
        return None;
    }
    let mut address = None;
    let mut block = None;
    let mut words = options.iter();
    while let Some(word) = words.next() {
        let (option, value) = match word.split_once('=') {
            Some(joined) => joined,
            None => (word.as_str(), words.next()?.as_str()),
        };
        match option {
            "--subagent-id" if address.is_none() => address = Some(value.into()),
            "--block" if block.is_none() => block = Some(value.into()),
            _ => return None,
        }
    }
    Some(Request { address: address?, block: block? })
}

/// Terms as a prompt would hold them.
pub fn fenced(block: &str) -> String {
    let fence = if block.contains("```") { "~~~~~~" } else { "```" };
    format!("{fence}contract\n{block}\n{fence}")
}

/// Why the terms cannot be used, if they cannot. It is asked before the command is judged.
pub fn fault(request: &Request, host: &Codex) -> Result<Option<Denial>> {
    let denial = |cause: &str| {
        Denial::new(Code::Unbound, format!("no terms were bound to {}: {cause}.", plain(&request.address)))
    };
    if host.sent.transcript().is_none() {
        let denial = denial("this session keeps no transcript, so no agent can be joined to its terms");
        return Ok(Some(denial.advice("Tell the user to start Codex without --ephemeral.")));
    }
    let Some(name) = host.child_name(&request.address) else {
        let denial = denial("only the agent that spawns a task can bind its terms");
        return Ok(Some(denial.advice("Give the task_name of a child of your own.")));
    };
    let tasks = Tasks::of(host.event)?;
    let parent = &host.event.caller.agent;
    let task = tasks.get(parent, name)?;
    let error = match tasks.address(parent, name, &task)? {
        Some(_) => Block::of_message(&fenced(&request.block)).err(),
        None => for_spawn(request, &task).err(),
    };
    let advice = format!("Mend it and run it again. The terms are TOML or JSON:\nsdc {FORM}");
    Ok(error.map(|error| denial(&error.to_string()).advice(advice)))
}

/// The block that the task is to be spawned with. A second `bind` amends the first, as it would after the spawn.
fn for_spawn(request: &Request, task: &Task) -> Result<String, BlockError> {
    let text = fenced(&request.block);
    let Some(earlier) = &task.block else {
        Block::of_task(&text)?;
        return Ok(request.block.clone());
    };
    let earlier = Block::of_task(&fenced(earlier))?.unwrap_or_default();
    let later = Block::of_task(&text).or_else(|_| Block::of_message(&text))?.unwrap_or_default();
    Ok(earlier.amended_by(&later)?)
}

/// Files the terms for the task's spawn. If it has been spawned, they amend those that it has.
pub fn file(request: &Request, call: &CallId, host: &Codex, setting: &Setting) -> Result<Response> {
    let event = host.event;
    let tasks = Tasks::of(event)?;
    let parent = &event.caller.agent;
    let name = request.name();
    let mut task = tasks.get(parent, name)?;
    let mut response = Response::default();
    if let Some(address) = tasks.address(parent, name, &task)? {
        let work = Work::Message { to: Recipient { address, is_main: false }, text: fenced(&request.block) };
        let id = CallId::new(format!("{call}-{name}"));
        let message = ToolCall::new(id, Call { tool: "SendMessage".into(), arguments: "{}", work });
        let send = |happening| engine::serve(&event.with(happening), host, setting);
        response = send(Happening::Before(message.clone()));
        if response.answer != Answer::Proceed {
            return Ok(response);
        }
        response.context.extend(send(Happening::After(message, CallResult::done())).context);
        task.stage = Stage::Clear;
    } else {
        task.stage = Stage::Filed { name: name.into() };
    }
    // A spawn that Codex refused leaves no event, and may be tried again.
    if let Ok(block) = for_spawn(request, &task) {
        task.block = Some(block);
    }
    task.bound_by = Some(call.clone());
    tasks.put(parent, name, &task)?;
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
             with the terms in single quotes and no `~`, variable, pipe or redirect. If that fails too, the hooks are not installed or not trusted: \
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
        let expected = || Request { address: "a".into(), block: "write = []".into() };
        for line in [
            "sdc bind --subagent-id a --block 'write = []'",
            "/opt/sdc bind --block='write = []' --subagent-id=a",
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
            "sdc bind --subagent-id a --block 'write = []' --block 'read = []'",
            "true || sdc bind --subagent-id a --block 'write = []'",
        ] {
            assert_eq!(requests(line), [], "{line}");
        }
    }
}
