//! Where OpenCode keeps its files. It takes most folders' names in the singular too.
//!
//! Plugins and tools are code that runs in OpenCode's own process, beside sdc's plugin.

use super::layout::Kind::{Plugin, Rights, Scratch, Settings, Skill, Worktrees};
use super::layout::Layout;

pub const LAYOUT: Layout = Layout {
    user_folder: super::opencode_config,
    in_user_folder: &[
        ("sdc", Plugin),
        ("skill", Skill),
        ("skills", Skill),
        ("agent", Rights),
        ("agents", Rights),
        ("command", Rights),
        ("commands", Rights),
        ("opencode.json", Settings),
        ("opencode.jsonc", Settings),
        ("plugins", Settings),
        ("*", Settings),
    ],
    in_project: &[
        ("opencode.json", Settings),
        ("opencode.jsonc", Settings),
        (".opencode/opencode.json", Settings),
        (".opencode/opencode.jsonc", Settings),
        (".opencode/package.json", Settings),
        (".opencode/plugin", Settings),
        (".opencode/plugins", Settings),
        (".opencode/tool", Settings),
        (".opencode/tools", Settings),
        (".opencode/skill", Skill),
        (".opencode/skills", Skill),
        (".opencode/plans", Scratch),
        (".opencode/*", Rights),
    ],
    in_home: &[
        (".opencode", Settings),
        (".local/share/opencode/tool-output", Scratch),
        (".local/share/opencode/plans", Scratch),
        (".local/share/opencode/worktree", Worktrees),
        (".local/share/opencode/opencode.db", Settings),
        (".local/share/opencode/opencode.db-wal", Settings),
    ],
    in_system: &[("etc/opencode", Settings), ("Library/Application Support/opencode", Settings)],
    plugin_variable: None,
};
