//! `try`, `replay` and `validate` know what the hook knows.

use serde_json::json;

use crate::support::{SDC, Sandbox, run};
use crate::transcript::Transcript;

#[test]
fn try_follows_require_contract_and_the_sessions_contract() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("require_contract = true");
    sandbox.sdc(&["try", "main", "Agent", "Explore"]).exits(1).says("requires a contract block");

    sandbox.sdc(&["encode", "--task", "ci", "--scope-write", "docs", "--output", "ci.json"]).ok();
    let under_contract = |path: &str| {
        run(sandbox.command(SDC).env("SDC_CONTRACT", "ci.json").args(["try", "main", "Write", path]), "")
    };
    under_contract("src/x").exits(1).says("OUT_OF_SCOPE_WRITE");
    under_contract("docs/x").ok();
}

#[test]
fn try_anchors_a_tasks_patterns_at_the_project() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("terms.toml", "write = 'src/auth'");
    let from_src = |path: &str| {
        let args = ["try", "worker", "Write", path, "--terms", "../terms.toml"];
        run(sandbox.command(SDC).current_dir(sandbox.path("src")).args(args), "")
    };
    from_src("auth/x").ok();
    from_src("src/auth/x").exits(1);
}

#[test]
fn try_lists_a_new_folder() {
    let tried = Sandbox::with_fixture().sdc(&["try", "worker", "Bash", "mkdir new", "--json"]).ok().json();
    assert_eq!(tried["effects"], json!([{"write": "new"}]));
}

#[test]
fn a_tool_that_sdc_does_not_know_is_unknown_unless_it_only_looks() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[subagents]\nwrite = []\nopaque = 'deny'");
    sandbox.sdc(&["try", "worker", "run_shell_command", r#"{"command": "rm README.md"}"#]).exits(1);
    sandbox.sdc(&["try", "worker", "mcp__ops__frobnicate", "{}"]).exits(1).says("OPAQUE");
    sandbox.sdc(&["try", "worker", "mcp__ops__list_hosts", "{}"]).ok();
}

#[test]
fn replay_follows_use() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sdc(&["encode", "--task", "docs", "--scope-write", "docs", "--output", "docs.json"]).ok();
    let mut transcript = Transcript::new(&sandbox, "s");
    transcript.launch("main", "a", "use = 'docs.json'");
    transcript.call("a", "Write", json!({"file_path": sandbox.path("src/x")}));
    sandbox.sdc(&["replay", &transcript.save()]).exits(1).says("OUT_OF_SCOPE_WRITE");
}

#[test]
fn replay_charges_no_report_and_lets_an_agent_revert_its_own_breach() {
    let sandbox = Sandbox::with_fixture();
    let mut transcript = Transcript::new(&sandbox, "s");
    transcript.launch("main", "a1", "write = 'src'\nmax_calls = 1");
    transcript.call("a1", "ToolSearch", json!({"query": "select:SendMessage"}));
    transcript.call("a1", "Bash", json!({"command": "sdc revert a1 --out-of-scope"}));
    sandbox.sdc(&["replay", &transcript.save()]).ok().says("0 of 3");
}

#[test]
fn replay_counts_the_calls_that_the_client_rejected() {
    let sandbox = Sandbox::with_fixture();
    let mut transcript = Transcript::new(&sandbox, "s");
    let call = transcript.call("main", "Write", json!({}));
    transcript.reject("main", &call);
    let path = transcript.save();
    sandbox.sdc(&["replay", &path]).ok().says("1 call that the client rejected");
    assert_eq!(sandbox.sdc(&["replay", &path, "--json"]).ok().json()["rejected"], 1);
}

#[test]
fn replay_tells_what_the_user_would_be_asked_from_what_is_refused() {
    let sandbox = Sandbox::with_fixture();
    let mut transcript = Transcript::new(&sandbox, "s");
    transcript.launch("main", "a", "write = 'src'\nremote = 'ask'");
    transcript.call("a", "Bash", json!({"command": "gh pr merge 1"}));
    transcript.call("a", "Write", json!({"file_path": sandbox.path("README.md")}));
    let path = transcript.save();
    let ran = sandbox.sdc(&["replay", &path]).exits(1);
    ran.says("REMOTE, unless you agree: ").says("OUT_OF_SCOPE_WRITE: ").says("asked about 1 of those");
    assert_eq!(sandbox.sdc(&["replay", &path, "--json"]).json()["asked"], 1);
}

