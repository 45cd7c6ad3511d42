//! MCP servers' tools, those that a policy declares, and the client's own that are about no file.

use crate::expect;
use crate::support::Sandbox;
use crate::support::hook::{FIXTURE_TERMS, Session};

#[test]
fn common_servers_are_known() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git add -f secrets");
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let known = r#"
        mcp__filesystem__write_file {"path": "src/auth/a.py", "content": "x"}
        mcp__filesystem__edit_file {"path": "README.md", "dryRun": true}
        mcp__filesystem__search_files {"path": "secrets", "pattern": "*"}
        mcp__plugin_serena_serena__find_symbol {"relative_path": "src/billing/pay.py"}
        mcp__serena__search_for_pattern {"substring_pattern": "x", "relative_path": "src"}
        mcp__serena__search_for_pattern {"substring_pattern": "x", "paths_include_glob": "**/*.{py,md}"}
        mcp__serena__search_for_pattern {"substring_pattern": "x", "paths_exclude_glob": "secrets/**"}
        mcp__serena__replace_symbol_body {"relative_path": "src/auth/util.py"}
        mcp__serena__execute_shell_command {"command": "touch a", "cwd": "src/auth"}
        mcp__playwright__browser_type {"target": "e1", "text": "x"}
        mcp__playwright__browser_navigate {"url": "http://localhost:3000/.env"}
        mcp__github__push_files {"files": [{"path": "README.md"}]}"#;
    expect(&session, "known", known);
    let outside = r#"
        mcp__filesystem__move_file {"source": "src/auth/util.py", "destination": "docs/util.py"}
        mcp__filesystem__create_directory {"path": "docs/new"}
        mcp__serena__insert_after_symbol {"relative_path": "src/billing/pay.py"}
        mcp__serena__replace_in_files {"relative_path": "docs"}
        mcp__playwright__browser_take_screenshot {"filename": "docs/a.png"}
        mcp__desktop__execute_command {"command": "rm -r docs"}"#;
    expect(&session, "OUT_OF_SCOPE_WRITE", outside);
    let forbidden = r#"
        mcp__filesystem__read_multiple_files {"paths": ["README.md", ".env"]}
        mcp__serena__read_file {"relative_path": ".env"}
        mcp__serena__search_for_pattern {"substring_pattern": "key"}
        mcp__serena__search_for_pattern {"substring_pattern": "key", "paths_include_glob": "*.pem"}
        mcp__serena__search_for_pattern {"substring_pattern": "key", "paths_include_glob": "", "paths_exclude_glob": "src/**"}
        mcp__playwright__browser_navigate {"url": "view-source:file://$ROOT/.env"}
        mcp__playwright__browser_file_upload {"paths": ["$ROOT/.env"]}
        mcp__playwright__browser_navigate {"url": "file://$ROOT/%2Eenv"}
        ReadMcpResourceTool {"server": "a", "uri": "file://$ROOT/.env"}
        Projects {"method": "project_write", "local_path": ".env"}
        Artifact {"action": "upload_asset", "file_paths": [".env"]}"#;
    expect(&session, "FORBID_ARG", forbidden);
    let unknown = r#"
        mcp__serena__rename_symbol {"relative_path": "src/auth/util.py"}
        mcp__serena__replace_in_files {"needle": "1"}
        mcp__playwright__browser_run_code {"code": "x"}
        mcp__unheard__frobnicate {"a": 1}"#;
    expect(&session, "unknown", unknown);
}

#[test]
fn a_policy_declares_more() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy(
        "[known_tools.'*']\n\
         [known_tools.mcp__docs__export]\nreads = 'from'\nwrites = 'to'\n\
         [known_tools.mcp__box__go]\ncommand = 'line'\n\
         [known_tools.mcp__ops__ship]\nremote = true\n\
         [known_programs.'just fmt']\noperands = 'write'\nflags = '-q'\n\
         [known_programs.ship]\nremote = true",
    );
    let session = Session::new(&sandbox).with_agent("a", &format!("{FIXTURE_TERMS}\nremote = 'deny'"));
    let known = r#"
        mcp__docs__export {"from": "README.md", "to": ["src/auth/a"]}
        mcp__docs__save {"path": "a/page/on/the/wiki"}
        just fmt -q src/auth/util.py"#;
    expect(&session, "known", known);
    let outside = r#"
        mcp__docs__export {"to": "docs/a"}
        mcp__box__go {"line": "rm README.md"}
        just fmt README.md
        Write {"file_path": "$ROOT/README.md"}"#;
    expect(&session, "OUT_OF_SCOPE_WRITE", outside);
    expect(&session, "FORBID_ARG", r#"mcp__docs__export {"from": ".env"}"#);
    expect(&session, "REMOTE", "ship\nmcp__ops__ship {\"a\": 1}");
    expect(&session, "unknown", "just fmt --other\njust test");
}

#[test]
fn a_restricted_subagent_runs_no_prompt_outside_its_contract() {
    let escapes = r#"
        CronCreate {"cron": "7 * * * *", "prompt": "x"}
        CronDelete {"id": "1"}
        ScheduleWakeup {"delaySeconds": 60, "prompt": "x"}
        RemoteTrigger {"action": "run"}
        ProposeGoal {"condition": "x", "ask_user": false}
        Agent {"prompt": "x", "description": "x", "isolation": "remote"}"#;
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = []");
    expect(&session, "FORBID_TOOL", escapes);
    expect(
        &session,
        "known",
        "CronList {\"a\": 1}\nScheduleWakeup {\"stop\": true}\nRemoteTrigger {\"action\": \"list\"}",
    );
    expect(
        &session,
        "OUT_OF_SCOPE_WRITE",
        "EnterWorktree {\"name\": \"a\"}\nExitWorktree {\"action\": \"remove\"}",
    );

    for terms in
        ["", "tools = ['CronCreate', 'CronDelete', 'ScheduleWakeup', 'RemoteTrigger', 'ProposeGoal']"]
    {
        let sandbox = Sandbox::with_fixture();
        let scheduling = escapes.rsplit_once('\n').unwrap().0;
        expect(&Session::new(&sandbox).with_agent("a", terms), "known", scheduling);
    }
}

#[test]
fn a_source_or_a_target_is_a_path_only_if_something_says_so() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src/auth'");
    expect(
        &session,
        "unknown",
        r#"mcp__gitlab__create_merge_request {"source": "fix/login", "target": "main"}"#,
    );
    let paths = r#"
        mcp__disk__copy {"source": "Makefile", "target": "docs"}
        mcp__pdf__export {"target": "docs/a.pdf"}"#;
    expect(&session, "OUT_OF_SCOPE_WRITE", paths);
}

#[test]
fn a_tool_only_looks_if_its_name_starts_by_saying_so() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = 'docs'");
    let changing = r#"
        mcp__db__drop_view {"a": 1}
        mcp__trello__add_card_to_list {"a": 1}
        mcp__trello__archive_list {"a": 1}
        mcp__es__clear_search_index {"a": 1}
        mcp__gmail__mark_as_read {"a": 1}
        mcp__x__append_to_list {"path": "docs/guide.md"}
        mcp__x__generate_readme {"path": "docs/guide.md"}
        mcp__x__pdf_view {"path": "README.md"}"#;
    expect(&session, "unknown", changing);
    expect(&session, "OUT_OF_SCOPE_WRITE", r#"mcp__x__append_to_list {"path": "README.md"}"#);
    expect(&session, "known", "mcp__trello__get_lists {\"a\": 1}\nmcp__db__db_list_views {\"a\": 1}");
}
