//! Runs agents' commands: timed on any Unix, and on Linux witnessed or confined by the kernel.

mod prefix;
mod timed;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod trap;

use std::ffi::OsString;
use std::time::Duration;

pub use prefix::{Line, is_own_prefix, not_run, pass, prefix_for, run_line};
pub use trap::{confine, layers};

use crate::engine::{Assignment, Prefix};

/// `1` has subagents' commands watched.
pub const WITNESS_VAR: &str = "SDC_WITNESS";
/// `1` has restricted agents' commands confined.
pub const CONFINE_VAR: &str = "SDC_CONFINE";

/// How often a running command shows that it is alive, which dates its death if it is killed.
const BEAT: Duration = Duration::from_secs(1);

/// A command to run.
pub struct Job {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    pub assignment: Assignment,
}

/// Which kernel layers work here. An error says why one does not.
#[derive(Debug)]
pub struct Layers {
    /// The supervisor, without which nothing can be watched or confined.
    pub seccomp: Result<(), String>,
    /// The outer wall, and its version.
    pub landlock: Result<u32, String>,
}

/// What the environment asks of a shell prefix that is in place.
pub fn duties_from_env() -> Prefix {
    let is_on = |name| std::env::var_os(name).is_some_and(|value| value == "1");
    Prefix { times: true, witnesses: trap::EXISTS && is_on(WITNESS_VAR), confines: is_on(CONFINE_VAR) }
}
