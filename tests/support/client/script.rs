//! Scripts for the model, and what each conversation that played one was shown.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Value, json};

/// Maps a name to its turns, each as [`Model::start`](super::Model::start) takes them.
///
/// A conversation plays the script named by the last `[[play:NAME]]` in its user messages, and says
/// `done` once it runs out. In a turn, `$CWD` stands for the folder that the client started in, `$PWD`
/// for the one that this conversation was told it works in, and `$AGENT` for the last agent id that
/// it was told. `{"after": PATH, "turn": TURN}` holds a turn back until that file exists.
pub struct Scripts {
    turns: Value,
    cwd: String,
    seen: Mutex<BTreeMap<String, Seen>>,
}

/// The last request of a conversation, from the message that named its script onwards.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    pub system: String,
    /// Every text block that the model did not write itself: prompts, reminders, hooks' context.
    pub text: Vec<String>,
    /// The result of each call, in the order of the calls.
    pub results: Vec<ToolResult>,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub error: bool,
    pub text: String,
}

impl Scripts {
    pub fn new(turns: Value, cwd: &Path) -> Self {
        Self { turns, cwd: cwd.display().to_string(), seen: Mutex::default() }
    }

    /// The next turn of the conversation in `request`.
    pub fn respond(&self, request: &Value) -> Value {
        let messages = list(&request["messages"]);
        let named = messages.iter().enumerate().rev().find_map(|(at, message)| {
            let text = if is_own(message) { String::new() } else { flat(&message["content"]) };
            Some((last_match(r"\[\[play:([\w-]+)\]\]", &text)?, at))
        });
        // A request without tools is one of the client's own, such as for a title.
        let Some((name, start)) = named.filter(|_| !list(&request["tools"]).is_empty()) else {
            return json!("ok");
        };
        let seen = Seen::of(request, &messages[start..]);
        let played = messages[start..].iter().filter(|message| is_own(message)).count();
        let turn = self.turns[&name].get(played).map_or(json!("done"), |turn| self.fill(turn, &seen));
        self.seen.lock().unwrap().insert(name, seen);
        match turn["after"].as_str() {
            Some(path) if wait_for(&Path::new(&self.cwd).join(path)) => turn["turn"].clone(),
            Some(path) => json!(format!("{path} never appeared")),
            None => turn,
        }
    }

    pub fn seen(&self) -> BTreeMap<String, Seen> {
        self.seen.lock().unwrap().clone()
    }

    fn fill(&self, turn: &Value, seen: &Seen) -> Value {
        let heard = seen.all();
        let agent = last_match(r#"(?:agentId: |<task id=")(\w+)"#, &heard).unwrap_or_default();
        let place = last_match(r"[Ww]orking directory: (/\S+)", &heard).unwrap_or_else(|| self.cwd.clone());
        let text =
            turn.to_string().replace("$CWD", &self.cwd).replace("$PWD", &place).replace("$AGENT", &agent);
        serde_json::from_str(&text).unwrap()
    }
}

impl Seen {
    fn of(request: &Value, messages: &[Value]) -> Self {
        let tools = list(&request["tools"]).iter().map(|tool| flat(&tool["name"])).collect();
        let (own, told): (Vec<_>, Vec<_>) = messages.iter().partition(|message| is_own(message));
        let blocks = || told.iter().flat_map(|message| list(&message["content"]));
        let calls =
            own.iter().flat_map(|message| list(&message["content"])).filter_map(|block| block.get("id"));
        let results = calls.filter_map(|id| blocks().find(|block| block["tool_use_id"] == *id));
        let text = told.iter().flat_map(|message| match &message["content"] {
            Value::String(text) => vec![text.clone()],
            content => {
                list(content).iter().filter_map(|block| Some(block["text"].as_str()?.to_owned())).collect()
            }
        });
        Self {
            tools,
            system: flat(&request["system"]),
            text: text.collect(),
            results: results
                .map(|block| ToolResult { error: block["is_error"] == true, text: flat(&block["content"]) })
                .collect(),
        }
    }

    /// The system prompt, the text and the results, as one string.
    pub fn all(&self) -> String {
        let results = self.results.iter().map(|result| &result.text);
        let parts: Vec<_> = [&self.system].into_iter().chain(&self.text).chain(results).cloned().collect();
        parts.join("\n")
    }

    /// Asserts that the conversation was shown `text`, anywhere.
    #[track_caller]
    pub fn heard(&self, text: &str) -> &Self {
        assert!(self.all().contains(text), "no {text:?} in {:#?} or {:#?}", self.text, self.results);
        self
    }

    /// Asserts that call number `index`, from 0, succeeded.
    #[track_caller]
    pub fn ran(&self, index: usize) -> &Self {
        let fits = self.results.get(index).is_some_and(|result| !result.error);
        assert!(fits, "call {index} did not succeed: {:#?}", self.results);
        self
    }

    /// Asserts that call number `index`, from 0, failed with `text` in its result.
    #[track_caller]
    pub fn refused(&self, index: usize, text: &str) -> &Self {
        let fits = self.results.get(index).is_some_and(|result| result.error && result.text.contains(text));
        assert!(fits, "call {index} did not fail with {text:?}: {:#?}", self.results);
        self
    }
}

/// A tool call for a script.
pub fn call(name: &str, input: Value) -> Value {
    json!({"name": name, "input": input})
}

/// A Bash call.
pub fn bash(command: &str) -> Value {
    call("Bash", json!({"command": command}))
}

/// A Write call that puts one line in `path`.
pub fn write(path: &str) -> Value {
    call("Write", json!({"file_path": path, "content": "written\n"}))
}

/// A foreground call of a general-purpose agent that plays `script`, under the task block `terms`
/// unless that is empty. The keys of `input` are laid over the call's.
pub fn agent(script: &str, terms: &str, input: Value) -> Value {
    let block = if terms.is_empty() { String::new() } else { format!("\n```contract\n{terms}\n```") };
    let mut all = json!({
        "description": script,
        "prompt": format!("[[play:{script}]]{block}"),
        "subagent_type": "general-purpose",
        "run_in_background": false,
    });
    all.as_object_mut().unwrap().extend(input.as_object().cloned().unwrap_or_default());
    call("Agent", all)
}

fn is_own(message: &Value) -> bool {
    message["role"] == "assistant"
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text blocks of a list, one a line.
fn flat(content: &Value) -> String {
    let blocks = list(content).iter().map(|block| &block["text"]);
    [content].into_iter().chain(blocks).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

fn last_match(pattern: &str, text: &str) -> Option<String> {
    Regex::new(pattern).unwrap().captures_iter(text).last().map(|found| found[1].to_owned())
}

fn wait_for(path: &Path) -> bool {
    let deadline = Instant::now() + super::PATIENCE / 2;
    while !path.exists() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
    }
    path.exists()
}
