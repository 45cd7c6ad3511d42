//! An agent that the client moves, kills or runs apart. tests/interactive has the real client do the same.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::hook::{Reply, Session, block};
use crate::support::{SDC, Sandbox, run};

const OUTSIDE: &str = "OUT_OF_SCOPE_WRITE";

/// Another session of the same client process.
fn next<'a>(sandbox: &'a Sandbox, id: &str) -> Session<'a> {
    let mut session = Session::new(sandbox).env("CLAUDE_PID", &std::process::id().to_string());
    session.id = id.into();
    session
}

fn notified(session: &Session, task: &str, status: &str) -> Reply {
    let prompt = format!("<task-notification><task-id>{task}</task-id><status>{status}</status>");
    session.send("UserPromptSubmit", "main", json!({"prompt": prompt}))
}

fn main_stops(session: &Session, tasks: Value) -> Reply {
    session.send("Stop", "main", json!({"last_assistant_message": "", "background_tasks": tasks}))
}

fn outcomes(session: &Session) -> Vec<String> {
    session.records().iter().filter_map(|record| record["outcome"].as_str().map(String::from)).collect()
}

#[test]
fn an_agent_is_found_from_any_session_even_before_its_first_call() {
    let sandbox = Sandbox::new();
    let first = Session::new(&sandbox).with_agent("a", "write = 'src'\nmax_calls = 2");
    next(&sandbox, "s2").write("a", "src/one", "");
    next(&sandbox, "s3").file("a", "Write", "two").denied(OUTSIDE);
    next(&sandbox, "s3").write("a", "src/two", "");
    first.file("a", "Write", "src/three").denied("max_calls");
    let audit = sandbox.sdc(&["audit", "--all", "--json"]).ok().json();
    assert_eq!(audit["sessions"].as_array().unwrap().len(), 1);
}

#[test]
fn the_new_main_agent_amends_a_moved_child_and_its_grandchild_stays_beneath_it() {
    let sandbox = Sandbox::new();
    let first = Session::new(&sandbox).with_agent("a", "write = 'src'");
    first.write("a", "src/one", "");
    let second = next(&sandbox, "s2");
    second
        .ask("main", "SendMessage", json!({"to": "a", "message": block("add_write = 'docs'")}))
        .told("amended");
    second.write("a", "docs/two", "");

    let call = json!({"tool_name": "Agent", "tool_use_id": "nested", "tool_input": {"prompt": "Go."}});
    second.send("PreToolUse", "a", call).passed();
    second.send("SubagentStart", "b", json!({}));
    second.meta("b", json!({"toolUseId": "nested"}));
    second.file("b", "Write", "three").denied("inherited");
    assert!(second.records().iter().all(|record| record["agent"] == "main"));
}

#[test]
fn moving_does_not_restart_the_clock() {
    let sandbox = Sandbox::new();
    let first = Session::new(&sandbox).with_agent("a", "max_minutes = 5");
    first.send("SubagentStart", "a", json!({}));
    first.bash("a", "true").passed();
    let started = || {
        let tally: Value = serde_json::from_str(&sandbox.read(first.folder().join("tallies/a"))).unwrap();
        tally["body"]["started"].as_str().unwrap().to_owned()
    };
    let before = started();
    next(&sandbox, "s2").send("SubagentStart", "a", json!({}));
    assert_eq!((started(), outcomes(&first)), (before, vec!["interrupted".into()]));
}

#[test]
fn only_the_session_that_an_agent_runs_in_can_miss_it() {
    let sandbox = Sandbox::new();
    let first = next(&sandbox, "s1").with_agent("a", "must_write = 'report'");
    first.write("a", "draft", "");
    first.send("SessionEnd", "main", json!({"reason": "clear"}));
    let second = next(&sandbox, "s2");
    second.send("SessionStart", "main", json!({"source": "clear"}));

    main_stops(&first, json!([])).passed();
    main_stops(&second, json!([{"id": "a", "type": "subagent"}])).passed();
    second.send("Stop", "main", json!({"last_assistant_message": "lists nothing"})).passed();
    main_stops(&second, json!([{"id": "b1", "type": "shell", "command": "x"}]))
        .warned("was stopped: 1 term unmet. Run `sdc audit --agent a --session s1`");
    second.send("UserPromptSubmit", "main", json!({"prompt": "Well?"})).told("Unmet:");
    sandbox.sdc(&["audit", "--verify", "--session", "s1"]).ok().says(", sealed");
}

#[test]
fn an_agent_inside_a_listed_task_is_not_taken_for_killed() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "");
    session.launch("a", "b", "must_write = 'report'").reply.passed();
    session.write("b", "draft", "");
    main_stops(&session, json!([{"id": "a", "type": "subagent"}])).passed();
    notified(&session, "a", "killed").told("It was stopped before");
    main_stops(&session, json!([])).warned("\"task of b\" was stopped: 1 term unmet");
}

