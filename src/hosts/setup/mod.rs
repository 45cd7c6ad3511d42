//! What installing means in any host. Each host implements [`Setup`] from these parts.

pub mod binaries;
pub mod checks;
mod command;
mod folder;
pub mod json_file;
mod programs;
mod version;

use std::path::PathBuf;

use anyhow::Result;

pub use checks::{Check, Finding, Health};
pub use command::{CommandLink, Reachable, on_path};
pub use folder::{Folder, Inventory};
pub use programs::{Product, Programs};
pub use version::Version;

use crate::analysis::Workspace;

/// Putting sdc into one host, taking it out, and checking it there.
pub trait Setup {
    /// Installs, or updates an installation. Whatever can be refused is refused before anything changes.
    fn install(&self, choices: &Choices) -> Result<Installed>;

    /// Removes what `install` wrote, and nothing else.
    fn uninstall(&self) -> Result<Uninstalled>;

    /// Whether `install` has put sdc there.
    fn is_installed(&self) -> bool;

    /// Finds out whether contracts will hold in `workspace`.
    fn examine(&self, workspace: &Workspace) -> Result<Vec<Check>>;

    /// The host's hook settings that send its events to sdc, for use without a plugin.
    fn hook_settings(&self) -> Result<serde_json::Value>;
}

/// What the user asked of `install`.
pub struct Choices {
    /// Whether shell commands go through sdc at all. The other two need this.
    pub shell_prefix: Switch,
    pub witness: Switch,
    pub confinement: Switch,
    /// Whether `sdc status` is shown in the host's status line.
    pub status_line: Switch,
}

/// What `install` does about one feature.
#[derive(Clone, Copy, PartialEq)]
pub enum Switch {
    On,
    Off,
    Unchanged,
}

impl Switch {
    /// Whether the feature is to be on, given whether it is now.
    pub fn or(self, is_on: bool) -> bool {
        match self {
            Self::On => true,
            Self::Off => false,
            Self::Unchanged => is_on,
        }
    }
}

/// What `install` did.
pub struct Installed {
    /// An earlier installation was replaced.
    pub updated: bool,
    pub plugin: PathBuf,
    /// The installed copy of `sdc`.
    pub binary: PathBuf,
    /// What the host runs for each event.
    pub hook: PathBuf,
    pub witnessed: bool,
    pub confined: bool,
    /// Nothing holds until the user does what the last note says.
    pub awaits_user: bool,
    /// What else the user should know, a sentence or two each.
    pub notes: Vec<String>,
}

/// What `uninstall` did.
pub struct Uninstalled {
    /// There was something to remove.
    pub removed: bool,
    pub plugin: PathBuf,
}
