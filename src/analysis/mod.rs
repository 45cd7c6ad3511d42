//! Turns a tool call into effects.

mod action;
pub mod by_name;
pub mod call;
pub mod deeds;
pub mod git_config;
mod git_index;
mod host_files;
mod ignored;
mod repository;
pub mod resolve;
mod rights;
mod servers;
pub mod shell;
pub mod sqlite;
mod tool_names;
mod tree;
mod workspace;

use std::path::Path;

pub use action::analyse;
pub use git_index::{GitIndex, IndexEntry};
pub use ignored::{Ignores, is_build_folder};
pub use repository::{Worktree, own_git_dir};
#[cfg(target_os = "linux")]
pub use tree::beneath;
pub use tree::{LISTED, WALKED};
pub use workspace::{Places, Workspace};

use crate::effect::Guard;

/// Where a call is made, and by whom.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    /// The absolute folder that relative paths start from.
    pub cwd: &'a Path,
    pub guard: &'a dyn Guard,
    pub habits: Habits,
    /// Whether the call is from a past session, whose worktrees may be gone.
    pub is_replayed: bool,
}

/// What a host says of the shell that runs its commands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub dialect: Dialect,
    pub grep: Grep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Bash,
    Zsh,
}

impl Dialect {
    /// That of the shell at this path.
    pub fn of_shell(shell: &Path) -> Self {
        let is_zsh = shell.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"zsh"));
        if is_zsh { Self::Zsh } else { Self::Bash }
    }
}

/// What the word `grep` runs.
#[derive(Clone, Copy, Debug, Default)]
pub enum Grep {
    /// The system's grep or ugrep, so whichever opens more is assumed.
    #[default]
    Unsure,
    System,
    /// ugrep, which enters a folder without `-r` and skips what git ignores, if this test passes.
    /// Otherwise it is unsure. The test is put off until its answer matters.
    UgrepIf(fn() -> bool),
}
