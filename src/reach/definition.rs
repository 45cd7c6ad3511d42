//! What one agent or forking skill starts with.

use serde::Serialize;

use super::repository::{File, Repository};
use crate::hosts::claude::definition::facts::{self, BuiltIn};
use crate::hosts::claude::definition::{Origin, Role, Tools};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Kind {
    #[serde(rename = "agent")]
    Agent,
    #[serde(rename = "forking skill")]
    ForkingSkill,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::ForkingSkill => "forking skill",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Definition {
    pub path: String,
    pub name: String,
    pub kind: Kind,
    pub scope: Origin,
    /// The type that runs, as an Agent call or a policy names it.
    pub agent_type: String,
    pub agent_resolves: bool,
    /// Whether it is meant to run a session, with `claude --agent`, and is described as it runs there.
    pub main_agent: bool,
    pub loads_claude_md: bool,
    /// The instruction lines that it starts without. Left out when it loads CLAUDE.md.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_directives: Option<usize>,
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
        let mut all = Vec::new();
        for agent in &self.agents {
            all.push(self.with_memory(self.of_agent(agent, agent.role), agent));
        }
        for skill in self.skills.iter().filter(|skill| skill.forks()) {
            all.push(self.with_memory(self.of_fork(skill), skill));
        }
        all.sort_by(|a, b| a.path.cmp(&b.path));
        all
    }

    fn with_memory(&self, mut definition: Definition, file: &File) -> Definition {
        definition.memory = self.memory_for(file).map(|memory| memory.path.clone()).collect();
        if !definition.loads_claude_md {
            definition.missing_directives = Some(self.memory_for(file).map(|memory| memory.directives).sum());
        }
        definition
    }

    fn of_agent(&self, agent: &File, role: Role) -> Definition {
        let document = &agent.document;
        let loads = agent.loads();
        let tools = agent.tools(role);
        let mut definition = Definition {
            path: agent.path.clone(),
            name: agent.name.clone(),
            kind: Kind::Agent,
            scope: agent.origin,
            agent_type: agent.full_name.clone(),
            agent_resolves: loads,
            main_agent: role == Role::Main,
            loads_claude_md: role == Role::Main || document.flag("omitClaudeMd") != Some(true),
            missing_directives: None,
            background: role == Role::Background,
            preloaded_skills: self.preloaded(agent, role),
            inherits_tools: loads && tools.inherits,
            tools: None,
            loads,
            launches: loads && !tools.refused,
            effective_tools: Vec::new(),
            foreground_tools: Vec::new(),
            memory: Vec::new(),
            model: document.text_of("model").map(String::from),
        };
        if loads {
            let when_waited_for = match role {
                Role::Main => Role::Main,
                _ if document.flag("background") == Some(true) => Role::Background,
                _ => Role::Foreground,
            };
            definition.effective_tools.clone_from(&tools.kept);
            definition.foreground_tools = agent.tools(when_waited_for).kept;
        }
        if document.has("tools") {
            definition.tools = Some(tools);
        }
        definition
    }

    fn preloaded(&self, agent: &File, role: Role) -> Vec<String> {
        // The client preloads skills only into a subagent.
        if role == Role::Main {
            return Vec::new();
        }
        let mut names = agent.document.list("skills");
        names.truncate(facts::PRELOADED_SKILLS);
        names.retain(|name| self.skill(name, agent).is_some_and(|skill| !skill.is_users_only()));
        names
    }

    fn of_fork(&self, skill: &File) -> Definition {
        let wanted = skill.document.text_of("agent").unwrap_or(facts::GENERAL_PURPOSE.name);
        let role = if skill.document.flag("background") == Some(false) {
            Role::Foreground
        } else {
            Role::Background
        };
        let mut fork = match self.agent(wanted, skill) {
            Some(agent) => self.of_agent(agent, role),
            None => of_built_in(skill, wanted, role),
        };
        fork.path.clone_from(&skill.path);
        fork.name.clone_from(&skill.name);
        fork.kind = Kind::ForkingSkill;
        fork.scope = skill.origin;
        if let Some(model) = skill.document.text_of("model") {
            fork.model = Some(model.into());
        }
        fork
    }
}

/// A fork into `wanted`, which has no file. If it is not built in either, general-purpose runs.
fn of_built_in(skill: &File, wanted: &str, role: Role) -> Definition {
    let known = facts::built_in(wanted);
    let runs: BuiltIn = known.unwrap_or(facts::GENERAL_PURPOSE);
    Definition {
        path: skill.path.clone(),
        name: skill.name.clone(),
        kind: Kind::ForkingSkill,
        scope: skill.origin,
        agent_type: wanted.into(),
        agent_resolves: known.is_some(),
        main_agent: false,
        loads_claude_md: !runs.only_looks,
        missing_directives: None,
        background: role == Role::Background,
        preloaded_skills: Vec::new(),
        inherits_tools: true,
        tools: None,
        loads: true,
        launches: true,
        effective_tools: Tools::of_built_in(runs, role).kept,
        foreground_tools: Tools::of_built_in(runs, Role::Foreground).kept,
        memory: Vec::new(),
        model: None,
    }
}
