//! A transcript in the part of the host: it says who made each call, and where each agent came from.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use crate::analysis::call::Delegation;
use crate::analysis::{Habits, Workspace};
use crate::engine::{Caller, Engine, Host, Origin};
use crate::hosts::claude::host;
use crate::hosts::claude::transcript::{Agent, Call, Transcript};
use crate::ids::{AgentId, CallId};
use crate::limits::DELEGATION_DEPTH;

pub struct Recorded<'a> {
    transcript: &'a Transcript,
    project: PathBuf,
    /// The top of the project's checkout.
    root: PathBuf,
    /// The time of calls whose records have none.
    start: SystemTime,
}

impl<'a> Recorded<'a> {
    pub fn new(transcript: &'a Transcript, workspace: &Workspace) -> Self {
        let first = transcript.calls.iter().find_map(|call| call.time);
        Self {
            transcript,
            project: workspace.project().into(),
            root: workspace.root().into(),
            start: first.map_or_else(SystemTime::now, SystemTime::from),
        }
    }

    /// Who made a call, and where.
    pub fn caller(&self, call: &Call) -> Caller {
        let agent = call.agent.as_deref().map_or_else(AgentId::main, AgentId::new);
        let agent_type = self.transcript.agent(agent.as_str()).map_or("", type_of).into();
        let cwd = call.cwd.clone().filter(|cwd| cwd.is_absolute()).unwrap_or_else(|| self.project.clone());
        Caller { agent, agent_type, cwd, time: call.time.map_or(self.start, SystemTime::from) }
    }

    /// The worktree that a caller had apart from the project.
    pub fn worktree(&self, caller: &Caller) -> Option<PathBuf> {
        let worktree = worktree_of(self.transcript.agent(caller.agent.as_str()), &caller.cwd)?;
        if self.project.starts_with(&worktree) { None } else { Some(worktree) }
    }

    /// A call's caller, and its arguments as JSON. A worktree is usually gone by now, so both are as if its
    /// agent had worked in the project.
    pub fn caller_and_input(&self, call: &Call) -> (Caller, String) {
        let mut caller = self.caller(call);
        let mut input = call.input.to_string();
        if let Some(worktree) = self.worktree(&caller) {
            input = input.replace(&*worktree.to_string_lossy(), &self.root.to_string_lossy());
            if let Ok(below) = caller.cwd.strip_prefix(&worktree) {
                caller.cwd = self.root.join(below);
            }
        }
        (caller, input)
    }

    /// The types of a subagent, its parent, and so on.
    pub fn types_above(&self, agent: &AgentId) -> Vec<&'a str> {
        self.lineage(agent).map(type_of).collect()
    }

    /// Files the terms that the caller and its parents were started with. The calls that started them
    /// may be missing from the transcript, or be denied today.
    pub fn assume_started(&self, engine: &Engine, caller: &Caller) -> Result<()> {
        for agent in self.lineage(&caller.agent) {
            let started_by =
                self.transcript.calls.iter().find(|call| Some(&call.id) == agent.started_by.as_ref());
            let prompt =
                started_by.and_then(|call| call.input["prompt"].as_str()).or(agent.prompt.as_deref());
            let delegation =
                Delegation { prompt: prompt.unwrap_or_default().into(), ..Delegation::default() };
            let parent = agent.parent.as_deref().map_or_else(AgentId::main, AgentId::new);
            let cwd = started_by.map_or_else(|| caller.cwd.clone(), |call| self.caller_and_input(call).0.cwd);
            engine.assume_delegated(
                &Caller { agent: parent, cwd, ..caller.clone() },
                &call_of(agent),
                &delegation,
            )?;
        }
        Ok(())
    }

    fn lineage(&self, agent: &AgentId) -> impl Iterator<Item = &'a Agent> + use<'a> {
        let transcript = self.transcript;
        let parent_of = |agent: &&Agent| transcript.agent(agent.parent.as_ref()?);
        std::iter::successors(transcript.agent(agent.as_str()), parent_of).take(DELEGATION_DEPTH)
    }
}

impl Host for Recorded<'_> {
    fn origin(&self, agent: &AgentId) -> Option<Origin> {
        let Some(agent) = self.transcript.agent(agent.as_str()) else {
            // Nothing is known of it, so it has the standing terms alone.
            return Some(Origin { call: Some(CallId::new("")), ..Origin::default() });
        };
        Some(Origin {
            call: Some(call_of(agent)),
            agent_type: Some(type_of(agent).into()),
            name: agent.name.clone(),
            ..Origin::default()
        })
    }

    fn habits(&self) -> Habits {
        host::habits()
    }
}

fn type_of(agent: &Agent) -> &str {
    agent.kind.as_deref().unwrap_or("general-purpose")
}

/// The call that started an agent, or a stand-in for one that is not in the transcript.
fn call_of(agent: &Agent) -> CallId {
    CallId::new(agent.started_by.clone().unwrap_or_else(|| format!("start of {}", agent.id)))
}

fn worktree_of(agent: Option<&Agent>, cwd: &Path) -> Option<PathBuf> {
    let is_worktree =
        |folder: &&Path| folder.parent().is_some_and(|parent| parent.ends_with(".claude/worktrees"));
    let recorded = agent.and_then(|agent| agent.worktree.clone());
    recorded.or_else(|| cwd.ancestors().find(is_worktree).map(Path::to_owned))
}