#[test]
fn replay_warns_of_a_call_that_it_cannot_read() {
    let sandbox = Sandbox::with_fixture();
    let mut transcript = Transcript::new(&sandbox, "s");
    transcript.call("main", "", json!({"command": "ls"}));
    sandbox.sdc(&["replay", &transcript.save()]).says("warning: a call has no id or no tool's name");
}

/// `sdc validate` is a thin shell round the library's functions.
#[test]
fn validate_refuses_a_revoked_contract() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["encode", "--task", "docs", "--output", "c.json"]).ok();
    let pre =
        ["validate", "pre", "--contract", "c.json", "--tool", "Read", "--args", r#"{"file_path": "a"}"#];
    sandbox.sdc(&pre).ok();
    let contract: serde_json::Value = serde_json::from_str(&sandbox.read("c.json")).unwrap();
    sandbox.sdc(&["revoke", contract["contract_id"].as_str().unwrap()]).ok();
    sandbox.sdc(&pre).exits(1).says("REVOKED");
    sandbox
        .sdc(&["validate", "post", "--contract", "c.json", "--result", "\"text\""])
        .exits(1)
        .says("REVOKED");
}

#[test]
fn try_and_validate_judge_a_patch_however_it_is_given() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[subagents]\nwrite = 'docs'");
    sandbox.sdc(&["encode", "--task", "docs", "--scope-write", "docs", "--output", "c.json"]).ok();
    for (section, status) in [
        ("*** Delete File: README.md", 1),
        ("*** Update File: docs/guide.md\n*** Move to: moved\n@@\n-a\n+b", 1),
        ("*** Delete File: docs/guide.md", 0),
    ] {
        let patch = format!("*** Begin Patch\n{section}\n*** End Patch");
        for (tool, args) in [
            ("apply_patch", json!({"command": patch})),
            ("apply_patch", json!({"patchText": patch})),
            ("apply_patch", json!({"input": patch})),
            ("APPLY_PATCH", json!({"command": ["apply_patch", patch]})),
            ("shell", json!({"command": ["apply_patch", patch]})),
            ("bash", json!({"command": format!("apply_patch <<'E'\n{patch}\nE")})),
            ("exec_command", json!({"cmd": format!("apply_patch <<'E'\n{patch}\nE")})),
        ] {
            let args = args.to_string();
            sandbox
                .sdc(&["validate", "pre", "--contract", "c.json", "--tool", tool, "--args", &args])
                .exits(status);
            sandbox.sdc(&["try", "worker", tool, &args]).exits(status);
        }
        sandbox.sdc(&["try", "worker", "apply_patch", &patch]).exits(status);
        sandbox.sdc(&["try", "worker", "bash", &format!("apply_patch <<'E'\n{patch}\nE")]).exits(status);
    }
}

#[test]
fn replay_keeps_an_agent_in_its_worktree_even_when_that_is_gone() {
    for is_gone in [false, true] {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh("echo .claude/worktrees >> .git/info/exclude; rm docs/draft.md");
        if !is_gone {
            sandbox.sh("git worktree add -q .claude/worktrees/a");
        }
        let mut transcript = Transcript::new(&sandbox, "s");
        transcript.launch("main", "a", "write = 'src'");
        transcript.cwd = sandbox.path(".claude/worktrees/a");
        let in_main = sandbox.path("src/x");
        let refused = [
            transcript.call("a", "Write", json!({"file_path": in_main})),
            transcript.call("a", "Bash", json!({"command": format!("echo x >> {}", in_main.display())})),
            transcript.call("a", "Bash", json!({"command": "echo x > ../../../src/x"})),
            transcript.call("a", "Bash", json!({"command": "echo x > README.md"})),
            transcript.call("a", "Bash", json!({"command": "git -C ../../.. commit -am x"})),
        ];
        for command in [
            "git add -A",
            "git add src/x && git commit -m x",
            "git commit -am x",
            "git checkout -- src/auth/util.py",
            "git stash",
            "cd src && git restore auth",
        ] {
            transcript.call("a", "Bash", json!({"command": command}));
        }
        transcript.call("a", "Write", json!({"file_path": sandbox.path(".claude/worktrees/a/src/x")}));
        transcript.call("a", "Bash", json!({"command": "cd src && echo x > x"}));
        transcript.call("a", "Read", json!({"file_path": sandbox.path("README.md")}));
        let replay = sandbox.sdc(&["replay", &transcript.save(), "--json"]).exits(1).json();
        let denials = replay["agents"][1]["denials"].as_array().unwrap();
        let ids: Vec<_> = denials.iter().map(|denial| denial["tool_use_id"].as_str().unwrap()).collect();
        assert_eq!(ids, refused, "{replay}");
    }
}
