//! Puts a session together from its records.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{Agent, Call, Outcome, Transcript, list, result, string, text_of};

const CUT_OFF: &str = "cut off: the record ends before the agent did";

/// How the messages begin that the client writes in the user's name.
const NOT_TYPED: &[&str] = &["<command-name>/exit", "<local-command-", "<task-notification>", "<bash-"];

/// The agents that the client starts for itself, which repeat their parent's messages.
const INTERNAL_AGENTS: &[&str] = &["acompact-", "aprompt_suggestion-"];

#[derive(Default)]
pub struct Reader {
    transcript: Transcript,
    /// Where each call and each agent is in the transcript, by id.
    calls: HashMap<String, usize>,
    agents: HashMap<String, usize>,
    /// The subagents that a stream has started and not yet ended.
    running: HashSet<String>,
    /// Whether this is `stream-json`, which only a `result` record can end.
    is_stream: bool,
    has_messages: bool,
    has_nameless_call: bool,
}

impl Reader {
    pub fn is_session(&self) -> bool {
        self.has_messages || self.is_stream
    }

    /// The id of a saved session. A stream has no files beside it.
    pub fn session(&self) -> Option<&str> {
        if self.is_stream { None } else { self.transcript.session.as_deref() }
    }

    /// Takes one record, from the file of the subagent `owner` or else from the session's.
    pub fn take(&mut self, record: &Value, owner: Option<&str>) {
        self.is_stream |= record.get("parent_tool_use_id").is_some();
        let kind = record["type"].as_str().unwrap_or_default();
        let subtype = record["subtype"].as_str().unwrap_or_default();
        match (kind, subtype) {
            ("user" | "assistant", _) => {
                let agent = self.speaker(record, owner);
                self.message(record, record, agent.as_deref());
            }
            ("progress", _) if record["data"]["type"] == "agent_progress" => {
                let agent = self.id_of(&record["data"]["agentId"], &record["parentToolUseID"]);
                if agent.is_some() {
                    self.message(&record["data"]["message"], record, agent.as_deref());
                }
            }
            ("system", "init") => self.init(record),
            ("system", "task_started") if record["subagent_type"].is_string() => {
                if let Some(id) = self.id_of(&record["task_id"], &record["tool_use_id"]) {
                    self.agent(&id).kind = string(&record["subagent_type"]);
                    self.running.insert(id);
                }
            }
            ("system", "task_notification") => {
                self.running.remove(record["task_id"].as_str().unwrap_or_default());
            }
            ("result", _) if owner.is_none() => {
                self.transcript.unfinished = result::failure(record);
                self.transcript.cost_usd = record["total_cost_usd"].as_f64();
            }
            _ => {}
        }
    }

    /// The subagent whose message this is.
    fn speaker(&mut self, record: &Value, owner: Option<&str>) -> Option<String> {
        if let Some(owner) = owner {
            return Some(owner.into());
        }
        if record["isSidechain"] == true {
            return Some(string(&record["agentId"]).unwrap_or_else(|| "sidechain".into()));
        }
        let started_by = &record["parent_tool_use_id"];
        if started_by.is_string() { self.id_of(&record["agent_id"], started_by) } else { None }
    }

    /// Takes the client's own note on a subagent.
    pub fn describe(&mut self, id: &str, meta: &Value) {
        let agent = self.agent(id);
        agent.kind = string(&meta["agentType"]).or(agent.kind.take());
        agent.started_by = string(&meta["toolUseId"]).or(agent.started_by.take());
        agent.parent = string(&meta["parentAgentId"]);
        agent.name = string(&meta["name"]);
        agent.worktree = string(&meta["worktreePath"]).map(PathBuf::from);
    }

    fn init(&mut self, record: &Value) {
        self.is_stream = true;
        self.note_session(record);
        let names = ["skills", "slash_commands", "agents"].iter().flat_map(|key| list(&record[key]));
        self.transcript.loaded = Some(names.filter_map(string).collect());
        self.transcript.model = string(&record["model"]);
        self.transcript.unfinished = Some(CUT_OFF.into());
    }

