//! What follows from the user's answer under `out_of_scope = "ask"`. A call that they agree to runs, and
//! one that they refuse has no further event.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::{Session, Started};
use crate::{hidden_write, session};

const TERMS: &str = "write = 'src/auth'\nout_of_scope = 'ask'";

#[track_caller]
fn asked<'a>(session: &'a Session, tool: &str, input: Value) -> Started<'a> {
    let started = session.start("a", tool, input);
    assert_eq!(started.reply.specific("permissionDecision"), "ask", "{}", started.reply.0);
    started
}

#[track_caller]
fn asked_to_write<'a>(session: &'a Session, path: &str) -> Started<'a> {
    asked(session, "Write", json!({"file_path": session.cwd.join(path), "content": "agreed\n"}))
}

#[track_caller]
fn agree_to_command(session: &Session, command: &str) {
    let started = asked(session, "Bash", json!({"command": command}));
    session.sandbox.sh(command);
    started.finish(json!({}));
}

fn breaches(session: &Session) -> Vec<String> {
    let records = session.records();
    let changes = records.iter().flat_map(|record| record["changes"].as_array()).flatten();
    changes
        .filter(|change| !change["breach"].is_null())
        .map(|change| change["path"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_write_that_the_user_agreed_to_is_no_breach_and_no_lasting_right() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", TERMS);
    let started = asked_to_write(&session, "README.md");
    sandbox.write("README.md", "agreed\n");
    assert!(started.finish(json!({})).0.is_null());
    agree_to_command(&session, "rm -r src/billing");
    assert_eq!(sandbox.sdc(&["status"]).stdout, "1 running\n");
    sandbox.sdc(&["audit", "--strict"]).ok().says("README.md");

    asked_to_write(&session, "README.md");
    session.run("a", &hidden_write(&sandbox, "README.md"));
    assert_eq!(breaches(&session), ["README.md"]);
}

#[test]
fn a_script_in_an_agreed_command_may_write_only_what_was_asked_about() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", TERMS);
    let [named, beside, beneath] =
        ["README.md", "src/billing/pay.py", "made/inside"].map(|path| hidden_write(&sandbox, path));
    agree_to_command(
        &session,
        &format!("mkdir made && echo a > README.md && {named} && {beside} && {beneath}"),
    );
    let mut breaches = breaches(&session);
    breaches.sort();
    assert_eq!(breaches, ["made/inside", "src/billing/pay.py"]);
}

#[test]
fn a_write_that_the_user_refused_gives_no_right() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", TERMS);
    asked_to_write(&session, "README.md");
    session.run("a", &hidden_write(&sandbox, "README.md"));
    asked(&session, "Bash", json!({"command": "make > src/billing/pay.py"}));
    session.run("a", &hidden_write(&sandbox, "src/billing/pay.py"));
    session.stop("a", "Done.");
    assert_eq!(breaches(&session), ["README.md", "src/billing/pay.py"]);
    sandbox.sdc(&["audit", "--strict"]).exits(1);
}

#[test]
fn a_call_that_another_hook_sends_out_of_scope_was_never_agreed_to() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", TERMS);
    let mut started =
        session.start("a", "Write", json!({"file_path": sandbox.path("src/auth/x"), "content": "x"}));
    started.reply.passed();
    started.event["tool_input"]["file_path"] = json!(sandbox.path("elsewhere"));
    sandbox.write("elsewhere", "x");
    started.finish(json!({})).told("rewritten after it was judged");
    assert_eq!(breaches(&session), ["elsewhere"]);

    // One that is rewritten and still does what was asked about is the call that the user agreed to.
    let mut started = asked(&session, "Bash", json!({"command": "echo a > README.md"}));
    started.event["tool_input"]["command"] = json!("nice echo a > README.md");
    sandbox.write("README.md", "a\n");
    assert!(started.finish(json!({})).0.is_null());
    assert_eq!(breaches(&session), ["elsewhere"]);
}

#[test]
fn a_search_that_the_user_agreed_to_is_shown_without_what_is_forbidden() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("notes/a.md", "word\n");
    sandbox.write("notes/.env", "word\n");
    let session =
        session(&sandbox, "s").with_agent("a", "read = 'src'\nforbid = '.env'\nout_of_scope = 'ask'");
    let found = json!({"mode": "content", "content": "notes/a.md:1:word\nnotes/.env:1:word"});
    let agreed = asked(&session, "Grep", json!({"pattern": "word", "path": sandbox.path("notes")}));
    assert_eq!(agreed.finish(found.clone()).specific("updatedToolOutput")["content"], "notes/a.md:1:word");

    let unasked = session.start("a", "Grep", json!({"pattern": "word"}));
    unasked.reply.passed();
    unasked.finish(found).told("withheld 2 lines");
}