#[test]
fn a_refused_call_is_closed_once_and_given_back() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "max_calls = 2\nmax_files = 1");
    let refuse = |path: &str| {
        let call = session.start("a", "Write", json!({"file_path": sandbox.path(path)}));
        call.reply.passed();
        for _ in 0..2 {
            session.send("PostToolBatch", "a", json!({"tool_calls": [call.event]})).passed();
        }
    };
    refuse("one");
    session.write("a", "two", "");
    refuse("two");
    session.file("a", "Write", "three").denied("max_files");
    assert_eq!(outcomes(&session), ["refused", "ok", "refused"]);
}

#[test]
fn a_notice_is_shown_once_and_again_only_if_there_is_more_to_tell() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src'");
    session.file("a", "Write", "one").denied(OUTSIDE);
    session.stop("a", "Done");
    notified(&session, "a", "completed").warned("sdc: agent \"task of a\" ended: 1 call denied.");
    session.write("a", "src/two", "");
    session.stop("a", "Done again");
    notified(&session, "a", "completed").passed().told("src/two");
    session.file("a", "Write", "three").denied(OUTSIDE);
    session.stop("a", "And again");
    notified(&session, "a", "completed").warned("2 calls denied");
}

#[test]
fn a_breach_rings_the_bell_that_the_session_named() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src/auth'");
    let started = session.send("SessionStart", "main", json!({}));
    let bell = started.specific("watchPaths")[0].as_str().unwrap();
    let before = sandbox.read(bell);
    session.run("a", "./scripts/gen.sh");
    assert_ne!(sandbox.read(bell), before);
    session.send("FileChanged", "main", json!({"file_path": bell})).warned("breach: ");
    session.send("FileChanged", "main", json!({"file_path": bell})).passed();
    main_stops(&session, json!([{"id": "a", "type": "subagent"}])).warned("breach: ");
}

#[test]
fn a_workflows_agent_is_refused_if_its_prompt_is_lost_and_may_have_had_terms() {
    for (script, is_refused) in [("agent('Go')", false), ("agent('```contract')", true)] {
        let sandbox = Sandbox::new();
        let session = Session::new(&sandbox);
        session.ask("main", "Workflow", json!({"script": script})).passed();
        sandbox.write(sandbox.root.join("transcript/subagents/workflows/run/agent-w.meta.json"), "{}");
        assert_eq!(session.file("w", "Write", "one").denial().is_some(), is_refused);
    }
}

#[test]
fn an_agent_on_another_machine_is_not_said_to_be_bound() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    let remote = |terms| session.ask("main", "Agent", json!({"prompt": block(terms), "isolation": "remote"}));
    remote("").passed();
    assert!(remote("write = []").denied("another machine").specific("additionalContext").is_null());
}

#[test]
fn a_teammate_that_takes_an_earlier_ones_name_gets_its_own_terms() {
    let sandbox = Sandbox::new();
    sandbox.write("elsewhere/.keep", "");
    let lead = Session::new(&sandbox);
    let own = next(&sandbox, "its-own");
    // The hook's parent has a teammate's arguments, and has started in another folder than the lead.
    let teammate = |event: &str, fields: Value| {
        let mut client = sandbox.command("bash");
        client.args(["-c", "\"$0\" hook; true", SDC, "--agent-id", "ann@t", "--agent-name", "ann"]);
        client.args(["--parent-session-id", "s1"]).env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
        client.env("CLAUDE_PROJECT_DIR", sandbox.path("elsewhere"));
        let ran = run(&mut client, own.event(event, "main", fields).to_string());
        Reply(serde_json::from_str(&ran.stdout).unwrap_or_default())
    };
    let write = |path: &str| {
        let input = json!({"file_path": sandbox.path(path)});
        teammate("PreToolUse", json!({"tool_name": "Write", "tool_use_id": path, "tool_input": input}))
    };
    for (scope, other) in [("src", "docs"), ("docs", "src")] {
        let terms = block(&format!("write = '{scope}'\nmax_calls = 1"));
        let call = lead.start("main", "Agent", json!({"name": "ann", "prompt": terms}));
        call.finish(json!({"status": "teammate_spawned", "agentId": "ann@t"}));
        teammate("SessionStart", json!({"source": "startup"}));
        write(&format!("{other}/from-{scope}")).denied(OUTSIDE);
        write(&format!("{scope}/own")).passed();
        teammate("SessionEnd", json!({"reason": "other"}));
        main_stops(&lead, json!([])).told("sdc receipt for agent ann@t");
    }
}

#[test]
fn the_seal_waits_for_no_agent() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "");
    session.bash("a", "./unknown").passed();
    // An event of the agent's is in the middle of a comparison.
    let turn = File::open(session.folder().join("turns/a")).unwrap();
    turn.lock().unwrap();
    let mut hook = session.command().stdin(Stdio::piped()).spawn().unwrap();
    let event = session.event("SessionEnd", "main", json!({"reason": "other"}));
    hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    while !session.folder().join("audit.seal").exists() {
        assert_eq!(hook.try_wait().unwrap(), None, "it ended with no seal");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    drop(turn);
    assert!(hook.wait().unwrap().success());
    assert_eq!(outcomes(&session), ["interrupted", "killed"]);
    sandbox.sdc(&["audit", "--verify"]).ok().says(", sealed");
}
