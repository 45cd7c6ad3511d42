//! Turns a tool call into effects.

pub mod git_config;
mod git_index;
mod ignored;
mod repository;
pub mod resolve;
pub mod shell;
pub mod tools;
mod tree;
mod workspace;

use std::path::Path;

pub use git_index::{GitIndex, IndexEntry};
pub use ignored::{Ignores, is_build_folder};
pub use repository::own_git_dir;
#[cfg(target_os = "linux")]
pub use tree::beneath;
pub use workspace::{Places, Workspace};

use crate::effect::Guard;

/// Where a call is made, and by whom.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    /// The absolute folder that relative paths start from.
    pub cwd: &'a Path,
    pub guard: &'a dyn Guard,
}
