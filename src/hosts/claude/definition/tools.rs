//! The tools that the client gives an agent, from what its file asks for.

use serde::Serialize;

use super::Document;
use super::facts::{self, Offered};

/// One entry of `tools`, `disallowedTools` or `allowed-tools`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub written: String,
    /// The tool, by the client's present name.
    pub tool: String,
}

impl Entry {
    pub fn all(document: &Document, key: &str) -> Option<Vec<Self>> {
        let entry = |written: String| {
            let name = written.split('(').next().unwrap_or_default();
            Self {
                tool: facts::RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new).into(),
                written,
            }
        };
        Some(document.list(key)?.into_iter().map(entry).collect())
    }

    pub fn has_specifier(&self) -> bool {
        self.written.contains('(') && !self.written.ends_with("(*)")
    }

    /// Whether, in `disallowedTools`, it removes `tool`. A specifier removes the whole tool.
    pub fn removes(&self, tool: &str) -> bool {
        let server = self.tool.trim_end_matches('*').trim_end_matches("__");
        self.tool == tool
            || (self.tool.starts_with("mcp__")
                && tool.strip_prefix(server).is_some_and(|rest| rest.starts_with("__")))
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
    pub fn of(document: &Document, in_plugin: bool, background: bool) -> Self {
        let asked =
            Entry::all(document, "tools").filter(|entries| entries.iter().all(|entry| entry.written != "*"));
        let denied = Entry::all(document, "disallowedTools").unwrap_or_default();
        let plans = !in_plugin && document.text_of("permissionMode") == Some("plan");
        let mut tools = Self { inherits: asked.is_none(), ..Self::default() };
        let inherited = facts::TOOLS
            .iter()
            .filter(|(offered, _)| matches!(offered, Offered::Always | Offered::Foreground))
            .flat_map(|(_, names)| *names);
        let mut names: Vec<&str> = asked.as_ref().map_or_else(
            || inherited.copied().collect(),
            |asked| asked.iter().map(|entry| &*entry.tool).collect(),
        );
        if document.text_of("memory").is_some_and(|scope| facts::MEMORY_SCOPES.contains(&scope)) {
            names.extend(facts::MEMORY_TOOLS);
        }
        let mut seen = std::collections::HashSet::new();
        for name in names.into_iter().filter(|name| seen.insert(*name)) {
            let list = match facts::offered(name) {
                _ if denied.iter().any(|entry| entry.removes(name)) => &mut tools.denied,
                Some(Offered::Foreground) if background => &mut tools.dropped_background,
                Some(Offered::Planning) if !plans => &mut tools.dropped_always,
                Some(Offered::Never) => &mut tools.dropped_always,
                Some(Offered::Sometimes) => &mut tools.conditional,
                Some(Offered::Gone) => &mut tools.unknown,
                None if !name.starts_with("mcp__") => &mut tools.unknown,
                _ => &mut tools.kept,
            };
            list.push(name.into());
        }
        tools.depth_limited.extend(tools.has("Agent").then(|| "Agent".into()));
        let lost = tools.dropped_always.len() + tools.dropped_background.len() + tools.unknown.len() > 0;
        let unusable = asked.is_some_and(|asked| asked.is_empty())
            && document.fields.get("tools") != Some(&serde_json::json!([]));
        tools.refused = tools.kept.is_empty() && tools.conditional.is_empty() && (lost || unusable);
        tools
    }

    /// The tools of a built-in agent.
    pub fn built_in(read_only: bool, background: bool) -> Self {
        let denied = if read_only { "disallowedTools: Agent, Write, Edit, NotebookEdit" } else { "" };
        Self::of(&Document::parse(format!("---\n{denied}\n---")), false, background)
    }

    pub fn has(&self, tool: &str) -> bool {
        self.kept.iter().any(|kept| kept == tool)
    }

    pub fn can_edit(&self) -> bool {
        facts::EDITING_TOOLS.iter().any(|tool| self.has(tool))
    }
}
