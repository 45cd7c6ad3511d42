//! Looks at who started this process.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::{env, fs, io};

use crate::engine::starter::{CALL_VAR, Starter};
use crate::hosts::claude::prefix::{PREFIX_VAR, command_in};
use crate::ids::CallId;
use crate::kernel::is_own_prefix;

/// Variables that coding agents set for the commands that they run.
const AGENT_VARS: [&str; 3] = ["CLAUDECODE", "CODEX_THREAD_ID", "OPENCODE"];
/// Processes above this one that are looked at.
const GENERATIONS: usize = 1000;

pub fn starter() -> Starter {
    let mut lines = arguments_above();
    let commands: Vec<_> = lines.iter().filter_map(|line| command_in(OsStr::new(line))).collect();
    let is_in_agents_shell = AGENT_VARS.iter().any(|name| env::var_os(name).is_some());
    let is_unknown_call = is_in_agents_shell && commands.is_empty();
    lines.extend(commands);
    Starter {
        lines,
        is_unknown_call,
        call: env::var(CALL_VAR).ok().map(CallId::new),
        has_prefix: env::var_os(PREFIX_VAR).is_some_and(is_own_prefix),
        is_at_terminal: io::stdin().is_terminal(),
    }
}

/// The arguments of every process above this one. Without Linux's /proc there are none.
fn arguments_above() -> Vec<String> {
    let mut arguments = Vec::new();
    for process in std::iter::successors(parent_of("self"), |process| parent_of(process)).take(GENERATIONS) {
        let words = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
        arguments.extend(String::from_utf8_lossy(&words).split('\0').map(String::from));
    }
    arguments
}

fn parent_of(process: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    String::from_utf8_lossy(&status)
        .lines()
        .find_map(|line| Some(line.strip_prefix("PPid:")?.trim().to_owned()))
}
