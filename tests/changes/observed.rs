use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::{FIXTURE_TERMS, Session, each, shell_cases};

#[test]
#[ignore = "needs python3, perl and make"]
fn each_hidden_case_is_a_breach_that_revert_undoes_exactly() {
    let more = [
        "sh -c \"$(echo 'chmod +x README.md; ln -sf x Makefile; exit 3' | cat -)\"",
        "python3 -c \"import shutil; shutil.rmtree('docs'); open('docs', 'w')\"",
        "python3 -c \"import os; os.remove('Makefile'); os.makedirs('Makefile/a'); open('Makefile/a/b', 'w')\"",
    ];
    for command in shell_cases("hidden").iter().map(String::as_str).chain(more) {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh("chmod 600 docs/guide.md; chmod 750 src/billing/pay.py; printf 'a\\r\\nb\\n' > README.md; echo '* text=auto' > .gitattributes");
        let (before, git) = (sandbox.files(), sandbox.sh("find .git -type f | sort | xargs sha256sum"));
        let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
        // From a file, since the hook can read some of these off the line and deny them.
        sandbox.write(sandbox.tmp.join("case"), command);
        let reply = session.run("a", "bash \"$TMPDIR/case\"");
        let outside = |changed: Vec<String>| {
            changed.into_iter().filter(|path| !path.starts_with("src/auth/")).collect::<Vec<_>>()
        };
        let (breached, inside) =
            (outside(sandbox.changed_since(&before)), sandbox.changed_since(&before).len());
        reply.told(&breached[0]).told("Did your command do that?");
        assert_eq!(sandbox.audited("a")["breaches"], json!(breached), "{command}");
        sandbox.sdc(&["audit", "--strict"]).exits(1);
        sandbox.sdc(&["revert", "a", "--out-of-scope"]).ok();
        assert_eq!(outside(sandbox.changed_since(&before)), [""; 0], "{command}");
        assert_eq!(sandbox.changed_since(&before).len(), inside - breached.len());
        assert_eq!(sandbox.sh("find .git -type f | sort | xargs sha256sum"), git);
    }
}

#[test]
#[ignore = "needs python3, perl and make"]
fn no_allowed_case_is_a_breach() {
    for command in shell_cases("allow") {
        let sandbox = Sandbox::with_fixture();
        let (before, session) = (sandbox.files(), Session::new(&sandbox).with_agent("a", FIXTURE_TERMS));
        assert!(session.run("a", &command).0.is_null(), "{command}");
        let mut changed = sandbox.changed_since(&before);
        changed.retain(|path| !path.starts_with("target/"));
        assert_eq!(each(&sandbox.audited("a")["files"], "path"), changed, "{command}");
        sandbox.sdc(&["audit", "--strict"]).ok();
    }
}

#[test]
fn forbidden_and_protected_files_are_watched_and_secrets_never_copied() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("scripts/bad", "echo made-up-more >> .env; rm secrets/key.pem; echo x > .git/hooks/pre-push; git config branch.main.remote a");
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    session.run("a", "sh scripts/bad");
    assert_eq!(sandbox.audited("a")["breaches"], json!([".env", ".git/hooks/pre-push", "secrets/key.pem"]));
    let copies = sandbox.sh("cat $SDC_HOME/projects/*/history/kept/*; grep -r made-up- $SDC_HOME || true");
    assert!(copies.contains("rm secrets/key.pem"), "an untracked file is copied");
    assert!(!copies.contains("made-up-value") && !copies.contains("made-up-key"));
    sandbox.sdc(&["revert", "a"]).exits(1).says("was not kept").says("removed  .git/hooks/pre-push");
}

