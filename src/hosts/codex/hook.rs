//! Answers Codex's events. Most go straight to the engine; those that carry terms need sdc's notes of tasks.

use anyhow::{Context, Result};
use serde_json::Value;

use super::event::Sent;
use super::host::{self, Codex};
use super::tasks::{Stage, Task, Tasks};
use super::tools::Tool;
use super::{CODEX, bind, slips};
use crate::analysis::Workspace;
use crate::analysis::call::{Delegation, Work};
use crate::contract::{Block, Mode};
use crate::engine::{
    self, Answer, CallResult, Event, Happening, Knowledge, Launched, Response, Setting, ToolCall,
};
use crate::files;
use crate::hosts::hook::{Adapter, Guess, Unparsed};
use crate::hosts::reply;
use crate::ids::AgentId;
use crate::journal::store::Standing;
use crate::json::Object;
use crate::judge::{Code, Denial};
use crate::text::plain;

pub struct Hook;

impl Adapter for Hook {
    type Sent<'a> = Sent<'a>;

    fn serve(sent: &Sent, text: &str) -> Response {
        let Some(event) = sent.decode(text) else { return Response::default() };
        let exchange =
            Exchange { host: Codex { sent, event: &event }, setting: Setting::from_env(Knowledge::Live) };
        exchange.answer().unwrap_or_else(|error| exchange.fail(&error))
    }

    fn give_up(sent: &Sent, text: &str, cause: &str) -> Response {
        let Some(event) = sent.decode(text) else { return Response::default() };
        let exchange =
            Exchange { host: Codex { sent, event: &event }, setting: Setting::from_env(Knowledge::Live) };
        exchange.fail(&anyhow::anyhow!("{cause}"))
    }

    fn encode(mut response: Response, sent: &Sent) -> Option<String> {
        // Codex shows the reason for a block in the place of a result, and has no other way to replace one.
        let mut block = response.output.take().map(|output| match output {
            Value::String(text) => text,
            other => other.to_string(),
        });
        // It voids a reply to a stop that has context.
        let is_stop = matches!(sent.hook_event_name.as_str(), "Stop" | "SubagentStop" | "SessionEnd");
        if is_stop && !response.context.is_empty() {
            let lines = std::mem::take(&mut response.context).join("\n");
            block = Some(format!(
                "{lines}\nThis came after your last call. Give your whole answer again, with it in mind."
            ));
        }
        response.bell = None;
        let mut reply = reply::members(response, &sent.hook_event_name, None);
        if let Some(reason) = block {
            reply.entry("decision").or_insert("block".into());
            reply.entry("reason").or_insert(reason.into());
        }
        reply::text(reply)
    }

    fn guess(event: &Unparsed) -> Guess {
        let may_delegate = event.has("spawn_agent") || event.has("collaborationspawn_agent");
        event.guess_by_fields(event.has("PreToolUse"), may_delegate)
    }
}

/// One event, on its way to the engine.
struct Exchange<'a> {
    host: Codex<'a>,
    setting: Setting,
}

