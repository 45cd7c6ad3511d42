//! The Linux layer: holds a command, and all that it starts, to a contract.

mod line;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux;
mod prefix;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod warden;

pub use prefix::{EARLIER_PREFIX_VAR, PREFIX_VAR, SWITCH_VAR, as_shell_prefix, is_own_prefix, prefix_for};
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use warden::run;

use crate::analysis::Workspace;
use crate::contract::Chain;
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::entry::{CallRef, Run};

/// A command to confine.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Job {
    pub command: Vec<std::ffi::OsString>,
    pub workspace: Workspace,
    pub chain: Chain,
    /// Where it is recorded, unless the state cannot be written.
    pub journal: Option<Journal>,
    pub agent: AgentId,
    pub call: CallRef,
    /// Under `sdc run`, the command and its agent.
    pub run: Option<Run>,
}

/// Whether the user has turned the layer on for restricted subagents.
pub fn is_on() -> bool {
    std::env::var_os(SWITCH_VAR).is_some_and(|value| value == "1")
}

/// Refuses, since this platform has no such layer.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn run(_: Job) -> anyhow::Result<std::convert::Infallible> {
    anyhow::bail!("cannot confine the command: {}", layers().seccomp.err().unwrap_or_default())
}

/// Which kernel layers work here. An error says why one does not.
#[derive(Debug)]
pub struct Layers {
    /// The supervisor, without which nothing can be confined.
    pub seccomp: Result<(), String>,
    /// The outer wall, and its version.
    pub landlock: Result<u32, String>,
}

/// Tries each layer.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn layers() -> Layers {
    Layers { seccomp: linux::probe::seccomp(), landlock: linux::landlock::version() }
}

/// Tries each layer.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn layers() -> Layers {
    let reason = format!(
        "it needs Linux on x86-64 or ARM64, and this is {} on {}",
        std::env::consts::OS,
        std::env::consts::ARCH
    );
    Layers { seccomp: Err(reason.clone()), landlock: Err(reason) }
}
