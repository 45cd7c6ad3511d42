//! The engine's response, as the JSON that Claude Code reads from a hook.

use serde_json::{Map, Value};

use super::event::HookEvent;
use crate::engine::{Answer, Response};
use crate::json::Object;

/// The reply to `event`, if there is anything to say.
pub fn encode(response: Response, event: &HookEvent) -> Option<String> {
    let mut reply = Map::new();
    let mut specific = Map::new();
    let mut decide = |decision: &str, reason: String| {
        specific.insert("permissionDecision".into(), decision.into());
        specific.insert("permissionDecisionReason".into(), reason.into());
    };
    match response.answer {
        // The client's `allow` would skip the user's own prompt, so it is never given.
        Answer::Proceed => {}
        Answer::Ask(denial) => decide("ask", denial.to_string()),
        Answer::Deny(denial) => decide("deny", denial.to_string()),
        Answer::SendBack(denial) => {
            reply.insert("decision".into(), "block".into());
            reply.insert("reason".into(), denial.to_string().into());
        }
    }
    if !response.context.is_empty() {
        specific.insert("additionalContext".into(), response.context.join("\n").into());
    }
    for (argument, rewritten) in [("command", response.command), ("message", response.message)] {
        if let Some(text) = rewritten
            && let Ok(Value::Object(mut input)) = Object::of(event.tool_input).value()
        {
            input.insert(argument.into(), text.into());
            specific.insert("updatedInput".into(), input.into());
        }
    }
    if let Some(output) = response.output {
        specific.insert("updatedToolOutput".into(), output);
    }
    if let Some(bell) = response.bell {
        specific.insert("watchPaths".into(), vec![bell.to_string_lossy()].into());
    }
    if !response.notices.is_empty() {
        reply.insert("systemMessage".into(), response.notices.join("\n").into());
    }
    if !specific.is_empty() {
        specific.shift_insert(0, "hookEventName".into(), event.hook_event_name.as_str().into());
        reply.insert("hookSpecificOutput".into(), specific.into());
    }
    if reply.is_empty() { None } else { Some(Value::Object(reply).to_string()) }
}

/// A reply that only shows the user a line.
pub fn notice(line: &str) -> String {
    serde_json::json!({"systemMessage": line}).to_string()
}
