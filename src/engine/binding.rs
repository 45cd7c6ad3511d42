//! Joins an agent to the call that started it, and puts its chain together.
//!
//! docs/architecture.md has the states that a binding goes through.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Caller, Engine, Knowledge, Origin, orphans, workflow};
use crate::analysis::call::LaunchKind;
use crate::contract::{Chain, Holder, Link, Mode, Source};
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Entry, Fact, Profile};
use crate::journal::store::{self, Binding, Fault, Launch, Role};
use crate::journal::{Locked, Mask};
use crate::judge::Code;

/// How many unbound ancestors are bound along with an agent. A parent that has made its call is
/// bound already, so more than one is rare, and the limit only ends a circle in the host's records.
const ANCESTORS: usize = 8;

/// An agent, and what it is held to.
#[derive(Clone)]
pub(super) struct Held {
    pub agent: AgentId,
    pub chain: Chain,
    /// The policy's mode, for refusals that come from no link.
    pub mode: Mode,
    /// None for the main agent.
    pub binding: Option<Binding>,
}

impl Held {
    pub fn entry(&self, fact: Fact) -> Entry {
        Entry::new(&self.agent, fact).under(&self.chain)
    }

    /// The subagent that started it, if one did.
    pub fn parent(&self) -> Option<&AgentId> {
        self.binding.as_ref()?.parent.as_ref()
    }

    /// Where its entries start in the log.
    pub fn offset(&self) -> u64 {
        self.binding.as_ref().map_or(0, |binding| binding.offset)
    }
}

