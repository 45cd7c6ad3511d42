//! The example for the Claude Agent SDK.

use serde_json::json;

use crate::clients::{package, play};
use crate::source;
use crate::support::Sandbox;
use crate::support::client::{agent, write};

#[test]
#[ignore = "needs the real clients"]
fn the_example_holds_parallel_agents_to_their_own_contracts() {
    let sandbox = Sandbox::with_fixture();
    let read = |path| std::fs::read_to_string(path).unwrap();
    let manifest = |path| serde_json::from_str::<serde_json::Value>(&read(path)).unwrap();
    let sdk = "@anthropic-ai/claude-agent-sdk";
    let wanted = manifest(source("examples/agent-sdk/package.json"));
    assert_eq!(wanted["dependencies"][sdk], manifest(package(sdk).join("package.json"))["version"]);

    let example = sandbox.root.join("example/delegate.mjs");
    sandbox.write(&example, read(source("examples/agent-sdk/delegate.mjs")));
    std::os::unix::fs::symlink(package(""), example.with_file_name("node_modules")).unwrap();
    let node = || {
        let mut command = sandbox.command("node");
        command.arg(&example).arg("[[play:main]]");
        command
    };
    play(&sandbox, node(), json!({})).ran.exits(1).says("No sdc plugin");

    sandbox.sdc(&["install"]).ok();
    let played = play(
        &sandbox,
        node(),
        json!({
            "main": [[agent("a", "write = 'a'", json!({})), agent("b", "write = 'b'", json!({}))], "both done"],
            "a": [[write("$CWD/a/own")], [write("$CWD/b/foreign")]],
            "b": [[write("$CWD/b/own")], [write("$CWD/a/foreign")]],
        }),
    );
    for name in ["a", "b"] {
        played.seen(name).ran(0).refused(1, "OUT_OF_SCOPE_WRITE");
    }
    let ran = played.ran.ok().says("both done");
    let advice: Vec<_> = ran.stdout.rsplit("run: sdc ").next().unwrap().split_whitespace().collect();
    sandbox.sdc(&advice).says("a/own").says("b/own");
}
