//! Reads what the logs say of changes.

use serde_json::{Value, json};

use crate::support::hook::{Reply, Session, Started, merged};

/// Each change in a session's log as `WHO PATH SOURCE`, with ` breach` if it is one. WHO is an agent,
/// several joined by `|`, or `nobody`. They are sorted, since the log has them as they were settled.
pub fn changes(session: &Session) -> Vec<String> {
    let mut lines = Vec::new();
    for record in session.records() {
        for change in record["changes"].as_array().into_iter().flatten() {
            let breach = if change["breach"].is_null() { "" } else { " breach" };
            lines.push(format!(
                "{} {} {}{breach}",
                who(&record),
                text(&change["path"]),
                text(&change["source"])
            ));
        }
    }
    lines.sort();
    lines
}

pub fn who(record: &Value) -> String {
    match record["candidates"].as_array() {
        Some(candidates) => candidates.iter().map(text).collect::<Vec<_>>().join("|"),
        None if record["event"] == "Outside" => "nobody".into(),
        None => text(&record["agent"]).into(),
    }
}

/// Each record of something that was not seen, as `AGENT: REASON`.
pub fn not_seen(session: &Session) -> Vec<String> {
    let records = session.records().into_iter().filter(|record| record["event"] == "NotSeen");
    records.map(|record| format!("{}: {}", who(&record), text(&record["detail"]))).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Announces a command whose text does not show what it changes.
#[track_caller]
pub fn script<'a>(session: &'a Session, agent: &str) -> Started<'a> {
    let started = session.start(agent, "Bash", json!({"command": "./work"}));
    started.reply.passed();
    started
}

/// Starts such a command in the background, and returns its call.
#[track_caller]
pub fn server<'a>(session: &'a Session, agent: &str) -> Started<'a> {
    let started = session.start(agent, "Bash", json!({"command": "./serve", "run_in_background": true}));
    started.finish(json!({"backgroundTaskId": "task"})).passed();
    started
}

/// Ends a call, which the client says ran for `millis`.
#[track_caller]
pub fn finish_after(session: &Session, agent: &str, call: &Started, millis: u128) -> Reply {
    let fields = json!({"tool_response": {}, "duration_ms": millis});
    session.send("PostToolUse", agent, merged(call.event.clone(), fields))
}

/// Tells the main agent that a background agent has ended with `status`. The reply holds the receipt.
#[track_caller]
pub fn notify(session: &Session, agent: &str, status: &str) -> Reply {
    let prompt =
        format!("<task-notification><task-id>{agent}</task-id><status>{status}</status></task-notification>");
    session.send("UserPromptSubmit", "main", json!({"prompt": prompt}))
}

/// Stops an agent, and returns what its parent is told.
#[track_caller]
pub fn receipt(session: &Session, agent: &str) -> String {
    session.stop(agent, "done");
    text(notify(session, agent, "completed").specific("additionalContext")).into()
}
