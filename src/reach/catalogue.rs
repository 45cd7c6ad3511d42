//! Every check: its id, how grave it usually is, and what to tell someone who meets it.

use serde::{Serialize, Serializer};

use crate::hosts::claude::definition::facts::page;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// The definition silently gets something other than it promises.
    Warning,
    /// The definition cannot do what it says.
    Error,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Check {
    pub id: &'static str,
    /// A finding has this one unless it is given another.
    pub severity: Severity,
    /// The page of Claude Code's docs behind it.
    pub page: &'static str,
    pub summary: &'static str,
    /// What the client does, and why that matters.
    pub explanation: &'static str,
    /// A finding has this one unless it is given a closer one.
    pub fix: &'static str,
}

/// In JSON, a check is its id.
impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id)
    }
}

pub const ALL: &[&Check] = &[
    NOT_LOADED,
    FRONTMATTER_IGNORED,
    UNKNOWN_FIELD,
    MODEL_UNKNOWN,
    DUPLICATE_NAME,
    TOOLS_ZERO,
    TOOLS_EMPTY,
    TOOLS_REMOVED,
    TOOLS_BACKGROUND_REMOVED,
    TOOLS_UNKNOWN,
    TOOLS_WIDENED,
    TOOLS_DENIED_CONFLICT,
    TOOLS_DENIED_SPECIFIER,
    SKILL_MISSING,
    SKILL_NOT_PRELOADABLE,
    SKILLS_TOO_MANY,
    SKILL_UNREACHABLE,
    SKILL_NOT_PRELOADED,
    FORK_AGENT_UNRESOLVED,
    FORK_SKIPS_MEMORY,
    FORK_BACKGROUND_TOOLS,
    AGENT_WITHOUT_FORK,
    MANIFEST_INVALID,
    AGENT_UNLISTED,
    PLUGIN_FIELD_IGNORED,
    POLICY_INVALID,
    POLICY_WRITE_FORBIDDEN,
    POLICY_TOOL_MISSING,
    POLICY_TOOL_UNKNOWN,
    POLICY_AGENT_UNKNOWN,
    POLICY_PATTERN_UNMATCHED,
];

pub const NOT_LOADED: &Check = &Check {
    id: "not-loaded",
    severity: Severity::Error,
    page: page::SKIPPED,
    summary: "The client skips the agent file",
    explanation: "An agent file needs YAML frontmatter with a `name` and a `description`. Without them Claude \
        Code skips it, and says nothing.",
    fix: "Start the file with `---`, then `name:` and `description:` on a line each, then `---`. \
        Indent a value's further lines.",
};

pub const FRONTMATTER_IGNORED: &Check = &Check {
    id: "frontmatter-ignored",
    severity: Severity::Warning,
    page: page::FIELDS,
    summary: "The file loads without some or all of its fields",
    explanation: "Claude Code loads the agent but drops fields that it cannot read. An agent that loses \
        `tools` gets every tool.",
    fix: "Quote the value, or indent its further lines.",
};

pub const UNKNOWN_FIELD: &Check = &Check {
    id: "unknown-field",
    severity: Severity::Note,
    page: page::FIELDS,
    summary: "A key is no agent field",
    explanation: "Claude Code ignores a key that it does not know, so a misspelt one, or one that belongs in a \
        skill, does nothing.",
    fix: "Remove it, unless another tool reads it.",
};

pub const MODEL_UNKNOWN: &Check = &Check {
    id: "model-unknown",
    severity: Severity::Note,
    page: page::FIELDS,
    summary: "`model` is neither an alias nor a model id",
    explanation: "The agent may fail at its first request, unless your provider knows a model of that name.",
    fix: "Use a model id, or an alias such as `sonnet`.",
};

pub const DUPLICATE_NAME: &Check = &Check {
    id: "duplicate-name",
    severity: Severity::Warning,
    page: page::AGENTS,
    summary: "Two agents have one name",
    explanation: "Of two agents with one name in a project or a plugin, only one loads.",
    fix: "Rename or remove one.",
};

pub const TOOLS_ZERO: &Check = &Check {
    id: "tools-zero",
    severity: Severity::Error,
    page: page::ZERO_TOOLS,
    summary: "Nothing in `tools` survives, so the agent cannot start",
    explanation: "Claude Code refuses to start a subagent whose `tools` names only tools that it cannot have.",
    fix: "Name at least one, such as Read; write `[]` for none; or leave `tools` out for all.",
};

pub const TOOLS_EMPTY: &Check = &Check {
    id: "tools-empty",
    severity: Severity::Warning,
    page: page::TOOLS,
    summary: "`tools` names nothing, so the agent starts with no tools",
    explanation: "A `tools` key that is blank, or is no list of names, does not mean every tool. The agent \
        starts, and can only talk.",
    fix: "List its tools; leave `tools` out for all; or write `[]` if none is meant.",
};

