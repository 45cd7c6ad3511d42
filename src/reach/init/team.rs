//! What an agent needs in order to work, and what the agents that it may start need.
//!
//! Terms pass from an agent to those that it starts, so they must leave room for both.

use std::path::Path;

use super::read_only::first_change;
use crate::contract::ToolRule;
use crate::hosts::claude::definition::facts::{self, BuiltIn};
use crate::hosts::claude::definition::{Entry, Role, Tools};
use crate::reach::prose::outputs::{Outputs, outputs};
use crate::reach::prose::says;
use crate::reach::repository::{File, Repository};

/// Words with which a prompt has its agent start others.
const DELEGATES: &[&str] =
    &["delegate", "delegates", "spawn", "subagent", "subagents", "sub-agent", "agent tool", "task tool"];

/// Whether an agent is meant to change files.
pub enum Writes {
    /// It has an editing tool, or particular commands, which it is meant to run whatever they write.
    Freely,
    /// It has only a shell to do so with, and its prompt asks for files.
    ByShell(Outputs),
    /// It has only a shell to do so with, and this line of its prompt has it run a command that does.
    ByCommand {
        line: usize,
    },
    /// No, yet it could: through its shell, or the tools that `memory` adds.
    NotMeantTo,
    Cannot,
}

/// The agents that one may start.
pub enum Starts {
    These(Vec<String>),
    Any,
}

/// The agents beneath one: those that it may start, and that they may start in turn.
pub enum Team {
    Known(Vec<Needs>),
    /// One of them may start any agent, or one that is not defined here.
    AnyAgent,
}

pub struct Needs {
    pub name: String,
    pub writes: Writes,
    /// A rule for each of its tools, with the specifiers that its file gives.
    pub rules: Vec<String>,
    pub starts: Starts,
}

impl Needs {
    pub fn of(agent: &File, root: &Path) -> Self {
        let tools = meant_tools(agent);
        let asked = Entry::all(&agent.document, "tools");
        Self {
            name: agent.full_name.clone(),
            writes: writes(agent, &tools, &asked, root),
            rules: rules(&tools, &asked),
            starts: starts(agent, &tools, &asked),
        }
    }

    fn of_built_in(agent: BuiltIn) -> Self {
        let (writes, starts) = if agent.only_looks {
            (Writes::NotMeantTo, Starts::These(Vec::new()))
        } else {
            (Writes::Freely, Starts::Any)
        };
        let rules = rules(&Tools::of_built_in(agent, Role::Foreground), &[]);
        Self { name: agent.name.into(), writes, rules, starts }
    }

    pub fn changes_files(&self) -> bool {
        matches!(self.writes, Writes::Freely | Writes::ByShell(_) | Writes::ByCommand { .. })
    }
}

/// The tools that it has once the specifiers of its `disallowedTools` have moved to the policy.
fn meant_tools(agent: &File) -> Tools {
    let whole_tools =
        Entry::all(&agent.document, "disallowedTools").into_iter().filter(|entry| !is_rule(entry));
    let mut document = agent.document.clone();
    document.fields.insert("disallowedTools".into(), whole_tools.map(|entry| entry.written).collect());
    Tools::of(&document, agent.origin, Role::Foreground)
}

pub fn beneath(repository: &Repository, agent: &File, own: &Needs) -> Team {
    let Starts::These(children) = &own.starts else { return Team::AnyAgent };
    let mut pending = children.clone();
    let mut team: Vec<Needs> = Vec::new();
    while let Some(name) = pending.pop() {
        if name == own.name || team.iter().any(|known| known.name == name) {
            continue;
        }
        let needs = if let Some(file) = repository.agent(&name, agent) {
            Needs::of(file, &repository.root)
        } else if let Some(built_in) = facts::built_in(&name) {
            Needs::of_built_in(built_in)
        } else {
            return Team::AnyAgent;
        };
        let Starts::These(children) = &needs.starts else { return Team::AnyAgent };
        pending.extend(children.iter().cloned());
        team.push(needs);
    }
    Team::Known(team)
}

/// Whether the entry has a specifier that sdc can hold an agent to.
pub fn is_rule(entry: &Entry) -> bool {
    entry.has_specifier() && ToolRule(entry.written.clone()).fault().is_none()
}

/// The entries for `tool`, if each of them narrows it.
fn narrowing<'a>(asked: &'a [Entry], tool: &str) -> Option<Vec<&'a Entry>> {
    let entries: Vec<_> = asked.iter().filter(|entry| entry.tool == tool).collect();
    let all_narrow = !entries.is_empty() && entries.iter().all(|entry| is_rule(entry));
    if all_narrow { Some(entries) } else { None }
}

fn rules(tools: &Tools, asked: &[Entry]) -> Vec<String> {
    let mut rules = Vec::new();
    for tool in tools.kept.iter().chain(&tools.conditional) {
        match narrowing(asked, tool) {
            Some(entries) => rules.extend(entries.iter().map(|entry| entry.written.clone())),
            None => rules.push(tool.clone()),
        }
    }
    if tools.inherits {
        rules.push("mcp__*".into());
    }
    rules.retain(|rule| ToolRule(rule.clone()).fault().is_none());
    rules
}

fn writes(agent: &File, tools: &Tools, asked: &[Entry], root: &Path) -> Writes {
    if is_given_an_editing_tool(tools, asked) {
        return Writes::Freely;
    }
    let has_shell = tools.has("Bash");
    // It did not ask for Write, so that can only have come with `memory`.
    let writes_its_memory = tools.has("Write");
    let has_particular_commands =
        has_shell && asked.iter().any(|entry| entry.tool == "Bash" && is_rule(entry));
    if has_particular_commands && !writes_its_memory {
        return Writes::Freely;
    }
    if !has_shell && !writes_its_memory {
        return Writes::Cannot;
    }
    if let Some(outputs) = outputs(&agent.document) {
        return Writes::ByShell(outputs);
    }
    if has_shell && let Some(change) = first_change(&agent.document, root) {
        return Writes::ByCommand { line: change.line };
    }
    Writes::NotMeantTo
}

/// Whether its author gave it one, by name or by listing no tools. Those that `memory` adds do not count.
fn is_given_an_editing_tool(tools: &Tools, asked: &[Entry]) -> bool {
    if tools.inherits {
        return tools.has("Write") || tools.has("Edit");
    }
    // MultiEdit is retired, but asking for it shows what the agent is for.
    let is_editing =
        |tool: &str| tool == "MultiEdit" || (facts::EDITING_TOOLS.contains(&tool) && tools.has(tool));
    asked.iter().any(|entry| is_editing(&entry.tool))
}

fn starts(agent: &File, tools: &Tools, asked: &[Entry]) -> Starts {
    // An agent that lists no tools has Agent whether it needs it or not.
    let has_no_use_for_it = tools.inherits && !says(agent.document.body(), DELEGATES);
    if !tools.has("Agent") || has_no_use_for_it {
        return Starts::These(Vec::new());
    }
    match narrowing(asked, "Agent") {
        Some(entries) => {
            Starts::These(entries.into_iter().flat_map(Entry::agent_types).map(String::from).collect())
        }
        None => Starts::Any,
    }
}
