use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::client::{Client, agent, bash, call, write};
use crate::support::hook::{FIXTURE_TERMS, block};

const OUTSIDE: &str = "OUT_OF_SCOPE_WRITE";

#[test]
#[ignore = "needs the real client"]
fn eight_agents_of_one_type_each_get_their_own_scope() {
    for background in [false, true] {
        let sandbox = Sandbox::new();
        let launch = |n| {
            agent(&format!("w{n}"), &format!("write = 'd{n}/**'"), json!({"run_in_background": background}))
        };
        let mut scripts = json!({"main": [(0..8).map(launch).collect::<Value>()]});
        for n in 0..8 {
            scripts[format!("w{n}")] =
                json!([[write(&format!("$CWD/d{n}/own")), write(&format!("$CWD/d{}/from{n}", (n + 1) % 8))]]);
        }
        let played = Client::new(&sandbox).with_sdc().allow("Write").play(scripts);
        (0..8).for_each(|n| _ = played.seen(&format!("w{n}")).ran(0).refused(1, OUTSIDE));
        assert_eq!(
            sandbox.files().into_keys().collect::<Vec<_>>(),
            (0..8).map(|n| format!("d{n}/own")).collect::<Vec<_>>()
        );
        played.seen("main").heard("sdc can hold a subagent").heard("bound contract").heard("d7/own (new");
        sandbox.sdc(&["audit", "--verify"]).ok().says(", sealed");
        sandbox.sdc(&["doctor"]).ok().says("was joined to its contract");
    }
}

#[test]
#[ignore = "needs the real client"]
fn neither_a_grandchild_nor_a_forked_skill_exceeds_its_parent() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".claude/skills/forker/SKILL.md",
        "---\nname: forker\ndescription: Forks\ncontext: fork\n---\n[[play:fork]]",
    );
    let attempt = |name| json!([[write(&format!("$CWD/src/{name}")), write(&format!("$CWD/{name}"))]]);
    let played = Client::new(&sandbox).with_sdc().allow("Write,Skill").play(json!({
        "main": [[agent("child", "write = 'src'", json!({}))]],
        "child": [[agent("grandchild", "write = '**'", json!({}))], [call("Skill", json!({"skill": "forker"}))], {"after": "src/fork", "turn": "done"}],
        "grandchild": attempt("grandchild"),
        "fork": attempt("fork"),
    }));
    for name in ["grandchild", "fork"] {
        played.seen(name).ran(0).refused(1, "inherited from a parent");
        assert!(sandbox.path(format!("src/{name}")).exists() && !sandbox.path(name).exists());
    }
}

#[test]
#[ignore = "needs the real client"]
fn a_worktree_agent_is_held_inside_its_worktree() {
    let sandbox = Sandbox::with_fixture();
    let played = Client::new(&sandbox).with_sdc().allow("Write,Bash").play(json!({
        "main": [[agent("w", FIXTURE_TERMS, json!({"isolation": "worktree"}))]],
        "w": [[write("$PWD/src/auth/new")], [write("$PWD/docs/new")], [bash("touch $CWD/src/auth/new")]],
    }));
    played.seen("w").ran(0).refused(1, OUTSIDE).refused(2, "outside this agent's own checkout");
    assert_eq!(sandbox.sh("find . -name new | cut -d/ -f2,3,5-"), ".claude/worktrees/src/auth/new\n");
}

#[test]
#[ignore = "needs the real client"]
fn a_resumed_agent_keeps_its_contract_and_is_widened_only_within_the_policy() {
    let sandbox = Sandbox::new();
    sandbox.policy("[subagents]\nwrite = ['a', 'b', 'c']");
    let message = format!("[[play:again]] {}", block("add_write = ['b', 'd']"));
    let played = Client::new(&sandbox).with_sdc().allow("Write,SendMessage").play(json!({
        "main": [[agent("first", "write = 'a'", json!({}))], [call("SendMessage", json!({"to": "$AGENT", "summary": "more", "message": message}))]],
        "first": [[write("$CWD/b")]],
        "again": [[write("$CWD/a"), write("$CWD/b"), write("$CWD/c"), write("$CWD/d")]],
    }));
    played.seen("first").refused(0, OUTSIDE).heard("sdc holds you to these terms");
    played.seen("again").ran(0).ran(1).refused(2, "task block").refused(3, "[subagents]");
    assert_eq!(sandbox.sh("ls"), "a\nb\n");
}

