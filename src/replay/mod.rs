//! Judges a recorded session under a policy, on the disk as it is today.

mod suggest;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use time::OffsetDateTime;

use crate::analysis::{Context, Workspace, tools};
use crate::contract::{Block, Holder, Link, Source, Terms};
use crate::hosts::claude::event::Object;
use crate::hosts::claude::transcript::{Call, Outcome, Transcript};
use crate::journal::store::{MAIN, Standing};
use crate::judge::{Code, Denial, Spent, TextRules, counted_files, judge};
use crate::text::{clip, mask_secrets};
use suggest::Needs;

/// Levels of delegation that are followed.
const DEPTH: usize = 32;

#[derive(Serialize)]
pub struct Replay {
    pub session: Option<String>,
    pub calls: usize,
    pub denied: usize,
    pub agents: Vec<AgentReplay>,
    /// TOML for `.claude/sdc.toml`.
    pub suggested_policy: String,
}

#[derive(Default, Serialize)]
pub struct AgentReplay {
    pub id: String,
    pub agent_type: String,
    pub calls: usize,
    pub unknown: usize,
    pub denials: Vec<Refusal>,
    #[serde(skip)]
    spent: Spent,
    #[serde(skip)]
    started: Option<OffsetDateTime>,
}

#[derive(Serialize)]
pub struct Refusal {
    pub tool_use_id: String,
    pub tool: String,
    pub call: String,
    pub code: Code,
    pub detail: String,
}

struct Judge<'a> {
    transcript: &'a Transcript,
    standing: Standing,
    workspace: Workspace,
    /// Each agent's task terms, as amended so far.
    tasks: BTreeMap<&'a str, Terms>,
}

impl Replay {
    /// `here` is where the policy was found. The session may have run in another copy of the project.
    pub fn new(transcript: &Transcript, mut standing: Standing, here: &Workspace) -> Self {
        let workspace = Workspace::new(
            transcript.project.as_deref().filter(|path| path.is_absolute()).unwrap_or(here.project()),
        );
        if !standing.root.is_absolute()
            || !workspace.project().starts_with(&standing.root)
            || workspace.root() != here.root()
        {
            standing.root = workspace.project().into();
        }
        let prompt = |agent: &crate::hosts::claude::transcript::Agent| {
            let call = transcript.calls.iter().find(|call| Some(&call.id) == agent.started_by.as_ref());
            call.and_then(|call| call.input["prompt"].as_str().map(String::from)).or(agent.prompt.clone())
        };
        let tasks = transcript
            .agents
            .iter()
            .filter_map(|agent| Some((&*agent.id, Block::of_task(&prompt(agent)?).ok()??.terms)))
            .collect();
        let mut judge = Judge { transcript, standing, workspace, tasks };
        let (mut agents, mut needs): (Vec<AgentReplay>, BTreeMap<String, Needs>) = Default::default();
        for call in transcript.calls.iter().filter(|call| call.outcome != Outcome::Invalid) {
            let id = call.agent.as_deref().unwrap_or(MAIN);
            let at = agents.iter().position(|agent| agent.id == id).unwrap_or_else(|| {
                agents.push(AgentReplay {
                    id: id.into(),
                    agent_type: judge.agent_type(id).into(),
                    started: call.time,
                    ..AgentReplay::default()
                });
                agents.len() - 1
            });
            judge.take(call, &mut agents[at], &mut needs);
        }
        let (calls, denied) = agents
            .iter()
            .fold((0, 0), |(calls, denied), agent| (calls + agent.calls, denied + agent.denials.len()));
        Self {
            session: transcript.session.clone(),
            calls,
            denied,
            agents,
            suggested_policy: suggest::policy(&needs, &judge.standing.root),
        }
    }
}

