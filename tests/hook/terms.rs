use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::{FIXTURE_TERMS, Session};

#[test]
fn file_tools_are_judged_by_where_they_land() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    sandbox.sh("ln -s ../../.env src/auth/settings");
    let (home, state, tmp) = (sandbox.home.display(), sandbox.state.display(), sandbox.tmp.display());
    for (tool, path, code) in [
        ("Write", "src/auth/new/deep.py", ""),
        ("Read", "README.md", ""),
        ("Read", ".env.example", ""),
        ("Write", "target/out", ""),
        ("Write", &format!("{tmp}/notes"), ""),
        ("Write", &format!("{home}/.claude/plans/a.md"), ""),
        ("Edit", "src/auth/../billing/pay.py", "OUT_OF_SCOPE_WRITE"),
        ("Write", "src/auth/billing/new.py", "OUT_OF_SCOPE_WRITE"),
        ("Write", &format!("{home}/.bashrc"), "OUT_OF_SCOPE_WRITE"),
        ("Read", "src/auth/settings", "FORBID_ARG"),
        ("Read", "docs/.ENV", "FORBID_ARG"),
        ("Write", "src/auth/.env", "FORBID_ARG"),
        ("Write", ".claude/sdc.toml", "PROTECTED"),
        ("Write", ".git/hooks/pre-commit", "PROTECTED"),
        ("Write", &format!("{home}/.claude/settings.json"), "PROTECTED"),
        ("Read", &format!("{state}/key"), "PROTECTED"),
    ] {
        let reply = session.file("a", tool, path);
        if code.is_empty() {
            reply.passed()
        } else {
            reply.denied(code)
        };
        session.file("main", tool, path).passed();
    }
    session.ask("a", "NotebookEdit", json!({"notebook_path": "docs/a.ipynb"})).denied("docs/a.ipynb");
    session.ask("a", "Glob", json!({"path": "secrets", "pattern": "*"})).passed();
    session
        .ask("a", "mcp__fs__create_file", json!({"options": {"path": "docs/a"}}))
        .denied("OUT_OF_SCOPE_WRITE");
    session
        .ask("a", "mcp__fs__read_multiple_files", json!({"paths": ["README.md", ".env"]}))
        .denied("FORBID_ARG");
    session
        .ask("a", "mcp__fs__move_file", json!({"source": "src", "destination": "tests/auth/x"}))
        .denied("src/billing/pay.py");
    session.ask("a", "mcp__fs__list_directory", json!({"path": "secrets"})).passed();
    session
        .send(
            "PreSkillShellCommand",
            "a",
            json!({"tool_name": "Bash", "tool_input": {"command": "rm README.md"}}),
        )
        .denied("README.md");
    session.ask("a", "Monitor", json!({"command": "tail -f .env"})).denied("FORBID_ARG");
}

#[test]
fn tool_rules_hold_for_each_simple_command() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox)
        .with_agent("a", "tools = ['Read', 'Bash(git diff *)', 'WebFetch(domain:example.com)']")
        .with_agent("b", "deny_tools = ['Bash(git push *)', 'mcp__github', 'Agent(Explore)']");
    for command in ["git diff", "cd src && timeout 5 git -C . diff --stat | tail -3; echo done"] {
        session.bash("a", command).passed();
    }
    for command in [
        "git diff; git status",
        "git diff $(make)",
        "cat README.md",
        "git diff | xargs rm",
        "git diff; if",
        "$CMD",
        "./git diff",
    ] {
        session.bash("a", command).denied("FORBID_TOOL");
    }
    session.file("a", "Write", "x").denied("FORBID_TOOL");
    session.ask("a", "WebFetch", json!({"url": "https://example.com/a"})).passed();
    session.ask("a", "WebFetch", json!({"url": "https://example.org/"})).denied("FORBID_TOOL");
    session.ask("a", "ToolSearch", json!({})).passed();
    for command in [
        "git push",
        "sudo env A=1 /usr/bin/git -C . push -f",
        "bash -c 'git push'",
        "f() { git push; }; f",
        "echo a | xargs git push",
    ] {
        session.bash("b", command).denied("FORBID_TOOL");
    }
    session.bash("b", "git commit -m 'do not git push'").passed();
    session.ask("b", "mcp__github__create_issue", json!({})).denied("FORBID_TOOL");
    session.ask("b", "Agent", json!({"subagent_type": "EXPLORE", "prompt": "x"})).denied("FORBID_TOOL");
}

