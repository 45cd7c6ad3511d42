//! OpenAI's Responses protocol, which Codex speaks, put into the words of the scripted model and back.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::support::client::{Scripts, call};

/// The service encrypts these tools' `message`, so no test may rely on a hook's reading it.
const COLLABORATION: [&str; 3] = ["spawn_agent", "followup_task", "send_message"];
const SEAL: &str = "gAAAAA";
/// Starts the id of a wait that no script asked for.
const WAIT: &str = "wait_";

/// The next turn of the conversation in `request`, as a stream. An agent waits for its children by itself.
pub fn respond(scripts: &Scripts, request: &Value) -> Value {
    let items = request["input"].as_array().unwrap();
    let count = |wanted: &str| items.iter().filter(|item| text_of(item).contains(wanted)).count();
    let items = if count("{\"task_name\":") > count("Message Type: FINAL_ANSWER") {
        let mut wait = call("wait_agent", json!({"timeout_ms": 60_000}));
        wait["namespace"] = "collaboration".into();
        vec![item(&wait, WAIT)]
    } else {
        let turn = scripts.respond(&json!({"tools": [{"name": "any"}], "messages": messages(items)}));
        turn.as_array()
            .map_or(std::slice::from_ref(&turn), Vec::as_slice)
            .iter()
            .map(|part| item(part, "call_"))
            .collect()
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    let mut events = vec![json!({"type": "response.created", "response": {"id": "response"}})];
    events.extend(items.into_iter().map(|item| json!({"type": "response.output_item.done", "item": item})));
    events.push(json!({"type": "response.completed", "response": {"id": "response", "usage": usage}}));
    json!({"events": events})
}

/// One message for each of the model's turns, and one for each thing that it was told.
fn messages(items: &[Value]) -> Vec<Value> {
    let mut messages: Vec<Value> = Vec::new();
    // What an agent is told at its start comes before its task, where a script would not see it.
    let mut preamble = Some(Vec::new());
    for item in items {
        let id = item["call_id"].as_str().unwrap_or_default();
        let text = text_of(item);
        if id.starts_with(WAIT) {
            continue;
        } else if item.get("output").is_some() {
            let result = json!({"type": "tool_result", "tool_use_id": id, "content": text});
            messages.push(json!({"role": "user", "content": [result]}));
        } else if !id.is_empty() {
            // The calls of one turn follow each other.
            match messages.last_mut() {
                Some(turn) if turn["content"][0]["type"] == "tool_use" => {
                    turn["content"].as_array_mut().unwrap().push(json!({"type": "tool_use", "id": id}));
                }
                _ => messages.push(json!({"role": "assistant", "content": [{"type": "tool_use", "id": id}]})),
            }
        } else if item["role"] == "assistant" {
            messages.push(json!({"role": "assistant", "content": text}));
        } else if let Some(earlier) = &mut preamble {
            earlier.push(text.clone());
            if text.contains("[[play:") {
                messages.push(json!({"role": "user", "content": earlier.join("\n")}));
                preamble = None;
            }
        } else {
            messages.push(json!({"role": "user", "content": text}));
        }
    }
    messages
}

fn text_of(item: &Value) -> String {
    let content = item.get("output").unwrap_or(&item["content"]);
    let Some(parts) = content.as_array() else { return content.as_str().unwrap_or_default().into() };
    let text =
        |part: &Value| match part["encrypted_content"].as_str().and_then(|text| text.strip_prefix(SEAL)) {
            Some(sealed) => String::from_utf8(hex::decode(sealed).unwrap()).unwrap(),
            None => part["text"].as_str().unwrap_or_default().into(),
        };
    parts.iter().map(text).collect::<Vec<_>>().join("\n")
}

fn item(part: &Value, id_start: &str) -> Value {
    static IDS: AtomicU64 = AtomicU64::new(1);
    let number = IDS.fetch_add(1, Ordering::Relaxed);
    if let Some(text) = part.as_str() {
        let content = json!([{"type": "output_text", "text": text}]);
        return json!({"type": "message", "id": format!("msg_{number}"), "role": "assistant", "content": content});
    }
    let mut item = json!({"call_id": format!("{id_start}{number}"), "name": part["name"]});
    if let Some(namespace) = part.get("namespace") {
        item["namespace"] = namespace.clone();
    }
    let mut input = part["input"].clone();
    if input.is_string() {
        item["type"] = "custom_tool_call".into();
        item["input"] = input;
        return item;
    }
    if part["namespace"] == "collaboration" && COLLABORATION.iter().any(|name| part["name"] == *name) {
        input["message"] = format!("{SEAL}{}", hex::encode(input["message"].as_str().unwrap())).into();
    }
    item["type"] = "function_call".into();
    item["arguments"] = input.to_string().into();
    item
}
