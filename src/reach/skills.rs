//! The checks on one skill. What is wrong with the agent that it forks into is reported on that agent.

use super::agents::unknown_model;
use super::{File, Finding, Repository, built_in};
use crate::hosts::claude::definition::Entry;
use crate::hosts::claude::definition::facts::{self, Offered};
use crate::text::{count, nearest};

impl File {
    pub(super) fn forks(&self) -> bool {
        self.document.text_of("context") == Some("fork")
    }

    pub(super) fn is_users_only(&self) -> bool {
        self.document.flag("disable-model-invocation") == Some(true)
    }
}

pub fn check(repository: &Repository, skill: &File, findings: &mut Vec<Finding>) {
    let agent = skill.document.text_of("agent");
    if !skill.forks() {
        let message =
            "Without `context: fork`, `agent` is ignored and the skill runs in the main conversation.";
        return findings.extend(agent.map(|_| {
            skill.at(
                "agent-without-fork",
                "agent",
                None,
                message.into(),
                "Add `context: fork`, or remove `agent`.",
            )
        }));
    }
    let fork = repository.fork(skill);
    findings.extend(unknown_model(skill));
    if let Some(name) = agent.filter(|_| !fork.agent_resolves) {
        let in_plugin = repository
            .agents
            .iter()
            .find(|agent| agent.name == name && agent.full_name != name)
            .map(|agent| &*agent.full_name);
        let known = facts::BUILT_IN_AGENTS
            .iter()
            .map(|(name, _)| *name)
            .chain(repository.agents_by_name.keys().map(String::as_str));
        let hint = in_plugin
            .or_else(|| nearest(name, known))
            .map_or("Name a built-in agent or one of this repository's.".into(), |meant| {
                format!("Write `{meant}`.")
            });
        let message =
            format!("There is no agent `{name}`, so the skill runs as general-purpose, with every tool.");
        findings.push(skill.at("fork-agent-unresolved", "agent", None, message, &hint));
    }
    let (lines, bans) = repository
        .memory_for(skill)
        .fold((0, 0), |(lines, bans), file| (lines + file.directives, bans + file.prohibitions));
    if let Some(name) = agent.filter(|name| {
        !fork.loads_claude_md && built_in(name).is_some() && repository.memory_for(skill).next().is_some()
    }) {
        let message = format!(
            "{name} starts without CLAUDE.md, and so without {} and {}.",
            count(lines, "instruction line"),
            count(bans, "prohibition")
        );
        findings.push(skill.at(
            "fork-skips-memory",
            "agent",
            None,
            message,
            "Repeat the rules that matter in the skill, or fork into general-purpose.",
        ));
    }
    let allowed = Entry::all(&skill.document, "allowed-tools").unwrap_or_default();
    let with = |wanted: &[Offered]| {
        let tools = allowed
            .iter()
            .filter(|entry| facts::offered(&entry.tool).is_some_and(|offered| wanted.contains(&offered)));
        Some(tools.map(|entry| &*entry.tool).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
    };
    if let Some(names) =
        with(&[Offered::Foreground, Offered::Never, Offered::Planning]).filter(|_| fork.background)
    {
        let hint = if with(&[Offered::Never, Offered::Planning]).is_some() {
            "Remove it, or remove `context: fork`."
        } else {
            "Add `background: false`."
        };
        findings.push(skill.at(
            "fork-background-tools",
            "allowed-tools",
            None,
            format!("A fork in the background lacks: {names}."),
            hint,
        ));
    } else if let Some(names) = with(&[Offered::Never, Offered::Planning]) {
        findings.push(skill.at(
            "tools-removed",
            "allowed-tools",
            None,
            format!("No subagent gets: {names}."),
            "Remove it, or remove `context: fork`.",
        ));
    }
}
