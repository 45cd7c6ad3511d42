//! sdc in the interactive client, on a terminal. Each test checks the files on disk and the screen.

#[path = "../support/mod.rs"]
mod support;

mod endings;
mod moves;
mod notices;
mod teams;

use serde_json::{Value, json};

use support::Sandbox;
use support::client::{Client, Live, agent, bash, write};

const OUTSIDE: &str = "OUT_OF_SCOPE_WRITE";
/// The terms of most agents here.
const SCOPE: &str = "write = 'src/**'";

/// A client with sdc, in which these tools need no permission. The rules are in the settings, where
/// the client's other processes find them too.
fn client<'a>(sandbox: &'a Sandbox, allowed: &[&str]) -> Client<'a> {
    let settings = json!({
        "permissions": {"allow": allowed},
        "skipAutoPermissionPrompt": true,
    });
    Client::new(sandbox).settings(&settings).with_sdc().args(["--permission-mode", "default"])
}

/// The script of a main agent that starts the agent `worker` in the background.
fn launching(terms: &str) -> Value {
    json!([[agent("worker", terms, json!({"run_in_background": true}))], "launched"])
}

/// One write inside [`SCOPE`], and one outside it.
fn in_and_out() -> Value {
    json!([write("$CWD/src/inside"), write("$CWD/outside")])
}

#[track_caller]
fn assert_only_inside(sandbox: &Sandbox) {
    assert!(sandbox.path("src/inside").exists() && !sandbox.path("outside").exists());
}

/// A command that runs until [`open_gate`].
fn wait_at_gate() -> Value {
    bash("touch $CWD/../at-gate; until [ -e $CWD/../gate ]; do sleep 0.2; done")
}

#[track_caller]
fn await_gate(live: &Live, sandbox: &Sandbox) {
    live.shows("launched").until("the command at the gate", || sandbox.root.join("at-gate").exists());
}

fn open_gate(sandbox: &Sandbox) {
    sandbox.write(sandbox.root.join("gate"), "");
}

/// The records of every session's log, each session's in order.
fn records(sandbox: &Sandbox) -> Vec<Value> {
    let logs = sandbox.sh("cat $SDC_HOME/projects/*/sessions/*/audit.jsonl");
    // The last line may be on its way.
    logs.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Waits until `times` records have `value` in `field`.
#[track_caller]
fn await_records(live: &Live, sandbox: &Sandbox, field: &str, value: &str, times: usize) {
    let found = || records(sandbox).iter().filter(|record| record[field] == value).count();
    live.until(&format!("{times} records with {field} {value}"), || found() >= times);
}

/// The one subagent in the audit of all sessions.
#[track_caller]
fn the_subagent(sandbox: &Sandbox) -> Value {
    let audit = sandbox.sdc(&["audit", "--all", "--json"]).ok().json();
    let sessions = audit["sessions"].as_array().unwrap().iter();
    let agents = sessions.flat_map(|session| session["agents"].as_array().unwrap());
    let subagents: Vec<_> = agents.filter(|agent| agent["id"] != "main").collect();
    assert_eq!(subagents.len(), 1, "{audit:#}");
    subagents[0].clone()
}
