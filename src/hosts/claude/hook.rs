//! Answers Claude Code's events.

use serde_json::Value;

use super::event::HookEvent;
use super::host::Claude;
use crate::engine::{self, Knowledge, Response, Setting};
use crate::hosts::hook::{Adapter, Guess, Unparsed};
use crate::hosts::reply;
use crate::json::Object;

pub struct Hook;

impl Adapter for Hook {
    type Sent<'a> = HookEvent<'a>;

    fn serve(sent: &HookEvent, text: &str) -> Response {
        if sent.foreign().is_some() {
            return Response::default();
        }
        let host = Claude::of(sent.transcript_path.as_deref());
        let event = sent.decode(text, host.teammate.as_ref());
        let mut response = event.map(|event| engine::serve(&event, &host, &setting())).unwrap_or_default();
        if sent.hook_event_name == "UserPromptSubmit" {
            super::audit::add_if_asked(&mut response, text);
        }
        response
    }

    fn give_up(sent: &HookEvent, text: &str, cause: &str) -> Response {
        let host = Claude::of(sent.transcript_path.as_deref());
        let Some(event) = sent.decode(text, host.teammate.as_ref()) else { return Response::default() };
        engine::give_up(&event, &host, &setting(), cause)
    }

    fn encode(mut response: Response, sent: &HookEvent) -> Option<String> {
        if let Some(foreign) = sent.foreign() {
            return if sent.starts_session() { foreign.greeting() } else { None };
        }
        let mut rewritten = None;
        for (argument, text) in [("command", response.command.take()), ("message", response.message.take())] {
            if let Some(text) = text
                && let Ok(Value::Object(mut input)) = Object::of(sent.tool_input).value()
            {
                input.insert(argument.into(), text.into());
                rewritten = Some(input.into());
            }
        }
        reply::text(reply::members(response, &sent.hook_event_name, rewritten))
    }

    fn guess(event: &Unparsed) -> Guess {
        // Copilot CLI spells the fields of some events in its own way.
        if event.has("transcriptPath") && !event.has("transcript_path") {
            return Guess::AnotherHosts;
        }
        let is_call = event.has("PreToolUse") || event.has("PreSkillShellCommand");
        event.guess_by_fields(is_call, event.has("Agent") || event.has("Task"))
    }
}

fn setting() -> Setting {
    Setting { prefix: super::prefix::wanted(), ..Setting::from_env(Knowledge::Live) }
}
