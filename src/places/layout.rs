//! How a host says which paths are its own.

use std::path::PathBuf;

/// Where one coding agent keeps its files.
///
/// An entry covers a file, or a folder with all beneath it, in any letter case. A `*` stands for any
/// one name. The first entry that fits decides.
#[derive(Debug)]
pub struct Layout {
    /// The host's folder of the user's, such as `~/.claude`.
    pub user_folder: fn() -> Option<PathBuf>,
    pub in_user_folder: Entries,
    /// From the session's folder, or any folder above it.
    pub in_project: Entries,
    /// From the home folder.
    pub in_home: Entries,
    /// From the root of the file system.
    pub in_system: Entries,
    /// The variable that names the folder which sdc's plugin was loaded from.
    pub plugin_variable: Option<&'static str>,
}

pub type Entries = &'static [(&'static str, Kind)];

/// What a host keeps at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Says what agents may do, or is a record that sdc relies on. No agent under a contract writes it.
    Settings,
    /// sdc's own plugin: like `Settings`, and open to read.
    Plugin,
    /// Steers agents. Only a pattern that names it lets one write it.
    Rights,
    /// Like `Rights`, and open to read.
    Skill,
    /// Agents' notes and the like, open to all.
    Scratch,
    /// The worktrees that the host makes and removes for its agents.
    Worktrees,
}
