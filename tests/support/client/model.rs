//! A stand-in for the model's API, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use serde_json::{Value, json};

/// Serves until it is dropped.
pub struct Model {
    address: SocketAddr,
    listener: Arc<TcpListener>,
}

impl Model {
    /// The made-up key that clients are given.
    pub const KEY: &str = "made-up";

    /// Answers each streamed request with the turn that `respond` returns for its JSON body.
    ///
    /// A turn is a string (a final answer), or a list of strings and `{"name", "input"}` calls sent
    /// together. `{"status": 500}` fails the request, and
    /// `{"events": […]}` is sent as it is. Requests are served in parallel, so `respond`
    /// may wait.
    pub fn start(respond: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        let listener = Arc::new(TcpListener::bind("127.0.0.1:0").unwrap());
        let (connections, respond) = (Arc::clone(&listener), Arc::new(respond));
        // Each connection has a thread at once. A pool would stall behind turns that wait for each other.
        thread::spawn(move || {
            for connection in connections.incoming().map_while(Result::ok) {
                let respond = Arc::clone(&respond);
                thread::spawn(move || serve(&connection, &*respond));
            }
        });
        Self { address: listener.local_addr().unwrap(), listener }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The environment that points a client here, with a made-up key.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("ANTHROPIC_BASE_URL", self.url()),
            ("ANTHROPIC_API_KEY", Self::KEY.into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        ]
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(&*self.listener, rustix::net::Shutdown::Both);
    }
}

fn serve(mut connection: &TcpStream, respond: &dyn Fn(&Value) -> Value) {
    let mut reader = BufReader::new(connection);
    let headers = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = headers
        .filter_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok())
        .last();
    let mut bytes = Vec::new();
    // A request that is cut short does not parse, and is answered like any other that is no turn.
    let _ = reader.take(length.unwrap_or(0)).read_to_end(&mut bytes);
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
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
    let head = format!(
        "HTTP/1.1 {status} \r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close",
        text.len()
    );
    // The client may have been stopped meanwhile.
    let _ = connection.write_all(format!("{head}\r\n\r\n{text}").as_bytes());
}

/// One turn as server-sent events.
fn stream(turn: &Value, model: &Value) -> String {
    static IDS: AtomicU64 = AtomicU64::new(1);
    let id = |prefix: &str| format!("{prefix}_{:06}", IDS.fetch_add(1, Ordering::Relaxed));
    if let Some(events) = turn["events"].as_array() {
        return as_stream(events);
    }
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
    as_stream(&events)
}

fn as_stream(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}
