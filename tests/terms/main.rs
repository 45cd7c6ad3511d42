//! The terms that reach beyond one file: git's shared state, changes off this machine, deny rules,
//! other tools, other checkouts and an agent's own rights.

#[path = "../support/mod.rs"]
mod support;

mod client;
mod git;
mod history;
mod moves;
mod paths;
mod property;
mod remote;
mod rules;
mod spellings;
mod tools;

use serde_json::{Value, json};
use support::hook::Session;

/// A bare `origin` with the branches `main` and `shared`.
const ORIGIN: &str = "git init -q --bare ../origin.git; git remote add origin ../origin.git; \
    git push -qu origin main; git push -q origin main:shared";
/// A worktree where the client would put one.
const WORKTREE: &str = ".claude/worktrees/w1";
const ADD_WORKTREE: &str =
    "git worktree add -q .claude/worktrees/w1 -b worktree-w1; echo .claude/worktrees >> .git/info/exclude";

/// What became of a call: a denial's code, `ask`, `unknown`, or `known`.
fn outcome(session: &Session, agent: &str, tool: &str, input: Value) -> String {
    let reply = session.ask(agent, tool, input);
    let record = session.records().into_iter().rfind(|record| record["event"] == "PreToolUse").unwrap();
    let is_unknown =
        record["effects"].as_array().unwrap().iter().any(|effect| effect.get("unknown").is_some());
    match reply.specific("permissionDecision").as_str() {
        Some("deny") => record["code"].as_str().unwrap().into(),
        Some(other) => other.into(),
        None if is_unknown => "unknown".into(),
        None => "known".into(),
    }
}

/// Judges each line of `calls` as the agent `a`, and runs none. A line is a command, or a tool's name
/// and its input as JSON. `passes` stands for both `known` and `unknown`.
#[track_caller]
fn expect(session: &Session, expected: &str, calls: &str) {
    let mut wrong = Vec::new();
    for line in calls.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let line = line.replace("$ROOT", session.sandbox.project.to_str().unwrap());
        let (tool, input) = match line.split_once(" {\"") {
            Some((tool, rest)) if !tool.contains(' ') => (tool, format!("{{\"{rest}").parse().unwrap()),
            _ => ("Bash", json!({"command": line})),
        };
        let found = outcome(session, "a", tool, input);
        if found != expected && !(expected == "passes" && found.ends_with("known")) {
            let record = session.records().pop().unwrap();
            wrong.push(format!("{line}\n    {found} {} {}", record["detail"], record["effects"]));
        }
    }
    assert!(wrong.is_empty(), "not {expected}:\n{}", wrong.join("\n"));
}

/// A session whose agent `a` has [`WORKTREE`] for its own.
fn in_worktree<'a>(sandbox: &'a support::Sandbox, terms: &str) -> Session<'a> {
    let mut session = Session::new(sandbox);
    let launch = session.launch("main", "a", terms);
    launch.reply.passed();
    let launched_by = launch.event["tool_use_id"].clone();
    session.cwd = sandbox.path(WORKTREE);
    session.meta("a", json!({"toolUseId": launched_by, "agentType": "worker", "worktreePath": session.cwd}));
    session
}