pub const TOOLS_REMOVED: &Check = &Check {
    id: "tools-removed",
    severity: Severity::Warning,
    page: page::TOOLS,
    summary: "No subagent gets the tool",
    explanation: "Some tools, such as AskUserQuestion, are for the main agent alone. Claude Code takes them \
        from every subagent.",
    fix: "Remove it, and have the agent report back when it needs a decision.",
};

pub const TOOLS_BACKGROUND_REMOVED: &Check = &Check {
    id: "tools-background-removed",
    severity: Severity::Warning,
    page: page::TOOLS,
    summary: "A background agent does not keep the tool",
    explanation: "Subagents run in the background by default, where Claude Code offers fewer tools.",
    fix: "Remove it, or have the parent run this agent in the foreground.",
};

pub const TOOLS_UNKNOWN: &Check = &Check {
    id: "tools-unknown",
    severity: Severity::Warning,
    page: page::TOOLS,
    summary: "The client has no tool of that name",
    explanation: "Claude Code passes over a misspelt or retired tool name, so the entry grants or removes \
        nothing.",
    fix: "Mend the name, or remove it. An MCP tool is written `mcp__SERVER__TOOL`.",
};

pub const TOOLS_WIDENED: &Check = &Check {
    id: "tools-widened",
    severity: Severity::Warning,
    page: page::TOOLS,
    summary: "A specifier or `memory` gives more than `tools` says",
    explanation: "In an agent file, `Bash(git diff *)` grants all of Bash, and `memory` adds Write and Edit \
        for any file.",
    fix: "Put the rule under `tools` in .claude/sdc.toml, where it holds; `sdc init` does.",
};

pub const TOOLS_DENIED_CONFLICT: &Check = &Check {
    id: "tools-denied-conflict",
    severity: Severity::Note,
    page: page::TOOLS,
    summary: "A tool is in both `tools` and `disallowedTools`",
    explanation: "`disallowedTools` wins, so the agent does not get the tool.",
    fix: "Take it out of one list.",
};

pub const TOOLS_DENIED_SPECIFIER: &Check = &Check {
    id: "tools-denied-specifier",
    severity: Severity::Warning,
    page: page::TOOLS,
    summary: "A specifier in `disallowedTools` removes the whole tool",
    explanation: "`disallowedTools: Bash(git push *)` takes away all of Bash, not only pushing.",
    fix: "Move the rule to `deny_tools` in .claude/sdc.toml.",
};

pub const SKILL_MISSING: &Check = &Check {
    id: "skill-missing",
    severity: Severity::Warning,
    page: page::PRELOAD,
    summary: "`skills` names no skill in the repository",
    explanation: "Claude Code passes over a skill that it cannot find, and the agent starts without it.",
    fix: "Mend the name, or add the skill.",
};

pub const SKILL_NOT_PRELOADABLE: &Check = &Check {
    id: "skill-not-preloadable",
    severity: Severity::Error,
    page: page::PRELOAD,
    summary: "A preloaded skill has `disable-model-invocation: true`",
    explanation: "A skill that only the user may invoke is never preloaded into an agent.",
    fix: "Remove that field from the skill, or put its text in the agent's prompt.",
};

pub const SKILLS_TOO_MANY: &Check = &Check {
    id: "skills-too-many",
    severity: Severity::Warning,
    page: page::PRELOAD,
    summary: "Skills after the 32nd are not preloaded",
    explanation: "Claude Code preloads the first 32 entries of `skills`, and drops the rest.",
    fix: "List fewer, and give it the Skill tool for the rest.",
};

pub const SKILL_UNREACHABLE: &Check = &Check {
    id: "skill-unreachable",
    severity: Severity::Error,
    page: page::PRELOAD,
    summary: "The prompt tells the agent to use a skill that it cannot load",
    explanation: "A subagent has only the skills in its `skills` field and those that it loads with the Skill \
        tool. A passing mention is only a note.",
    fix: "Add the skill to `skills`, or give the agent the Skill tool.",
};

pub const SKILL_NOT_PRELOADED: &Check = &Check {
    id: "skill-not-preloaded",
    severity: Severity::Note,
    page: page::PRELOAD,
    summary: "The prompt names a skill that the agent must load itself",
    explanation: "The agent starts without the skill's text, and has it only if it calls the Skill tool.",
    fix: "Add the skill to `skills`.",
};

pub const FORK_AGENT_UNRESOLVED: &Check = &Check {
    id: "fork-agent-unresolved",
    severity: Severity::Error,
    page: page::FORKS,
    summary: "A forking skill's `agent` resolves to nothing",
    explanation: "The skill runs as general-purpose instead, with every tool. A plugin's agent is named \
        `PLUGIN:NAME`, even within that plugin.",
    fix: "Name a built-in agent or one of this repository's.",
};

