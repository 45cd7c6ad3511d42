//! A stand-in for the model's API, on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// Serves until it is dropped.
pub struct Model {
    server: Arc<Server>,
    listener: Option<JoinHandle<()>>,
}

impl Model {
    /// Answers each streamed request with the turn that `respond` returns for its JSON body.
    ///
    /// A turn is a string (a final answer), or a list of strings and `{"name", "input"}` calls sent
    /// together. `{"status": 500}` fails the request. Requests are served in parallel, so `respond`
    /// may wait.
    pub fn start(respond: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let (requests, respond) = (Arc::clone(&server), Arc::new(respond));
        let listener = thread::spawn(move || {
            for request in requests.incoming_requests() {
                let respond = Arc::clone(&respond);
                thread::spawn(move || serve(request, &*respond));
            }
        });
        Self { server, listener: Some(listener) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// The environment that points a client here, with a made-up key.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("ANTHROPIC_BASE_URL", self.url()),
            ("ANTHROPIC_API_KEY", "made-up".into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        ]
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
        self.listener.take().map(JoinHandle::join);
    }
}

fn serve(mut request: Request, respond: &dyn Fn(&Value) -> Value) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let (status, kind, text) = match (body["stream"] == true).then(|| respond(&body)) {
        None => (200, "application/json", json!({"input_tokens": 1}).to_string()),
        Some(turn) => match turn["status"].as_u64() {
            Some(status) => {
                let error =
                    json!({"type": "error", "error": {"type": "api_error", "message": "scripted failure"}});
                (status as u16, "application/json", error.to_string())
            }
            None => (200, "text/event-stream", stream(&turn, &body["model"])),
        },
    };
    let kind = Header::from_bytes("content-type", kind).unwrap();
    // The client may have been stopped meanwhile.
    let _ = request.respond(Response::from_string(text).with_status_code(status).with_header(kind));
}

/// One turn as server-sent events.
fn stream(turn: &Value, model: &Value) -> String {
    static IDS: AtomicU64 = AtomicU64::new(1);
    let id = |prefix: &str| format!("{prefix}_{:06}", IDS.fetch_add(1, Ordering::Relaxed));
    let parts = turn.as_array().map_or(std::slice::from_ref(turn), Vec::as_slice);
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": id("msg"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage,
    });
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, part) in parts.iter().enumerate() {
        let (block, delta) = match part {
            Value::String(text) => {
                (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}))
            }
            call => (
                json!({"type": "tool_use", "id": id("toolu"), "name": call["name"], "input": {}}),
                json!({"type": "input_json_delta", "partial_json": call["input"].to_string()}),
            ),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if parts.iter().all(Value::is_string) { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}