impl<'a> Judge<'a> {
    fn agent_type(&self, id: &str) -> &'a str {
        self.transcript.agent(id).map_or("", |agent| agent.kind.as_deref().unwrap_or("general-purpose"))
    }

    /// The agent, its parent, and so on, without the main agent.
    fn lineage(&self, id: Option<&str>) -> Vec<&'a str> {
        let transcript = self.transcript;
        let agents = std::iter::successors(id.and_then(|id| transcript.agent(id)), |agent| {
            transcript.agent(agent.parent.as_ref()?)
        });
        agents.take(DEPTH).map(|agent| &*agent.id).collect()
    }

    fn take(&mut self, call: &Call, agent: &mut AgentReplay, needs: &mut BTreeMap<String, Needs>) {
        let lineage = self.lineage(call.agent.as_deref());
        let own = |id: &str| {
            let task = self
                .tasks
                .get(id)
                .map(|terms| Link::new(Source::Task, terms.clone(), self.workspace.project()));
            self.standing.links_for(self.agent_type(id)).into_iter().chain(task)
        };
        let inherited = lineage
            .iter()
            .enumerate()
            .flat_map(|(depth, id)| own(id).map(move |link| if depth == 0 { link } else { link.inherit() }));
        let chain = match call.agent {
            Some(_) => self.workspace.chain(Holder::Subagent, inherited.collect()),
            None => self.workspace.chain(Holder::Main, self.standing.main_links()),
        };
        // A worktree is usually gone by now, so its agent is judged as if it had worked in the project.
        let cwd = call.cwd.as_deref().filter(|cwd| cwd.is_absolute()).unwrap_or(self.workspace.project());
        let in_worktrees = cwd
            .ancestors()
            .find(|folder| folder.parent().is_some_and(|parent| parent.ends_with(".claude/worktrees")));
        let worktree =
            lineage.first().and_then(|id| self.transcript.agent(id)?.worktree.as_deref()).or(in_worktrees);
        let (mut input, mut cwd) = (call.input.to_string(), cwd.to_owned());
        if let Some((worktree, root)) = worktree
            .filter(|path| !self.workspace.project().starts_with(path))
            .and_then(Path::to_str)
            .zip(self.workspace.root().to_str())
        {
            (input, cwd) =
                (input.replace(worktree, root), cwd.to_string_lossy().replace(worktree, root).into());
        }
        let context = Context { workspace: &self.workspace, cwd: &cwd, guard: &chain };
        let action = tools::action(&call.tool, &Object::new(&input), &context, TextRules::any_in(&chain));
        agent.spent.time = agent
            .started
            .zip(call.time)
            .and_then(|(start, now)| (now - start).try_into().ok())
            .unwrap_or_default();
        let denial = judge(&action, &chain, &agent.spent).denial().cloned().or_else(|| self.delegation(call));
        agent.calls += 1;
        agent.unknown += usize::from(action.unknown().is_some());
        match denial {
            Some(denial) => {
                let (tool_use_id, tool, detail) =
                    (call.id.clone(), call.tool.clone(), mask_secrets(&denial.summary()).into());
                agent.denials.push(Refusal {
                    tool_use_id,
                    tool,
                    call: clip(&mask_secrets(&call.headline()), 160).into(),
                    code: denial.code,
                    detail,
                });
            }
            None => {
                agent.spent.calls += 1;
                agent.spent.files.extend(counted_files(&action).map(|target| target.real.clone()));
            }
        }
        // A child is held to its parents' terms too, so they must take in what it needs.
        for id in lineage.iter().filter(|_| call.outcome != Outcome::Refused) {
            let known = needs
                .keys()
                .find(|known| crate::contract::same_agent_type(known, self.agent_type(id)))
                .cloned();
            needs.entry(known.unwrap_or(self.agent_type(id).into())).or_default().add(&action);
        }
    }

    /// Follows a call that sets or amends terms, and says why it would be refused.
    fn delegation(&mut self, call: &Call) -> Option<Denial> {
        let text = |key: &str| call.input[key].as_str().unwrap_or_default();
        let refuse = |cause: String| Some(Denial::new(Code::Unbound, format!("{cause}.")));
        if call.agent_type().is_some() {
            return match Block::of_task(text("prompt")) {
                Err(error) => refuse(error.to_string()),
                Ok(None) if self.standing.policy.require_contract => {
                    refuse("the policy requires a contract block".into())
                }
                Ok(_) => None,
            };
        }
        let block =
            Block::of_message(text("message")).ok().flatten().filter(|_| call.tool == "SendMessage")?;
        let child = self.transcript.agents.iter().rfind(|agent| {
            agent.parent == call.agent
                && (agent.id == text("to") || agent.name.as_deref() == Some(text("to")))
        })?;
        let terms = self.tasks.entry(&child.id).or_default();
        *terms = block.amend(terms).ok()?;
        None
    }
}