impl Engine<'_> {
    /// The caller's chain. A subagent is bound now if it was not before.
    pub(super) fn hold(&mut self, caller: &Caller) -> Result<Held> {
        let agent = caller.agent.clone();
        if agent.is_main() {
            self.workspace.look_from(&caller.cwd);
            let mode = self.standing().policy.mode;
            let links = self.around(self.session_links()?, self.standing().main_links(), mode);
            return Ok(Held { agent, chain: self.workspace.chain(Holder::Main, links), mode, binding: None });
        }
        let binding = match self.journal.binding(&agent)? {
            Some(binding) if !binding.awaited => binding,
            Some(_) => self.bind(caller, &mut self.journal.lock()?, 0)?,
            None => {
                self.file_from_prompt(caller)?;
                self.bind(caller, &mut self.journal.lock()?, 0)?
            }
        };
        self.workspace.look_from(&binding.folder);
        Ok(Held { agent, chain: self.chain_of(&binding)?, mode: binding.mode, binding: Some(binding) })
    }

    /// An agent with no links, for recording an end whatever has become of its contract.
    pub(super) fn without_terms(&self, agent: &AgentId) -> Held {
        let chain = self.workspace.chain(Holder::Subagent, Vec::new());
        Held { agent: agent.clone(), chain, mode: Mode::Enforce, binding: None }
    }

    pub(super) fn chain_of(&self, binding: &Binding) -> Result<Chain> {
        let mut links = self.shared_links()?;
        links.extend(self.journal.links(binding, self.workspace.project())?);
        links.extend(self.setting.given.iter().map(|link| link.clone().under(binding.mode)));
        Ok(self.workspace.chain(Holder::Subagent, links))
    }

    /// The chain that an agent of this type has before it is bound to its task.
    pub(super) fn standing_chain(&self, agent_type: &str) -> Result<Chain> {
        let standing = self.standing();
        let links = self.around(self.shared_links()?, standing.links_for(agent_type), standing.policy.mode);
        Ok(self.workspace.chain(Holder::Subagent, links))
    }

    /// The policy's links, between the session's and those that were given to the command.
    fn around(&self, session: Vec<Link>, standing: Vec<Link>, mode: Mode) -> Vec<Link> {
        let all = session.into_iter().chain(standing).chain(self.setting.given.iter().cloned());
        all.map(|link| link.under(mode)).collect()
    }

    /// The links of `SDC_CONTRACT`.
    fn session_links(&self) -> Result<Vec<Link>> {
        let Some(path) = &self.setting.session_contract else { return Ok(Vec::new()) };
        let project = self.workspace.project();
        let contract = store::users_contract(&project.join(path), self.journal.key())?;
        Ok(contract.links(Source::Session, project))
    }

    /// Those links as a subagent gets them. What is due at the end is the main agent's to deliver.
    fn shared_links(&self) -> Result<Vec<Link>> {
        Ok(self.session_links()?.into_iter().map(Link::without_duties).collect())
    }

    /// Binds an agent, unless a racing call has. `depth` counts the agents that wait for this one.
    fn bind(&self, caller: &Caller, locked: &mut Locked, depth: usize) -> Result<Binding> {
        let agent = &caller.agent;
        match self.journal.binding(agent)? {
            Some(binding) if binding.awaited => {
                return self.claim(Binding { awaited: false, ..binding }, locked);
            }
            Some(binding) => return Ok(binding),
            None => {}
        }
        let standing = self.standing();
        if let Some(broken) = &standing.broken
            && standing.unknown
        {
            return Err(Fault::error(Code::Unbound, format!("the policy cannot be used: {broken}")));
        }

        let origin = self.host.origin(agent);
        let launches = self.journal.launches()?;
        let call = call_of(agent, origin.as_ref(), &launches);
        let launch = launches.iter().find(|launch| Some(&launch.call) == call.as_ref());
        let delegation = launch.filter(|launch| launch.kind == LaunchKind::Agent);
        // The launch is gone once its agent has stopped. The contract stays, for when it is resumed.
        let filed = call.filter(|call| delegation.is_some() || self.journal.has_contract(call));

        let parent = self.parent_of(agent, filed.as_ref(), origin.as_ref(), &launches)?;
        if let Some(parent) = &parent
            && depth < ANCESTORS
        {
            let above = Caller { agent: parent.clone(), agent_type: String::new(), ..caller.clone() };
            self.bind(&above, locked, depth + 1)?;
        }

        let origin = origin.unwrap_or_default();
        let agent_type = origin.type_of(caller).to_owned();
        let role = role_of(&origin);
        let binding = Binding {
            agent: agent.clone(),
            links: standing.links_for(&agent_type),
            agent_type,
            name: origin.name.or_else(|| launch?.name.clone()),
            role,
            parent,
            call: filed,
            background: launch.is_some_and(|launch| launch.background),
            folder: origin.worktree.unwrap_or_else(|| caller.cwd.clone()),
            mode: standing.policy.mode,
            restricted: false,
            awaited: false,
            offset: locked.length(),
        };
        let binding = self.claim(binding, locked)?;
        if let Some(launch) = delegation {
            locked.save_launch(&Launch { agent: Some(agent.clone()), ..launch.clone() })?;
        }
        Ok(binding)
    }

    /// The subagent that started `agent`. `filed` is the call that holds its contract.
    fn parent_of(
        &self,
        agent: &AgentId,
        filed: Option<&CallId>,
        origin: Option<&Origin>,
        launches: &[Launch],
    ) -> Result<Option<AgentId>> {
        let parent = if let Some(call) = filed {
            self.journal.contract(call)?.fields().parent.clone().map(AgentId::new)
        } else if self.standing().policy.mode == Mode::Observe {
            origin.and_then(|origin| origin.parent.clone())
        } else {
            orphans::parent_of(agent, origin, launches, self.host)?
        };
        Ok(parent.filter(|parent| !parent.is_main() && parent != agent))
    }

    /// Stores the binding, with the contracts from `sdc bind` that wait for its id or name.
    fn claim(&self, mut binding: Binding, locked: &mut Locked) -> Result<Binding> {
        let waiting = self.waiting_for(&binding)?;
        for file in &waiting {
            binding.links.extend(self.users_links(file, Source::Bound)?);
        }
        self.save(&mut binding, locked)?;
        for file in &waiting {
            locked.claim(file)?;
        }
        Ok(binding)
    }

    fn waiting_for(&self, binding: &Binding) -> Result<Vec<PathBuf>> {
        // They wait for an agent that is yet to run, not for one that is replayed or tried.
        if self.setting.knowledge != Knowledge::Live {
            return Ok(Vec::new());
        }
        let mut waiting = self.journal.waiting(binding.agent.as_str())?;
        if let Some(name) = &binding.name
            && name != binding.agent.as_str()
        {
            waiting.extend(self.journal.waiting(name)?);
        }
        Ok(waiting)
    }

    /// The links of a contract that the user made.
    pub(super) fn users_links(&self, file: &Path, source: Source) -> Result<Vec<Link>> {
        Ok(store::users_contract(file, self.journal.key())?.links(source, self.workspace.project()))
    }

    /// Stores a new or amended binding, and records the terms that now hold.
    pub(super) fn save(&self, binding: &mut Binding, locked: &mut Locked) -> Result<()> {
        let chain = self.chain_of(binding)?;
        binding.restricted = chain.restricts();
        let task = match &binding.call {
            Some(call) => self.journal.contract(call)?.task().to_owned(),
            None => String::new(),
        };
        let profile = Profile {
            agent_type: binding.agent_type.clone(),
            name: binding.name.clone(),
            parent: Some(binding.parent.clone().unwrap_or_else(AgentId::main)),
            task,
            links: chain.links.clone(),
        };
        locked
            .commit(Entry::new(&binding.agent, Fact::Bound { profile }).under(&chain), &Mask::of(&chain))?;
        locked.save_binding(binding)
    }
}

/// The call that started an agent: as the host recorded it, or as that call's own result said.
fn call_of(agent: &AgentId, origin: Option<&Origin>, launches: &[Launch]) -> Option<CallId> {
    if let Some(call) = origin.and_then(|origin| origin.call.as_ref()) {
        return Some(call.clone());
    }
    if let Some(launch) = launches.iter().find(|launch| launch.agent.as_ref() == Some(agent)) {
        return Some(launch.call.clone());
    }
    let origin = origin?;
    match role_of(origin) {
        Role::Subagent => None,
        Role::InWorkflow => Some(workflow::filing_name(agent)),
        Role::Teammate => Some(launch_named(origin.name.as_deref()?, launches)?.call.clone()),
    }
}

/// The one launch that still waits for an agent with this name. A teammate can be quicker than the
/// result of the call that started it.
pub(super) fn launch_named<'a>(name: &str, launches: &'a [Launch]) -> Option<&'a Launch> {
    let mut named = launches.iter().filter(|launch| launch.awaits_its_agent() && launch.answers_to(name));
    match (named.next(), named.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}

fn role_of(origin: &Origin) -> Role {
    if origin.is_teammate {
        Role::Teammate
    } else if origin.in_workflow {
        Role::InWorkflow
    } else {
        Role::Subagent
    }
}
