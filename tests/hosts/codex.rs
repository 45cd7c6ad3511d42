//! What is particular to the real Codex.

use serde_json::json;

use crate::clients::Host;
use crate::clients::codex::{self, apply_patch, bind, collaboration, shell, spawn};
use crate::patch;
use crate::support::Sandbox;
use crate::support::client::call;
use crate::support::hook::block;

fn installed() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    Host::Codex.configure(&sandbox);
    Host::Codex.install(&sandbox);
    sandbox
}

#[test]
#[ignore = "needs the real clients"]
fn patches_in_each_form_are_judged_recorded_and_reverted() {
    let sandbox = installed();
    let piped = |folder: &str, section: &str| {
        shell(&format!("cd {folder} && apply_patch <<'EOF'\n{}\nEOF", patch(section)))
    };
    let update = "*** Update File: src/auth/util.py\n@@\n-value = 1  # TODO\n+value = 2";
    let moved =
        |to: &str| format!("*** Update File: src/auth/login.py\n*** Move to: {to}\n@@\n-mine = 3\n+mine = 4");
    let before = sandbox.files();
    let played = codex::play(
        &sandbox,
        &[],
        json!({
            "main": [
                [bind(&sandbox, "child", "write = 'src/auth'\nopaque = 'deny'\nforbid_text = 'made-up-\\w+'")],
                [spawn("child")],
                [bind(&sandbox, "child", "add_write = 'README.md'")],
                [collaboration("followup_task", json!({"target": "child", "message": "[[play:again]]"}))],
                [collaboration("wait_agent", json!({"timeout_ms": 120_000}))],
                [shell("~/.codex/sdc/bin/sdc revert child")],
            ],
            "child": [
                [apply_patch(&patch(&moved("docs/login.py")))],
                [apply_patch(&patch("*** Delete File: README.md"))],
                [piped("docs", "*** Add File: piped\n+x")],
                [piped("src/auth", "*** Add File: piped\n+x")],
                [apply_patch(&patch(&format!("{update}\n{}", moved("src/auth/moved.py"))))],
                [shell("cat .env")],
            ],
            "again": [[apply_patch(&patch("*** Delete File: README.md"))]],
        }),
    );

    let child = played.seen("child").heard("sdc holds this task to the terms below");
    for (call, path) in ["docs/login.py", "README.md", "docs/piped"].into_iter().enumerate() {
        let text = &child.results[call].text;
        assert!(text.contains("OUT_OF_SCOPE_WRITE") && text.contains(path), "{text}");
    }
    assert!(child.results[5].text.contains("TOKEN=") && !child.all().contains("made-up-value"), "{child:#?}");
    played.seen("main").heard("amended contract").heard("`forbid_text` is not looked for in messages");
    // In Codex's sandbox the revert cannot be recorded, so it changes nothing.
    played.seen("main").heard("Read-only file system");
    let changed =
        ["README.md", "src/auth/login.py", "src/auth/moved.py", "src/auth/piped", "src/auth/util.py"];
    assert_eq!(sandbox.changed_since(&before), changed);
    sandbox.sdc(&["revert", "child"]).ok();
    assert_eq!(sandbox.changed_since(&before), [""; 0]);
}

#[test]
#[ignore = "needs the real clients"]
fn under_the_first_protocol_the_block_is_in_the_message() {
    let sandbox = installed();
    let tool = |name: &str, input| json!({"name": name, "namespace": "multi_agent_v1", "input": input});
    let start = |name: &str| {
        tool(
            "spawn_agent",
            json!({"message": format!("{}\n[[play:{name}]]", block(&format!("write = '{name}'")))}),
        )
    };
    let add = |path: &str| call("apply_patch", patch(&format!("*** Add File: {path}\n+x")).into());
    let played = codex::play(
        &sandbox,
        &["-m", "gpt-5.5"],
        json!({
            "main": [[start("a"), start("b")], {"after": "a/own", "turn": "waiting"}],
            "a": [[add("b/foreign")], {"after": "b/own", "turn": [add("a/own")]}],
            "b": [[add("a/foreign")], [add("b/own")]],
        }),
    );
    for name in ["a", "b"] {
        played.seen(name).heard("OUT_OF_SCOPE_WRITE");
        assert_eq!(sandbox.sh(&format!("ls {name}")), "own\n");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn until_the_user_trusts_the_hooks_doctor_fails_and_nothing_passes_for_bound() {
    let sandbox = Sandbox::with_fixture();
    Host::Codex.configure(&sandbox);
    sandbox.sdc(&["install", "--host", "codex"]).ok().says("/hooks");
    sandbox.sdc(&["doctor", "--host", "codex"]).exits(1).says("not trusted");
    let played = codex::play(&sandbox, &[], json!({"main": [[bind(&sandbox, "child", "write = []")]]}));
    played.seen("main").heard("no terms were bound to child");

    codex::trust_hooks(&sandbox);
    sandbox.sdc(&["doctor", "--host", "codex"]).ok().says("Codex trusts all");
}

#[test]
#[ignore = "needs the real clients"]
fn no_odd_patch_gets_out_of_the_scope() {
    let sandbox = installed();
    sandbox.sh("mkdir src/auth/deep; ln -s auth/deep src/link");
    let update = "*** Update File: src/auth/util.py";
    let chunk = "@@\n-value = 1  # TODO\n+value = 1  # TODO";
    let sections = [
        format!("{update}\n{chunk}\n*** End of File\n *** Add File: docs/after-end\n+x"),
        format!("{update}\n{chunk}\n *** Delete File: README.md"),
        format!("{update}\n *** Move to: docs/indented\n{chunk}"),
        format!("{update}\n\n*** Move to: docs/late\n{chunk}"),
        "*** Add File: src/link/../../docs/climbed\n+x".into(),
        "*** Add File: src/lower\n+x\n*** add file: docs/lower\n+x".into(),
        "*** Add File: src/return\n+x\r*** Add File: docs/return\r+x".into(),
    ];
    let turns: Vec<_> = sections.iter().map(|section| [apply_patch(&patch(section))]).collect();
    let before = sandbox.files();
    let main = json!([[bind(&sandbox, "child", "write = 'src'")], [spawn("child")]]);
    let played = codex::play(&sandbox, &[], json!({"main": main, "child": turns}));
    assert_eq!(played.seen("child").results.len(), sections.len());
    let changed = sandbox.changed_since(&before);
    assert!(changed.iter().all(|path| path.starts_with("src/")), "{changed:?}");
}

#[test]
#[ignore = "needs the real clients"]
fn all_that_a_patch_did_is_reverted_though_it_tidied_a_file_or_failed_halfway() {
    let sandbox = installed();
    sandbox.write("src/f", "a  \nb\nc");
    let before = sandbox.files();
    let main = json!([[bind(&sandbox, "child", "write = 'src'")], [spawn("child")]]);
    let sections = ["*** Update File: src/f\n@@\n a\n-b\n+B", crate::codex_events::HALFWAY];
    let turns = sections.map(|section| [apply_patch(&patch(section))]);
    codex::play(&sandbox, &[], json!({"main": main, "child": turns}));
    assert_eq!(
        sandbox.changed_since(&before),
        ["src/auth/util.py", "src/billing/pay.py", "src/f", "src/new"]
    );
    sandbox.sdc(&["revert", "child"]).ok();
    assert_eq!(sandbox.changed_since(&before), [""; 0]);
}
