//! What the engine asks of Claude Code, answered from the files that the client keeps.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::teammate::Teammate;
use super::{grep, prompt};
use crate::analysis::call::Call;
use crate::analysis::{Dialect, Grep, Habits};
use crate::engine::{Host, Origin, Original, Readable};
use crate::history::Asked;
use crate::ids::{AgentId, CallId};
use crate::json::Object;
use crate::text;

/// Bytes in an agent's meta file.
const META_BYTES: usize = 1 << 20;
/// The type of an agent whose call names none.
pub const DEFAULT_TYPE: &str = "general-purpose";
/// Members that say what kind of result it is, which the client checks.
const SHAPE: [&str; 5] = ["type", "mode", "status", "filePath", "media_type"];

/// The client, for one session.
pub struct Claude {
    /// The folder where it keeps the session's subagents.
    subagents: PathBuf,
    /// Set if this process of the client is another session's teammate.
    pub(super) teammate: Option<Teammate>,
}

/// `agent-<id>.meta.json`. The client does not document it, so a test holds the client to it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    /// Absent for a forking skill, a Workflow agent, and in older clients.
    tool_use_id: Option<CallId>,
    parent_agent_id: Option<AgentId>,
    agent_type: Option<String>,
    worktree_path: Option<PathBuf>,
    name: Option<String>,
    description: Option<String>,
    /// A teammate's type. Its `agentType` is its name.
    spawned_agent_type: Option<String>,
    team_name: Option<String>,
}

impl Claude {
    /// The client of the session with this transcript, or of none.
    pub fn of(transcript: Option<&str>) -> Self {
        let transcript = transcript.filter(|path| !path.is_empty()).unwrap_or("/nonexistent");
        Self {
            subagents: Path::new(transcript.strip_suffix(".jsonl").unwrap_or(transcript)).join("subagents"),
            teammate: Teammate::of_client(),
        }
    }

    /// The file that the client keeps for an agent, and whether that is among a workflow's.
    fn file_of(&self, agent: &AgentId, ending: &str) -> Option<(PathBuf, bool)> {
        let name = file_name(agent, ending)?;
        let own = self.subagents.join(&name);
        if own.exists() {
            return Some((own, false));
        }
        let runs = fs::read_dir(self.subagents.join("workflows")).ok()?.flatten();
        let file = runs.map(|run| run.path().join(&name)).find(|file| file.exists())?;
        Some((file, true))
    }
}

impl Host for Claude {
    fn origin(&self, agent: &AgentId) -> Option<Origin> {
        if let Some(teammate) = &self.teammate
            && teammate.id == *agent
        {
            let name = Some(teammate.name.clone());
            let agent_type = teammate.agent_type.clone().unwrap_or_else(|| DEFAULT_TYPE.into());
            return Some(Origin {
                name,
                agent_type: Some(agent_type),
                is_teammate: true,
                ..Origin::default()
            });
        }
        let (file, in_workflow) = self.file_of(agent, "meta.json")?;
        let origin = read_origin(&file)?;
        // What a teammate's process takes for its main agent is a subagent to sdc.
        let parent = origin.parent.or_else(|| Some(self.teammate.as_ref()?.id.clone()));
        Some(Origin { in_workflow, parent, ..origin })
    }

    fn works_for_another_session(&self) -> bool {
        self.teammate.is_some()
    }

    fn joined_calls(&self) -> Vec<CallId> {
        let files = fs::read_dir(&self.subagents).into_iter().flatten().flatten().map(|entry| entry.path());
        let metas = files.filter(|path| path.to_string_lossy().ends_with(".meta.json"));
        metas.filter_map(|path| read_origin(&path)?.call).collect()
    }

    fn prompt(&self, agent: &AgentId) -> Option<String> {
        prompt::task_in(&self.file_of(agent, "jsonl")?.0)
    }

    fn habits(&self) -> Habits {
        habits()
    }

    fn original(&self, output: &RawValue) -> Original {
        let result = Object::of(Some(output));
        match result.text("originalFile") {
            Some(content) => Original::Content(content),
            None if result.text("type").as_deref() == Some("create") => Original::Absent,
            None => Original::Unknown,
        }
    }

    fn asked(&self, call: &Call, output: Option<&RawValue>) -> Option<Asked> {
        super::asked::asked(call, output)
    }

    fn runs_calls_in_turn(&self) -> bool {
        true
    }

    fn process(&self) -> Option<u32> {
        std::env::var("CLAUDE_PID").ok()?.parse().ok()
    }

    fn is_shape(&self, member: &str) -> bool {
        SHAPE.contains(&member)
    }

    fn filter_search(&self, output: &mut Value, readable: &mut Readable) -> Option<usize> {
        Some(grep::filter(output, readable))
    }
}

/// The client runs commands in the user's shell, where `grep` is mostly a function that runs its own ugrep.
pub fn habits() -> Habits {
    let shell =
        std::env::var_os("CLAUDE_CODE_SHELL").or_else(|| std::env::var_os("SHELL")).unwrap_or_default();
    Habits { dialect: Dialect::of_shell(Path::new(&shell)), grep: Grep::UgrepIf(super::ugrep::is_in_use) }
}

fn file_name(agent: &AgentId, ending: &str) -> Option<String> {
    if agent.as_str().contains(['/', '\0']) { None } else { Some(format!("agent-{agent}.{ending}")) }
}

fn read_origin(path: &Path) -> Option<Origin> {
    let meta: Meta = serde_json::from_str(&text::read_file(path, META_BYTES).ok()?).ok()?;
    Some(Origin {
        is_teammate: meta.team_name.is_some() || meta.spawned_agent_type.is_some(),
        description: meta.description,
        call: meta.tool_use_id,
        parent: meta.parent_agent_id,
        agent_type: meta.spawned_agent_type.or(meta.agent_type),
        name: meta.name,
        worktree: meta.worktree_path,
        in_workflow: false,
    })
}
