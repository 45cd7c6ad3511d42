//! Plays the client's part: sends events to real `sdc hook` processes.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{SDC, Sandbox, run};

/// The terms that tests/cases/shell.jsonl is written for.
pub const FIXTURE_TERMS: &str = "write = ['src/auth/**', 'tests/auth/**']\nforbid = ['.env', 'secrets/**']";

/// One session. The agent `main` is the main agent.
pub struct Session<'a> {
    pub sandbox: &'a Sandbox,
    pub id: String,
    pub cwd: PathBuf,
    /// The `sdc` that answers.
    pub program: PathBuf,
    env: Vec<(String, String)>,
    calls: AtomicUsize,
}

/// What the hook printed, or null.
#[derive(Debug)]
pub struct Reply(pub Value);

/// A call that has been judged and has not ended.
pub struct Started<'a> {
    pub reply: Reply,
    pub event: Value,
    session: &'a Session<'a>,
    agent: String,
}

pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    base
}

pub fn block(terms: &str) -> String {
    if terms.is_empty() { "Go.".into() } else { format!("Go.\n```contract\n{terms}\n```") }
}

impl<'a> Session<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self {
            sandbox,
            id: "s1".into(),
            cwd: sandbox.project.clone(),
            program: SDC.into(),
            env: Vec::new(),
            calls: AtomicUsize::new(0),
        }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn command(&self) -> Command {
        let mut command = self.sandbox.command(&self.program);
        command.arg("hook").env("CLAUDE_PROJECT_DIR", &self.sandbox.project).envs(self.env.clone());
        command
    }

    pub fn event(&self, name: &str, agent: &str, fields: Value) -> Value {
        let transcript = self.sandbox.root.join("transcript.jsonl");
        let base = json!({"session_id": self.id, "transcript_path": transcript, "cwd": self.cwd});
        let who =
            if agent == "main" { json!({}) } else { json!({"agent_id": agent, "agent_type": "worker"}) };
        merged(merged(merged(base, who), json!({"hook_event_name": name})), fields)
    }

    #[track_caller]
    pub fn send(&self, name: &str, agent: &str, fields: Value) -> Reply {
        let ran = run(&mut self.command(), self.event(name, agent, fields).to_string()).ok();
        assert!(!ran.stdout.contains(r#""permissionDecision":"allow""#));
        Reply(if ran.stdout.is_empty() { Value::Null } else { ran.json() })
    }

    /// Writes the client's record of an agent.
    pub fn meta(&self, agent: &str, meta: Value) {
        self.sandbox.write(
            self.sandbox.root.join(format!("transcript/subagents/agent-{agent}.meta.json")),
            meta.to_string(),
        );
    }

    /// `parent` starts `agent` under the task block `terms`, or under none if that is empty.
    pub fn launch(&self, parent: &str, agent: &str, terms: &str) -> Started<'_> {
        let started = self.start(
            parent,
            "Agent",
            json!({"description": format!("task of {agent}"), "prompt": block(terms)}),
        );
        self.meta(agent, json!({"toolUseId": started.event["tool_use_id"], "agentType": "worker"}));
        started
    }

    #[track_caller]
    pub fn with_agent(self, agent: &str, terms: &str) -> Self {
        self.launch("main", agent, terms).reply.passed();
        self
    }

    #[track_caller]
    pub fn start(&self, agent: &str, tool: &str, input: Value) -> Started<'_> {
        let id = format!("toolu_{}", self.calls.fetch_add(1, Ordering::Relaxed));
        let event = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
        Started {
            reply: self.send("PreToolUse", agent, event.clone()),
            event,
            session: self,
            agent: agent.into(),
        }
    }

    #[track_caller]
    pub fn ask(&self, agent: &str, tool: &str, input: Value) -> Reply {
        self.start(agent, tool, input).reply
    }

    /// The verdict on a file tool's call.
    #[track_caller]
    pub fn file(&self, agent: &str, tool: &str, path: &str) -> Reply {
        self.ask(agent, tool, json!({"file_path": self.cwd.join(path)}))
    }

    /// The verdict on a command.
    #[track_caller]
    pub fn bash(&self, agent: &str, command: &str) -> Reply {
        self.ask(agent, "Bash", json!({"command": command}))
    }

    /// A whole Write call, which must be let through.
    #[track_caller]
    pub fn write(&self, agent: &str, path: &str, content: &str) -> Reply {
        let started =
            self.start(agent, "Write", json!({"file_path": self.cwd.join(path), "content": content}));
        started.reply.passed();
        self.sandbox.write(self.cwd.join(path), content);
        started.finish(json!({}))
    }

    /// A whole Bash call, which must be let through.
    #[track_caller]
    pub fn run(&self, agent: &str, command: &str) -> Reply {
        let started = self.start(agent, "Bash", json!({"command": command}));
        started.reply.passed();
        match run(self.sandbox.command("bash").current_dir(&self.cwd).args(["-c", command]), "").code {
            0 => started.finish(json!({})),
            _ => started.fail(),
        }
    }

    pub fn stop(&self, agent: &str, answer: &str) -> Reply {
        self.send("SubagentStop", agent, json!({"last_assistant_message": answer}))
    }

    pub fn folder(&self) -> PathBuf {
        let project =
            std::fs::read_dir(self.sandbox.state.join("projects")).unwrap().next().unwrap().unwrap();
        project.path().join("sessions").join(&self.id)
    }

    pub fn log(&self) -> PathBuf {
        self.folder().join("audit.jsonl")
    }

    pub fn records(&self) -> Vec<Value> {
        self.sandbox.read(self.log()).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Started<'_> {
    #[track_caller]
    pub fn finish(&self, response: Value) -> Reply {
        self.session.send(
            "PostToolUse",
            &self.agent,
            merged(self.event.clone(), json!({"tool_response": response})),
        )
    }

    #[track_caller]
    pub fn fail(&self) -> Reply {
        self.session.send("PostToolUseFailure", &self.agent, self.event.clone())
    }
}

