//! Where Codex keeps its files.

use super::layout::Kind::{Plugin, Rights, Settings, Skill, Worktrees};
use super::layout::Layout;

pub const LAYOUT: Layout = Layout {
    user_folder: super::codex_home,
    in_user_folder: &[
        ("config.toml", Settings),
        ("hooks.json", Settings),
        ("rules", Settings),
        // A transcript says which task an agent was spawned for.
        ("sessions", Settings),
        ("sdc", Plugin),
        ("skills", Skill),
        ("plugins", Skill),
        ("agents", Rights),
        ("prompts", Rights),
        ("worktrees", Worktrees),
    ],
    in_project: &[
        (".codex/config.toml", Settings),
        (".codex/hooks.json", Settings),
        (".codex/rules", Settings),
        (".codex/skills", Skill),
        (".codex/agents", Rights),
        (".agents/skills", Skill),
        (".agents/plugins", Rights),
    ],
    in_home: &[(".agents/skills", Skill), (".agents/plugins", Rights)],
    in_system: &[("etc/codex", Settings)],
    plugin_variable: None,
};
