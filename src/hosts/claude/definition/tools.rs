//! The tools that the client gives an agent, from what its file asks for.

use std::collections::HashSet;

use serde::Serialize;

use super::Document;
use super::facts::{self, BuiltIn, Offered};

/// Where an agent's file comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Project,
    Plugin,
}

/// How an agent is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// As a subagent, while its parent goes on. This is the client's default.
    Background,
    /// As a subagent that its parent waits for.
    Foreground,
    /// As the session itself, with `claude --agent`.
    Main,
}

/// One entry of `tools`, `disallowedTools` or `allowed-tools`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub written: String,
    /// The tool, by the client's present name.
    pub tool: String,
}

impl Entry {
    pub fn all(document: &Document, key: &str) -> Vec<Self> {
        document.list(key).into_iter().map(Self::new).collect()
    }

    fn new(written: String) -> Self {
        let name = written.split('(').next().unwrap_or_default();
        Self { tool: facts::renamed(name).unwrap_or(name).into(), written }
    }

    pub fn has_specifier(&self) -> bool {
        self.written.contains('(') && !self.written.ends_with("(*)")
    }

    /// The agent types in an entry such as `Agent(Explore, Plan)`.
    pub fn agent_types(&self) -> Vec<&str> {
        match self.written.split_once('(') {
            Some((_, types)) if self.tool == "Agent" && self.has_specifier() => {
                types.trim_end_matches(')').split(',').map(str::trim).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether, in `disallowedTools`, it removes `tool`. A specifier removes the whole tool.
    pub fn removes(&self, tool: &str) -> bool {
        if self.tool == tool {
            return true;
        }
        let server = self.tool.trim_end_matches('*').trim_end_matches("__");
        facts::is_mcp(&self.tool) && tool.strip_prefix(server).is_some_and(|rest| rest.starts_with("__"))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tools {
    pub kept: Vec<String>,
    pub dropped_always: Vec<String>,
    pub dropped_background: Vec<String>,
    /// Kept, except at the deepest level of delegation.
    pub depth_limited: Vec<String>,
    /// Offered only on some platforms, accounts or settings.
    pub conditional: Vec<String>,
    pub denied: Vec<String>,
    /// Names that the client does not have.
    pub unknown: Vec<String>,
    /// Whether it gets all the parent's tools, MCP tools too.
    #[serde(skip)]
    pub inherits: bool,
    /// Whether the client refuses to start it, since its list came to nothing.
    #[serde(skip)]
    pub refused: bool,
}

impl Tools {
    pub fn of(document: &Document, origin: Origin, role: Role) -> Self {
        let asked = Entry::all(document, "tools");
        let denied = Entry::all(document, "disallowedTools");
        let inherits = !document.has("tools") || asked.iter().any(|entry| entry.written == "*");
        let plans = origin == Origin::Project && document.text_of("permissionMode") == Some("plan");

        let mut names =
            if inherits { inherited(role) } else { asked.iter().map(|entry| &*entry.tool).collect() };
        if document.text_of("memory").is_some_and(|scope| facts::MEMORY_SCOPES.contains(&scope)) {
            names.extend(facts::MEMORY_TOOLS);
        }

        let mut tools = Self { inherits, ..Self::default() };
        let mut seen = HashSet::new();
        for name in names {
            if !seen.insert(name) {
                continue;
            }
            let list = match facts::offered(name) {
                _ if denied.iter().any(|entry| entry.removes(name)) => &mut tools.denied,
                Some(Offered::Sometimes) => &mut tools.conditional,
                Some(Offered::Gone) => &mut tools.unknown,
                None if !facts::is_mcp(name) => &mut tools.unknown,
                _ if role == Role::Main => &mut tools.kept,
                Some(Offered::Foreground) if role == Role::Background => &mut tools.dropped_background,
                Some(Offered::Planning) if !plans => &mut tools.dropped_always,
                Some(Offered::Never) => &mut tools.dropped_always,
                _ => &mut tools.kept,
            };
            list.push(name.into());
        }
        if role != Role::Main {
            if tools.has("Agent") {
                tools.depth_limited.push("Agent".into());
            }
            // A list that names nothing, or whose tools are all disallowed, starts an agent with none.
            tools.refused = tools.kept.is_empty() && tools.conditional.is_empty() && tools.lost_any();
        }
        tools
    }

    pub fn of_built_in(agent: BuiltIn, role: Role) -> Self {
        let denied = if agent.only_looks { "disallowedTools: Agent, Write, Edit, NotebookEdit" } else { "" };
        Self::of(&Document::parse(format!("---\n{denied}\n---")), Origin::Project, role)
    }

    pub fn has(&self, tool: &str) -> bool {
        self.kept.iter().any(|kept| kept == tool)
    }

    pub fn can_edit(&self) -> bool {
        facts::EDITING_TOOLS.iter().any(|tool| self.has(tool))
    }

    fn lost_any(&self) -> bool {
        !self.dropped_always.is_empty() || !self.dropped_background.is_empty() || !self.unknown.is_empty()
    }
}

/// The built-in tools of an agent that lists none.
fn inherited(role: Role) -> Vec<&'static str> {
    let mut names = Vec::new();
    for (offered, tools) in facts::TOOLS {
        let is_inherited = match offered {
            Offered::Always | Offered::Foreground => true,
            Offered::Planning | Offered::Never => role == Role::Main,
            Offered::Sometimes | Offered::Gone => false,
        };
        if is_inherited {
            names.extend(*tools);
        }
    }
    names
}
