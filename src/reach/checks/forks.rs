//! The checks on a skill that forks. What is wrong with the agent that it forks into is reported on that agent.

use super::fields::unknown_model;
use crate::hosts::claude::definition::Entry;
use crate::hosts::claude::definition::facts::{self, Offered};
use crate::reach::catalogue::{
    AGENT_WITHOUT_FORK, FORK_AGENT_UNRESOLVED, FORK_BACKGROUND_TOOLS, FORK_SKIPS_MEMORY, Severity,
    TOOLS_REMOVED,
};
use crate::reach::repository::{File, OwnerKind};
use crate::reach::{Finding, Repository};
use crate::text::count;

pub fn check(repository: &Repository, skill: &File, findings: &mut Vec<Finding>) {
    let agent = skill.document.text_of("agent");
    if !skill.forks() {
        if agent.is_some() {
            let message =
                "Without `context: fork`, `agent` is ignored and the skill runs in the main conversation.";
            findings.push(skill.at_field(AGENT_WITHOUT_FORK, "agent", message));
        }
        return;
    }
    findings.extend(unknown_model(skill));
    findings.extend(lost_tools(skill));
    if let Some(name) = agent
        && repository.agent(name, skill).is_none()
    {
        match facts::built_in(name) {
            None => findings.push(unresolved(repository, skill, name)),
            Some(agent) if agent.only_looks => findings.extend(lost_memory(repository, skill, name)),
            Some(_) => {}
        }
    }
}

fn unresolved(repository: &Repository, skill: &File, name: &str) -> Finding {
    const RESULT: &str = "the skill runs as general-purpose, with every tool";
    let finding = |message: String| skill.at_field(FORK_AGENT_UNRESOLVED, "agent", message).marking(name);
    let certain = format!("There is no agent `{name}`, so {RESULT}.");
    if let Some(meant) = repository.agent_meant(name) {
        return finding(certain).fix(format!("Write `{meant}`."));
    }
    let is_here = |plugin: &str| {
        repository.owners.iter().any(|owner| matches!(&owner.kind, OwnerKind::Plugin(own) if own == plugin))
    };
    let of_another_plugin = name.split_once(':').is_some_and(|(plugin, _)| !is_here(plugin));
    if of_another_plugin || matches!(repository.owner(skill).kind, OwnerKind::Loose) {
        let message = format!("There is no agent `{name}` here. Unless the user has it, {RESULT}.");
        return finding(message).graded(Severity::Warning);
    }
    finding(certain)
}

fn lost_memory(repository: &Repository, skill: &File, agent: &str) -> Option<Finding> {
    let files: Vec<_> = repository.memory_for(skill).collect();
    if files.is_empty() {
        return None;
    }
    let lines = count(files.iter().map(|file| file.directives).sum(), "instruction line");
    let bans = count(files.iter().map(|file| file.prohibitions).sum(), "prohibition");
    let message = format!("{agent} starts without CLAUDE.md, and so without {lines} and {bans}.");
    Some(skill.at_field(FORK_SKIPS_MEMORY, "agent", message))
}

fn lost_tools(skill: &File) -> Option<Finding> {
    const KEY: &str = "allowed-tools";
    let in_background = skill.document.flag("background") != Some(false);
    let mut lost = Vec::new();
    let mut foreground_would_do = true;
    for entry in Entry::all(&skill.document, KEY) {
        match facts::offered(&entry.tool) {
            Some(Offered::Foreground) if in_background => lost.push(entry.tool),
            Some(Offered::Never | Offered::Planning) => {
                lost.push(entry.tool);
                foreground_would_do = false;
            }
            _ => {}
        }
    }
    let first = lost.first()?;
    let names = lost.join(", ");
    let finding = if in_background {
        skill.at_field(FORK_BACKGROUND_TOOLS, KEY, format!("A fork in the background lacks: {names}."))
    } else {
        skill.at_field(TOOLS_REMOVED, KEY, format!("No subagent gets: {names}."))
    };
    let finding = finding.marking(first);
    Some(if foreground_would_do { finding } else { finding.fix("Remove it, or remove `context: fork`.") })
}
