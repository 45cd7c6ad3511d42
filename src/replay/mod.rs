//! Judges recorded sessions under a policy, on the disk as it is today.
//!
//! The transcript's calls go through the engine that the hook uses, over a journal in memory.

mod recorded;
mod suggest;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::analysis::Workspace;
use crate::engine::{Caller, Engine, Judgement, Knowledge, Setting, ToolCall};
use crate::hosts::claude::tools;
use crate::hosts::claude::transcript::{Call, Outcome, Transcript};
use crate::ids::{AgentId, CallId};
use crate::journal::Mask;
use crate::journal::store::Standing;
use crate::json::Object;
use crate::judge::{Code, Verdict};
use crate::text::clip;
use recorded::Recorded;
use suggest::Suggestion;

/// Characters of a denied call that are shown.
const HEADLINE_CHARS: usize = 160;

#[derive(Serialize)]
pub struct Replay {
    /// The session's id, if there is only one.
    pub session: Option<String>,
    /// How many sessions were judged.
    pub sessions: usize,
    /// The calls that were judged.
    pub calls: usize,
    pub denied: usize,
    /// Those of the denied calls that would run if the user agreed.
    pub asked: usize,
    /// The calls that the client could not run, and so never showed to a hook.
    pub rejected: usize,
    pub agents: Vec<AgentReplay>,
    /// TOML for `.claude/sdc.toml`.
    pub suggested_policy: String,
}

#[derive(Serialize)]
pub struct AgentReplay {
    pub id: AgentId,
    pub session: Option<String>,
    pub agent_type: String,
    pub calls: usize,
    pub unknown: usize,
    pub rejected: usize,
    pub denials: Vec<Refusal>,
}

#[derive(Serialize)]
pub struct Refusal {
    pub tool_use_id: String,
    pub tool: String,
    pub call: String,
    pub code: Code,
    pub detail: String,
    /// Whether the user would be asked, and could let it run.
    pub asked: bool,
}

/// Judges sessions one after another, each with a journal of its own.
pub struct Replayer<'a> {
    /// Where the policy was found. A session may have run in another copy of the project.
    here: &'a Workspace,
    standing: Standing,
    sessions: Vec<Option<String>>,
    agents: Vec<AgentReplay>,
    suggestion: Suggestion,
}

/// The replay of one session.
struct Run<'a> {
    engine: Engine<'a>,
    recorded: &'a Recorded<'a>,
    session: Option<String>,
    /// The folder that the policy's patterns start from.
    root: PathBuf,
    agents: Vec<AgentReplay>,
    suggestion: &'a mut Suggestion,
}

impl<'a> Replayer<'a> {
    pub fn new(standing: Standing, here: &'a Workspace) -> Self {
        let suggestion = Suggestion::new(&here.places().home);
        Self { here, standing, sessions: Vec::new(), agents: Vec::new(), suggestion }
    }

    pub fn judge(&mut self, transcript: &Transcript) -> Result<()> {
        let project = transcript.project.as_deref().filter(|path| path.is_absolute());
        let workspace = Workspace::new(project.unwrap_or(self.here.project()));
        let mut standing = self.standing.clone();
        if workspace.root() != self.here.root() {
            standing.root = workspace.project().into();
        } else if !standing.root.is_absolute() || !workspace.project().starts_with(&standing.root) {
            standing.root = workspace.root().into();
        }
        let root = standing.root.clone();
        let recorded = Recorded::new(transcript, &workspace);
        let setting = Setting::from_env(Knowledge::Transcript);
        let mut run = Run {
            engine: Engine::in_memory(workspace, standing, &recorded, setting),
            recorded: &recorded,
            session: transcript.session.clone(),
            root,
            agents: Vec::new(),
            suggestion: &mut self.suggestion,
        };
        for call in &transcript.calls {
            run.take(call)?;
        }
        self.agents.append(&mut run.agents);
        self.sessions.push(transcript.session.clone());
        Ok(())
    }

    pub fn finish(self) -> Replay {
        let session = match self.sessions.as_slice() {
            [only] => only.clone(),
            _ => None,
        };
        Replay {
            session,
            sessions: self.sessions.len(),
            calls: self.agents.iter().map(|agent| agent.calls).sum(),
            denied: self.agents.iter().map(|agent| agent.denials.len()).sum(),
            asked: self.agents.iter().flat_map(|agent| &agent.denials).filter(|denial| denial.asked).count(),
            rejected: self.agents.iter().map(|agent| agent.rejected).sum(),
            suggested_policy: self.suggestion.policy(self.sessions.len()),
            agents: self.agents,
        }
    }
}

impl Run<'_> {
    fn take(&mut self, call: &Call) -> Result<()> {
        let (caller, input) = self.recorded.caller_and_input(call);
        let at = self.place_of(&caller)?;
        if call.outcome == Outcome::Invalid {
            self.agents[at].rejected += 1;
            return Ok(());
        }
        if let Some(refused) = self.beyond_worktree(&caller, call)? {
            // No pattern that could be suggested opens another checkout.
            self.agents[at].count(call, &refused);
            return Ok(());
        }
        let neutral = ToolCall::new(CallId::new(&call.id), tools::call(&call.tool, &Object::new(&input)));
        let judgement = self.engine.before(&caller, &neutral)?;
        self.agents[at].count(call, &judgement);

        if call.outcome != Outcome::Refused {
            // A child is held to its parents' terms too, so they must take in what it needs.
            for agent_type in self.recorded.types_above(&caller.agent) {
                self.suggestion.add(agent_type, &judgement.action, &self.root);
            }
        }
        Ok(())
    }

    /// The judgement of a call that reaches out of its agent's worktree, if that is refused.
    fn beyond_worktree(&mut self, moved: &Caller, call: &Call) -> Result<Option<Judgement>> {
        let caller = self.recorded.caller(call);
        let Some(worktree) = self.recorded.worktree(&caller) else { return Ok(None) };
        let input = call.input.to_string();
        let as_made = tools::call(&call.tool, &Object::new(&input));
        self.engine.beyond_worktree(moved, &caller.cwd, &as_made, &worktree)
    }

    /// The caller's place among the agents. At its first call, it is given what it was started with.
    fn place_of(&mut self, caller: &Caller) -> Result<usize> {
        if let Some(at) = self.agents.iter().position(|agent| agent.id == caller.agent) {
            return Ok(at);
        }
        self.recorded.assume_started(&self.engine, caller)?;
        self.engine.start_clock(&caller.agent, caller.time)?;
        self.agents.push(AgentReplay {
            id: caller.agent.clone(),
            session: self.session.clone(),
            agent_type: caller.agent_type.clone(),
            calls: 0,
            unknown: 0,
            rejected: 0,
            denials: Vec::new(),
        });
        Ok(self.agents.len() - 1)
    }
}

impl AgentReplay {
    fn count(&mut self, call: &Call, judgement: &Judgement) {
        self.calls += 1;
        if judgement.action.unknown().is_some() {
            self.unknown += 1;
        }
        if let Some(denial) = judgement.decision.verdict.denial() {
            let mask = Mask::of(&judgement.chain).with_arguments(&judgement.action.texts);
            self.denials.push(Refusal {
                tool_use_id: call.id.clone(),
                tool: call.tool.clone(),
                call: clip(&mask.text(&call.headline()), HEADLINE_CHARS).into(),
                code: denial.code,
                detail: mask.text(&denial.summary()),
                asked: matches!(judgement.decision.verdict, Verdict::Ask(_)),
            });
        }
    }
}