pub const FORK_SKIPS_MEMORY: &Check = &Check {
    id: "fork-skips-memory",
    severity: Severity::Warning,
    page: page::STARTUP,
    summary: "A fork starts without CLAUDE.md",
    explanation: "Explore and Plan do not load CLAUDE.md or the rules folder, so a skill that forks into them \
        runs without those instructions.",
    fix: "Repeat the rules that matter in the skill, or fork into general-purpose.",
};

pub const FORK_BACKGROUND_TOOLS: &Check = &Check {
    id: "fork-background-tools",
    severity: Severity::Warning,
    page: page::FORKS,
    summary: "`allowed-tools` names a tool that a background fork lacks",
    explanation: "A forking skill runs as a background subagent, and `allowed-tools` cannot give it a tool \
        that such an agent lacks.",
    fix: "Add `background: false`.",
};

pub const AGENT_WITHOUT_FORK: &Check = &Check {
    id: "agent-without-fork",
    severity: Severity::Warning,
    page: page::FORKS,
    summary: "A skill has `agent` without `context: fork`",
    explanation: "`agent` counts only in a skill that forks. This one runs in the main conversation, with its \
        tools.",
    fix: "Add `context: fork`, or remove `agent`.",
};

pub const MANIFEST_INVALID: &Check = &Check {
    id: "manifest-invalid",
    severity: Severity::Error,
    page: page::AGENTS,
    summary: "A manifest is not JSON, or lists as an agent what is no agent file",
    explanation: "Claude Code loads nothing from a broken manifest, and `agents` in one takes only the paths \
        of Markdown files in the plugin.",
    fix: "Mend the manifest.",
};

pub const AGENT_UNLISTED: &Check = &Check {
    id: "agent-unlisted",
    severity: Severity::Warning,
    page: page::AGENTS,
    summary: "A plugin's manifest leaves an agent out",
    explanation: "A manifest's list of agents replaces the agents folder, so a file that it omits never loads.",
    fix: "Add it to `agents` in the manifest, or remove that list.",
};

pub const PLUGIN_FIELD_IGNORED: &Check = &Check {
    id: "plugin-field-ignored",
    severity: Severity::Warning,
    page: page::FIELDS,
    summary: "A plugin's agent loses `hooks`, `mcpServers` and `permissionMode`",
    explanation: "Claude Code honours these three fields only in a project's or a user's own agents.",
    fix: "Remove it, or have users copy the agent to .claude/agents.",
};

pub const POLICY_INVALID: &Check = &Check {
    id: "policy-invalid",
    severity: Severity::Error,
    page: page::AGENTS,
    summary: "`.claude/sdc.toml` cannot be used",
    explanation: "While the policy cannot be read, sdc lets no subagent start.",
    fix: "Mend it: until then no subagent can start.",
};

pub const POLICY_WRITE_FORBIDDEN: &Check = &Check {
    id: "policy-write-forbidden",
    severity: Severity::Error,
    page: page::AGENTS,
    summary: "A write scope is wholly forbidden",
    explanation: "`forbid` wins over `write`, so this pattern lets the agent write nothing.",
    fix: "Narrow `forbid`, or remove the pattern.",
};

pub const POLICY_TOOL_MISSING: &Check = &Check {
    id: "policy-tool-missing",
    severity: Severity::Error,
    page: page::TOOLS,
    summary: "A term needs a tool that the agent lacks",
    explanation: "The policy can only narrow what an agent's file gives it. A duty that needs another tool can \
        never be met.",
    fix: "Add the tool to its file, or remove the term.",
};

pub const POLICY_TOOL_UNKNOWN: &Check = &Check {
    id: "policy-tool-unknown",
    severity: Severity::Warning,
    page: page::TOOLS,
    summary: "A rule of the policy names no tool of the client",
    explanation: "A rule with a misspelt or retired name matches no call, so it allows or denies nothing.",
    fix: "Mend the name, or remove the rule. An MCP tool is written `mcp__SERVER__TOOL`.",
};

pub const POLICY_AGENT_UNKNOWN: &Check = &Check {
    id: "policy-agent-unknown",
    severity: Severity::Warning,
    page: page::AGENTS,
    summary: "The policy names an agent type that does not exist",
    explanation: "Terms under a misspelt type hold nobody, and the agent that was meant runs without them.",
    fix: "Mend the name, or remove the table.",
};

pub const POLICY_PATTERN_UNMATCHED: &Check = &Check {
    id: "policy-pattern-unmatched",
    severity: Severity::Note,
    page: page::AGENTS,
    summary: "A pattern of the policy matches nothing",
    explanation: "No file here matches the pattern. That is a slip, unless the file is still to be made.",
    fix: "Check its spelling. `read` and `write` start from the folder that holds .claude, and `*` \
        does not cross folders.",
};
