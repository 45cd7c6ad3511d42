//! The client gives a running agent another session, or the session another checkout.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::client::{Live, write};
use crate::*;

/// Has `relocate` move an agent in the middle of a command, by the end of which it has made `calls_before` calls.
/// It must keep its scope and its budget, and its new session must hear of it.
fn an_agent_keeps_its_contract(calls_before: usize, relocate: impl Fn(&Live, &Sandbox) + Sync) {
    let sandbox = Sandbox::new();
    let terms = format!("{SCOPE}\nmax_calls = {}", calls_before + 1);
    let scripts = json!({
        "main": launching(&terms),
        "next": ["going on"],
        "worker": [
            [write("$CWD/src/early")],
            [wait_at_gate()],
            [write("$CWD/outside")],
            [write("$CWD/src/inside")],
            [write("$CWD/src/one-too-many")],
        ],
    });
    client(&sandbox, &["Write", "Bash"]).interact(scripts, |live| {
        await_gate(live, &sandbox);
        relocate(live, &sandbox);
        await_records(live, &sandbox, "event", "SessionStart", 2);
        live.enter("[[play:next]]");
        live.shows("going on");
        live.until("it to count as running", || sandbox.sdc(&["status"]).stdout == "1 running\n");
        open_gate(&sandbox);

        live.shows("sdc: agent \"worker\" ended: 2 calls denied. Run `sdc audit --agent");
        live.hears("next", "changed 2 files: src/early");
        live.hears("worker", "max_calls").heard(OUTSIDE);
    });
    assert_only_inside(&sandbox);
    assert!(!sandbox.path("src/one-too-many").exists());
    assert_eq!(the_subagent(&sandbox)["stopped"], true);
    assert!(records(&sandbox).iter().all(|record| record["flag"].is_null()));
    sandbox.sdc(&["audit"]).ok().says("src/early").says("src/inside");
    sandbox.sdc(&["audit", "--all", "--verify"]).ok();
}

#[test]
#[ignore = "needs the real client and tmux"]
fn after_clear() {
    an_agent_keeps_its_contract(2, |live, _| live.enter("/clear"));
}

#[test]
#[ignore = "needs the real client and tmux"]
fn after_branch() {
    an_agent_keeps_its_contract(2, |live, _| live.enter("/branch"));
}

#[test]
#[ignore = "needs the real client and tmux"]
fn after_the_session_is_sent_to_the_background() {
    // The command is cut off, and the model sends it again.
    an_agent_keeps_its_contract(3, |live, sandbox| {
        live.press(&["Left"]);
        live.shows("moved to the background");
        await_records(live, sandbox, "outcome", "interrupted", 1);
        live.choose("esc to return", "Escape");
    });
}

#[test]
#[ignore = "needs the real client and tmux"]
fn compacting_ends_no_agent_and_adds_none() {
    let sandbox = Sandbox::new();
    let scripts = json!({"main": launching(SCOPE), "worker": [[wait_at_gate()], in_and_out()]});
    client(&sandbox, &["Write", "Bash"]).interact(scripts, |live| {
        await_gate(live, &sandbox);
        live.enter("/compact");
        await_records(live, &sandbox, "event", "SessionStart", 2);
        assert_eq!(the_subagent(&sandbox)["stopped"], false);
        open_gate(&sandbox);
        live.shows("sdc: agent \"worker\" ended: 1 call denied");
    });
    assert_only_inside(&sandbox);
}

#[test]
#[ignore = "needs the real client and tmux"]
fn a_worktree_session_has_the_policy_that_was_never_committed() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy(&format!("[subagents]\n{SCOPE}"));
    let client = client(&sandbox, &["Write"]);
    client.play(json!({"main": [[write("$CWD/earlier")]]}));
    let scripts =
        json!({"main": launching(""), "worker": [[write("$PWD/src/inside"), write("$PWD/outside")]]});
    client.args(["--worktree", "side"]).interact(scripts, |live| {
        live.shows("sdc: agent \"worker\" ended: 1 call denied");
        live.hears("worker", "[subagents]");
    });
    let worktree = sandbox.path(".claude/worktrees/side");
    assert!(worktree.join("src/inside").exists() && !worktree.join("outside").exists());
    assert!(!worktree.join(".claude/sdc.toml").exists());
    sandbox.sdc(&["audit"]).ok().says("src/inside");
}
