//! Answers the plugin's events.

use serde_json::{Map, Value};

use super::OPENCODE;
use super::event::{Name, Sent};
use super::host::OpenCode;
use crate::engine::{self, Answer, Knowledge, Response, Setting, Tag};
use crate::hosts::hook::{Adapter, Guess, Unparsed};
use crate::hosts::reply;

pub struct Hook;

impl Adapter for Hook {
    type Sent<'a> = Sent<'a>;

    fn serve(sent: &Sent, text: &str) -> Response {
        if sent.event == Name::Start && sent.agent.is_none() {
            OPENCODE.note_start();
        }
        engine::serve(&sent.decode(text), &OpenCode(sent), &setting(sent))
    }

    fn give_up(sent: &Sent, text: &str, cause: &str) -> Response {
        engine::give_up(&sent.decode(text), &OpenCode(sent), &setting(sent), cause)
    }

    fn encode(response: Response, _sent: &Sent) -> Option<String> {
        let mut reply = Map::new();
        let mut put = |key: &str, value: Value| reply.insert(key.into(), value);
        match response.answer {
            Answer::Proceed => {}
            Answer::Ask(denial) | Answer::Deny(denial) => _ = put("deny", denial.to_string().into()),
            Answer::SendBack(denial) => _ = put("sendBack", denial.to_string().into()),
        }
        if !response.context.is_empty() {
            put("context", response.context.join("\n").into());
        }
        if !response.notices.is_empty() {
            put("systemMessage", response.notices.join("\n").into());
        }
        // A rewritten command would match other rules of the user's, so the tag goes by the environment.
        if let Some((_, tag)) = response.command.as_deref().and_then(Tag::split) {
            put("tag", tag.to_string().into());
        }
        if let Some(output) = response.output {
            put("output", output);
        }
        reply::text(reply)
    }

    fn guess(event: &Unparsed) -> Guess {
        if !event.has("root") {
            Guess::Unsure
        } else if !event.has("before") {
            Guess::NoCall
        } else if event.has("agent") || event.has("task") {
            // The plugin sends `agent` before `root`, so an event that is cut short still shows it.
            Guess::Unsure
        } else {
            Guess::MainAgents
        }
    }
}

fn setting(sent: &Sent) -> Setting {
    Setting { prefix: sent.prefix, ..Setting::from_env(Knowledge::Live) }
}
