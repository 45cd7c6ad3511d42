//! Keeping, dropping and committing one agent's work, and the audit of it.

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod bytes;
mod client;
mod commit;
mod databases;
mod diff;
mod finding;
mod model;
mod own_worktrees;
mod revert;
mod stored;
mod with_git;
mod worktrees;

use serde_json::json;
use support::Sandbox;
use support::hook::Session;

/// A repository with one commit, of whatever the script `setup` makes.
fn repository(setup: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("git init -q -b main; git config user.name Tester; git config user.email tester@example.com");
    sandbox.sh(&format!("{setup}\ngit add -A; git commit -q --allow-empty -m start"));
    sandbox
}

/// A session whose agents have no terms, and the tasks `task of ID`.
fn session_of<'a>(sandbox: &'a Sandbox, agents: &[&str]) -> Session<'a> {
    agents.iter().fold(Session::new(sandbox), |session, agent| session.with_agent(agent, ""))
}

/// Starts an agent with a task of its own.
fn launch(session: &Session, agent: &str, task: &str, terms: &str) {
    let call =
        session.start("main", "Agent", json!({"description": task, "prompt": support::hook::block(terms)}));
    session.meta(agent, json!({"toolUseId": call.event["tool_use_id"], "agentType": "worker"}));
}

/// The agent replaces the first `old` in a file with `new`.
#[track_caller]
fn edit(session: &Session, agent: &str, path: &str, old: &str, new: &str) {
    let text = session.sandbox.read(session.cwd.join(path));
    assert!(text.contains(old), "no {old:?} in {text:?}");
    session.write(agent, path, &text.replacen(old, new, 1));
}

/// Reverts an agent, which must succeed, and returns the id by which that is undone.
#[track_caller]
fn revert(sandbox: &Sandbox, agent: &str) -> String {
    sandbox.sdc(&["revert", agent, "--json"]).ok().json()["undo"].as_str().unwrap().into()
}

/// The lines that a patch adds and removes.
fn changed_lines(patch: &str) -> Vec<&str> {
    let is_header = |line: &str| line.starts_with("+++ ") || line.starts_with("--- ");
    patch.lines().filter(|line| line.starts_with(['+', '-']) && !is_header(line)).collect()
}

/// Runs a script in which `sdc` is the binary under test.
#[track_caller]
fn script(sandbox: &Sandbox, script: &str) -> String {
    sandbox.sh(&format!("set -o pipefail; sdc() {{ '{}' \"$@\"; }}\n{script}", support::SDC))
}
