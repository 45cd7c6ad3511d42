//! Where Claude Code keeps its files.

use super::layout::Kind::{Plugin, Rights, Scratch, Settings, Skill, Worktrees};
use super::layout::Layout;

pub const LAYOUT: Layout = Layout {
    user_folder: super::claude_config,
    in_user_folder: &[
        ("settings.json", Settings),
        ("settings.local.json", Settings),
        ("sdc.toml", Settings),
        (".claude.json", Settings),
        ("projects/*/*/subagents", Settings),
        ("skills/sdc", Plugin),
        ("skills", Skill),
        ("plugins", Skill),
        ("agents", Rights),
        ("commands", Rights),
        ("hooks", Rights),
        ("workflows", Rights),
        ("plans", Scratch),
        ("agent-memory", Scratch),
        ("projects/*/memory", Scratch),
        ("projects/*/*/tool-results", Scratch),
    ],
    in_project: &[
        (".claude/settings.json", Settings),
        (".claude/settings.local.json", Settings),
        (".claude/sdc.toml", Settings),
        (".claude/skills", Skill),
        (".claude/agents", Rights),
        (".claude/commands", Rights),
        (".claude/hooks", Rights),
        (".claude/plugins", Rights),
        (".claude/workflows", Rights),
        (".claude/scheduled_tasks.json", Rights),
        (".mcp.json", Rights),
        (".claude/agent-memory", Scratch),
        (".claude/agent-memory-local", Scratch),
        (".claude/worktrees", Worktrees),
    ],
    in_home: &[(".claude.json", Settings)],
    in_system: &[("etc/claude-code", Settings), ("Library/Application Support/ClaudeCode", Settings)],
    plugin_variable: Some("CLAUDE_PLUGIN_ROOT"),
};
