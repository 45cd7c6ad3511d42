//! sdc against the real client: its deny rules, and its list of tools.

use serde_json::{Value, json};

use crate::outcome;
use crate::support::Sandbox;
use crate::support::client::{Client, bash, call, claude};
use crate::support::hook::Session;

/// The programs are made up, so a command that the client lets through does nothing.
const RULES: &[&str] = &[
    "Bash(aa push *)",
    "Bash(bb test:*)",
    "Bash(cc)",
    "Bash(dd1 * main)",
    "Bash(* --wipe)",
    "Bash(ee*)",
    "Bash(ff * | gg)",
    "Bash(hh && ii)",
    "Bash(jj \\(a\\))",
    "Bash(kk \"a b\")",
    "Bash(A=1 ll *)",
    "Bash(timeout 5 mm)",
    "Bash(nn > out.txt)",
    "Bash(cd docs)",
    "Bash(export PP=*)",
    "Bash(run_in_background:true)",
    "Read(billing/**)",
    "Read(./util.py)",
    "Read(e.txt)",
    "Read(/Makefile)",
    "Read(~/notes/**)",
    "Read(*.example)",
    "Edit(docs/**)",
    "Edit(**/*.lock)",
    "Agent(model:opus)",
    "Agent(Plan)",
];

const COMMANDS: &[&str] = &[
    "aa push",
    "aa  push  x",
    "aa 'push' x",
    "aa pu\\sh",
    "true && aa push x",
    "echo $(aa push)",
    "echo `aa push`",
    "(aa push)",
    "X=1 aa push",
    "env X=1 aa push",
    "timeout 5 aa push",
    "nice -n 1 aa push",
    "nohup aa push",
    "time aa push",
    "stdbuf -oL aa push",
    "command aa push",
    "echo x | xargs aa push",
    "aa push > /dev/null 2>&1",
    "if false; then aa push; fi",
    "false && aa push",
    "for i in; do aa push; done",
    "f() { aa push; }",
    "exit 0; aa push",
    "cat <(aa push)",
    "aa push\ntrue",
    "aa pushy",
    "! aa push",
    "bb test",
    "bb test -- a",
    "bb test:unit",
    "cc",
    "cc x",
    "cc 2>&1",
    "dd1 a b main",
    "zz --wipe",
    "eel",
    "ff a | gg",
    "ff a|gg",
    "true; ff a | gg",
    "hh && ii",
    "jj '(a)'",
    "jj \\(a\\)",
    "kk \"a b\"",
    "true; kk \"a b\"",
    "A=1 ll x",
    "true; A=1 ll x",
    "timeout 5 mm",
    "true; timeout 5 mm",
    "nn > out.txt",
    "true; nn > out.txt",
    "cd docs",
    "export PP=1",
    "cat src/billing/pay.py",
    "head src/auth/util.py",
    "cat < Makefile",
    "grep x .env.example",
    "echo x > docs/a",
    "touch a.lock",
    "ls src/billing",
    "stat src/auth/util.py",
    "find src/billing",
    "cd src/billing",
    "file Makefile",
    "du src/billing",
    "tree src/billing",
    "mkdir docs/new",
    "ls docs",
    "cp README.md docs/",
];

fn calls(sandbox: &Sandbox) -> Vec<Value> {
    let path = |name: &str| sandbox.path(name);
    let mut calls = vec![
        call("Bash", json!({"command": "true", "run_in_background": true})),
        call(
            "Agent",
            json!({"description": "x", "prompt": "x", "model": "opus", "run_in_background": false}),
        ),
        call(
            "Agent",
            json!({"description": "x", "prompt": "x", "subagent_type": "Plan", "run_in_background": false}),
        ),
    ];
    for name in [
        "src/billing/pay.py",
        "src/auth/billing/pay.py",
        "src/auth/util.py",
        "Makefile",
        "../home/notes/a",
        ".env.example",
    ] {
        calls.push(call("Read", json!({"file_path": path(name)})));
    }
    for name in ["e.txt", "src/e.txt", "docs/new.md", "src/docs/new.md", "src/a.lock", "src/billing/new.py"] {
        calls.push(call("Write", json!({"file_path": path(name), "content": "x"})));
    }
    calls.extend(COMMANDS.iter().map(|command| bash(command)));
    calls
}

#[test]
#[ignore = "needs the real client"]
fn whatever_the_client_denies_for_a_rule_sdc_denies() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("../home/notes/a", "x");
    sandbox.write(".claude/settings.json", json!({"permissions": {"deny": RULES}}).to_string());
    let calls = calls(&sandbox);
    let played = Client::new(&sandbox).allow("Bash,Read,Write,Agent").play(json!({"main": [calls]}));
    let results = &played.seen("main").results;
    assert_eq!(results.len(), calls.len());

    let session = Session::new(&sandbox).with_agent("a", &json!({"deny_tools": RULES}).to_string());
    let mut denied = 0;
    let mut missed = Vec::new();
    for (call, result) in calls.iter().zip(results) {
        if result.error && result.text.contains("denied") {
            denied += 1;
            if outcome(&session, "a", call["name"].as_str().unwrap(), call["input"].clone()) != "FORBID_TOOL"
            {
                missed.push(format!("{}: {}", call["input"], result.text));
            }
        }
    }
    assert!(missed.is_empty(), "of {denied} that the client denied, sdc passes:\n{}", missed.join("\n"));
    assert!(denied > calls.len() / 2, "the client denied only {denied}: {results:#?}");
    println!("the client denied {denied} of {} calls", calls.len());
}

#[test]
#[ignore = "needs the real client"]
fn every_tool_in_the_clients_typings_is_known() {
    let packages = claude().canonicalize().unwrap().ancestors().nth(2).unwrap().to_owned();
    let typings = std::fs::read_to_string(packages.join("claude-code/sdk-tools.d.ts")).unwrap();
    let union = typings.split_once("export type ToolInputSchemas =").unwrap().1.split_once(';').unwrap().0;
    let inputs: Vec<&str> = union.split('|').filter_map(|name| name.trim().strip_suffix("Input")).collect();
    assert!(inputs.len() > 30);

    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox);
    let arguments =
        json!({"command": "true", "file_path": "a", "notebook_path": "a", "prompt": "x", "description": "x"});
    let mut unknown = Vec::new();
    for input in inputs.into_iter().filter(|input| *input != "Mcp") {
        let tool = match input.strip_prefix("File") {
            Some(name) => name.into(),
            None if input.contains("McpResource") => format!("{input}Tool"),
            None => input.to_owned(),
        };
        if outcome(&session, "main", &tool, arguments.clone()) != "known" {
            unknown.push(tool);
        }
    }
    assert_eq!(unknown, [""; 0]);
}