#[test]
fn overlapping_commands_leave_candidates_and_known_writes_stay_their_own() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox)
        .with_agent("a", FIXTURE_TERMS)
        .with_agent("b", FIXTURE_TERMS)
        .with_agent("c", "");
    let unknown = |agent| session.start(agent, "Bash", json!({"command": "make"}));
    sandbox.write("by-user", "between commands");
    let first = unknown("a");
    sandbox.write("src/auth/only-a", "");
    session.write("c", "by-c", "1");
    let second = unknown("b");
    sandbox.write("by-either", "");
    assert!(first.finish(json!({})).0.is_null());
    let mains = unknown("main");
    sandbox.write("only-main-may", "");
    mains.finish(json!({}));
    assert!(second.finish(json!({})).0.is_null());
    let files = ["a", "b", "c", "main"].map(|agent| each(&sandbox.audited(agent)["files"], "path"));
    assert_eq!(files, [vec!["src/auth/only-a"], vec![], vec!["by-c"], vec!["only-main-may"]]);
    let audit = sandbox.audit();
    assert_eq!(each(&audit["unattributed"], "path"), ["by-either"]);
    assert_eq!(audit["unattributed"][0]["candidates"], json!(["a", "b"]));
    sandbox.sdc(&["revert", "b"]).ok().says("no change to undo");
}

#[test]
fn a_background_command_is_watched_until_its_agent_ends_without_git_too() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir vendor && git init -q vendor/lib && echo 1 > vendor/lib/a");
    let session = Session::new(&sandbox).with_agent("a", "write = 'src'");
    session
        .start("a", "Bash", json!({"command": "make", "run_in_background": true}))
        .finish(json!({"backgroundTaskId": "t"}));
    session.file("a", "Read", "x");
    sandbox.write("vendor/lib/a", "2\n");
    session.stop("a", "done");
    assert_eq!(sandbox.audited("a")["breaches"], json!(["vendor/lib/a"]));
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("vendor/lib/a"), "1\n");
}

#[test]
fn a_later_session_starts_from_the_earlier_index_and_blames_nobody_for_the_gap() {
    let sandbox = Sandbox::with_fixture();
    Session::new(&sandbox).with_agent("a", "").run("a", "make build");
    sandbox.write("README.md", "the user's");
    let mut later = Session::new(&sandbox);
    later.id = "s2".into();
    later.with_agent("b", "").run("b", "./scripts/gen.sh");
    assert_eq!(each(&sandbox.audited("b")["files"], "path"), ["docs/guide.md"]);
}

#[test]
fn a_call_that_got_past_the_verdict_is_flagged() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    session
        .start("a", "Bash", json!({"command": "rm README.md"}))
        .finish(json!({}))
        .told("a denied call ran anyway");
    let mut call = session.start("a", "Write", json!({"file_path": "src/auth/a", "content": "rewritten"}));
    call.event["tool_input"]["file_path"] = "README.md".into();
    sandbox.write("README.md", "rewritten");
    call.finish(json!({"type": "update", "originalFile": "# Readme\n"}))
        .told("rewritten after it was judged")
        .told("BREACH");
    let mut call = session.start("a", "Read", json!({"file_path": "README.md"}));
    call.event["tool_input"]["file_path"] = ".env".into();
    assert!(
        call.finish(json!({"file": {"content": "TOKEN=x"}}))
            .specific("updatedToolOutput")
            .to_string()
            .contains("withheld")
    );
    assert_eq!(sandbox.audited("a")["flags"].as_array().unwrap().len(), 3);
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("README.md"), "# Readme\n");
}

#[test]
fn revert_leaves_what_others_built_on_and_can_be_undone() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "").with_agent("b", "");
    for (agent, path) in
        [("a", "new/own"), ("a", "later"), ("b", "later"), ("a", "mixed"), ("b", "mixed"), ("a", "mixed")]
    {
        session.write(agent, path, agent);
    }
    session.run("a", "rm -r docs");
    session.send("SessionEnd", "main", json!({}));
    let done = sandbox.files();
    sandbox.sdc(&["revert", "a", "--dry-run"]).exits(1).says("would be restored docs/draft.md");
    assert_eq!(sandbox.files(), done);
    let result = sandbox
        .sdc(&["revert", "a", "--json"])
        .exits(1)
        .says("changed since")
        .says("in conflict with agent b")
        .json();
    assert_eq!(sandbox.changed_since(&done), ["docs/draft.md", "docs/guide.md", "new/own"]);
    assert!(!sandbox.path("new").exists());
    sandbox.sdc(&["revert", result["undo"].as_str().unwrap()]).ok();
    assert_eq!(sandbox.files(), done);
    sandbox.sdc(&["revert", "a"]).says("restored docs/guide.md");
    sandbox.sdc(&["audit", "--verify"]).ok().says(", sealed");
    sandbox.sdc(&["revert", "nobody"]).exits(2).says("no agent nobody");
}
