use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::{Session, block};

#[test]
fn a_call_must_pass_every_link() {
    let sandbox = Sandbox::new();
    sandbox.policy("[subagents]\nforbid = '*.pem'\n[agents.worker]\nwrite = ['src', 'docs']");
    let session = Session::new(&sandbox).with_agent("a", "write = ['src/a', 'lib']\nmax_calls = 4");
    session.send("SubagentStart", "a", json!({})).told("*.pem");
    session.launch("a", "b", "write = '**'").reply.told("bound contract dc_");
    for _ in 0..5 {
        session.file("b", "Write", "src/a/x").passed();
    }
    session.file("b", "Write", "docs/x").denied("inherited from a parent");
    session.file("b", "Write", "lib/x").denied("[agents.worker]");
    session.file("b", "Read", "a.pem").denied("[subagents]");
}

#[test]
fn only_the_parent_amends_and_it_reaches_the_agents_beneath() {
    let sandbox = Sandbox::new();
    sandbox.policy("[subagents]\nforbid = '*.pem'");
    let session = Session::new(&sandbox).with_agent("a", "write = 'src'").with_agent("other", "");
    session.launch("a", "b", "");
    let grant = |from| {
        session.ask(from, "SendMessage", json!({"to": "a", "message": block("add_write = ['x', 'k.pem']")}))
    };
    for stranger in ["a", "b", "other"] {
        grant(stranger).denied("only the agent that started a");
    }
    session.file("b", "Write", "x").denied("OUT_OF_SCOPE_WRITE");
    grant("main").told("amended");
    session.file("b", "Write", "x").passed();
    session.file("a", "Write", "src/y").passed();
    session.file("a", "Write", "k.pem").denied("FORBID_ARG");
    sandbox.sdc(&["revoke", "a"]).ok();
    session.file("b", "Read", "x").denied("REVOKED");
    session.ask("b", "SubagentHandback", json!({"message": "stopped"})).passed();
    session.file("other", "Read", "x").passed();
    sandbox.sdc(&["revoke", "dc_000000000000"]).exits(2).says("no contract");
}

#[test]
fn a_slip_denies_the_agent_call_and_shows_the_form() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    for (terms, cause) in [
        ("wirte = []", "did you mean `write`"),
        ("write = 'a['", "never closed"),
        ("use = 'dc_1'", "no contract dc_1"),
    ] {
        session.launch("main", "a", terms).reply.denied(cause).denied("```contract");
    }
    sandbox.policy("require_contract = true");
    session.launch("main", "a", "").reply.denied("requires a contract");
}

#[test]
fn the_parent_is_warned_of_a_running_agents_scope() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src/**/*.py'");
    session
        .launch("main", "b", "write = 'src/auth'")
        .reply
        .told("overlaps that of a running agent (task of a)");
    session.stop("a", "done");
    session.stop("b", "done");
    assert!(!session.launch("main", "c", "write = 'src'").reply.0.to_string().contains("overlaps"));
    assert!(!session.launch("main", "d", "write = 'docs/**/*.md'").reply.0.to_string().contains("overlaps"));
}

#[test]
fn an_agent_that_cannot_be_joined_is_denied_only_if_it_might_have_terms() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    session.file("first", "Write", "x").passed();
    let call = session.start("main", "Agent", json!({"prompt": block("write = 'src'")}));
    session.file("lost", "Write", "src/x").denied("UNBOUND");
    session.meta("old", json!({"agentType": "worker"}));
    session.file("old", "Write", "src/x").denied("upgrade Claude Code");
    // The second source of the join.
    call.finish(json!({"status": "async_launched", "agentId": "lost"}));
    session.file("lost", "Write", "src/x").passed();
    session.file("lost", "Write", "x").denied("OUT_OF_SCOPE_WRITE");
    // A contract whose call never ran lapses.
    session.start("main", "Agent", json!({"prompt": block("write = []")}));
    session.send("Stop", "main", json!({}));
    session.file("later", "Write", "x").passed();
}

#[test]
fn a_contract_made_by_hand_is_claimed_once() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("running", "");
    session.file("running", "Write", "x").passed();
    for (file, agent) in [("a.json", "fixer"), ("b.json", "running"), ("c.json", "nobody")] {
        sandbox
            .sdc(&["encode", "--task", "t", "--scope-write", "src", "--output", file, "--secret", "s"])
            .ok();
        sandbox.sdc(&["bind", "--contract", file, "--subagent-id", agent, "--secret", "s"]).ok();
    }
    session.file("running", "Write", "x").denied("from sdc bind");
    ["one", "two"]
        .iter()
        .for_each(|agent| session.meta(agent, json!({"toolUseId": "unknown", "name": "fixer"})));
    session.file("one", "Write", "x").denied("from sdc bind");
    session.file("two", "Write", "x").passed();
    assert_eq!(sandbox.sdc(&["audit"]).says("bound to nobody").stdout.matches("Never claimed").count(), 1);

    let made = sandbox.sdc(&["encode", "--task", "t", "--read-only"]).json();
    session.launch("main", "user", &format!("use = {}", made["contract_id"])).reply.told("write = []");
    session.file("user", "Write", "src/x").denied("used by the task block");
}

#[test]
fn a_worktree_agent_is_held_inside_its_worktree() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git worktree add -q .claude/worktrees/w");
    let mut session = Session::new(&sandbox).with_agent("a", "write = 'src/auth'\nforbid = 'secrets/**'");
    session.cwd = sandbox.path(".claude/worktrees/w");
    session.write("a", "src/auth/x.py", "1");
    session.file("a", "Write", "../../../src/auth/x.py").denied("outside this agent's own checkout");
    session.file("a", "Read", "../../../secrets/key.pem").denied("FORBID_ARG");
    session.run("a", "./scripts/gen.sh").told(".claude/worktrees/w/docs/guide.md");
}

#[test]
fn installed_twice_it_records_and_counts_once() {
    let sandbox = Sandbox::new();
    let twins = [Session::new(&sandbox), Session::new(&sandbox).env("CLAUDE_PLUGIN_ROOT", "/elsewhere")];
    let both = |step: &dyn Fn(&Session)| twins.iter().for_each(step);
    both(&|session| _ = session.send("SessionStart", "main", json!({})));
    both(&|session| _ = session.launch("main", "a", "max_calls = 1\nmust_write = 'y'").reply.passed());
    both(&|session| _ = session.write("a", "x", "1"));
    both(&|session| _ = session.file("a", "Read", "x").denied("OVER_BUDGET"));
    both(&|session| _ = session.stop("a", "done"));
    let events: Vec<_> =
        twins[0].records().iter().map(|record| record["event"].as_str().unwrap().to_owned()).collect();
    assert_eq!(
        events,
        ["SessionStart", "PreToolUse", "Bind", "PreToolUse", "PostToolUse", "PreToolUse", "SubagentStop"]
    );
}
