use std::fs;

use serde_json::json;

use crate::support::hook::{Session, block};
use crate::support::{Sandbox, run};

#[test]
fn damage_denies_restricted_agents_and_lets_the_others_work() {
    for (damage, cause) in [
        ("sed -i 's/src/all/' contracts/toolu_0.json", "BAD_SIGNATURE"),
        ("cp contracts/toolu_1.json contracts/toolu_0.json", "filed for another call"),
        ("rm contracts/toolu_0.json", "toolu_0.json"),
        ("sed -i 's/\"restricted\":true/\"restricted\":false/' agents/held", "was edited"),
        ("cp agents/free agents/held", "was edited"),
        ("rm $SDC_HOME/key", "is missing"),
        ("echo > $SDC_HOME/key", "is damaged"),
        ("rm audit.jsonl; mkdir audit.jsonl", "cannot write the log"),
    ] {
        let sandbox = Sandbox::new();
        let session = Session::new(&sandbox).with_agent("held", "write = 'src'").with_agent("free", "");
        ["held", "free"].iter().for_each(|agent| _ = session.file(agent, "Write", "src/a").passed());
        sandbox.sh(&format!("cd {}; {damage}", session.folder().display()));
        session.file("held", "Write", "src/a").denied(cause);
        assert!(session.file("main", "Write", "a").denial().is_none(), "{damage}");
        assert!(session.file("free", "Write", "a").denial().is_none(), "{damage}");
    }
}

#[test]
fn a_lost_key_is_not_made_again_and_no_terms_are_dropped() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("unbound", "write = []");
    fs::remove_file(sandbox.state.join("key")).unwrap();
    session.file("main", "Write", "a").warned("is missing");
    session.file("unbound", "Read", "a").denied("is missing");
    session.ask("main", "Agent", json!({"prompt": block("write = []")})).denied("is missing");
    session.ask("main", "Agent", json!({"prompt": "Go."})).warned("is missing");
    assert!(!sandbox.state.join("key").exists());
    sandbox.sdc(&["audit", "--verify"]).exits(1).says("key that is not at hand");
    sandbox.sdc(&["doctor"]).exits(1).says("is missing");
    session.env("SDC_CONTRACT", "ci.json").file("main", "Read", "a").denied("cannot be checked");
}

#[test]
fn a_broken_policy_stops_new_agents_and_keeps_the_last_good_terms() {
    let sandbox = Sandbox::new();
    sandbox.policy("[main]\nwrite = 'docs'\n[subagents]\nwrite = 'src'");
    let session = Session::new(&sandbox).with_agent("a", "");
    sandbox.policy("[main]\n\nwirte = []");
    session.launch("main", "b", "").reply.denied("sdc.toml:3: `wirte`");
    session.send("SessionStart", "main", json!({})).warned("sdc.toml:3");
    for (agent, inside) in [("main", "docs/a"), ("a", "src/a")] {
        session.file(agent, "Write", inside).passed();
        session.file(agent, "Write", "a").denied("OUT_OF_SCOPE_WRITE");
    }
}

#[test]
fn an_unreadable_event_is_refused_unless_it_is_plainly_the_main_agents() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    let cut = |agent| {
        session
            .event("PreToolUse", agent, json!({"tool_name": "Write", "tool_input": {"content": "abc"}}))
            .to_string()
            .replace("abc\"}}", "")
    };
    for event in ["", "not json", "[]", "{}", r#"{"hook_event_name": "PreToolUse""#, &cut("a")] {
        run(&mut session.command(), event).exits(2).says("malformed");
    }
    run(&mut session.command(), cut("main")).ok().says("systemMessage");
    let session = session.with_agent("a", "write = 'src'");
    session.ask("a", "Write", json!("text")).denied("not an object");
    let odd = session
        .event("PreToolUse", "a", json!({"tool_name": "Bash", "tool_input": {"command": "rm HALF"}}))
        .to_string();
    run(&mut session.command(), odd.replace("HALF", "\\ud800")).ok().says("OUT_OF_SCOPE_WRITE");
}

#[test]
fn hostile_ids_stay_inside_the_state_and_lose_no_record() {
    let sandbox = Sandbox::new();
    sandbox.policy("[subagents]\nwrite = []");
    for id in ["../../../escape", "/tmp/escape", "a\0b", "..", &"x".repeat(5000), "\x1b[2J\n"] {
        let mut session = Session::new(&sandbox);
        session.id = id.into();
        session
            .send(
                "PreToolUse",
                "main",
                json!({"tool_name": "Agent", "tool_use_id": id, "tool_input": {"prompt": "Go"}}),
            )
            .passed();
        session.file(id, "Write", "a").denied("OUT_OF_SCOPE_WRITE");
        assert_eq!(sandbox.audited(id)["denial_count"], 1);
        assert!(!sandbox.sdc(&["audit"]).ok().stdout.contains(['\x1b', '\0']));
    }
    assert!(!sandbox.sh("find .. -name '*escape*'").contains("escape"));
    assert_eq!(sandbox.sh("find $SDC_HOME -perm /077"), "");
}

#[test]
fn the_log_holds_no_content_and_no_secret() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "");
    session.write("a", "x", "file-body");
    session.run("a", "cat > y <<EOF\nheredoc-body\nEOF");
    session.bash("a", "API_TOKEN=hunter2hunter2 deploy --password hunter2hunter2");
    let log = sandbox.read(session.log());
    assert!(
        log.contains("deploy")
            && !["file-body", "heredoc-body", "hunter2"].iter().any(|text| log.contains(text)),
        "{log}"
    );
}
