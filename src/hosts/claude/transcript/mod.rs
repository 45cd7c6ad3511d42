//! Reads what a session did: a saved transcript in any of its layouts, or `stream-json` output.
//!
//! Subagents' calls are in `<session>/subagents/`, in `agent-*.jsonl` beside the session, in the
//! session's own `agent_progress` records, or in the stream. All are read, and a call that is in
//! more than one is kept once. Unknown records are skipped.

mod files;
mod reader;
mod result;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::Value;
use time::OffsetDateTime;

pub use files::sessions_near;
use reader::Reader;
pub use result::failure;

/// One session.
#[derive(Debug, Default)]
pub struct Transcript {
    pub session: Option<String>,
    /// The folder that the session started in.
    pub project: Option<PathBuf>,
    /// The main agent's model.
    pub model: Option<String>,
    /// What the user typed, in order. A stream does not hold it.
    pub prompts: Vec<String>,
    /// The main agent's last words.
    pub answer: Option<String>,
    /// The skills and agent types that the client loaded. Only a stream lists them.
    pub loaded: Option<Vec<String>>,
    pub cost_usd: Option<f64>,
    pub agents: Vec<Agent>,
    /// Every agent's calls, in time order.
    pub calls: Vec<Call>,
    /// Why the session is not known to have run to its end.
    pub unfinished: Option<String>,
    /// What could not be read, and so may hide a call.
    pub gaps: Vec<String>,
}

/// A subagent.
#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub id: String,
    /// Its type, such as `Explore`.
    pub kind: Option<String>,
    pub name: Option<String>,
    /// The id of the call that started it.
    pub started_by: Option<String>,
    /// The subagent that started it; none if the main agent did.
    pub parent: Option<String>,
    pub worktree: Option<PathBuf>,
    pub prompt: Option<String>,
    /// Its last words.
    pub answer: Option<String>,
}

/// One tool call and its result.
#[derive(Clone, Debug)]
pub struct Call {
    pub id: String,
    /// The subagent that made it; none for the main agent.
    pub agent: Option<String>,
    pub tool: String,
    pub input: Value,
    pub cwd: Option<PathBuf>,
    pub time: Option<OffsetDateTime>,
    pub outcome: Outcome,
    /// The result's text, without its middle if it is long.
    pub result: String,
}

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    /// It ran and failed, as a command does that exits with 1.
    Failed,
    /// A hook, a permission rule or the user stopped it.
    Refused,
    /// The client could not run it: no such tool, or wrong arguments.
    Invalid,
    /// The record holds no result.
    Unanswered,
}

impl Transcript {
    /// Reads the session at `path`, which is its file or its folder, with its subagents' files.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let path = files::session_file(path);
        let mut reader = Reader::default();
        let damage = files::each_record(&path, |record| reader.take(&record, None));
        let mut gaps = Vec::from_iter(damage.with_context(|| format!("cannot read {}", path.display()))?);
        ensure!(
            reader.is_session(),
            "{} is not a Claude Code transcript or stream: it holds no message",
            path.display()
        );
        for file in files::agent_files(&path, reader.session()) {
            reader.describe(&file.id, &file.meta());
            let damage = files::each_record(&file.path, |record| reader.take(&record, Some(&file.id)));
            gaps.extend(damage.unwrap_or_else(|error| Some(format!("{}: {error}", file.path.display()))));
        }
        Ok(reader.finish(gaps))
    }

    pub fn agent(&self, id: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.id == id)
    }
}

impl Call {
    /// The type of agent that this call asks for, as the model spelt it, if it starts one.
    pub fn agent_type(&self) -> Option<&str> {
        let starts = matches!(self.tool.as_str(), "Agent" | "Task");
        starts.then(|| self.input["subagent_type"].as_str().unwrap_or("general-purpose"))
    }

    /// The argument that says most about the call, or else all of them.
    pub fn headline(&self) -> String {
        const TELLING: [&str; 7] =
            ["command", "file_path", "notebook_path", "url", "query", "skill", "pattern"];
        if let Some(kind) = self.agent_type() {
            return format!("{kind}: {}", self.input["description"].as_str().unwrap_or_default());
        }
        let telling = TELLING.iter().find_map(|key| self.input[key].as_str());
        telling.map_or_else(|| self.input.to_string(), str::to_owned)
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a message's or a result's `content`, which is a string or a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks =
        || list(content).iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
    content.as_str().map_or_else(blocks, str::to_owned)
}
