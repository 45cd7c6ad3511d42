//! Writes a session as the client would have saved it.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::{block, merged};

pub struct Transcript<'a> {
    sandbox: &'a Sandbox,
    name: String,
    records: Vec<Value>,
    /// The folder that the next calls are made in.
    pub cwd: PathBuf,
}

impl<'a> Transcript<'a> {
    /// The session that is saved as `name`, a path from the sandbox's root without `.jsonl`.
    pub fn new(sandbox: &'a Sandbox, name: &str) -> Self {
        Self { sandbox, name: name.into(), records: Vec::new(), cwd: sandbox.project.clone() }
    }

    /// Adds a call of `agent`, which may be `main`, and returns its id.
    pub fn call(&mut self, agent: &str, tool: &str, input: Value) -> String {
        let id = format!("toolu_{}", self.records.len());
        self.add(agent, "assistant", json!({"type": "tool_use", "id": id, "name": tool, "input": input}));
        id
    }

    /// Adds the result of a call that the client could not run.
    pub fn reject(&mut self, agent: &str, id: &str) {
        let text = "<tool_use_error>InputValidationError: a parameter is missing</tool_use_error>";
        self.add(
            agent,
            "user",
            json!({"type": "tool_result", "tool_use_id": id, "is_error": true, "content": text}),
        );
    }

    /// `parent` starts `agent`, of the type `worker`, under `terms`. Returns the call's id.
    pub fn launch(&mut self, parent: &str, agent: &str, terms: &str) -> String {
        let input = json!({"subagent_type": "worker", "prompt": block(terms)});
        let id = self.call(parent, "Agent", input);
        let mut meta = json!({"toolUseId": id, "agentType": "worker"});
        if parent != "main" {
            meta["parentAgentId"] = parent.into();
        }
        let file = format!("{}/subagents/agent-{agent}.meta.json", self.name);
        self.sandbox.write(self.sandbox.root.join(file), meta.to_string());
        id
    }

    /// Writes the files, and returns the path of the session's own.
    pub fn save(&self) -> String {
        let file_of = |record: &Value| match record["agentId"].as_str() {
            Some(agent) => format!("{}/subagents/agent-{agent}.jsonl", self.name),
            None => format!("{}.jsonl", self.name),
        };
        let mut files = std::collections::BTreeMap::<String, String>::new();
        for record in &self.records {
            *files.entry(file_of(record)).or_default() += &format!("{record}\n");
        }
        for (name, lines) in files {
            self.sandbox.write(self.sandbox.root.join(name), lines);
        }
        format!("{}/{}.jsonl", self.sandbox.root.display(), self.name)
    }

    fn add(&mut self, agent: &str, role: &str, content: Value) {
        let mut record = json!({
            "type": role,
            "sessionId": self.name.rsplit('/').next(),
            "cwd": self.cwd,
            "timestamp": format!("2026-01-01T00:00:00.{:03}Z", self.records.len()),
            "message": {"role": role, "content": [content]},
        });
        if agent != "main" {
            record = merged(record, json!({"agentId": agent, "isSidechain": true}));
        }
        self.records.push(record);
    }
}
