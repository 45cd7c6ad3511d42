//! The client's tools, fields and filters, as of [`crate::hosts::claude::TESTED_VERSION`].
//!
//! Each table names the page that documents it. Where that page and the client disagree, the table
//! follows the client, which tests/reach/client.rs compares it with.

/// Pages of Claude Code's docs.
pub mod page {
    pub const TOOLS: &str = "https://code.claude.com/docs/en/sub-agents#available-tools";
    pub const FIELDS: &str = "https://code.claude.com/docs/en/sub-agents#supported-frontmatter-fields";
    pub const SKIPPED: &str = "https://code.claude.com/docs/en/sub-agents#subagent-files-claude-code-skips";
    pub const PRELOAD: &str = "https://code.claude.com/docs/en/sub-agents#preload-skills-into-subagents";
    pub const STARTUP: &str = "https://code.claude.com/docs/en/sub-agents#what-loads-at-startup";
    pub const AGENTS: &str = "https://code.claude.com/docs/en/sub-agents";
    pub const ZERO_TOOLS: &str =
        "https://code.claude.com/docs/en/errors#agent-would-be-spawned-with-zero-tools";
    pub const FORKS: &str = "https://code.claude.com/docs/en/skills#run-skills-in-a-subagent";
}

/// Which subagents get a built-in tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offered {
    Always,
    Foreground,
    /// Only with `permissionMode: plan`.
    Planning,
    Never,
    /// Only on some platforms, accounts or settings.
    Sometimes,
    /// The client no longer has it.
    Gone,
}

/// [`page::TOOLS`].
pub const TOOLS: &[(Offered, &[&str])] = &[
    (
        Offered::Always,
        &[
            "Agent",
            "Bash",
            "Edit",
            "EnterWorktree",
            "ExitWorktree",
            "Glob",
            "Grep",
            "Monitor",
            "NotebookEdit",
            "Read",
            "SendMessage",
            "Skill",
            "TaskStop",
            "ToolSearch",
            "WebFetch",
            "WebSearch",
            "Write",
        ],
    ),
    (
        Offered::Foreground,
        &[
            "CronCreate",
            "CronDelete",
            "CronList",
            "ListAgents",
            "ReportFindings",
            "TaskCreate",
            "TaskGet",
            "TaskList",
            "TaskUpdate",
        ],
    ),
    (Offered::Planning, &["ExitPlanMode"]),
    (Offered::Never, &["AskUserQuestion", "EnterPlanMode", "ScheduleWakeup", "Workflow"]),
    (
        Offered::Sometimes,
        &[
            "Artifact",
            "LSP",
            "ListMcpResourcesTool",
            "PowerShell",
            "PushNotification",
            "ReadMcpResourceTool",
            "RemoteTrigger",
            "TodoWrite",
        ],
    ),
    (
        Offered::Gone,
        &["BashOutput", "LS", "MultiEdit", "NotebookRead", "SlashCommand", "TaskOutput", "TodoRead"],
    ),
];
/// Earlier names that still work.
pub const RENAMED: &[(&str, &str)] =
    &[("Task", "Agent"), ("KillShell", "TaskStop"), ("KillBash", "TaskStop"), ("ListPeers", "ListAgents")];
/// What `memory:` adds to a list of tools.
pub const MEMORY_TOOLS: [&str; 3] = ["Write", "Edit", "Read"];
pub const MEMORY_SCOPES: [&str; 3] = ["user", "project", "local"];
pub const EDITING_TOOLS: [&str; 3] = ["Write", "Edit", "NotebookEdit"];

/// [`page::FIELDS`].
pub const AGENT_FIELDS: &[&str] = &[
    "name",
    "description",
    "tools",
    "disallowedTools",
    "model",
    "permissionMode",
    "maxTurns",
    "skills",
    "mcpServers",
    "hooks",
    "memory",
    "background",
    "effort",
    "isolation",
    "color",
    "initialPrompt",
    "omitClaudeMd",
    "experimental",
    "autoCompactWindow",
    "observer",
    "observerMessage",
];
/// The fields that a plugin's agent loses. [`page::FIELDS`].
pub const NOT_IN_PLUGINS: [&str; 3] = ["hooks", "mcpServers", "permissionMode"];
/// Fields of a skill that mean nothing in an agent. <https://code.claude.com/docs/en/skills#frontmatter-reference>.
pub const SKILL_FIELDS: &[&str] = &[
    "allowed-tools",
    "disallowed-tools",
    "argument-hint",
    "arguments",
    "context",
    "agent",
    "disable-model-invocation",
    "user-invocable",
    "when_to_use",
    "paths",
    "shell",
];
pub const MODELS: &[&str] = &["inherit", "default", "best", "sonnet", "opus", "haiku", "fable", "opusplan"];

/// An agent that the client has with no file.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    pub name: &'static str,
    /// Whether it has no tool to edit or delegate with, and starts without CLAUDE.md.
    pub only_looks: bool,
}

/// What runs where no type is named.
pub const GENERAL_PURPOSE: BuiltIn = BuiltIn { name: "general-purpose", only_looks: false };
/// [`page::STARTUP`].
pub const BUILT_IN_AGENTS: &[BuiltIn] = &[
    GENERAL_PURPOSE,
    BuiltIn { name: "Explore", only_looks: true },
    BuiltIn { name: "Plan", only_looks: true },
    BuiltIn { name: "claude", only_looks: false },
    BuiltIn { name: "statusline-setup", only_looks: false },
    BuiltIn { name: "claude-code-guide", only_looks: false },
    BuiltIn { name: "fork", only_looks: false },
];
/// Skills that are preloaded; later ones are dropped. [`page::PRELOAD`].
pub const PRELOADED_SKILLS: usize = 32;
/// Bytes in an agent file that the client loads.
pub const FILE_BYTES: usize = 1 << 20;
/// `@path` imports that are followed from a memory file.
pub const IMPORT_HOPS: usize = 4;

pub fn offered(tool: &str) -> Option<Offered> {
    TOOLS.iter().find(|(_, names)| names.contains(&tool)).map(|(offered, _)| *offered)
}

/// The built-in tools that the client has today.
pub fn present_tools() -> impl Iterator<Item = &'static str> {
    let present = TOOLS.iter().filter(|(offered, _)| *offered != Offered::Gone);
    present.flat_map(|(_, names)| names.iter().copied())
}

/// The present name of a tool that was once called `old`.
pub fn renamed(old: &str) -> Option<&'static str> {
    RENAMED.iter().find(|(name, _)| *name == old).map(|(_, present)| *present)
}

pub fn is_mcp(tool: &str) -> bool {
    tool.starts_with("mcp__")
}

pub fn built_in(name: &str) -> Option<BuiltIn> {
    BUILT_IN_AGENTS.iter().copied().find(|agent| agent.name == name)
}

pub fn is_model(model: &str) -> bool {
    let model = model.to_lowercase();
    let name = model.strip_suffix("[1m]").unwrap_or(&model);
    MODELS.contains(&name) || name.contains("claude-") || name.starts_with("arn:")
}
