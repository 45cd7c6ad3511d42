//! Stored formats: as each release wrote them, and as people and Windows save them.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::{Session, block};

/// Every later release must keep this passing, with tests/formats/v1 unchanged.
#[test]
fn version_1_opens_whole() {
    let sandbox = Sandbox::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/v1");
    sandbox.sh(&format!("mkdir .claude $SDC_HOME; cp {fixture}/sdc.toml .claude; cp {fixture}/contract.json .; cp {fixture}/key $SDC_HOME"));
    let session = Session::new(&sandbox);
    session.send("SessionStart", "main", json!({})).passed();
    sandbox.sh(&format!("cd {}; rm -r ./*; cp -r {fixture}/session/. .", session.folder().display()));

    sandbox
        .sdc(&[
            "validate",
            "pre",
            "--contract",
            "contract.json",
            "--tool",
            "Bash",
            "--args",
            r#"{"command": "git push"}"#,
        ])
        .exits(1)
        .says("FORBID_TOOL");
    sandbox.sdc(&["audit", "--verify"]).ok().says(", sealed");
    sandbox
        .sdc(&["audit", "--diff"])
        .ok()
        .says("BREACH   notes")
        .says("-before")
        .says("+after")
        .says("OUT_OF_SCOPE_WRITE");
    session.file("child", "Write", "docs/a").denied("inherited from a parent");
    session.file("child", "Read", "a.pem").denied("[subagents]");
    session.file("parent", "Read", "a").passed();
    // The client moves its agents to another session.
    let mut cleared = Session::new(&sandbox);
    cleared.id = "s2".into();
    cleared.file("child", "Write", "docs/b").denied("inherited from a parent");
    cleared.file("parent", "Read", "b").denied("OVER_BUDGET");
    session.file("parent", "Read", "a").denied("OVER_BUDGET");
    sandbox.sdc(&["audit", "--verify"]).ok();
}

#[test]
fn files_give_the_same_result_however_they_were_saved() {
    let wide = |text: String, bytes: fn(u16) -> [u8; 2]| {
        [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect()
    };
    let savings: [&dyn Fn(String) -> Vec<u8>; 5] = [
        &|text| text.replace('\n', "\r\n").into(),
        &|text| format!("\u{FEFF}{text}\n\n").into(),
        &|text| text.trim_end().into(),
        &|text| wide(text.replace('\n', "\r\n"), u16::to_le_bytes),
        &|text| wide(text, u16::to_be_bytes),
    ];
    for save in savings {
        let sandbox = Sandbox::new();
        let resave = |path: &str| sandbox.write(path, save(sandbox.read(path)));
        sandbox.policy("[subagents]\nforbid = 'é'\n");
        sandbox.write("terms.toml", "write = 'src'\n");
        [".claude/sdc.toml", "terms.toml"].into_iter().for_each(resave);
        sandbox.sdc(&["encode", "--task", "é", "--terms", "terms.toml", "--output", "c.json"]).ok();
        resave("c.json");
        for _ in 0..2 {
            sandbox
                .sdc(&[
                    "validate",
                    "pre",
                    "--contract",
                    "c.json",
                    "--tool",
                    "rm",
                    "--args",
                    r#"{"path": "é"}"#,
                    "--audit-log",
                    "log",
                ])
                .exits(1)
                .says("OUT_OF_SCOPE");
        }
        resave("log");
        sandbox.sdc(&["audit", "--verify", "--audit-log", "log"]).ok().says("2 records");
        let session = Session::new(&sandbox);
        session
            .ask("main", "Agent", json!({"prompt": block("write = 'src'").replace('\n', "\r\n")}))
            .told("bound contract");
        sandbox.sdc(&["try", "a", "Read", "é"]).exits(1).says("FORBID_ARG");
        sandbox.sh(&format!("cp {} copy", session.log().display()));
        resave("copy");
        sandbox.sdc(&["audit", "--verify", "--audit-log", "copy"]).ok();
    }
}
