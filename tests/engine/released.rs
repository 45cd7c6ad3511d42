//! What was written for the first release, and by it, works as it did.

use serde_json::{Value, json};

use crate::support::hook::Session;
use crate::support::{Sandbox, run};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/v1");

/// Asserts that `new` has every field and value of `old`. Objects may have gained fields.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(fields), Value::Object(kept)) => {
            for (name, value) in fields {
                let place = format!("{place}.{name}");
                assert_keeps(value, kept.get(name).unwrap_or_else(|| panic!("{place} is gone")), &place);
            }
        }
        (Value::Array(items), Value::Array(kept)) if items.len() == kept.len() => {
            for (at, item) in items.iter().enumerate() {
                assert_keeps(item, &kept[at], &format!("{place}[{at}]"));
            }
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn every_command_and_flag_is_still_there() {
    let sandbox = Sandbox::new();
    for line in std::fs::read_to_string(format!("{FIXTURE}/commands.txt")).unwrap().lines() {
        let mut words = line.split(' ');
        let command = words.next().unwrap();
        let help = sandbox.sdc(&[command, "--help"]).ok().stdout;
        let offered: Vec<_> = help.split([' ', ',', '\n', '[', '=']).collect();
        for flag in words {
            assert!(offered.contains(&flag), "`sdc {command}` has lost {flag}");
        }
    }
}

#[test]
fn its_stored_session_gives_the_audit_that_it_gave() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("mkdir $SDC_HOME; cp {FIXTURE}/key $SDC_HOME"));
    let session = Session::new(&sandbox);
    session.send("SessionStart", "main", json!({})).passed();
    sandbox.sh(&format!("cd {}; rm -r ./*; cp -r {FIXTURE}/session/. .", session.folder().display()));

    let mut old: Value =
        serde_json::from_slice(&std::fs::read(format!("{FIXTURE}/audit.json")).unwrap()).unwrap();
    old["sessions"][0]["log"] = json!(session.log());
    assert_keeps(&old, &sandbox.sdc(&["audit", "--json"]).ok().json(), "audit");
}

#[test]
#[ignore = "needs a build of the first release, named by SDC_TEST_RELEASED"]
fn a_session_that_it_began_is_read_continued_and_reverted() {
    let released = std::env::var("SDC_TEST_RELEASED").expect("SDC_TEST_RELEASED is not set");
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[subagents]\nforbid = '.env'");
    sandbox.write("stray.sh", "echo stray >> README.md; echo new > docs/stray.md");
    let before = sandbox.files();

    let mut session = Session::new(&sandbox);
    session.program = released.clone().into();
    session.send("SessionStart", "main", json!({"source": "startup"}));
    session.launch("main", "done", "write = 'src/billing'").reply.passed();
    session.write("done", "src/billing/pay.py", "paid\n");
    session.run("done", "sh stray.sh");
    session.file("done", "Read", ".env").denied("FORBID_ARG");
    session.stop("done", "Done");
    session
        .launch("main", "running", "write = 'src/auth'\nmax_calls = 4\nmust_run = 'Bash(ls *)'")
        .reply
        .passed();
    session.write("running", "src/auth/login.py", "first\n");
    session.launch("running", "unbound", "write = ['src/auth/new.py', 'docs']").reply.passed();
    // The upgrade comes in the middle of this call.
    let input = json!({"file_path": sandbox.path("src/auth/made.py"), "content": "made\n"});
    let in_flight = session.start("running", "Write", input).event;

    let old_audit = run(sandbox.command(&released).args(["audit", "--json"]), "").ok().json();
    assert_keeps(&old_audit, &sandbox.sdc(&["audit", "--json"]).ok().json(), "audit");

    session.program = crate::support::SDC.into();
    sandbox.write("src/auth/made.py", "made\n");
    session.send("PostToolUse", "running", in_flight).passed();
    session.stop("running", "Done").sent_back("ls");
    session.write("running", "src/auth/login.py", "first\nsecond\n");
    session.file("running", "Read", "README.md").denied("OVER_BUDGET");
    session.file("unbound", "Write", "docs/x").denied("inherited from a parent");
    session.write("unbound", "src/auth/new.py", "new\n");
    session.send("SessionEnd", "main", json!({}));
    sandbox.sdc(&["audit", "--verify"]).ok().says("sealed");

    let changed = [
        "README.md",
        "docs/stray.md",
        "src/auth/login.py",
        "src/auth/made.py",
        "src/auth/new.py",
        "src/billing/pay.py",
    ];
    assert_eq!(sandbox.changed_since(&before), changed);
    for agent in ["unbound", "running", "done"] {
        sandbox.sdc(&["revert", agent]).ok();
    }
    assert_eq!(sandbox.changed_since(&before), [""; 0]);
}
