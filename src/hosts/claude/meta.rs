//! The client's own record of which call started a subagent.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

/// `agent-<id>.meta.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    /// Absent for a forking skill, a Workflow agent, and in older clients.
    pub tool_use_id: Option<String>,
    pub parent_agent_id: Option<String>,
    pub agent_type: Option<String>,
    pub worktree_path: Option<PathBuf>,
    pub name: Option<String>,
    #[serde(skip)]
    pub in_workflow: bool,
}

/// The folder where the client keeps a session's subagents.
pub struct Subagents(PathBuf);

impl Subagents {
    pub fn of(transcript: Option<&str>) -> Self {
        let transcript = transcript.filter(|path| !path.is_empty()).unwrap_or("/nonexistent");
        Self(Path::new(transcript.strip_suffix(".jsonl").unwrap_or(transcript)).join("subagents"))
    }

    pub fn meta(&self, agent: &str) -> Option<Meta> {
        let name = file_name(agent, "meta.json")?;
        read(&self.0.join(&name)).or_else(|| {
            let mut runs = fs::read_dir(self.0.join("workflows")).ok()?.flatten();
            runs.find_map(|run| read(&run.path().join(&name))).map(|meta| Meta { in_workflow: true, ..meta })
        })
    }

    /// The calls that the client has joined to some agent.
    pub fn joined_calls(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let metas = files.filter(|path| path.to_string_lossy().ends_with(".meta.json"));
        metas.filter_map(|path| read(&path)?.tool_use_id).collect()
    }

    /// The prompt that an agent was started with, if its transcript has it yet.
    pub fn prompt(&self, agent: &str) -> Option<String> {
        let file = File::open(self.0.join(file_name(agent, "jsonl")?)).ok()?;
        let records = BufReader::new(file.take(8 << 20)).lines().map_while(Result::ok);
        let first = records
            .filter_map(|line| serde_json::from_str::<Value>(&line).ok())
            .find(|record| record["type"] == "user")?;
        let content = &first["message"]["content"];
        content.as_str().or(content[0]["text"].as_str()).map(String::from)
    }
}

fn file_name(agent: &str, ending: &str) -> Option<String> {
    (!agent.contains(['/', '\0'])).then(|| format!("agent-{agent}.{ending}"))
}

fn read(path: &Path) -> Option<Meta> {
    serde_json::from_str(&crate::text::read_file(path, 1 << 20).ok()?).ok()
}
