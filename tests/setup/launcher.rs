//! The script that the marketplace plugin runs as its hook.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, SDC, SDC_HOOK, Sandbox, run};
use crate::{is_the_hook, source};

fn launcher(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(source("plugin/scripts/launch"));
    let system = sandbox.search_path("/usr/bin:/bin");
    command.env("PATH", format!(".:{}:{}", sandbox.root.join("bin").display(), system.display()));
    command
}

fn call(tool: &str, input: Value, agent: Option<&str>) -> String {
    let mut event = agent.map_or(json!({}), |id| json!({"agent_id": id}));
    (event["hook_event_name"], event["tool_name"], event["tool_input"]) =
        ("PreToolUse".into(), tool.into(), input);
    event.to_string()
}

fn send(sandbox: &Sandbox, event: &str) -> Ran {
    run(&mut launcher(sandbox), event)
}

#[test]
fn it_finds_the_binary_in_each_usual_place() {
    for folder in ["home/.claude/skills/sdc/bin", "bin", "home/.cargo/bin", "home/.local/bin"] {
        for (binary, name) in [(SDC, "sdc"), (SDC_HOOK, "sdc-hook")] {
            let sandbox = Sandbox::new();
            fs::create_dir_all(sandbox.root.join(folder)).unwrap();
            symlink(binary, sandbox.root.join(folder).join(name)).unwrap();
            is_the_hook(&mut launcher(&sandbox));
        }
    }
}

#[test]
fn it_passes_over_a_namesake_and_a_file_of_the_project() {
    let start = json!({"hook_event_name": "SessionStart"}).to_string();
    for (target, link) in [("/bin/sh", "bin/sdc"), (SDC, "project/sdc")] {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.root.join("bin")).unwrap();
        symlink(target, sandbox.root.join(link)).unwrap();
        let reply = send(&sandbox, &start).ok().json();
        assert!(reply["systemMessage"].as_str().unwrap().contains("cargo install"), "{reply}");
    }
}

#[test]
fn with_no_binary_only_calls_that_terms_may_cover_are_refused() {
    let sandbox = Sandbox::new();
    let own = call("Write", json!({"agent_id": "a", "content": "```contract \"tool_name\":\"Agent\""}), None);
    let child = call("Write", json!({}), Some("a"));
    let plain = call("Agent", json!({"prompt": "Go."}), None);
    let bound = call("Agent", json!({"prompt": "Go.\n```contract\nwrite = []\n```"}), None);
    let codes = || [&own, &child, &plain, &bound].map(|event| send(&sandbox, event).code);
    assert_eq!(codes(), [0, 0, 0, 2]);
    send(&sandbox, &bound).says("found no sdc binary");

    fs::create_dir(&sandbox.state).unwrap();
    assert_eq!(codes(), [0, 2, 0, 2], "an agent may have been bound earlier");
    fs::remove_dir(&sandbox.state).unwrap();
    sandbox.write("../.claude/sdc.toml", "");
    assert_eq!(codes(), [0, 2, 2, 2]);
    sandbox.write(".git/HEAD", "");
    assert_eq!(codes(), [0, 0, 0, 2], "a policy above the repository does not apply");

    run(launcher(&sandbox).env("SDC_CONTRACT", "c.json"), &own).exits(2);
    run(launcher(&sandbox).env("SDC_DISABLE", "1"), &bound).ok();
}
