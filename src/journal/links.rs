//! Puts a bound agent's links together from its binding, its parents' and their contracts.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Journal;
use super::store::{Binding, Fault, Session};
use crate::contract::{Chain, Link, Source};
use crate::ids::AgentId;
use crate::judge::Code;
use crate::limits::DELEGATION_DEPTH;

impl Session {
    /// The chain that an agent's command began under, with the scopes of its tasks as they are now, if
    /// they have changed. Whoever is about to object to that command asks this first, since a grant or
    /// a parent may have widened them while it ran. If the state cannot be read, the objection stands.
    pub fn with_new_scopes(&self, agent: &AgentId, chain: &Chain) -> Option<Chain> {
        let journal = Journal::on_disk(self.clone(), None).ok()?;
        let current = journal.links(&journal.binding(agent).ok()??, &chain.project).ok()?;
        let mut renewed = chain.clone();
        for link in renewed.links.iter_mut().filter(|link| link.is_delegated()) {
            let is_same = |now: &&Link| now.id == link.id && now.source == link.source;
            if let Some(now) = current.iter().filter(is_same).find(|now| now.inherited == link.inherited) {
                link.terms.write.clone_from(&now.terms.write);
                link.terms.read.clone_from(&now.terms.read);
            }
        }
        if renewed.links == chain.links { None } else { Some(renewed) }
    }
}

impl Journal {
    /// An agent's links: the standing ones, its parent's chain, and its task's, anchored at `project`.
    pub fn links(&self, binding: &Binding, project: &Path) -> Result<Vec<Link>> {
        self.links_at_depth(binding, project, 0)
    }

    fn links_at_depth(&self, binding: &Binding, project: &Path, depth: usize) -> Result<Vec<Link>> {
        ensure!(depth < DELEGATION_DEPTH, "agents are nested more than {DELEGATION_DEPTH} deep");
        let mut links: Vec<Link> =
            binding.links.iter().map(|link| link.clone().under(binding.mode)).collect();
        if let Some(parent) = &binding.parent {
            let Some(above) = self.binding(parent)? else {
                let cause = format!("the contract of its parent, agent {parent}, is missing");
                return Err(Fault::error(Code::Unbound, cause));
            };
            for link in self.links_at_depth(&above, project, depth + 1)? {
                let inherited = link.inherit();
                // Parent and child both stand under `[subagents]`, for one.
                let has_it = links.iter().any(|own| own.clone().inherit() == inherited);
                if !has_it {
                    links.push(inherited);
                }
            }
        }
        if let Some(call) = &binding.call {
            let task = self.contract(call)?.links(Source::Task, project);
            links.extend(task.into_iter().map(|link| link.under(binding.mode)));
        }
        Ok(links)
    }
}
