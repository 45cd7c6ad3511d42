//! Joins an agent to the call that started it, and puts its chain together.

use std::time::SystemTime;

use anyhow::Result;

use super::{CONTRACT_VAR, Held, Hook};
use crate::contract::{Block, Chain, Holder, Link, Mode, Source};
use crate::hosts::claude::meta::{Meta, Subagents};
use crate::journal::log::{Appender, Kind, Profile, Record};
use crate::journal::store::{self, Binding, Fault, Launch, MAIN, Tally};
use crate::judge::Code;
use crate::{clock, places};

impl Hook<'_> {
    /// The calling agent's chain. A subagent is bound now if it was not before.
    pub(super) fn hold(&mut self) -> Result<Held> {
        if self.agent == MAIN {
            let standing = self.session.project.standing(&self.workspace, &self.key);
            self.workspace.look_from(&self.cwd);
            let links = [self.session_links()?, standing.main_links()].concat();
            return Ok(Held {
                chain: self.workspace.chain(Holder::Main, links),
                mode: standing.policy.mode,
                binding: None,
            });
        }
        let binding = match self.session.binding(self.agent).read::<Binding>(&self.key)? {
            Some(binding) if !binding.awaited => binding,
            _ => self.bind(self.agent, self.event.agent_type.as_deref(), &mut self.lock()?, 0)?,
        };
        self.workspace.look_from(&binding.folder);
        Ok(Held { chain: self.chain_of(&binding)?, mode: binding.mode, binding: Some(binding) })
    }

    pub(super) fn chain_of(&self, binding: &Binding) -> Result<Chain> {
        // What is due at the end is the main agent's to deliver.
        let shared = self.session_links()?.into_iter().map(Link::without_duties);
        let links = shared.chain(self.session.links(binding, self.workspace.project(), &self.key)?);
        Ok(self.workspace.chain(Holder::Subagent, links.collect()))
    }

    /// The links of `SDC_CONTRACT`.
    pub(super) fn session_links(&self) -> Result<Vec<Link>> {
        let Some(path) = std::env::var_os(CONTRACT_VAR).filter(|_| places::from_env(CONTRACT_VAR).is_some())
        else {
            return Ok(Vec::new());
        };
        let project = self.workspace.project();
        Ok(store::users_contract(&project.join(path), &self.key)?.links(Source::Session, project))
    }

    /// What the agent has used. Its clock starts now if it has none.
    pub(super) fn tally(&self) -> Result<Tally> {
        let fresh = || Tally { started: clock::millis(SystemTime::now()), ..Tally::default() };
        Ok(self.session.tally(self.agent).read(&self.key)?.unwrap_or_else(fresh))
    }

    /// Binds an agent, unless a racing call has. The log's lock is held.
    pub(super) fn bind(
        &self,
        agent: &str,
        agent_type: Option<&str>,
        log: &mut Appender,
        depth: usize,
    ) -> Result<Binding> {
        if let Some(binding) = self.session.binding(agent).read::<Binding>(&self.key)? {
            return if binding.awaited {
                self.claim(Binding { awaited: false, ..binding }, log)
            } else {
                Ok(binding)
            };
        }
        let subagents = Subagents::of(self.event.transcript_path.as_deref());
        let (meta, launches) = (subagents.meta(agent), self.session.launches(&self.key)?);
        let standing = self.session.project.standing(&self.workspace, &self.key);
        if let (true, Some(broken)) = (standing.unknown, &standing.broken) {
            return Err(Fault::error(Code::Unbound, format!("the policy cannot be used: {broken}")));
        }
        let named = meta.as_ref().and_then(|meta| meta.tool_use_id.clone());
        let call = named.or_else(|| {
            launches
                .iter()
                .find(|launch| launch.agent.as_deref() == Some(agent))
                .map(|launch| launch.call.clone())
        });
        let launch = launches.iter().find(|launch| Some(&launch.call) == call.as_ref());
        let filed = call.filter(|call| {
            launch.is_some_and(|launch| launch.tool == "Agent") || self.session.contract_file(call).exists()
        });
        let parent = match &filed {
            Some(call) => self.session.contract(call, &self.key)?.fields().parent.clone(),
            None if standing.policy.mode == Mode::Observe => {
                meta.as_ref().and_then(|meta| meta.parent_agent_id.clone())
            }
            None => parent_without_call(agent, meta.as_ref(), &launches, &subagents)?,
        };
        let parent = parent.filter(|parent| parent != MAIN && parent != agent);
        if let Some(parent) = parent.as_ref().filter(|_| depth < 8) {
            self.bind(parent, None, log, depth + 1)?;
        }

        let meta = meta.unwrap_or_default();
        let agent_type =
            agent_type.filter(|name| !name.is_empty()).or(meta.agent_type.as_deref()).unwrap_or_default();
        let name = meta.name.or_else(|| launch?.name.clone());
        let binding = Binding {
            agent: agent.into(),
            agent_type: agent_type.into(),
            name,
            parent,
            call: filed,
            background: launch.is_some_and(|launch| launch.background),
            folder: meta.worktree_path.unwrap_or_else(|| self.cwd.clone()),
            mode: standing.policy.mode,
            links: standing.links_for(agent_type),
            restricted: false,
            awaited: false,
            offset: log.length(),
        };
        let binding = self.claim(binding, log)?;
        if let Some(launch) = launch.filter(|launch| launch.tool == "Agent") {
            self.session
                .launch(&launch.call)
                .write(&Launch { agent: Some(agent.into()), ..launch.clone() }, &self.key)?;
        }
        Ok(binding)
    }

    /// Stores the binding, with the contracts from `sdc bind` that wait for its id or name.
    fn claim(&self, mut binding: Binding, log: &mut Appender) -> Result<Binding> {
        let project = &self.session.project;
        let by_name = binding
            .name
            .as_ref()
            .filter(|name| **name != binding.agent)
            .map(|name| project.waiting(name))
            .transpose()?;
        let waiting = [project.waiting(&binding.agent)?, by_name.unwrap_or_default()].concat();
        for file in &waiting {
            binding.links.extend(
                store::users_contract(file, &self.key)?.links(Source::Bound, self.workspace.project()),
            );
        }
        self.save(&mut binding, log)?;
        waiting.iter().try_for_each(|file| project.claim(file)).map(|()| binding)
    }

    /// Stores a new or amended binding, and records the terms that now hold.
    pub(super) fn save(&self, binding: &mut Binding, log: &mut Appender) -> Result<()> {
        let chain = self.chain_of(binding)?;
        let contract =
            binding.call.as_ref().map(|call| self.session.contract(call, &self.key)).transpose()?;
        binding.restricted = chain.restricts();
        let contract_id = chain.contract_id().unwrap_or_default().into();
        let profile = Profile {
            agent_type: binding.agent_type.clone(),
            name: binding.name.clone(),
            parent: binding.parent.clone().unwrap_or(MAIN.into()),
            task: contract.map(|contract| contract.task().into()).unwrap_or_default(),
            links: chain.links,
        };
        log.append(Record {
            contract_id,
            profile: Some(profile.into()),
            ..Record::new(Kind::Bind, &binding.agent)
        })?;
        self.session.binding(&binding.agent).write(binding, &self.key)
    }
}

