//! Calls that start agents. What they delegate is signed and filed under the call's id.

use std::fmt::Display;

use anyhow::{Context, Result, ensure};

use super::before::Followed;
use super::binding::Held;
use super::{Caller, Engine, ToolCall};
use crate::analysis::call::{Delegation, LaunchKind, Spawning};
use crate::contract::{BLOCK_FORM, Block, Contract, Draft, Link, Source};
use crate::ids::CallId;
use crate::journal::Mask;
use crate::journal::store::Launch;
use crate::judge::{Code, Denial};
use crate::text::{clip, plain};

/// Characters of a task's title.
const TASK_CHARS: usize = 200;
/// Characters of the terms that a parent is told were bound.
const SUMMARY_CHARS: usize = 600;

/// A delegation's terms, checked.
pub(super) struct Task {
    block: Block,
    /// The links of the contract that the block names with `use`.
    used: Vec<Link>,
    /// Whether a contract from `sdc bind` waits for the agent's name.
    is_awaited: bool,
}

impl Engine<'_> {
    pub(super) fn delegate(
        &self,
        caller: &Caller,
        call: &ToolCall,
        delegation: &Delegation,
        held: &Held,
    ) -> Result<Followed> {
        let mut launch = launch_of(call, LaunchKind::Agent, held)?;
        let is_awaited = match &delegation.name {
            Some(name) => !self.journal.waiting(name)?.is_empty(),
            None => false,
        };
        let task = match self.task_of(caller, delegation, is_awaited) {
            Ok(task) => task,
            Err(denial) => return Ok(Followed::refused(denial, held.mode)),
        };
        launch.restricted |= task.is_awaited;
        let contract = self.file(caller, &launch.call, delegation, task, &Mask::of(&held.chain))?;
        let links = contract.links(Source::Task, self.workspace.project());
        launch.restricted |= links.iter().any(|link| link.terms.restrict());
        if delegation.elsewhere && launch.restricted {
            let denial = Denial::new(Code::Unbound, "an agent on another machine cannot be held to terms.")
                .advice("Start it on this machine instead.");
            return Ok(Followed::refused(denial, held.mode));
        }
        launch.agent_type.clone_from(&delegation.agent_type);
        launch.name.clone_from(&delegation.name);
        launch.background = delegation.background;
        launch.isolated = delegation.isolated;

        let mut context = Vec::from_iter(summary("bound", contract.id(), &links));
        context.extend(self.overlaps(&launch, &links)?);
        self.journal.lock()?.save_launch(&launch)?;
        let standing = self.standing().links_for(&delegation.agent_type);
        Ok(Followed::bound(context, self.gaps(links.iter().chain(&standing))))
    }

    /// Notes a call that may start agents of its own accord, so that they get their parent's chain.
    pub(super) fn spawn(
        &self,
        caller: &Caller,
        call: &ToolCall,
        spawning: &Spawning,
        held: &Held,
    ) -> Result<Followed> {
        let may_set_terms = self.may_set_terms(caller, spawning);
        self.journal
            .lock()?
            .save_launch(&Launch { may_set_terms, ..launch_of(call, spawning.kind, held)? })?;
        Ok(Followed::telling(Vec::new()))
    }

    /// Files the terms of an agent that is known to have started, whatever its call would get today.
    /// Terms that cannot be used are left out.
    pub fn assume_delegated(&self, parent: &Caller, call: &CallId, delegation: &Delegation) -> Result<()> {
        if !self.journal.has_contract(call) {
            let block = Block::of_task(&delegation.prompt).ok().flatten().unwrap_or_default();
            let used = self.used(parent, &block).unwrap_or_default();
            self.file(parent, call, delegation, Task { block, used, is_awaited: false }, &Mask::default())?;
        }
        Ok(())
    }

    fn task_of(&self, caller: &Caller, delegation: &Delegation, is_awaited: bool) -> Result<Task, Denial> {
        let standing = self.standing();
        if let Some(broken) = &standing.broken {
            let detail = format!("no agent can start while the policy is broken: {}.", plain(broken));
            return Err(Denial::new(Code::Unbound, detail)
                .advice("Tell the user, or mend that line if they ask you to."));
        }
        if standing.policy.require_contract && !is_awaited && Block::of_task(&delegation.prompt) == Ok(None) {
            return Err(slip("this project's policy requires a contract block in every Agent prompt"));
        }
        Ok(Task { is_awaited, ..self.task_in(caller, &delegation.prompt)? })
    }

    /// The terms that a prompt sets.
    pub(super) fn task_in(&self, caller: &Caller, prompt: &str) -> Result<Task, Denial> {
        let block = Block::of_task(prompt).map_err(slip)?.unwrap_or_default();
        let used = self
            .used(caller, &block)
            .map_err(|error| slip(format!("`use` cannot be followed: {error:#}")))?;
        Ok(Task { block, used, is_awaited: false })
    }

    /// The links of the contract that the block names with `use`, by its id or its path.
    fn used(&self, caller: &Caller, block: &Block) -> Result<Vec<Link>> {
        let Some(name) = &block.uses else { return Ok(Vec::new()) };
        let store = self.journal.store();
        let is_id = name.starts_with("dc_") && !name.contains(['/', '.']);
        let path = if is_id { store.contract_file(name) } else { self.workspace.absolute(&caller.cwd, name) };
        ensure!(path.is_file(), "there is no contract {name}; make one with `sdc encode`");
        let links = self.users_links(&path, Source::Used)?;
        store.check_revoked(&links)?;
        Ok(links)
    }

    pub(super) fn file(
        &self,
        parent: &Caller,
        call: &CallId,
        delegation: &Delegation,
        task: Task,
        mask: &Mask,
    ) -> Result<Contract> {
        let mut draft = Draft::new(clip(&mask.text(title(delegation)), TASK_CHARS), task.block.terms);
        draft.parent = parent.agent.to_string();
        draft.subagent = delegation.name.clone().unwrap_or_default();
        let mut fields = draft.fields(parent.time)?;
        fields.chain = task.used;
        self.journal.lock()?.file_contract(call, fields)
    }
}

fn launch_of(call: &ToolCall, kind: LaunchKind, held: &Held) -> Result<Launch> {
    let id = call.id.clone().context("the event has no `tool_use_id`")?;
    // The main agent's own terms are not handed down.
    let restricted = held.binding.is_some() && held.chain.restricts();
    Ok(Launch { restricted, ..Launch::new(id, kind, held.agent.clone()) })
}

/// The first words that say what the task is.
fn title(delegation: &Delegation) -> &str {
    let mut lines = delegation.description.lines().chain(delegation.prompt.lines()).map(str::trim);
    lines.find(|line| !line.is_empty()).unwrap_or("(no description)")
}

/// The denial for a block that the parent can mend.
pub fn slip(cause: impl Display) -> Denial {
    Denial::new(Code::Unbound, format!("{cause}."))
        .advice(format!("Mend it and call again. A block is TOML or JSON, in this form:\n{BLOCK_FORM}"))
}

/// The line that tells a parent which terms hold, if any do.
pub fn summary(verb: &str, id: &str, links: &[Link]) -> Option<String> {
    let terms: Vec<_> = links.iter().flat_map(|link| link.terms.lines()).collect();
    if terms.is_empty() {
        return None;
    }
    let mut line = format!("sdc: {verb} contract {id}: {}.", plain(&clip(&terms.join("; "), SUMMARY_CHARS)));
    for warning in links.iter().flat_map(|link| link.terms.warnings()) {
        line += &format!(" Note: {}.", plain(&warning));
    }
    Some(line)
}