impl Reply {
    pub fn specific(&self, key: &str) -> &Value {
        &self.0["hookSpecificOutput"][key]
    }

    pub fn denial(&self) -> Option<&str> {
        self.specific("permissionDecisionReason")
            .as_str()
            .filter(|_| self.specific("permissionDecision") == "deny")
    }

    /// Asserts that it makes no decision and gives no warning.
    #[track_caller]
    pub fn passed(&self) -> &Self {
        let silent = [self.specific("permissionDecision"), &self.0["decision"], &self.0["systemMessage"]];
        assert!(silent.iter().all(|value| value.is_null()), "{}", self.0);
        self
    }

    #[track_caller]
    pub fn denied(&self, text: &str) -> &Self {
        assert!(
            self.denial().is_some_and(|reason| reason.contains(text)),
            "no denial with {text:?}: {}",
            self.0
        );
        self
    }

    /// Asserts that the call goes on, and the user is warned.
    #[track_caller]
    pub fn warned(&self, text: &str) {
        let warns = self.0["systemMessage"].as_str().is_some_and(|warning| warning.contains(text));
        assert!(
            warns && self.specific("permissionDecision").is_null(),
            "no warning with {text:?}: {}",
            self.0
        );
    }

    #[track_caller]
    pub fn told(&self, text: &str) -> &Self {
        let context = self.specific("additionalContext").as_str().unwrap_or_default();
        assert!(context.contains(text), "no {text:?} in {}", self.0);
        self
    }

    #[track_caller]
    pub fn sent_back(&self, text: &str) {
        assert!(
            self.0["decision"] == "block" && self.0["reason"].as_str().unwrap().contains(text),
            "{}",
            self.0
        );
    }
}

impl Sandbox {
    pub fn policy(&self, text: &str) {
        self.write(".claude/sdc.toml", text);
    }

    /// The last session in `sdc audit --json`.
    #[track_caller]
    pub fn audit(&self) -> Value {
        self.sdc(&["audit", "--json"]).ok().json()["sessions"][0].clone()
    }

    /// The agent with this id or task in the last session.
    #[track_caller]
    pub fn audited(&self, agent: &str) -> Value {
        let audit = self.audit();
        let found =
            audit["agents"].as_array().unwrap().iter().find(|one| one["id"] == agent || one["task"] == agent);
        found.unwrap_or_else(|| panic!("no {agent} in {audit:#}")).clone()
    }

    /// The mode and content of each file and link in the project, outside `.git`.
    pub fn files(&self) -> std::collections::BTreeMap<String, (u32, Vec<u8>)> {
        use std::os::unix::fs::MetadataExt;
        let entries = walkdir::WalkDir::new(&self.project)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git");
        let state = |entry: walkdir::DirEntry| {
            let link = entry.path().read_link().map(|to| to.into_os_string().into_encoded_bytes());
            let name = entry.path().strip_prefix(&self.project).unwrap().to_string_lossy().into_owned();
            (name, (entry.metadata().unwrap().mode(), link.or_else(|_| std::fs::read(entry.path())).unwrap()))
        };
        entries.flatten().filter(|entry| !entry.file_type().is_dir()).map(state).collect()
    }

    /// The files that differ from an earlier [`Self::files`].
    pub fn changed_since(&self, before: &std::collections::BTreeMap<String, (u32, Vec<u8>)>) -> Vec<String> {
        let now = self.files();
        let all: std::collections::BTreeSet<_> = before.keys().chain(now.keys()).collect();
        all.into_iter().filter(|path| before.get(*path) != now.get(*path)).cloned().collect()
    }
}

/// The commands of tests/cases/shell.jsonl with this label.
pub fn shell_cases(label: &str) -> Vec<String> {
    let cases =
        include_str!("../cases/shell.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let commands: Vec<String> = cases
        .filter(|case| case["expect"] == label)
        .map(|case| case["command"].as_str().unwrap().into())
        .collect();
    assert!(!commands.is_empty());
    commands
}

/// One member of each item of a list.
pub fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().into()).collect()
}