    fn note_session(&mut self, record: &Value) {
        if let Some(id) = string(&record["sessionId"]).or_else(|| string(&record["session_id"])) {
            self.transcript.session = Some(id);
        }
        if self.transcript.project.is_none() {
            self.transcript.project = string(&record["cwd"]).map(PathBuf::from);
        }
    }

    fn agent(&mut self, id: &str) -> &mut Agent {
        let agents = &mut self.transcript.agents;
        let at = *self.agents.entry(id.into()).or_insert(agents.len());
        if at == agents.len() {
            agents.push(Agent { id: id.into(), ..Agent::default() });
        }
        &mut agents[at]
    }

    /// Notes that `call` started the agent `id`. Where a record names no agent, the call does.
    fn id_of(&mut self, id: &Value, call: &Value) -> Option<String> {
        let call = string(call);
        let id = match string(id) {
            Some(id) => id,
            None => {
                let call = call.as_ref()?;
                let started =
                    self.transcript.agents.iter().find(|agent| agent.started_by.as_ref() == Some(call));
                started.map_or(call, |agent| &agent.id).clone()
            }
        };
        fill(&mut self.agent(&id).started_by, call);
        Some(id)
    }

    /// Takes the message in `record`. A progress record wraps it in an `envelope` that says where.
    fn message(&mut self, record: &Value, envelope: &Value, agent: Option<&str>) {
        let content = &record["message"]["content"];
        if content.is_null() || agent.is_some_and(is_internal) {
            return;
        }
        self.has_messages = true;
        if agent.is_none() || self.transcript.project.is_none() {
            self.note_session(envelope);
        }
        for block in list(content) {
            match block["type"].as_str() {
                Some("tool_use") => self.call(block, record, envelope, agent),
                Some("tool_result") => self.result(block, record),
                _ => {}
            }
        }
        let text = text_of(content);
        let words = if text.is_empty() { None } else { Some(text) };
        let speaks = record["type"] == "assistant";
        match agent.map(|id| self.agent(id)) {
            Some(agent) if speaks => agent.answer = words,
            Some(agent) => fill(&mut agent.prompt, words),
            None if speaks => self.main_spoke(record, words),
            None => self.main_heard(record, words),
        }
    }

    fn main_spoke(&mut self, record: &Value, words: Option<String>) {
        let message = &record["message"];
        let transcript = &mut self.transcript;
        let stopped = matches!(message["stop_reason"].as_str(), None | Some("end_turn" | "stop_sequence"));
        let calls = list(&message["content"]).iter().any(|block| block["type"] == "tool_use");
        transcript.unfinished = if record["isApiErrorMessage"] == true {
            Some(format!("failed: {}", words.as_deref().unwrap_or_default()))
        } else if self.is_stream || calls || !stopped || words.is_none() {
            Some(CUT_OFF.into())
        } else {
            None
        };
        fill(&mut transcript.model, string(&message["model"]));
        transcript.answer = words.or(transcript.answer.take());
    }

    fn main_heard(&mut self, record: &Value, words: Option<String>) {
        let made_by_client =
            ["isMeta", "isSynthetic", "isCompactSummary"].iter().any(|key| record[key] == true);
        let Some(prompt) = words else { return };
        if made_by_client || NOT_TYPED.iter().any(|start| prompt.starts_with(start)) {
            return;
        }
        // A command such as `/clear` needs no answer.
        if !prompt.starts_with("<command-name>") {
            self.transcript.unfinished = Some(CUT_OFF.into());
        }
        self.transcript.prompts.push(prompt);
    }

