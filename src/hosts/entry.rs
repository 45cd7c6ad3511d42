//! Which adapter a process belongs to. This runs for every tool call, so it does without the argument parser.

use std::env;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;

use super::setup::binaries;
use super::{claude, codex, hook, opencode};

/// Acts as a host's shell prefix, if sdc was started as one.
pub fn as_shell_prefix() -> Option<ExitCode> {
    claude::prefix::main().or_else(opencode::shell::main)
}

/// Answers one event of the host that `words` name as `--host NAME`. Any other words mean Claude Code.
pub fn as_hook(words: &[OsString]) -> ExitCode {
    match words {
        [.., flag, name] if flag == "--host" && name == codex::CODEX.key => hook::main::<codex::hook::Hook>(),
        [.., flag, name] if flag == "--host" && name == opencode::OPENCODE.key => {
            hook::main::<opencode::hook::Hook>()
        }
        _ => hook::main::<claude::hook::Hook>(),
    }
}

/// Whether `sdc`, with these arguments, is being run for an event.
pub fn is_hook(words: &[OsString]) -> bool {
    // Some hosts load hooks in Claude Code's format and leave out their arguments. Only hooks have these variables.
    let lost_its_arguments = || {
        let is_hooks =
            ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"].iter().any(|name| env::var_os(name).is_some());
        words.is_empty() && is_hooks && !std::io::stdin().is_terminal()
    };
    words == ["hook"] || binaries::started_as_hook() || lost_its_arguments()
}