#[test]
fn unknown_commands_get_what_opaque_says() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "opaque = 'ask'").with_agent("d", "opaque = 'deny'");
    assert_eq!(session.bash("a", "make").specific("permissionDecision"), "ask");
    session.bash("d", "make").denied("OPAQUE");
    session.ask("d", "PowerShell", json!({"command": "ls"})).denied("OPAQUE");
    session.bash("d", "ls | wc -l").passed();
}

#[test]
fn past_a_budget_an_agent_may_only_report_back() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox)
        .with_agent("c", "max_calls = 2")
        .with_agent("f", "max_files = 1")
        .with_agent("t", "max_minutes = 0.0001");
    session.file("c", "Read", "a").passed();
    session.file("c", "Read", "a").passed();
    session.file("c", "Read", "a").denied("OVER_BUDGET");
    session.ask("c", "SubagentHandback", json!({"message": "done"})).passed();
    session.write("f", "a", "1");
    session.write("f", "a", "2");
    session.file("f", "Write", "b").denied("OVER_BUDGET");
    session.send("SubagentStart", "t", json!({}));
    std::thread::sleep(std::time::Duration::from_millis(20));
    session.file("t", "Read", "a").denied("max_minutes");
}

#[test]
fn forbidden_text_is_denied_going_in_and_masked_coming_out() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "forbid_text = 'acct-[0-9]+'");
    session.bash("a", "echo acct-991").denied("FORBID_ARG");
    let reply = session
        .start("a", "Read", json!({"file_path": "a"}))
        .finish(json!({"type": "text", "file": {"content": "x acct-991 y"}}));
    assert_eq!(reply.specific("updatedToolOutput")["file"]["content"], "x [masked by sdc] y");
    assert!(!sandbox.read(session.log()).contains("991\""));
}

#[test]
fn grep_results_lose_what_may_not_be_read() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS).with_agent("r", "read = 'docs'");
    let grep = |agent, response| session.start(agent, "Grep", json!({"pattern": "TOKEN"})).finish(response);
    let lines = json!({"mode": "content", "content": ".env:1:TOKEN=a\n.env.example:1:TOKEN=\nsecrets/key.pem-2-b\ndocs/guide.md:1:see .env:1"});
    let reply = grep("a", lines.clone());
    assert_eq!(
        reply.told("withheld 2 lines").specific("updatedToolOutput")["content"],
        ".env.example:1:TOKEN=\ndocs/guide.md:1:see .env:1"
    );
    assert_eq!(grep("r", lines).specific("updatedToolOutput")["content"], "docs/guide.md:1:see .env:1");
    let names =
        grep("a", json!({"mode": "files_with_matches", "numFiles": 2, "filenames": [".env", "README.md"]}));
    assert_eq!(
        names.specific("updatedToolOutput"),
        &json!({"mode": "files_with_matches", "numFiles": 1, "filenames": ["README.md"]})
    );
    assert!(grep("a", json!({"filenames": ["README.md"]})).0.is_null());
}

#[test]
fn observe_mode_records_and_denies_nothing_but_for_the_session_contract() {
    let sandbox = Sandbox::new();
    sandbox.policy("mode = 'observe'\n[subagents]\nwrite = []");
    let session = Session::new(&sandbox).with_agent("a", "");
    session.write("a", "x", "1").passed();
    let agent = sandbox.audited("a");
    assert_eq!((&agent["denials"][0]["observed"], &agent["breaches"]), (&json!(true), &json!(["x"])));
    sandbox.sdc(&["encode", "--task", "ci", "--scope-write", "docs", "--output", "ci.json"]).ok();
    let session = session.env("SDC_CONTRACT", "ci.json");
    for agent in ["main", "a"] {
        session.file(agent, "Write", "x").denied("OUT_OF_SCOPE_WRITE");
        session.file(agent, "Write", "docs/x").passed();
    }
}

#[test]
fn the_main_agent_has_its_own_terms_and_may_run_sdc() {
    let sandbox = Sandbox::new();
    sandbox.policy("[main]\nwrite = 'docs/plans/**'");
    let session = Session::new(&sandbox).with_agent("free", "").with_agent("a", "write = 'src'");
    session.send("SessionStart", "main", json!({})).told("```contract").told("docs/plans/**");
    session.file("main", "Write", "src/a").denied("[main]");
    session.file("free", "Write", "src/a").passed();
    session.bash("main", "sdc uninstall").passed();
    for command in [
        "sdc uninstall",
        "sdc revoke x",
        "sdc prune",
        "sdc revert a",
        "sdc revert free --out-of-scope",
        "~/bin/sdc hook",
        "cat $SDC_HOME/key",
    ] {
        session.bash("a", command).denied("PROTECTED");
    }
    for command in ["sdc encode --task x", "sdc audit", "sdc revert a --out-of-scope"] {
        session.bash("a", command).passed();
    }
}
