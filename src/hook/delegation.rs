//! Calls that start an agent or amend its terms: Agent, Skill, Workflow and SendMessage.

use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{Held, Hook};
use crate::contract::{BLOCK_FORM, Block, Draft, Link, Patterns, Source, Terms};
use crate::hosts::claude::event::Object;
use crate::journal::log::Appender;
use crate::journal::store::{self, Launch};
use crate::judge::{Code, Denial};
use crate::text::{clip, mask_secrets, plain};

/// Lines for the parent, or why the call is refused.
type Filed = Result<Result<Vec<String>, Denial>>;

fn slip(cause: impl std::fmt::Display) -> Denial {
    Denial::new(Code::Unbound, format!("{cause}."))
        .advice(format!("Mend it and call again. A block is TOML or JSON, in this form:\n{BLOCK_FORM}"))
}

impl Hook<'_> {
    /// Files what the call delegates. The log's lock is held.
    pub(super) fn delegate(&self, input: &Object, held: &Held, log: &mut Appender) -> Filed {
        let launch = |tool: &str| -> Result<Launch> {
            let call = self.event.tool_use_id.clone().context("the event has no `tool_use_id`")?;
            let restricted = held.binding.is_some() && held.chain.restricts();
            Ok(Launch { call, tool: tool.into(), parent: self.agent.into(), restricted, ..Launch::default() })
        };
        match self.event.tool() {
            "Agent" | "Task" => self.start_agent(input, launch("Agent")?),
            "SendMessage" => self.amend(input, log),
            tool @ ("Skill" | "Workflow") => {
                let launch = launch(tool)?;
                self.session.launch(&launch.call).write(&launch, &self.key).map(|()| Ok(Vec::new()))
            }
            _ => Ok(Ok(Vec::new())),
        }
    }

    fn start_agent(&self, input: &Object, launch: Launch) -> Filed {
        let standing = self.session.project.standing(&self.workspace, &self.key);
        if let Some(broken) = &standing.broken {
            let denial = Denial::new(
                Code::Unbound,
                format!("no agent can start while the policy is broken: {}.", plain(broken)),
            );
            return Ok(Err(denial.advice("Tell the user, or mend that line if they ask you to.")));
        }
        let (prompt, name) = (input.text("prompt").unwrap_or_default(), input.text("name"));
        let block = match Block::of_task(&prompt) {
            Ok(block) => block,
            Err(error) => return Ok(Err(slip(error))),
        };
        let awaited = name
            .as_ref()
            .map(|name| self.session.project.waiting(name))
            .transpose()?
            .is_some_and(|files| !files.is_empty());
        if standing.policy.require_contract && block.is_none() && !awaited {
            return Ok(Err(slip("this project's policy requires a contract block in every Agent prompt")));
        }
        let block = block.unwrap_or_default();
        let chain = match block.uses.as_ref().map(|name| self.used(name)).transpose() {
            Ok(links) => links.unwrap_or_default(),
            Err(error) => return Ok(Err(slip(format_args!("`use` cannot be followed: {error:#}")))),
        };
        let lines = [input.text("description").unwrap_or_default(), prompt];
        let task = lines
            .iter()
            .flat_map(|text| text.lines())
            .map(str::trim)
            .find(|line| !line.is_empty())
            .unwrap_or("(no description)");
        let draft =
            Draft { parent: self.agent.into(), ..Draft::new(clip(&mask_secrets(task), 200), block.terms) };
        let mut fields = draft.fields(SystemTime::now())?;
        (fields.chain, fields.subagent) = (chain, name.clone().unwrap_or_default());
        let contract = self.session.file(&launch.call, fields, &self.key)?;
        let links = contract.links(Source::Task, self.workspace.project());
        let restricted = launch.restricted || awaited || links.iter().any(|link| link.terms.restrict());
        let (background, isolated) = (input.get("run_in_background") != Some(false), input.has("isolation"));
        let launch = Launch { name, restricted, background, isolated, ..launch };
        let overlaps = self.overlaps(&launch, &links)?;
        self.session.launch(&launch.call).write(&launch, &self.key)?;
        Ok(Ok(summary("bound", contract.id(), &links).into_iter().chain(overlaps).collect()))
    }

    /// The links of the contract that `use` names.
    fn used(&self, name: &str) -> Result<Vec<Link>> {
        let store = &self.session.project.store;
        let is_id = name.starts_with("dc_") && !name.contains(['/', '.']);
        let path = if is_id { store.contract_file(name) } else { self.workspace.absolute(&self.cwd, name) };
        anyhow::ensure!(path.is_file(), "there is no contract {name}; make one with `sdc encode`");
        let links = store::users_contract(&path, &self.key)?.links(Source::Used, self.workspace.project());
        store.check_revoked(&links).map(|()| links)
    }

    /// A warning for each running agent that may write the same files, other than the new one's parents.
    fn overlaps(&self, new: &Launch, links: &[Link]) -> Result<Vec<String>> {
        let scope = |links: &[Link]| links.iter().find_map(|link| link.terms.write.clone());
        let Some(own) = scope(links).filter(|_| !new.isolated) else { return Ok(Vec::new()) };
        let mut parents = vec![self.agent.to_owned()];
        while let Some(binding) = parents
            .last()
            .filter(|_| parents.len() < 64)
            .and_then(|id| self.session.binding(id).peek::<store::Binding>().ok()?)
        {
            parents.push(binding.parent.unwrap_or_default());
        }
        let mut warnings = Vec::new();
        for other in self.session.launches(&self.key)? {
            let apart = other.call == new.call
                || other.isolated
                || other.agent.as_ref().is_some_and(|agent| parents.contains(agent));
            let Some(contract) = self.session.contract(&other.call, &self.key).ok().filter(|_| !apart) else {
                continue;
            };
            let theirs = scope(&contract.links(Source::Task, self.workspace.project()));
            if let Some(pattern) = theirs.as_ref().and_then(|theirs| Patterns::overlap(&own, theirs)) {
                let task = plain(contract.task());
                warnings.push(format!("sdc: warning: the write scope {pattern} overlaps that of a running agent ({task}). They may overwrite each other's work."));
            }
        }
        warnings.truncate(3);
        Ok(warnings)
    }

    fn amend(&self, input: &Object, log: &mut Appender) -> Filed {
        let block = match Block::of_message(&input.text("message").unwrap_or_default()) {
            Ok(Some(block)) => block,
            Ok(None) => return Ok(Ok(Vec::new())),
            Err(error) => return Ok(Err(slip(error))),
        };
        let to = input.text("to").unwrap_or_default();
        let is_named = |id: Option<&String>, name: Option<&String>| id == Some(&to) || name == Some(&to);
        let mut bindings = self.session.bindings(&self.key)?;
        // A name that was given twice means the later agent.
        bindings.sort_by_key(|binding| binding.offset);
        let binding =
            bindings.into_iter().rfind(|binding| is_named(Some(&binding.agent), binding.name.as_ref()));
        let launches = self.session.launches(&self.key)?;
        let starting = launches.iter().find(|launch| is_named(launch.agent.as_ref(), launch.name.as_ref()));
        let call = starting.map(|launch| launch.call.clone()).or_else(|| binding.as_ref()?.call.clone());
        let contract = call.as_ref().map(|call| self.session.contract(call, &self.key)).transpose()?;
        let own = contract.filter(|contract| contract.fields().parent.as_deref() == Some(self.agent));
        let Some((call, contract)) = call.zip(own) else {
            let denial = Denial::new(
                Code::Unbound,
                format!(
                    "only the agent that started {} with an Agent call can change its terms.",
                    plain(&to)
                ),
            );
            return Ok(Err(
                denial.advice("Check the id or name, or send the message without its contract block.")
            ));
        };
        let terms: Terms = match block.amend(&contract.fields().terms()) {
            Ok(terms) => terms,
            Err(error) => return Ok(Err(slip(error))),
        };
        let mut fields = contract.fields().clone().with_terms(terms);
        fields.chain.iter_mut().for_each(|link| link.terms = block.supersede(&link.terms));
        let amended = self.session.file(&call, fields, &self.key)?;
        if let Some(launch) = starting {
            self.session.launch(&call).write(&Launch { restricted: true, ..launch.clone() }, &self.key)?;
        }
        if let Some(mut binding) = binding
            .filter(|binding| binding.call.as_ref() == Some(&call) && amended.to_json() != contract.to_json())
        {
            self.save(&mut binding, log)?;
        }
        let line = summary("amended", amended.id(), &amended.links(Source::Task, self.workspace.project()));
        Ok(Ok(line.map(|line| line + " The policy's terms and your own still apply.").into_iter().collect()))
    }
}

fn summary(verb: &str, id: &str, links: &[Link]) -> Option<String> {
    let terms: Vec<_> = links.iter().flat_map(|link| link.terms.lines()).collect();
    (!terms.is_empty())
        .then(|| format!("sdc: {verb} contract {id}: {}.", plain(&clip(&terms.join("; "), 600))))
}