/// The parent of an agent that no filed Agent call is known to have started, unless it might have terms that cannot be found.
fn parent_without_call(
    agent: &str,
    meta: Option<&Meta>,
    launches: &[Launch],
    subagents: &Subagents,
) -> Result<Option<String>> {
    let unbound = |why: &str| {
        Err(Fault::error(Code::Unbound, format!("agent {agent} cannot be joined to its contract: {why}")))
    };
    let restricted = |tool: &'static str| {
        launches
            .iter()
            .filter(move |launch| launch.restricted && launch.tool == tool && launch.agent.is_none())
    };
    let by_skill = launches.iter().any(|launch| launch.tool != "Agent");
    if !by_skill
        && subagents.prompt(agent).is_some_and(|prompt| matches!(Block::of_task(&prompt), Ok(Some(_))))
    {
        return unbound("its prompt has a contract block that was never filed");
    }
    match meta {
        Some(meta) if meta.in_workflow => {
            Ok(meta.parent_agent_id.clone().or_else(|| Some(restricted("Workflow").next()?.parent.clone())))
        }
        Some(meta) if meta.tool_use_id.is_some() => Ok(meta.parent_agent_id.clone()),
        _ => {
            // A client that names the call for other agents would have named this one's too.
            let joined = subagents.joined_calls();
            let started_otherwise = meta.is_some() && by_skill && !joined.is_empty();
            let is_open =
                !started_otherwise && restricted("Agent").any(|launch| !joined.contains(&launch.call));
            match meta {
                None if is_open || restricted("Skill").chain(restricted("Workflow")).next().is_some() => {
                    unbound("the client left no record of the call that started it")
                }
                Some(_) if is_open => {
                    unbound("this client does not say which call started it; upgrade Claude Code")
                }
                meta => Ok(meta.and_then(|meta| meta.parent_agent_id.clone())),
            }
        }
    }
}
