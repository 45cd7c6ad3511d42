use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::{Reply, Session, block};
use crate::{end, session};

#[track_caller]
fn is_quiet(reply: &Reply) {
    reply.told("bound contract");
    assert!(!reply.0.to_string().contains("overlaps"), "{}", reply.0);
}

#[test]
fn an_agent_of_another_session_is_warned_of_until_it_stops() {
    let sandbox = Sandbox::with_fixture();
    let first = session(&sandbox, "first").with_agent("a", "write = 'src/auth/**'");
    first.write("a", "src/auth/new.py", "x");
    let second = session(&sandbox, "second");
    let launched = second.launch("main", "b", "write = 'src/auth/*.py'");
    launched
        .reply
        .passed()
        .told("src/auth/*.py overlaps that of a running agent in session first (task of a)");
    launched.finish(json!({"agentId": "b"}));
    is_quiet(&second.launch("main", "c", "write = 'docs/**'").reply);

    first.stop("a", "Done.");
    is_quiet(&second.launch("main", "d", "write = 'src/auth/**'").reply);
}

#[test]
fn a_session_that_has_ended_or_died_is_not_warned_of() {
    let sandbox = Sandbox::with_fixture();
    end(&session(&sandbox, "ended").with_agent("a", "write = 'src'"));
    let died = session(&sandbox, "died").with_agent("b", "write = 'src'");
    sandbox.sh(&format!("touch -t 202001010000 {}", died.log().display()));
    is_quiet(&session(&sandbox, "new").launch("main", "c", "write = 'src'").reply);
}

fn started_in<'a>(sandbox: &'a Sandbox, id: &str, folder: &str) -> Session<'a> {
    let folder = sandbox.path(folder);
    let mut session = Session::new(sandbox).env("CLAUDE_PROJECT_DIR", folder.to_str().unwrap());
    session.id = id.into();
    session.cwd = folder;
    session
}

#[test]
fn scopes_are_compared_where_they_really_lie() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git worktree add -q ../other");
    started_in(&sandbox, "below", "src").with_agent("a", "write = 'auth/**'");
    started_in(&sandbox, "worktree", "../other").with_agent("b", "write = 'docs/**'");

    let top = session(&sandbox, "top");
    is_quiet(&top.launch("main", "c", "write = 'auth/**'").reply);
    is_quiet(&top.launch("main", "d", "write = 'docs/**'").reply);
    let isolated = json!({"prompt": block("write = 'src/auth/**'"), "isolation": "worktree"});
    is_quiet(&top.ask("main", "Agent", isolated));
    top.launch("main", "e", "write = 'src/auth/**'").reply.told("in session below");
}

#[test]
fn another_sessions_damaged_state_stops_no_delegation() {
    let sandbox = Sandbox::with_fixture();
    let damaged = session(&sandbox, "damaged").with_agent("a", "write = 'src'");
    sandbox.sh(&format!("for file in {}/launches/*; do echo x > $file; done", damaged.folder().display()));
    is_quiet(session(&sandbox, "new").launch("main", "b", "write = 'src'").reply.passed());
}