    fn call(&mut self, block: &Value, record: &Value, envelope: &Value, agent: Option<&str>) {
        let (Some(id), Some(tool)) = (string(&block["id"]), string(&block["name"])) else {
            self.has_nameless_call = true;
            return;
        };
        let cwd = string(&envelope["cwd"]).map(PathBuf::from);
        let calls = &mut self.transcript.calls;
        if let Some(known) = self.calls.get(&id).and_then(|at| calls.get_mut(*at)) {
            // A progress record gives the parent's folder; the agent's own file, read later, its own.
            if known.agent.as_deref() == agent && record["cwd"].is_string() {
                known.cwd = cwd;
            }
            return;
        }
        let stamp = record["timestamp"].as_str().or(envelope["timestamp"].as_str());
        self.calls.insert(id.clone(), calls.len());
        calls.push(Call {
            id,
            agent: agent.map(str::to_owned),
            tool,
            input: block["input"].clone(),
            cwd,
            time: stamp.and_then(|stamp| OffsetDateTime::parse(stamp, &Rfc3339).ok()),
            outcome: Outcome::Unanswered,
            result: String::new(),
        });
    }

    fn result(&mut self, block: &Value, record: &Value) {
        let at = block["tool_use_id"].as_str().and_then(|id| self.calls.get(id));
        let Some(call) = at.and_then(|at| self.transcript.calls.get_mut(*at)) else { return };
        (call.outcome, call.result) = result::of_call(record, block);
        let started = &record.get("toolUseResult").unwrap_or(&record["tool_use_result"])["agentId"];
        if started.is_string() && call.agent_type().is_some() {
            self.id_of(started, &block["tool_use_id"]);
        }
    }

    pub fn finish(mut self, gaps: Vec<String>) -> Transcript {
        self.transcript.agents.retain(|agent| !is_internal(&agent.id));
        self.join_agents();
        let mut transcript = self.transcript;
        if !self.running.is_empty() {
            transcript.unfinished.get_or_insert_with(|| CUT_OFF.into());
        }
        transcript.gaps = gaps;
        if self.has_nameless_call {
            transcript.gaps.push("a call has no id or no tool's name".into());
        }
        // A stream is in order already. Elsewhere a call without a time follows the one before it.
        if !self.is_stream {
            let mut latest = None;
            transcript.calls.sort_by_cached_key(|call| {
                latest = call.time.or(latest);
                latest
            });
        }
        transcript
    }

    /// Fills in each agent from the call that started it: the one that a record names, or else the
    /// only unclaimed one with its prompt.
    fn join_agents(&mut self) {
        let Transcript { agents, calls, .. } = &mut self.transcript;
        let claimed: HashSet<_> = agents.iter().filter_map(|agent| agent.started_by.clone()).collect();
        let unclaimed: Vec<_> =
            calls.iter().filter(|call| call.agent_type().is_some() && !claimed.contains(&call.id)).collect();
        for agent in agents {
            let with_its_prompt: Vec<&Call> = unclaimed
                .iter()
                .copied()
                .filter(|call| string(&call.input["prompt"]) == agent.prompt)
                .collect();
            let by_prompt = match with_its_prompt[..] {
                [only] => Some(only),
                _ => None,
            };
            let named = agent.started_by.as_ref().and_then(|id| calls.get(*self.calls.get(id)?));
            let Some(call) = named.or(by_prompt) else { continue };
            agent.started_by = Some(call.id.clone());
            agent.parent = call.agent.clone();
            fill(&mut agent.kind, call.agent_type().map(str::to_owned));
            fill(&mut agent.name, string(&call.input["name"]));
            agent.prompt = string(&call.input["prompt"]).or(agent.prompt.take());
        }
    }
}

/// Sets `slot`, unless it is set already.
fn fill(slot: &mut Option<String>, value: Option<String>) {
    if slot.is_none() {
        *slot = value;
    }
}

fn is_internal(agent: &str) -> bool {
    INTERNAL_AGENTS.iter().any(|prefix| agent.starts_with(prefix))
}
