//! Agents and calls that end with no event of their own.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::client::{Live, call, write};
use crate::*;

/// Has `kill` stop an agent that is in the middle of a command and still owes a file. `next` is a
/// script for the main agent.
fn a_killed_agent_is_ended(next: Value, kill: impl Fn(&Live) + Sync) {
    let sandbox = Sandbox::new();
    let mut main = launching(&format!("{SCOPE}\nmust_write = 'src/report.md'"));
    main.as_array_mut().unwrap().push(next);
    let scripts = json!({"main": main, "worker": [[write("$CWD/src/inside")], [wait_at_gate()]]});
    client(&sandbox, &["Write", "Bash", "TaskStop"]).interact(scripts, |live| {
        await_gate(live, &sandbox);
        kill(live);
        live.shows("sdc: agent \"worker\" was stopped: 1 term unmet");

        // Its command is over, so what the user does now is not put down to it.
        sandbox.write("by-the-user", "");
        live.enter("[[play:later]]");
        live.hears("later", "[[play:later]]");
    });
    let worker = the_subagent(&sandbox);
    assert_eq!(worker["stopped"], true);
    assert!(worker["unmet"].to_string().contains("src/report.md"), "{worker:#}");
    assert!(!worker.to_string().contains("by-the-user") && sandbox.path("src/inside").exists());
    let is_cut_off = |record: &Value| record["tool"] == "Bash" && record["outcome"] == "interrupted";
    assert!(records(&sandbox).iter().any(is_cut_off));
}

#[test]
#[ignore = "needs the real client and tmux"]
fn by_the_users_keys() {
    a_killed_agent_is_ended(json!("noted"), |live| {
        live.press(&["C-x", "C-k"]);
        live.shows("again to stop");
        live.press(&["C-x", "C-k"]);
        live.hears("main", "Unmet:").heard("It was stopped before it had finished");
    });
}

#[test]
#[ignore = "needs the real client and tmux"]
fn by_its_parent() {
    a_killed_agent_is_ended(json!([call("TaskStop", json!({"task_id": "$AGENT"}))]), |live| {
        live.enter("stop it");
        live.shows("was stopped by Claude");
        assert_eq!(live.hears("main", "<status>killed").all().matches("Unmet:").count(), 1);
    });
}

#[test]
#[ignore = "needs the real client and tmux"]
fn by_a_rewind() {
    a_killed_agent_is_ended(json!("noted"), |live| {
        live.enter("/rewind");
        live.choose("❯ (current)", "Up");
        live.choose("(current)", "Enter");
        live.choose("Restore conversation", "Enter");
        live.shows("stopped ·");
        // The prompt that was taken back is in the box again.
        live.enter(" [[play:anew]]");
    });
}

#[test]
#[ignore = "needs the real client and tmux"]
fn a_call_that_the_user_rejects_is_closed_and_costs_nothing() {
    let sandbox = Sandbox::new();
    let mut main = launching(&format!("{SCOPE}\nmax_calls = 1\nmax_files = 1"));
    main.as_array_mut().unwrap().push(json!([write("$CWD/by-main")]));
    let scripts = json!({"main": main, "worker": [[write("$CWD/src/rejected")], [write("$CWD/src/inside")]]});
    client(&sandbox, &[]).interact(scripts, |live| {
        live.choose("create rejected?", "3");
        live.choose("create inside?", "1");
        live.choose("create by-main?", "3");
        live.enter("[[play:later]]");
        await_records(live, &sandbox, "outcome", "interrupted", 1);
        assert!(!live.screen().contains("sdc:"), "{}", live.screen());
    });
    assert_eq!(sandbox.files().into_keys().collect::<Vec<_>>(), ["src/inside"]);
    assert_eq!(records(&sandbox).iter().filter(|record| record["outcome"] == "refused").count(), 1);
}

#[test]
#[ignore = "needs the real client and tmux"]
fn leaving_the_client_ends_its_agents_and_seals_the_log() {
    let sandbox = Sandbox::new();
    let scripts = json!({"main": launching("must_write = 'report.md'"), "worker": [[wait_at_gate()]]});
    client(&sandbox, &["Bash"]).interact(scripts, |live| {
        await_gate(live, &sandbox);
        live.hang_up();
        await_records(live, &sandbox, "outcome", "killed", 1);
        live.until("the seal", || sandbox.sdc(&["audit", "--verify"]).ok().stdout.contains(", sealed"));
    });
    assert!(the_subagent(&sandbox)["unmet"].to_string().contains("report.md"));
}
