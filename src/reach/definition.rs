//! What one agent or forking skill starts with.

use serde::Serialize;

use super::{File, Memory, Repository, built_in};
use crate::hosts::claude::definition::{Tools, facts};

#[derive(Clone, Debug, Serialize)]
pub struct Definition {
    pub path: String,
    pub name: String,
    /// `agent` or `forking skill`.
    pub kind: &'static str,
    /// `project` or `plugin`.
    pub scope: &'static str,
    /// The type that runs, as an Agent call or a policy names it.
    pub agent_type: String,
    pub agent_resolves: bool,
    pub loads_claude_md: bool,
    pub background: bool,
    pub preloaded_skills: Vec<String>,
    pub inherits_tools: bool,
    /// Left out when `tools` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Tools>,
    /// Whether the client loads the file, and whether it then starts the agent.
    pub loads: bool,
    pub launches: bool,
    /// The built-in tools that it gets, declared or inherited.
    pub effective_tools: Vec<String>,
    pub foreground_tools: Vec<String>,
    /// The instruction files that it starts with, or would if it loaded them.
    pub memory: Vec<String>,
    pub model: Option<String>,
}

impl Repository {
    /// Every agent file and forking skill, whether it loads or not.
    pub fn definitions(&self) -> Vec<Definition> {
        let forks = self.skills.iter().filter(|skill| skill.forks()).map(|skill| self.fork(skill));
        let mut all: Vec<_> =
            self.agents.iter().map(|agent| self.definition(agent, true)).chain(forks).collect();
        all.sort_by(|a, b| a.path.cmp(&b.path));
        all
    }

    /// The instruction files of a session that loads `file`.
    pub(super) fn memory_for(&self, file: &File) -> impl Iterator<Item = &Memory> {
        let folder = &self.owners[file.owner].folder;
        self.memory.iter().filter(move |memory| folder.starts_with(&memory.folder))
    }

    fn definition(&self, agent: &File, background: bool) -> Definition {
        let (document, in_plugin, loads) =
            (&agent.document, self.in_plugin(agent), self.why_not_loaded(agent).is_none());
        let tools = Tools::of(document, in_plugin, background);
        let listed = document.list("skills").unwrap_or_default().into_iter().take(facts::PRELOADED_SKILLS);
        let if_loaded = |tools: Vec<String>| if loads { tools } else { Vec::new() };
        Definition {
            path: agent.path.clone(),
            name: agent.name.clone(),
            kind: "agent",
            scope: if in_plugin { "plugin" } else { "project" },
            agent_type: agent.full_name.clone(),
            agent_resolves: loads,
            loads_claude_md: document.flag("omitClaudeMd") != Some(true),
            background,
            preloaded_skills: listed
                .filter(|name| self.skill(name, agent).is_some_and(|skill| !skill.is_users_only()))
                .collect(),
            inherits_tools: tools.inherits && loads,
            loads,
            launches: loads && !tools.refused,
            effective_tools: if_loaded(tools.kept.clone()),
            foreground_tools: if_loaded(
                Tools::of(document, in_plugin, document.flag("background") == Some(true)).kept,
            ),
            tools: Some(tools).filter(|_| document.fields.contains_key("tools")),
            memory: self.memory_for(agent).map(|memory| memory.path.clone()).collect(),
            model: document.text_of("model").map(String::from),
        }
    }

    pub(super) fn fork(&self, skill: &File) -> Definition {
        let (wanted, background) = (
            skill.document.text_of("agent").unwrap_or("general-purpose"),
            skill.document.flag("background") != Some(false),
        );
        let own = self.definition(skill, background);
        let runs = match self.agent(wanted, skill) {
            Some(agent) => self.definition(agent, background),
            None => {
                let lean = built_in(wanted) == Some(true);
                Definition {
                    agent_type: wanted.into(),
                    agent_resolves: built_in(wanted).is_some(),
                    loads_claude_md: !lean,
                    preloaded_skills: Vec::new(),
                    inherits_tools: true,
                    tools: None,
                    launches: true,
                    effective_tools: Tools::built_in(lean, background).kept,
                    foreground_tools: Tools::built_in(lean, false).kept,
                    ..own.clone()
                }
            }
        };
        Definition {
            path: own.path,
            name: own.name,
            kind: "forking skill",
            scope: own.scope,
            loads: true,
            memory: own.memory,
            model: own.model.or(runs.model.clone()),
            ..runs
        }
    }
}
