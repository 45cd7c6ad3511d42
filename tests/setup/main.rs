//! Installing, checking and removing sdc.

#[path = "../support/mod.rs"]
mod support;

mod client;
mod completions;
mod confine;
mod doctor;
mod install;
mod launcher;
mod macos;
mod shims;
mod upgrade;
mod versions;
mod witness;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use support::{Sandbox, run};

/// A file of this repository.
fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A file of the plugin that `sdc install` writes in the sandbox.
fn installed(sandbox: &Sandbox, relative: &str) -> PathBuf {
    sandbox.home.join(".claude/skills/sdc").join(relative)
}

fn user_settings(sandbox: &Sandbox) -> PathBuf {
    sandbox.home.join(".claude/settings.json")
}

/// Every path under `folder`, in order.
fn tree(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    entries.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.display().to_string())).collect()
}

/// Copies with `cp`. A file that this process wrote could be busy in a child that another test starts.
fn copy_program(from: impl AsRef<Path>, to: &Path) {
    std::fs::create_dir_all(to.parent().unwrap()).unwrap();
    run(Command::new("cp").arg(from.as_ref()).arg(to), "").ok();
}

/// Asserts that `command` answers as the hook does: it refuses to delegate under a misspelt term.
#[track_caller]
fn is_the_hook(command: &mut Command) {
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t", "tool_name": "Agent",
        "tool_input": {"prompt": "Go.\n```contract\nwirte = []\n```"},
    });
    let reply = run(command, event.to_string()).ok().says("wirte").json();
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
}
