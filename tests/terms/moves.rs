//! Every move of a ref is recorded with its old value, and can be put back.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::{ADD_WORKTREE, ORIGIN, in_worktree};

/// A command whose effects sdc cannot see.
const SCRIPT: &str = "cat ../script | sh";

fn moves_of(session: &Session, agent: &str) -> Vec<Value> {
    let records =
        session.records().into_iter().filter(|record| record["event"] == "Refs" && record["agent"] == agent);
    records.flat_map(|record| record["refs"].as_array().unwrap().clone()).collect()
}

/// Each move as `kind name subjects`, with `?` if it is inferred.
fn summary(session: &Session, agent: &str) -> Vec<String> {
    let line = |moved: &Value| {
        let commits = moved["commits"].as_array().into_iter().flatten();
        let subjects: String =
            commits.map(|commit| format!(" {}", commit["subject"].as_str().unwrap())).collect();
        let doubt = if moved["inferred"] == true { "?" } else { "" };
        let name = moved["name"].as_str().unwrap().replace(session.sandbox.root.to_str().unwrap(), "");
        format!("{} {name}{subjects}{doubt}", moved["kind"].as_str().unwrap())
    };
    moves_of(session, agent).iter().map(line).collect()
}

#[test]
fn a_scripts_moves_are_recorded_for_any_agent() {
    for agent in ["main", "a"] {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh("git branch old; git stash push -qm theirs; git pack-refs --all");
        let start = sandbox.sh("git rev-parse HEAD");
        sandbox
            .write("../script", "git branch -qD old; git stash clear; git commit -q --allow-empty -m made");
        let session = Session::new(&sandbox).with_agent("a", "");
        session.run(agent, SCRIPT);
        let expected = ["ref refs/heads/main made?", "ref refs/heads/old?", "stash On main: theirs?"];
        assert_eq!(summary(&session, agent), expected);
        assert_eq!(moves_of(&session, agent)[1]["from"], start.trim());
    }
}

#[test]
fn calls_that_overlap_each_get_their_own_moves() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "").with_agent("b", "").with_agent("c", "");
    let commit = |message| format!("git commit -q --allow-empty -m {message}");
    let start = |agent, command: &str| session.start(agent, "Bash", json!({"command": command}));
    let calls = [start("c", "make"), start("a", &commit("one")), start("b", &commit("two"))];
    sandbox.sh(&format!("{}; {}", commit("two"), commit("one")));
    calls.iter().for_each(|call| drop(call.finish(json!({}))));
    assert_eq!(summary(&session, "a"), ["ref refs/heads/main one"]);
    assert_eq!(summary(&session, "b"), ["ref refs/heads/main two"]);
    assert_eq!(summary(&session, "c"), [""; 0]);
}

#[test]
fn the_users_moves_are_nobodys() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(ADD_WORKTREE);
    let session = in_worktree(&sandbox, "write = '**'");
    session.run("a", "make -v || true");
    sandbox.sh("git branch between");

    let testing = session.start("a", "Bash", json!({"command": "make test"}));
    sandbox.sh("git commit -qam 'in the main checkout'; git worktree add -q .claude/worktrees/w2");
    testing.finish(json!({}));

    // While the prompt for the agent's own commit is open.
    let committing = session.start("a", "Bash", json!({"command": "git commit --allow-empty -m mine"}));
    sandbox.sh("cd .claude/worktrees/w1; git commit -q --allow-empty -m 'by hand'; git commit -q --allow-empty -m mine");
    committing.finish(json!({}));

    // This one is refused, so no event ends it.
    session.bash("a", "make release").passed();
    sandbox.sh("git tag by-hand");
    session.run("a", "make -v || true");
    session.stop("a", "done");
    assert_eq!(summary(&session, "a"), ["ref refs/heads/worktree-w1 mine"]);
}

#[test]
fn what_is_pulled_was_not_made() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(&format!("git commit -qam all; {ORIGIN}; git clone -q -b main ../origin.git ../other"));
    sandbox.sh("cd ../other; git -c user.name=O -c user.email=o@example.com commit -q --allow-empty -m theirs; git tag v9; git push -q --tags origin main");
    let session = Session::new(&sandbox).with_agent("a", "write = '**'");
    session.run("a", "git pull -q --ff-only");
    let expected = ["ref refs/heads/main", "fetched refs/tags/v9", "fetched refs/remotes/origin/main"];
    assert_eq!(summary(&session, "a"), expected);
    session.bash("a", "git reset HEAD~").denied("theirs");
}

#[test]
fn a_background_commands_moves_are_recorded_when_its_agent_stops() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "");
    let started = session.start("a", "Bash", json!({"command": "make release", "run_in_background": true}));
    started.finish(json!({"backgroundTaskId": "t1"}));
    sandbox.sh("git tag v1");
    session.stop("a", "done");
    assert_eq!(summary(&session, "a"), ["ref refs/tags/v1?"]);
}

#[test]
fn a_secret_in_a_message_is_not_logged() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("../script", "git commit -q --allow-empty -m 'key is ACME-1234'");
    let session = Session::new(&sandbox).with_agent("a", "forbid_text = 'ACME-\\d+'");
    session.run("a", SCRIPT);
    assert_eq!(summary(&session, "a"), ["ref refs/heads/main key is [masked by sdc]?"]);
}

#[test]
fn git_is_not_run_while_nothing_moves() {
    let sandbox = Sandbox::with_fixture();
    // A stamp is trusted only once it is older than the file system's tick.
    sandbox.sh("find .git -exec touch -t 202001010000 {} +");
    Session::new(&sandbox).start("main", "Bash", json!({"command": "make"})).finish(json!({}));

    let trace = sandbox.root.join("trace");
    let session = Session::new(&sandbox).env("GIT_TRACE", trace.to_str().unwrap());
    session.bash("main", "true").passed();
    for command in ["make test", "git status", "git add -A", "git commit -m x", "git push"] {
        session.start("main", "Bash", json!({"command": command})).finish(json!({}));
    }
    assert!(!trace.exists(), "{}", sandbox.read(&trace));
    session.run("main", "git branch new");
    assert!(trace.exists());
}
