//! The user's folders, as the environment gives them, and where each host keeps its files.

mod claude;
mod codex;
mod layout;
mod opencode;

use std::env;
use std::path::PathBuf;

pub use layout::{Entries, Kind, Layout};

/// Agents of several hosts share a checkout, so each host's files count whichever one is running.
pub const HOSTS: &[Layout] = &[claude::LAYOUT, codex::LAYOUT, opencode::LAYOUT];

/// A variable that is set and not empty, as an absolute path.
pub fn from_env(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    if path.is_absolute() { Some(path) } else { std::path::absolute(path).ok() }
}

/// `$HOME`.
pub fn home() -> Option<PathBuf> {
    from_env("HOME")
}

/// Where sdc keeps its key, contracts and logs.
pub fn state() -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    let platform = || from_env("XDG_STATE_HOME").or_else(|| Some(home()?.join(usual)));
    from_env("SDC_HOME").or_else(|| Some(platform()?.join("sdc")))
}

/// The client's configuration folder.
pub fn claude_config() -> Option<PathBuf> {
    from_env("CLAUDE_CONFIG_DIR").or_else(|| Some(home()?.join(".claude")))
}

/// Codex's configuration folder.
pub fn codex_home() -> Option<PathBuf> {
    from_env("CODEX_HOME").or_else(|| Some(home()?.join(".codex")))
}

/// OpenCode's configuration folder, which is the same on macOS.
pub fn opencode_config() -> Option<PathBuf> {
    Some(from_env("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")))?.join("opencode"))
}