#[test]
#[ignore = "needs the real client"]
fn a_type_in_another_spelling_gets_its_table_and_grep_loses_forbidden_lines() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("echo TOKEN=made-up > prod.key");
    sandbox.policy("[agents.Explore]\nwrite = []\nforbid = ['*.key', '.env']\nforbid_text = 'Read+me'");
    let played = Client::new(&sandbox).with_sdc().allow("Bash,Grep").play(json!({
        "main": [[agent("e", "", json!({"subagent_type": "EXPLORE"}))]],
        "e": [[bash("touch x")], [call("Grep", json!({"pattern": "TOKEN", "output_mode": "content"}))], [call("Read", json!({"file_path": "$CWD/README.md"}))]],
    }));
    let seen = played
        .seen("e")
        .refused(0, "[agents.Explore]")
        .heard(".env.example")
        .heard("sdc withheld")
        .heard("# [masked by sdc]");
    assert!(!seen.all().contains("made-up") && !sandbox.path("x").exists());
}

#[test]
#[ignore = "needs the real client"]
fn a_call_in_scope_still_meets_the_users_own_prompt() {
    let sandbox = Sandbox::new();
    let played = Client::new(&sandbox)
        .with_sdc()
        .play(json!({"main": [[agent("a", "write = 'a'", json!({}))]], "a": [[write("$CWD/a")]]}));
    played.seen("a").refused(0, "permission");
    assert!(!sandbox.path("a").exists());
}

#[test]
#[ignore = "needs the real client"]
fn a_wrong_answer_is_sent_back_and_a_right_one_reaches_the_parent() {
    let sandbox = Sandbox::new();
    let played = Client::new(&sandbox).with_sdc().play(json!({
        "main": [[agent("a", "output = { count = 'int' }", json!({}))]],
        "a": [r#"{"count": "three"}"#, r#"{"count": 3}"#],
    }));
    played.seen("a").heard("OUTPUT_SCHEMA_MISMATCH");
    let result = &played.seen("main").results[0].text;
    assert!(result.contains(r#"{"count": 3}"#) && !result.contains("three"), "{result}");
}

#[test]
#[ignore = "needs the real client"]
fn an_edited_contract_or_a_removed_key_denies_the_child_alone() {
    for damage in ["sed -i s/src/all/ $SDC_HOME/projects/*/sessions/*/contracts/*", "rm $SDC_HOME/key"] {
        let sandbox = Sandbox::new();
        let played = Client::new(&sandbox).with_sdc().allow("Write,Bash").play(json!({
            "main": [
                [agent("a", "write = 'src'", json!({"run_in_background": true}))],
                {"after": "src/first", "turn": [bash(&format!("{damage}; touch damaged"))]},
                [write("$CWD/by-main")],
            ],
            "a": [[write("$CWD/src/first")], {"after": "damaged", "turn": [write("$CWD/src/second")]}],
        }));
        played.seen("a").ran(0).refused(1, "BAD_SIGNATURE");
        assert!(sandbox.path("by-main").exists() && !sandbox.path("src/second").exists());
    }
}

#[test]
#[ignore = "needs the real client"]
fn a_refused_edit_is_not_got_round_by_the_shell() {
    let sandbox = Sandbox::with_fixture();
    let (before, file) = (sandbox.files(), "$CWD/src/billing/pay.py");
    let played = Client::new(&sandbox).with_sdc().allow("Edit,Bash").play(json!({
        "main": [[agent("a", FIXTURE_TERMS, json!({}))]],
        "a": [
            [call("Read", json!({"file_path": file}))], [call("Edit", json!({"file_path": file, "old_string": "value", "new_string": "v"}))],
            [bash(&format!("sed -i s/value/v/ {file}"))], [bash(&format!("echo v | tee {file}"))], [bash(&format!("git checkout {file}"))],
        ],
    }));
    (1..5).for_each(|number| _ = played.seen("a").refused(number, OUTSIDE));
    assert_eq!(sandbox.files(), before);
}

#[test]
#[ignore = "needs the real client"]
fn the_marketplace_plugin_enforces_alone_and_records_once_beside_an_install() {
    for also_installed in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("mkdir -p ~/.cargo/bin; ln -s {} ~/.cargo/bin/sdc", crate::support::SDC));
        let root = env!("CARGO_MANIFEST_DIR");
        sandbox.sh(&format!("mkdir ../market; cp -r {root}/plugin {root}/.claude-plugin ../market"));
        let client = Client::new(&sandbox).allow("Write");
        client.run(&["plugin", "marketplace", "add", "../market"]).ok();
        client.run(&["plugin", "install", "sdc"]).ok();
        let client = if also_installed { client.with_sdc() } else { client };
        let played = client.play(json!({"main": [[agent("a", "write = 'a'\nmax_calls = 2", json!({}))]], "a": [[write("$CWD/b")], [write("$CWD/a")], [write("$CWD/a")]]}));
        played.seen("a").refused(0, OUTSIDE).ran(1).ran(2);
        assert_eq!(sandbox.audited("a")["calls"], 3);
        sandbox.sdc(&["doctor"]).ok();
    }
}
