use serde_json::json;

use crate::support::client::{Client, agent, bash};
use crate::support::hook::{FIXTURE_TERMS, Session, each};
use crate::support::{SDC, Sandbox, run};

#[test]
fn a_tag_is_single_use_and_bound_to_its_command() {
    let sandbox = Sandbox::with_fixture();
    std::os::unix::fs::symlink(SDC, sandbox.root.join("sdc-shell")).unwrap();
    let session =
        Session::new(&sandbox).env("SDC_CONFINE", "1").with_agent("a", FIXTURE_TERMS).with_agent("free", "");
    let wrapped = |command: &str| {
        run(sandbox.command(sandbox.root.join("sdc-shell")).arg(format!("true && eval '{command}'")), "")
    };
    ["main", "free"].iter().for_each(|agent| assert!(session.bash(agent, "make").0.is_null()));
    wrapped("echo through").ok().says("through");

    let call = session.start("a", "Bash", json!({"command": "./scripts/gen.sh"}));
    let tagged = call.reply.passed().specific("updatedInput")["command"].as_str().unwrap();
    wrapped(&tagged.replace("gen", "other")).exits(126).says("another command");
    wrapped(tagged).says("would change docs/guide.md");
    wrapped(tagged).exits(126).says("has been used");
    assert!(call.finish(json!({})).0.is_null());
    session.run("a", "make build").told("should have been confined");
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("should have been confined");
}

#[test]
#[ignore = "needs the real client"]
fn two_agents_running_one_script_are_each_held_to_their_own_scope() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("both.sh", "touch $TMPDIR/up$$; until [ $(ls $TMPDIR/up* | wc -l) = 2 ]; do sleep .05; done; echo $$ > docs/x; echo $$ > tests/x; true");
    let played = Client::new(&sandbox).install(&["--confine"]).allow("Bash(sh both.sh),Bash(touch *)").play(json!({
        "main": [[agent("docs", "write = 'docs'", json!({})), agent("tests", "write = 'tests'", json!({}))], [bash("touch by-main")]],
        "docs": [[bash("sh both.sh")], [bash("sh scripts/gen.sh")]],
        "tests": [[bash("sh both.sh")]],
    }));
    played.seen("docs").ran(0).heard("would change tests/x").refused(1, "approval");
    played.seen("tests").ran(0).heard("would change docs/x");
    assert_ne!(sandbox.read("docs/x"), sandbox.read("tests/x"));
    assert!(sandbox.path("by-main").exists());
    for name in ["docs", "tests"] {
        assert_eq!(each(&sandbox.audited(name)["files"], "path"), [format!("{name}/x")]);
    }
    assert_eq!(sandbox.audit()["unattributed"], json!([]));
    sandbox.sdc(&["audit", "--strict"]).ok();
}

#[test]
#[ignore = "needs the real client, bubblewrap and socat"]
fn it_holds_inside_the_clients_own_sandbox() {
    let sandbox = Sandbox::with_fixture();
    let client = Client::new(&sandbox)
        .settings(&json!({"sandbox": {"enabled": true, "enableWeakerNestedSandbox": true}}))
        .install(&["--confine"]);
    let played = client.allow("Bash").play(json!({
        "main": [[agent("a", FIXTURE_TERMS, json!({}))]],
        "a": [[bash("./scripts/gen.sh; make fmt; true")]],
    }));
    played.seen("a").heard("would change docs/guide.md");
    assert_eq!(
        (&*sandbox.read("docs/guide.md"), &*sandbox.read("src/auth/util.py")),
        ("# Guide\n", "value = 2  # TODO\n")
    );
    sandbox.sdc(&["doctor"]).says("own sandbox");
}
