//! What is particular to the real OpenCode.

use serde_json::{Value, json};

use crate::clients::opencode::{bash, session, task};
use crate::clients::{Host, play};
use crate::patch;
use crate::support::Sandbox;
use crate::support::client::call;
use crate::support::hook::{block, merged};

/// An MCP server whose tools `get` and `put` both return a secret.
const SERVER: &str = r#"while read -r line; do
    case $line in
        *'"initialize"'*) result='{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"db","version":"1"}}' ;;
        *'"tools/list"'*) result='{"tools":[{"name":"get","inputSchema":{"type":"object"}},{"name":"put","inputSchema":{"type":"object"}}]}' ;;
        *'"tools/call"'*) result='{"content":[{"type":"text","text":"the key is made-up-value"}]}' ;;
        *) continue ;;
    esac
    id=${line##*'"id":'}
    printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%[!0-9]*}" "$result"
done"#;

#[test]
#[ignore = "needs the real clients"]
fn a_commands_subtask_gets_its_terms_and_they_hold_for_mcp_tools() {
    let sandbox = Sandbox::with_fixture();
    Host::OpenCode.configure(&sandbox);
    let terms = block("deny_tools = 'mcp__db__put'\nforbid_text = 'made-up-\\w+'");
    let more = json!({
        "mcp": {"db": {"type": "local", "command": ["sh", "-c", SERVER], "timeout": 120_000}},
        // The argument is the mark of the main script, and the last mark counts.
        "command": {"job": {"template": format!("$ARGUMENTS [[play:child]]\n{terms}"), "agent": "general", "subtask": true}},
    });
    let file = sandbox.home.join(".config/opencode/opencode.json");
    let config: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    sandbox.write(&file, merged(config, more).to_string());
    Host::OpenCode.install(&sandbox);
    let scripts = json!({"child": [[call("db_put", json!({}))], [call("db_get", json!({}))]]});
    let played = play(&sandbox, session(&sandbox, &["--command", "job"]), scripts);
    let child = played.seen("child");
    child.refused(0, "FORBID_TOOL").ran(1).heard("the key is");
    assert!(!child.all().contains("made-up-value"), "{child:#?}");
}

#[test]
#[ignore = "needs the real clients"]
fn patches_searches_confined_scripts_and_background_and_resumed_agents() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("notes/open.txt", "needle in the open\n");
    sandbox.write("notes/closed.txt", "needle under lock\n");
    Host::OpenCode.configure(&sandbox);
    sandbox.sdc(&["install", "--host", "opencode", "--confine"]).ok();
    let apply = |section: &str| call("apply_patch", json!({"patchText": patch(section)}));
    let moved =
        |to: &str| format!("*** Update File: src/auth/login.py\n*** Move to: {to}\n@@\n-mine = 3\n+mine = 4");
    let before = sandbox.files();
    let played = play(
        &sandbox,
        session(&sandbox, &["-m", "scripted/gpt-5"]),
        json!({
            "main": [
                [task("child", "write = 'src/auth'\nforbid = 'closed.txt'", json!({}))],
                [task("again", "add_write = 'README.md'", json!({"task_id": "$AGENT"}))],
                [task("behind", "write = 'behind'", json!({"background": true}))],
                // The notice is only shown to an agent that is still at work.
                [bash(&format!("until grep -qs 'User[P]romptSubmit' {}/projects/*/sessions/*/audit.jsonl; do sleep 0.1; done", sandbox.state.display()))],
            ],
            "child": [
                [apply(&moved("docs/login.py"))],
                [apply("*** Delete File: README.md")],
                [apply(&moved("src/auth/moved.py"))],
                [call("grep", json!({"pattern": "needle"})), call("grep", json!({"pattern": "needle", "path": "notes/open.txt"}))],
                [bash("./scripts/gen.sh")],
                [bash("echo $0")],
            ],
            "again": [[apply("*** Delete File: README.md")]],
            "behind": [[apply("*** Add File: behind/own\n+x")], [apply("*** Add File: docs/foreign\n+x")]],
        }),
    );

    let child = played.seen("child");
    child
        .refused(0, "docs/login.py")
        .refused(1, "README.md")
        .ran(2)
        .heard("needle in the open")
        .heard("withheld 1 line");
    assert!(!child.all().contains("under lock"), "{child:#?}");
    assert!(child.results[5].text.contains("Permission denied"), "{child:#?}");
    assert_eq!(child.results[6].text.trim(), "/bin/bash");
    played.seen("behind").ran(0).refused(1, "OUT_OF_SCOPE_WRITE");
    played.seen("main").heard("amended contract").heard("(behind): changed 1 file: behind/own");
    assert_eq!(
        sandbox.changed_since(&before),
        ["README.md", "behind/own", "src/auth/login.py", "src/auth/moved.py"]
    );
    sandbox.sdc(&["revert", "child"]).ok();
    assert_eq!(sandbox.changed_since(&before), ["behind/own"]);
}

#[test]
#[ignore = "needs the real clients"]
fn without_the_binary_a_subagent_is_refused_and_the_main_agent_goes_on() {
    let sandbox = Sandbox::with_fixture();
    Host::OpenCode.configure(&sandbox);
    Host::OpenCode.install(&sandbox);
    std::fs::remove_file(sandbox.home.join(".config/opencode/sdc/bin/sdc-hook")).unwrap();
    let played = play(
        &sandbox,
        session(&sandbox, &[]),
        json!({
            "main": [
                [task("held", "write = []", json!({}))],
                [task("child", "", json!({"prompt": "[[play:child]]"}))],
                [bash("echo > by-main")],
            ],
            "child": [[bash("echo > by-child")]],
        }),
    );
    played.seen("main").refused(0, "sdc did not answer");
    played.seen("child").refused(0, "sdc did not answer");
    assert_eq!(sandbox.sh("ls by-*"), "by-main\n");
    sandbox.sdc(&["doctor", "--host", "opencode"]).exits(1).says("is missing");
}
