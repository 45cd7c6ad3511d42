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
fn must_write_is_not_met_by_what_git_carried_in_or_out() {
    for (steps, met) in [
        (&["git pull -q --no-rebase . up"][..], false),
        (&["git stash"], false),
        (&["git stash", "git pull -q --no-rebase . up", "git stash pop"], false),
        (&["git pull -q --no-rebase . up", "echo more >> docs/up.md"], true),
        (&["git stash", "echo more >> docs/guide.md"], true),
        (&["git stash && bash generate && git commit -qam docs"], true),
        (&["bash generate", "git commit -qam docs", "echo more >> docs/guide.md", "git stash"], true),
    ] {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh("echo 'echo made >> docs/guide.md' > generate; git add -A; git commit -qm generate
            git switch -qc up; echo up > docs/up.md; git add docs; git commit -qm up; git switch -q -
            echo mine >> docs/guide.md");
        let session = Session::new(&sandbox).with_agent("a", "must_write = 'docs/*.md'");
        steps.iter().for_each(|step| _ = session.run("a", step));
        assert_eq!(session.stop("a", "done").0.is_null(), met, "{steps:?}");
    }
}

#[test]
fn must_write_is_not_met_by_a_change_that_a_person_has_undone() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "must_write = 'docs'");
    session.write("a", "docs/guide.md", "new\n");
    sandbox.sh("git restore docs");
    session.stop("a", "done").sent_back("UNMET");
}

#[test]
fn must_write_finds_the_ignored_and_temporary_files_that_it_asks_for() {
    for (pattern, line, met) in [
        ("out/**", "mkdir -p out/x", false),
        ("out/**", "bash generate out/x/report.md", true),
        ("out", "bash generate out/report.md", true),
        ("*.trace", "bash generate run.trace", true),
        ("{docs,out}/*.md", "bash generate out/report.md", true),
        ("out/docs/guide.md", "mkdir out; cp -r docs out/", true),
        ("out/docs/guide.md", "mkdir out; cp -a docs out/", true),
        ("TMP/report.md", "bash generate TMP/report.md", true),
        ("TMP/docs/guide.md", "cp -r docs TMP/", true),
        ("old/**", "bash generate out/report.md", false),
        // A test run leaves such files beside the work that was asked for.
        ("tests/**", "bash generate tests/__pycache__/a.pyc", false),
        ("tests/**", "bash generate tests/run.trace", false),
        ("**/*.py", "bash generate out/a.py", false),
    ] {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh(r"printf 'out/\nold/\n*.trace\n__pycache__\n' >> .gitignore
            mkdir old; touch -t 202001010000 old/report.md docs/guide.md
            echo 'mkdir -p $(dirname $1); echo made > $1' > generate");
        let placed = |text: &str| text.replace("TMP", sandbox.tmp.to_str().unwrap());
        let session = Session::new(&sandbox).with_agent("a", &format!("must_write = '{}'", placed(pattern)));
        session.run("a", &placed(line));
        assert_eq!(session.stop("a", "done").0.is_null(), met, "{pattern}: {line}");
    }
}

/// A project with scripts that check it and change it.
fn with_scripts() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("echo true > ok; echo 'echo made >> docs/guide.md' > generate");
    sandbox
}

#[test]
fn a_change_that_may_be_the_agents_meets_must_write() {
    let sandbox = with_scripts();
    let terms = "must_write = 'docs'";
    let session = Session::new(&sandbox).with_agent("a", terms).with_agent("idle", terms);
    let other = session.start("main", "Bash", json!({"command": "sh ok"}));
    session.run("a", "bash generate");
    session.ask("a", "SubagentHandback", json!({"message": "done"})).passed();
    other.finish(json!({}));
    assert!(session.stop("a", "done").0.is_null());
    session.stop("idle", "done").sent_back("UNMET");
}

#[test]
fn a_change_that_may_be_the_agents_outdates_only_its_earlier_runs() {
    // Each step runs while a script of the main agent's does.
    for (scope, steps, met) in [
        ("docs", &[("a", "bash generate")][..], false),
        ("docs", &[("child", "bash generate")], false),
        ("docs", &[("a", "bash generate"), ("a", "sh ok")], true),
        ("docs", &[("child", "bash generate"), ("a", "sh ok")], true),
        // The change may be the required command's, or is outside the agent's scope.
        ("docs", &[("a", "sh generate")], true),
        ("src", &[("a", "bash generate")], true),
    ] {
        let sandbox = with_scripts();
        let session =
            Session::new(&sandbox).with_agent("a", &format!("write = '{scope}'\nmust_run = 'Bash(sh *)'"));
        session.launch("a", "child", "").reply.passed();
        session.run("a", "sh ok");
        let other = session.start("main", "Bash", json!({"command": "sh ok"}));
        steps.iter().for_each(|(agent, line)| _ = session.run(agent, line));
        other.finish(json!({}));
        assert_eq!(session.stop("a", "done").0.is_null(), met, "{scope}: {steps:?}");
    }
}

#[test]
fn a_childs_files_count_for_its_parent_and_its_runs_do_not() {
    let sandbox = with_scripts();
    let session = Session::new(&sandbox).with_agent("a", "must_write = 'docs'\nmust_run = 'Bash(sh ok)'");
    session.launch("a", "child", "").reply.passed();
    session.run("child", "bash generate");
    session.run("child", "sh ok");
    session.stop("a", "done").sent_back("Bash(sh ok) has not succeeded");
    session.run("a", "sh ok");
    assert!(session.stop("a", "done").0.is_null());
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
