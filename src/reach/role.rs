//! Tells the agents that are meant to run a session (`claude --agent NAME`) from subagents.

use std::collections::HashSet;

use super::repository::{File, Repository};
use super::{prose, settings};
use crate::hosts::claude::definition::Entry;

/// How a description says that its agent runs the session.
const AS_MAIN: &[&str] = &[
    "as the main agent",
    "as the main session",
    "as the main thread",
    "as a main agent",
    "claude --agent",
    "with --agent",
    "with `--agent",
];

/// Their places in the repository's agents.
pub fn main_agents(repository: &Repository) -> Vec<usize> {
    let chosen: Vec<_> = repository.owners.iter().map(settings::main_agent).collect();
    let delegated_to = delegated_to(repository);
    let mut found = Vec::new();
    for (at, agent) in repository.agents.iter().enumerate() {
        let names = [&agent.name, &agent.full_name];
        let is_chosen = chosen[agent.owner].as_ref().is_some_and(|name| names.contains(&name));
        let is_subagent = names.iter().any(|name| delegated_to.contains(*name))
            || agent.document.flag("background") == Some(true);
        if is_chosen || (!is_subagent && presents_itself_as_main(agent)) {
            found.push(at);
        }
    }
    found
}

fn presents_itself_as_main(agent: &File) -> bool {
    // Only a main agent is ever given its `initialPrompt`.
    if agent.document.text_of("initialPrompt").is_some() {
        return true;
    }
    let description = agent.document.text_of("description").unwrap_or_default();
    if !description.contains("main ") && !description.contains("--agent") {
        return false;
    }
    description.split(". ").any(|sentence| prose::says(sentence, AS_MAIN) && !prose::denies(sentence))
}

/// The names that a skill forks into, or that an agent may start.
fn delegated_to(repository: &Repository) -> HashSet<String> {
    let forks = repository.skills.iter().filter(|skill| skill.forks());
    let mut names: HashSet<_> =
        forks.filter_map(|skill| skill.document.text_of("agent")).map(String::from).collect();
    for agent in &repository.agents {
        for entry in Entry::all(&agent.document, "tools") {
            names.extend(entry.agent_types().into_iter().map(String::from));
        }
    }
    names
}
