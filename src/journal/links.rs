//! Puts a bound agent's links together from its binding, its parents' and their contracts.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Journal;
use super::store::{Binding, Fault};
use crate::contract::{Link, Source};
use crate::judge::Code;
use crate::limits::DELEGATION_DEPTH;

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