impl Exchange<'_> {
    fn answer(&self) -> Result<Response> {
        let event = self.host.event;
        match &event.happening {
            Happening::SessionStarted(..) => CODEX.note_start(),
            Happening::AgentStarted(_) => return Ok(self.agent_started()),
            Happening::Before(call) => return self.before(call),
            Happening::After(call, result) if Tool::named(&self.host.sent.tool_name) == Tool::Interrupt => {
                let result =
                    CallResult { output: result.output, killed: self.interrupted()?, ..CallResult::done() };
                return Ok(self.send(&event.with(Happening::After(call.clone(), result))));
            }
            Happening::After(call, result) if call.call.shell_line().is_some() => {
                let result = CallResult { output: result.output, ..CallResult::done() };
                return Ok(self.send(&event.with(Happening::After(self.as_judged(call), result))));
            }
            Happening::After(call, result) => {
                if let Some(Launched { agent: Some(child), .. }) = &result.launched {
                    let task = Task { call: call.id.clone(), ..Task::default() };
                    Tasks::of(event)?.put(&event.caller.agent, child.as_str(), &task)?;
                }
            }
            _ => {}
        }
        Ok(self.send(event))
    }

    fn send(&self, event: &Event) -> Response {
        engine::serve(event, &self.host, &self.setting)
    }

    /// The child that the caller has interrupted, which gets no event of its own.
    fn interrupted(&self) -> Result<Option<AgentId>> {
        let event = self.host.event;
        let target = Object::of(self.host.sent.tool_input).text("target").unwrap_or_default();
        let Some(name) = self.host.child_name(&target) else { return Ok(None) };
        let tasks = Tasks::of(event)?;
        let task = tasks.get(&event.caller.agent, name)?;
        Ok(tasks.address(&event.caller.agent, name, &task)?.map(AgentId::new))
    }

    /// The child cannot see the command that bound its terms, so it is told them.
    fn agent_started(&self) -> Response {
        host::await_join(&self.host);
        let mut response = self.send(self.host.event);
        if let Some(block) = self.host.thread().and_then(|thread| self.host.task(&thread)?.block) {
            response.context.push(format!(
                "sdc holds this task to the terms below. If it needs more, say so in your report.\n{}",
                bind::fenced(&block)
            ));
        }
        response
    }

    fn before(&self, call: &ToolCall) -> Result<Response> {
        match &call.call.work {
            Work::Shell(line) => self.run(call, &line.command),
            Work::Delegate(delegation) => match &delegation.name {
                Some(name) => self.spawn(call, delegation, name),
                None => self.spawn_unnamed(delegation),
            },
            // No term forbids a report to the parent, which the engine knows by its id.
            Work::Message { to, .. } if self.host.is_report_to(&to.address) => {
                Ok(self.send_as(call, Work::Report { answer: None }))
            }
            _ => Ok(self.send(self.host.event)),
        }
    }

    fn send_as(&self, call: &ToolCall, work: Work) -> Response {
        let mut call = call.clone();
        call.call.work = work;
        self.send(&self.host.event.with(Happening::Before(call)))
    }

    /// A shell call as the engine gets it, before it runs and after. See [`bind::without_terms`].
    fn as_judged<'c>(&self, call: &ToolCall<'c>) -> ToolCall<'c> {
        let mut call = call.clone();
        if !self.host.event.caller.agent.is_main()
            && let Work::Shell(line) = &mut call.call.work
            && line.command.contains("--block")
            && let Some(command) = bind::without_terms(&line.command)
        {
            line.command = command;
        }
        call
    }

    /// Judges a shell line, and files the terms of each `sdc bind --block` in it.
    fn run(&self, call: &ToolCall, line: &str) -> Result<Response> {
        let event = self.host.event;
        let requests = bind::requests(line);
        for address in slips::attempted(line) {
            let name = self.host.child_name(address).unwrap_or(address);
            slips::note_attempt(&Tasks::of(event)?, &event.caller.agent, name)?;
        }
        for request in &requests {
            if let Some(denial) = bind::fault(request, &self.host)? {
                return Ok(self.refuse(denial));
            }
        }
        if requests.is_empty() {
            return Ok(self.send(event));
        }
        let mut response = self.send(&event.with(Happening::Before(self.as_judged(call))));
        for request in &requests {
            if response.answer == Answer::Proceed {
                let id = call.id.as_ref().context("the event has no `tool_use_id`")?;
                let filed = bind::file(request, id, &self.host, &self.setting)?;
                response.answer = filed.answer;
                response.context.extend(filed.context);
                response.notices.extend(filed.notices);
            }
        }
        Ok(response)
    }

    /// Has the engine take the terms that were bound to the task's name for the block of its prompt.
    fn spawn(&self, call: &ToolCall, delegation: &Delegation, name: &str) -> Result<Response> {
        let event = self.host.event;
        let tasks = Tasks::of(event)?;
        let mut delegation = delegation.clone();
        if let Some(block) = &tasks.get(&event.caller.agent, name)?.block {
            // If the message can be read and has a block too, the engine refuses the two.
            delegation.prompt = format!("{}\n{}", bind::fenced(block), delegation.prompt);
        }
        let has_terms = has_block(&delegation);
        match slips::objection(&tasks, &event.caller.agent, name, has_terms)? {
            Some(denial) if self.only_observes() => {
                let mut response = self.launch(call, delegation, name)?;
                response.context.push(denial.to_string());
                Ok(response)
            }
            Some(denial) => Ok(refusal(denial)),
            None => self.launch(call, delegation, name),
        }
    }

    /// A spawn of the first protocol, whose terms can only be in its message.
    fn spawn_unnamed(&self, delegation: &Delegation) -> Result<Response> {
        let event = self.host.event;
        let note = files::digest(delegation.prompt.as_bytes());
        let objection =
            slips::objection(&Tasks::of(event)?, &event.caller.agent, &note, has_block(delegation))?;
        Ok(match objection {
            Some(denial) => self.refuse(denial),
            None => self.send(event),
        })
    }

    /// Refuses the event's call. Under a policy that only observes, the agent is told and the call goes on.
    fn refuse(&self, denial: Denial) -> Response {
        if !self.only_observes() {
            return refusal(denial);
        }
        let mut response = self.send(self.host.event);
        response.context.push(denial.to_string());
        response
    }

    fn only_observes(&self) -> bool {
        let standing = Standing::read(&Workspace::new(&self.host.event.caller.cwd));
        standing.is_ok_and(|standing| standing.policy.mode == Mode::Observe)
    }

    /// Sends a spawn to the engine, and notes its call, by which the child is joined to it.
    fn launch(&self, call: &ToolCall, delegation: Delegation, name: &str) -> Result<Response> {
        let parent = &self.host.event.caller.agent;
        let has_terms = has_block(&delegation);
        let mut response = self.send_as(call, Work::Delegate(delegation));
        let how = format!(
            "sdc cannot read a spawn's message. Terms are bound by running:\n{}",
            host::bind_command()
        );
        match &mut response.answer {
            Answer::Proceed => {
                let tasks = Tasks::of(self.host.event)?;
                let task = Task { call: call.id.clone(), stage: Stage::Clear, ..tasks.get(parent, name)? };
                tasks.put(parent, name, &task)?;
                if !has_terms {
                    response.context.push(format!(
                        "sdc: no `sdc bind` came before {}, so it has no task terms.",
                        plain(name)
                    ));
                }
            }
            Answer::Deny(denial) if denial.code == Code::Unbound && !has_terms => denial.advice = how,
            _ => {}
        }
        Ok(response)
    }

    /// The engine's response to a failure. It cannot see terms that wait in sdc's notes, so they are looked for here.
    fn fail(&self, error: &anyhow::Error) -> Response {
        let event = self.host.event;
        let cause = format!("{error:#}");
        let mut response = engine::give_up(event, &self.host, &self.setting, &cause);
        let carries_terms = match &event.happening {
            Happening::Before(call) => match &call.call.work {
                Work::Shell(line) => !bind::requests(&line.command).is_empty(),
                Work::Delegate(Delegation { name: Some(name), .. }) => {
                    Tasks::of(event).is_ok_and(|tasks| tasks.has(&event.caller.agent, name))
                }
                _ => false,
            },
            _ => false,
        };
        if carries_terms {
            let denial =
                Denial::new(Code::Unbound, format!("these terms cannot be bound: {}.", plain(&cause)));
            response.answer =
                Answer::Deny(denial.advice("Tell the user, who can run `sdc doctor --host codex`."));
        }
        response
    }
}

/// Whether its prompt has terms, usable or not.
fn has_block(delegation: &Delegation) -> bool {
    Block::of_task(&delegation.prompt) != Ok(None)
}

fn refusal(denial: Denial) -> Response {
    Response { answer: Answer::Deny(denial), ..Response::default() }
}
