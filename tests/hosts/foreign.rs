//! Hosts that load the plugin for Claude Code, and leave out its hooks' arguments.

use std::process::Command;

use serde_json::{Value, json};

use crate::clients::{Host, PROCESSOR, codex, launcher, package, play};
use crate::source;
use crate::support::client::{bash, call};
use crate::support::hook::{Session, block};
use crate::support::{SDC, SDC_HOOK, Sandbox, run};

/// A project whose terms would refuse most of the recorded calls.
fn strict() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("require_contract = true\n[subagents]\nwrite = []");
    sandbox
}

/// Sends a host's recorded events, none of which may be refused, and returns what was printed.
fn replies(host: &str, command: impl Fn() -> Command) -> Vec<String> {
    let events = std::fs::read_to_string(source(&format!("tests/cases/events/{host}.jsonl"))).unwrap();
    let compact = |event| serde_json::from_str::<Value>(event).unwrap().to_string();
    let printed = events.lines().map(|event| run(&mut command(), compact(event)).ok().stdout);
    printed.filter(|reply| !reply.is_empty()).collect()
}

#[test]
fn by_any_way_in_sdc_says_so_once_and_records_nothing() {
    let sandbox = strict();
    let ways = [SDC_HOOK.into(), SDC.into(), source("plugin/scripts/launch")];
    for (host, advice) in [("codex", "sdc install --host codex"), ("copilot", "does not support Copilot CLI")]
    {
        for program in &ways {
            let replies = replies(host, || {
                let mut command = sandbox.command(program);
                command.env("CLAUDE_PROJECT_DIR", &sandbox.project);
                command
            });
            // The launcher finds no binary here, and says that instead.
            let expected = if program.ends_with("launch") { "no contract can be enforced" } else { advice };
            assert!(replies.len() == 1 && replies[0].contains(expected), "{host} {program:?}: {replies:#?}");
        }
    }
    assert!(!sandbox.state.exists());
}

#[test]
fn beside_its_own_installation_in_codex_the_plugin_is_silent() {
    let sandbox = strict();
    sandbox.sdc(&["install", "--host", "codex"]).ok();
    assert_eq!(replies("codex", || sandbox.command(SDC_HOOK)), [""; 0]);
}

#[test]
fn claude_code_is_not_taken_for_another_host_if_its_events_gain_their_fields() {
    let sandbox = strict();
    let mut session = Session::new(&sandbox).env("COPILOT_CLI", "1").env("CODEX_THREAD_ID", "t");
    session.id = "transcript".into();
    let event = json!({
        "timestamp": "now", "turn_id": "t", "tool_use_id": "c", "tool_name": "Agent", "tool_input": {"prompt": "Go."},
    });
    session.send("PreToolUse", "main", event).denied("requires a contract block");
}

#[test]
fn with_no_arguments_and_no_host_sdc_shows_its_help() {
    Sandbox::new().sdc(&[]).exits(2).says("Usage");
}

#[test]
#[ignore = "needs the real clients"]
fn copilot_works_as_if_the_plugin_were_not_there() {
    const WITH_MODEL: &str = r#"COPILOT_PROVIDER_BASE_URL=$ANTHROPIC_BASE_URL exec "$0" "$@""#;
    let sandbox = strict();
    sandbox.sdc(&["install"]).ok();
    let mut command =
        launcher(&sandbox, WITH_MODEL, package(&format!("@github/copilot-linux-{PROCESSOR}/copilot")));
    command
        .env("COPILOT_OFFLINE", "true")
        .env("COPILOT_PROVIDER_TYPE", "anthropic")
        .env("COPILOT_MODEL", "scripted");
    command
        .args(["--allow-all-tools", "-p", "[[play:main]]", "--plugin-dir"])
        .arg(sandbox.home.join(".claude/skills/sdc"));
    let shell = |line| call("bash", json!({"command": bash(line)["input"]["command"], "description": "d"}));
    let prompt = format!("[[play:child]] {}", block(""));
    let task = json!({"description": "d", "name": "w", "prompt": prompt, "agent_type": "general-purpose", "mode": "sync"});
    let played = play(
        &sandbox,
        command,
        json!({
            "main": [[shell("echo > by-main")], [call("task", task)]],
            "child": [[shell("echo > by-child")]],
        }),
    );
    played.seen("child").ran(0);
    assert_eq!(sandbox.sh("ls by-*"), "by-child\nby-main\n");
    assert!(!sandbox.state.join("projects").exists());
    let events = sandbox.sh("cat ~/.copilot/session-state/*/events.jsonl");
    assert!(events.contains("does not support Copilot CLI"), "{events}");
}

#[test]
#[ignore = "needs the real clients"]
fn codex_takes_the_prompt_and_is_told_how_to_install_sdc() {
    let sandbox = strict();
    Host::Codex.configure(&sandbox);
    // The marketplace's plugin has no binary of its own, and finds this one.
    sandbox.sdc(&["install"]).ok();
    let market = sandbox.root.join("market");
    std::fs::create_dir(&market).unwrap();
    run(Command::new("cp").arg("-R").args([source("plugin"), source(".claude-plugin")]).arg(&market), "")
        .ok();
    codex::run(&sandbox, &["plugin", "marketplace", "add", market.to_str().unwrap()]).ok();
    codex::run(&sandbox, &["plugin", "add", "sdc@sdc"]).ok();
    // A plugin's hook does not run on a recorded hash alone, so the client's flag stands in for `/hooks`.
    let played = codex::play(
        &sandbox,
        &["--dangerously-bypass-hook-trust"],
        json!({"main": [[codex::shell("echo > by-main")]]}),
    );
    assert_eq!(played.seen("main").all().matches("Run `sdc install --host codex`").count(), 1);
    assert!(sandbox.path("by-main").exists());
}
