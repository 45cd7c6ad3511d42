//! The hook's answers where several of the engine's parts meet.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::Session;

/// A session in which sdc cannot read the contract of `child`, whom `parent` started.
fn with_damaged_child(sandbox: &Sandbox) -> Session<'_> {
    let session = Session::new(sandbox).with_agent("parent", "write = 'src'");
    let launch = session.launch("parent", "child", "write = 'src/a'");
    let contract = format!("contracts/{}.json", launch.event["tool_use_id"].as_str().unwrap());
    session.file("child", "Read", "a").passed();
    sandbox.write(session.folder().join(contract), "damaged");
    session
}

#[test]
fn when_sdc_fails_an_agent_can_still_tell_its_parent() {
    let sandbox = Sandbox::new();
    let session = with_damaged_child(&sandbox);
    session.file("child", "Read", "a").denied("BAD_SIGNATURE");
    session.ask("child", "ToolSearch", json!({"query": "select:SendMessage"})).warned("sdc doctor");
    session
        .ask("child", "SendMessage", json!({"to": "parent", "message": "sdc failed"}))
        .warned("sdc doctor");
    session
        .ask("child", "SendMessage", json!({"to": "stranger", "message": "Do it"}))
        .denied("BAD_SIGNATURE");
}

#[test]
fn a_failure_is_logged_whatever_the_project_is_called() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.root.join("lock");
    std::fs::create_dir(&sandbox.project).unwrap();
    let session = with_damaged_child(&sandbox);
    session.file("child", "Read", "a").denied("BAD_SIGNATURE");
    assert_eq!(session.records().last().unwrap()["code"], "BAD_SIGNATURE");
}

#[test]
fn a_policy_that_observes_does_not_weaken_the_sessions_contract() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("mode = 'observe'\n[subagents]\nwrite = []");
    sandbox.write("ci.toml", "forbid = '.env'\nforbid_text = 'hunter[0-9]'");
    sandbox.sdc(&["encode", "--task", "ci", "--terms", "ci.toml", "--output", "ci.json"]).ok();
    let session = Session::new(&sandbox).env("SDC_CONTRACT", "ci.json").with_agent("a", "");
    for agent in ["main", "a"] {
        session.bash(agent, "echo hunter2 > x").denied("FORBID_ARG");
        let grep = session.start(agent, "Grep", json!({"pattern": "A", "output_mode": "content"}));
        let found =
            grep.finish(json!({"mode": "content", "content": ".env:1:A=secret\nREADME.md:1:A hunter2"}));
        let shown = found.specific("updatedToolOutput").to_string();
        assert!(
            shown.contains("README.md") && !shown.contains("secret") && !shown.contains("hunter2"),
            "{shown}"
        );
    }
}

#[test]
fn a_write_after_the_check_leaves_must_run_unmet() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("check", "true");
    let terms = "must_run = 'Bash(sh check)'";
    let session = Session::new(&sandbox).with_agent("a", terms).with_agent("parent", terms);
    session.run("a", "sh check && echo broken > src/x");
    session.stop("a", "Done").sent_back("sh check");

    session.run("parent", "sh check");
    session.launch("parent", "child", "").reply.passed();
    session.write("child", "src/y", "broken");
    session.stop("child", "Done");
    session.stop("parent", "Done").sent_back("sh check");
    session.run("parent", "sh check");
    assert!(session.stop("parent", "Done").0["decision"].is_null());
}

#[test]
fn deleting_a_file_does_not_meet_must_write() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("tests/test_old.py", "pass");
    let session = Session::new(&sandbox).with_agent("a", "must_write = 'tests/**'");
    session.run("a", "rm tests/test_old.py");
    session.stop("a", "Done").sent_back("tests/**");
    session.write("a", "tests/test_new.py", "pass");
    assert!(session.stop("a", "Done").0["decision"].is_null());
}

#[test]
fn forbidden_text_and_what_is_printed_to_a_file_stay_out_of_the_log() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src'\nforbid_text = 'hunter[0-9]'");
    session.file("a", "Write", "docs/hunter2.md").denied("OUT_OF_SCOPE_WRITE");
    session.bash("a", "touch src/hunter3").denied("FORBID_ARG");
    session.bash("a", "./hunter4").denied("FORBID_ARG");
    session.run("a", "printf 'first body' > src/f; echo second body | tee src/g");
    session.run("a", "for l in 'third body'; do echo $l >> src/f; done");
    let log = sandbox.read(session.log());
    for hidden in ["hunter2", "hunter3", "hunter4", "first body", "second body", "third body"] {
        assert!(!log.contains(hidden), "{hidden} is in {log}");
    }
    assert!(log.contains("printf") && log.contains("src/f"));
}
