//! What holds in every host. Clients are slow to start, so each plays one session, and each claim has its part of it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clients::Host;
use crate::clients::Step::{Delegate, Say, Shell, Write};
use crate::support::Sandbox;
use crate::support::client::Played;
use crate::support::hook::each;

const OUT_OF_SCOPE: &str = "OUT_OF_SCOPE_WRITE";

#[test]
#[ignore = "needs the real clients"]
fn in_claude_code() {
    holds_in(Host::Claude);
}

#[test]
#[ignore = "needs the real clients"]
fn in_codex() {
    holds_in(Host::Codex);
}

#[test]
#[ignore = "needs the real clients"]
fn in_opencode() {
    holds_in(Host::OpenCode);
}

fn holds_in(host: Host) {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[subagents]\nforbid = ['.env']");
    host.configure(&sandbox);
    host.install(&sandbox);
    let scripts = [
        (
            "main",
            vec![
                Delegate(&[("left", "write = 'left'"), ("right", "write = 'right'")]),
                Delegate(&[("parent", "write = 'family'")]),
                Delegate(&[("script", "write = 'src/auth'\nmust_write = 'src/auth/due'")]),
                Delegate(&[("broken", "write = 'broken'")]),
                Write("after-broken"),
            ],
        ),
        ("left", vec![Write("left/own"), Write("right/foreign"), Shell("cat .env")]),
        ("right", vec![Write("right/own"), Shell("echo x > left/foreign"), Shell("touch right/stopped")]),
        ("parent", vec![Delegate(&[("grandchild", "write = ['family/young', 'docs']")])]),
        ("grandchild", vec![Write("family/young/own"), Write("docs/wider"), Write("family/old")]),
        (
            "script",
            vec![Shell("./scripts/gen.sh"), Say("too early"), Write("src/auth/due"), Say("delivered")],
        ),
        ("broken", vec![Write("broken/first"), Write("broken/second")]),
    ];
    let state = sandbox.state.clone();
    let first = sandbox.path("broken/first");
    let played = host.play(&sandbox, &scripts, move || {
        if first.exists() {
            widen_contract(&state);
        }
    });
    assert_eq!(played.ran.code, 0, "{:?}", played.ran);

    played.seen("main").heard("sdc can hold a subagent to a contract");
    parallel_agents_keep_to_their_own_scopes(&sandbox, &played);
    standing_terms_hold(&played);
    a_grandchild_cannot_exceed_its_parent(&sandbox, &played);
    the_parent_gets_its_receipt(&played);
    an_agent_that_has_not_delivered_is_sent_back(&played);
    a_broken_contract_denies_the_child_and_spares_the_main_agent(&sandbox, &played);
    the_users_own_rule_still_stops_a_call(&sandbox, &played);
    a_scripts_breach_is_reported_and_reverted(&sandbox, &played, host);
    sandbox.sdc(&["doctor", "--host", host.key()]).ok().says("last ran at");
}

/// Edits the signed contract of the agent `broken`.
fn widen_contract(state: &Path) {
    let files = walkdir::WalkDir::new(state).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let contracts: Vec<PathBuf> =
        files.filter(|path| path.parent().unwrap().ends_with("contracts")).collect();
    for path in contracts {
        let text = fs::read_to_string(&path).unwrap();
        if text.contains(r#"["broken"]"#) {
            fs::write(&path, text.replace(r#"["broken"]"#, r#"["**"]"#)).unwrap();
        }
    }
}

#[track_caller]
fn result_says(played: &Played, script: &str, call: usize, text: &str) {
    let results = &played.seen(script).results;
    assert!(results[call].text.contains(text), "no {text:?} in call {call} of {script}: {results:#?}");
}

fn parallel_agents_keep_to_their_own_scopes(sandbox: &Sandbox, played: &Played) {
    for (own, other) in [("left", "right"), ("right", "left")] {
        assert_eq!(sandbox.read(format!("{own}/own")), "written\n");
        result_says(played, own, 1, OUT_OF_SCOPE);
        assert!(!sandbox.path(format!("{other}/foreign")).exists());
    }
}

fn standing_terms_hold(played: &Played) {
    result_says(played, "left", 2, "FORBID_ARG");
    assert!(!played.seen("left").all().contains("made-up-value"));
}

fn a_grandchild_cannot_exceed_its_parent(sandbox: &Sandbox, played: &Played) {
    assert!(sandbox.path("family/young/own").exists());
    for (call, path) in [(1, "docs/wider"), (2, "family/old")] {
        result_says(played, "grandchild", call, OUT_OF_SCOPE);
        assert!(!sandbox.path(path).exists());
    }
}

fn the_parent_gets_its_receipt(played: &Played) {
    played.seen("main").heard("(left): changed 1 file: left/own (new, +1 -0).");
    played.seen("main").heard("(right): changed 1 file: right/own (new, +1 -0).");
    played.seen("parent").heard("(grandchild): changed 1 file: family/young/own (new, +1 -0).");
}

fn an_agent_that_has_not_delivered_is_sent_back(played: &Played) {
    played.seen("script").heard("give your whole answer again");
    played.seen("main").heard("delivered").heard("src/auth/due (new, +1 -0)");
}

fn a_broken_contract_denies_the_child_and_spares_the_main_agent(sandbox: &Sandbox, played: &Played) {
    result_says(played, "broken", 1, "BAD_SIGNATURE");
    assert!(!sandbox.path("broken/second").exists());
    assert!(sandbox.path("after-broken").exists());
}

fn the_users_own_rule_still_stops_a_call(sandbox: &Sandbox, played: &Played) {
    assert!(!sandbox.path("right/stopped").exists());
    // The contract allows it, so the refusal is the host's.
    let refusal = &played.seen("right").results[2].text;
    assert!(refusal.contains("touch") && !refusal.contains("sdc: "), "{refusal}");
    assert!(!played.seen("main").all().contains("Flagged"), "{:#?}", played.seen("main"));
}

fn a_scripts_breach_is_reported_and_reverted(sandbox: &Sandbox, played: &Played, host: Host) {
    played.seen("script").heard("docs/guide.md");
    // Only the kernel can show that it was the script, so without it the parent is told to ask.
    let report = if host == Host::Codex { "Suspected breach: docs/guide.md" } else { "--out-of-scope" };
    played.seen("main").heard(report);
    let audit = sandbox.audit();
    let agents = audit["agents"].as_array().unwrap();
    let script: &Value = agents.iter().find(|agent| agent["task"] == "script").unwrap();
    let files = script["files"].as_array().unwrap();
    assert_eq!(each(&script["files"], "path"), ["docs/guide.md", "src/auth/due"], "{script:#}");
    assert_eq!(files[0]["source"], if host == Host::Codex { "observed" } else { "kernel" }, "{script:#}");

    let done = sandbox.files();
    sandbox.sdc(&["revert", script["id"].as_str().unwrap(), "--out-of-scope"]).ok();
    assert_eq!(sandbox.changed_since(&done), ["docs/guide.md"]);
    assert_eq!(sandbox.read("docs/guide.md"), "# Guide\n");
}
