//! The engine's response, as the JSON that Claude Code reads from a hook, and Codex too.

use serde_json::{Map, Value};

use crate::engine::{Answer, Response};

/// The reply to the event called `event`. `input` is the call's, if it is to be rewritten.
pub fn members(response: Response, event: &str, input: Option<Value>) -> Map<String, Value> {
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
    if let Some(input) = input {
        specific.insert("updatedInput".into(), input);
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
        specific.shift_insert(0, "hookEventName".into(), event.into());
        reply.insert("hookSpecificOutput".into(), specific.into());
    }
    reply
}

/// What to print, if there is anything to say.
pub fn text(reply: Map<String, Value>) -> Option<String> {
    if reply.is_empty() { None } else { Some(Value::Object(reply).to_string()) }
}
