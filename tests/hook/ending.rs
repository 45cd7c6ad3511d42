use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::Session;

#[test]
fn a_wrong_answer_is_sent_back_twice_and_then_recorded() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox)
        .with_agent("a", "output = { n = 'int' }")
        .with_agent("b", "output = { n = 'int' }");
    session.stop("a", r#"{"n": "one"}"#).sent_back("OUTPUT_SCHEMA_MISMATCH");
    session.stop("a", r#"{"n": "one"}"#).sent_back("whole answer");
    assert!(session.stop("a", r#"{"n": "one"}"#).0.is_null());
    assert_eq!(sandbox.audited("a")["unmet"][0]["code"], "OUTPUT_SCHEMA_MISMATCH");
    assert!(session.stop("b", "Here:\n```json\n{\"n\": 1}\n```").0.is_null());
}

#[test]
fn a_report_that_is_handed_back_is_checked_instead_of_the_last_words() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "output = { n = 'int' }");
    session.ask("a", "SubagentHandback", json!({"message": "{\"n\": []}"})).denied("OUTPUT_SCHEMA_MISMATCH");
    session.ask("a", "SubagentHandback", json!({"message": "{\"n\": 1}"})).passed();
    assert!(session.stop("a", "Bye").0.is_null());
}

#[test]
fn must_run_needs_its_own_success_after_the_last_write() {
    for (steps, met) in [
        (&["echo 1 > a", "sh ok"][..], true),
        (&["echo 1 > a && cd . && timeout 9 sh ok > /dev/null"], true),
        (&["echo 1 > a", "set -o pipefail; sh ok | tail"], true),
        (&["echo 1 > a", "sh ok || exit 1"], true),
        (&["echo 1 > a", "cd . || exit; sh ok || exit $?\necho done"], true),
        (&["echo 1 > a", "sh ok && ls || { echo failed >&2; exit 2; }; echo done"], true),
        (&["echo 1 > a", "if ! sh ok; then echo failed; exit 1; fi; echo done"], true),
        (&["echo 1 > a", "bash -c 'set -eu; sh ok; echo done'"], true),
        (&["echo 1 > a", "echo ok | xargs -r sh"], true),
        (&["echo 1 > a", "echo -n | xargs -r sh missing"], false),
        (&["echo 1 > a", "sh missing || exit 0"], false),
        (&["echo 1 > a", "(sh missing || exit 1); true"], false),
        (&["echo 1 > a", "bash -c 'sh missing || exit 1'; true"], false),
        (&["echo 1 > a", "test -f a && exit 0; sh missing"], false),
        (&["echo 1 > a", "bash -ec 'sh missing && true; true'"], false),
        (&["echo 1 > a", "bash -ec '{ sh missing; true; } && true'"], false),
        // Claude Code runs `eval LINE && pwd`, in which `set -e` does nothing.
        (&["echo 1 > a", "set -e; sh ok; echo done"], false),
        (&["sh ok"], false),
        (&["sh ok", "echo 1 > a"], false),
        (&["echo 1 > a", "sh ok", "bash edit"], false),
        (&["echo 1 > a", "sh ok | tail"], false),
        (&["echo 1 > a", "sh ok; true"], false),
        (&["echo 1 > a", "true || sh ok"], false),
        (&["echo 1 > a", "sh ok &"], false),
        (&["echo 1 > a", "sh missing"], false),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sh("echo true > ok; echo 'echo 2 >> a' > edit");
        let session = Session::new(&sandbox).with_agent("a", "must_write = 'a'\nmust_run = 'Bash(sh *)'");
        steps.iter().for_each(|step| _ = session.run("a", step));
        assert_eq!(session.stop("a", "done").0.is_null(), met, "{steps:?}");
    }
}

#[test]
fn must_write_needs_a_file_that_is_not_as_it_was() {
    for (steps, met) in [
        (&["echo x >> tests/auth/test_login.py"][..], true),
        (&["touch tests/new.py"], true),
        (&["echo x >> tests/auth/test_login.py", "git checkout tests"], false),
        (&["sed -i.bak s/zzz/y/ tests/auth/test_login.py && rm tests/auth/*.bak"], false),
        (&["touch tests/auth/test_login.py"], false),
    ] {
        let sandbox = Sandbox::with_fixture();
        let session = Session::new(&sandbox).with_agent("a", "must_write = 'tests/**'");
        steps.iter().for_each(|step| _ = session.run("a", step));
        assert_eq!(session.stop("a", "done").0.is_null(), met, "{steps:?}");
    }
}

#[test]
fn must_write_is_met_by_a_file_that_has_no_history() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("echo reports >> .gitignore; mkdir reports; echo old > reports/a.md; touch -t 202001010000 reports/a.md");
    let temporary = sandbox.tmp.join("report.md").display().to_string();
    let mut session = Session::new(&sandbox);
    for (agent, path) in [("a", "reports/a.md"), ("b", "target/report.md"), ("c", &temporary)] {
        session = session.with_agent(agent, &format!("must_write = '{path}'"));
        // A call that the user refuses writes nothing.
        session.file(agent, "Write", path).passed();
        session.stop(agent, "done").sent_back("UNMET");
        session.write(agent, path, "report\n");
        assert!(session.stop(agent, "done").0.is_null(), "{path}");
    }
}

#[test]
fn each_kind_of_parent_gets_its_receipt() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    let (front, back) = (session.launch("main", "front", "write = 'a'"), session.launch("main", "back", ""));
    assert!(back.finish(json!({"status": "async_launched", "agentId": "back"})).0.is_null());
    session.write("front", "a", "1\n2\n");
    session.file("front", "Write", "b").denied("OUT_OF_SCOPE_WRITE");
    session.stop("front", "done");
    front
        .finish(json!({"status": "completed", "agentId": "front"}))
        .told("a (new, +2 -0)")
        .told("Denied 1 call");

    session.launch("back", "nested", "").finish(json!({"status": "async_launched", "agentId": "nested"}));
    session.write("nested", "c", "1\n");
    session.stop("nested", "done");
    session.run("back", "true").told("receipt for agent nested");
    session.stop("back", "done");
    session
        .send("UserPromptSubmit", "main", json!({"prompt": "<task-id>back</task-id>"}))
        .told("changed nothing")
        .told("Beneath it, agent nested");
}

#[test]
fn unknown_events_and_the_clients_own_agents_are_ignored() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    assert!(session.send("SomethingNew", "main", json!({"novel": [1]})).0.is_null());
    assert!(!sandbox.state.exists());
    session.launch("main", "a", "write = []");
    assert!(session.send("SubagentStop", "internal", json!({"agent_type": ""})).0.is_null());
    session.env("SDC_DISABLE", "1").file("a", "Write", "x").passed();
}
