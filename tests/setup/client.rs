//! Each way of installing, in the real client.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::client::{Client, Played, agent, write};
use crate::{installed, source};

/// A parent delegates under a contract, and then writes a file itself.
fn delegate(client: Client) -> Played {
    client.allow("Write").play(json!({
        "main": [[agent("child", r#"write = ["in.txt"]"#, json!({}))], [write("$CWD/main.txt")]],
        "child": [[write("$CWD/in.txt")], [write("$CWD/out.txt")]],
    }))
}

fn from_marketplace(sandbox: &Sandbox) -> Client<'_> {
    let client = Client::new(sandbox);
    client.run(&["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")]).ok();
    client.run(&["plugin", "install", "sdc@sdc"]).ok();
    client
}

#[test]
#[ignore = "needs the real client"]
fn the_marketplace_and_both_forms_of_the_plugin_validate() {
    let sandbox = Sandbox::new();
    let client = Client::new(&sandbox).with_sdc();
    for folder in [source(""), source("plugin"), installed(&sandbox, "")] {
        client.run(&["plugin", "validate", "--strict", folder.to_str().unwrap()]).ok();
    }
}

#[test]
#[ignore = "needs the real client"]
fn with_no_binary_the_plugin_says_so_and_the_main_agent_works() {
    let sandbox = Sandbox::new();
    let played = delegate(from_marketplace(&sandbox).args(["--output-format=stream-json", "--verbose"]));
    played.seen("main").heard("Tell the user before you delegate").refused(0, "cargo install").ran(1);
    assert!(sandbox.path("main.txt").exists() && !sandbox.path("out.txt").exists());
    played.ran.ok().says("systemMessage");
}
