//! OpenCode's adapter, with the test in the plugin's part.

use std::cell::Cell;

use serde_json::{Value, json};

use crate::codex_events::{Codex, HALFWAY, fail_halfway};
use crate::support::hook::{Session, block, merged};
use crate::support::{SDC_HOOK, Sandbox, run};

/// One session with one subagent, `child`.
struct OpenCode<'a> {
    sandbox: &'a Sandbox,
    calls: Cell<usize>,
    /// What the main agent was told when it delegated.
    told: Value,
}

impl<'a> OpenCode<'a> {
    fn with_child(sandbox: &'a Sandbox, terms: &str) -> Self {
        let mut host = Self { sandbox, calls: Cell::new(0), told: Value::Null };
        let args = json!({"description": "in opencode", "prompt": block(terms), "subagent_type": "general"});
        host.told =
            host.send("before", json!({"agent": null, "tool": "task", "callID": "task", "args": args}));
        host
    }

    fn send(&self, name: &str, fields: Value) -> Value {
        let agent = json!({"id": "child", "parent": "ses", "type": "general", "call": "task"});
        let event = json!({"event": name, "agent": agent, "root": "ses", "directory": self.sandbox.project, "servers": ["git"]});
        let ran = run(
            self.sandbox.command(SDC_HOOK).args(["--host", "opencode"]),
            merged(event, fields).to_string(),
        )
        .ok();
        if ran.stdout.is_empty() { Value::Null } else { ran.json() }
    }

    fn call(&self, tool: &str, args: Value) -> Value {
        self.calls.set(self.calls.get() + 1);
        json!({"tool": tool, "callID": format!("call{}", self.calls.get()), "args": args})
    }

    /// The code that the child's call is refused with, or `ok`.
    fn code(&self, tool: &str, args: Value) -> String {
        let reply = self.send("before", self.call(tool, args));
        reply["deny"].as_str().map_or("ok", |denial| denial.split(": ").nth(1).unwrap()).into()
    }
}

#[test]
fn rules_know_each_tool_by_its_usual_name() {
    let sandbox = Sandbox::with_fixture();
    let terms = "write = 'src/auth'\nforbid = '.env'\ndeny_tools = ['mcp__git__push', 'WebFetch(domain:a.test)', 'Agent', 'Skill(x)']";
    let host = OpenCode::with_child(&sandbox, terms);
    for (tool, args, code) in [
        ("write", json!({"filePath": "src/auth/../billing/pay.py"}), "OUT_OF_SCOPE_WRITE"),
        ("edit", json!({"filePath": "src/auth/login.py"}), "ok"),
        ("read", json!({"filePath": ".env"}), "FORBID_ARG"),
        ("bash", json!({"command": "echo > x", "workdir": "src/auth"}), "ok"),
        ("bash", json!({"command": "echo > x", "workdir": "docs"}), "OUT_OF_SCOPE_WRITE"),
        ("git_push", json!({}), "FORBID_TOOL"),
        ("git_log", json!({}), "ok"),
        ("webfetch", json!({"url": "https://a.test/x"}), "FORBID_TOOL"),
        ("task", json!({"prompt": "Go.", "task_id": "made-up"}), "FORBID_TOOL"),
        ("skill", json!({"name": "x"}), "FORBID_TOOL"),
    ] {
        assert_eq!(host.code(tool, args.clone()), code, "{tool} {args}");
    }
}

#[test]
fn a_question_is_reported_at_binding_and_becomes_a_refusal() {
    let sandbox = Sandbox::with_fixture();
    let host = OpenCode::with_child(&sandbox, "write = 'src'\nout_of_scope = 'ask'");
    assert!(host.told["context"].as_str().unwrap().contains("`out_of_scope`"), "{}", host.told);
    assert_eq!(host.code("write", json!({"filePath": "docs/x"})), "OUT_OF_SCOPE_WRITE");
}

#[test]
fn only_a_command_that_succeeds_meets_must_run() {
    let sandbox = Sandbox::with_fixture();
    let host = OpenCode::with_child(&sandbox, "must_run = 'Bash(make)'");
    for (exit, goes_back) in [(json!(2), true), (Value::Null, true), (json!(0), false)] {
        let call = host.call("bash", json!({"command": "make"}));
        host.send("before", call.clone());
        host.send("after", merged(call, json!({"exit": exit, "output": ""})));
        assert_eq!(host.send("stop", json!({}))["sendBack"].is_string(), goes_back, "{exit}");
    }
}

#[test]
fn an_agent_that_cannot_be_sent_back_ends_with_its_duty_unmet() {
    let sandbox = Sandbox::with_fixture();
    let host = OpenCode::with_child(&sandbox, "must_write = 'due'");
    assert_eq!(host.send("idle", json!({})), Value::Null);
    let receipt = host.send(
        "error",
        json!({"agent": null, "tool": "task", "callID": "task", "args": {}, "child": "child"}),
    );
    assert!(receipt["context"].as_str().unwrap().contains("Unmet"), "{receipt}");
}

#[test]
fn agents_of_all_three_hosts_share_one_history_of_a_file() {
    let sandbox = Sandbox::with_fixture();
    let lines = |[first, second, third]: [&str; 3]| format!("{first}\n-\n-\n{second}\n-\n-\n{third}\n");
    sandbox.write("shared", lines(["one", "two", "three"]));

    let codex = Codex::new(&sandbox);
    codex.delegate("root", "in_codex", "write = 'shared'").passed();
    codex.edit("root.in_codex", "shared", "one", "CODEX");
    let opencode = OpenCode::with_child(&sandbox, "write = 'shared'");
    let edit =
        opencode.call("edit", json!({"filePath": "shared", "oldString": "two", "newString": "OPENCODE"}));
    opencode.send("before", edit.clone());
    sandbox.write("shared", lines(["CODEX", "OPENCODE", "three"]));
    opencode.send("after", edit);
    Session::new(&sandbox).with_agent("c", "write = 'shared'").write(
        "c",
        "shared",
        &lines(["CODEX", "OPENCODE", "CLAUDE"]),
    );

    sandbox.sdc(&["revert", "child"]).ok();
    assert_eq!(sandbox.read("shared"), lines(["CODEX", "two", "CLAUDE"]));
    sandbox.sdc(&["revert", "in_codex"]).ok();
    assert_eq!(sandbox.read("shared"), lines(["one", "two", "CLAUDE"]));
}

#[test]
fn a_path_that_could_mean_two_places_is_refused() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("mkdir src/auth/deep; ln -s auth/deep src/link");
    let host = OpenCode::with_child(&sandbox, "write = ['src', '*.md', '!README.md']");
    let add = |path: &str| json!({"patchText": format!("*** Add File: {path}\n+x")});
    for (tool, args, code) in [
        ("write", json!({"filePath": "src/link/../../docs/x"}), "UNBOUND"),
        ("bash", json!({"command": "echo > x", "workdir": "src/link/../../docs"}), "UNBOUND"),
        ("apply_patch", add("src/link/../../docs/x"), "UNBOUND"),
        ("apply_patch", add("\u{FEFF}README.md"), "UNBOUND"),
        ("apply_patch", add("\u{85}src/x"), "UNBOUND"),
        ("apply_patch", add("src/link/sub/../x"), "ok"),
    ] {
        assert_eq!(host.code(tool, args.clone()), code, "{tool} {args}");
    }
}

#[test]
fn a_subagent_resumes_only_its_own_child() {
    let sandbox = Sandbox::with_fixture();
    let host = OpenCode::with_child(&sandbox, "write = []");
    for (parent, is_refused) in [(Value::Null, true), (json!("ses"), true), (json!("child"), false)] {
        let call = host.call("task", json!({"prompt": "Write it.", "task_id": "other"}));
        let reply = host.send("before", merged(call, json!({"resumes": true, "resumedParent": parent})));
        assert_eq!(reply["deny"].to_string().contains("resume only"), is_refused, "{reply}");
    }
}

#[test]
fn a_rule_with_opencodes_name_for_an_mcp_tool_is_reported() {
    let sandbox = Sandbox::with_fixture();
    let host = OpenCode::with_child(&sandbox, "deny_tools = 'git_push'");
    assert!(host.told["systemMessage"].to_string().contains("as `mcp__git__push`"), "{}", host.told);
}

#[test]
fn a_patch_that_fails_halfway_is_given_what_it_did() {
    let sandbox = Sandbox::with_fixture();
    let before = sandbox.files();
    let host = OpenCode::with_child(&sandbox, "write = 'src'");
    let call = host.call("apply_patch", json!({"patchText": crate::patch(HALFWAY)}));
    host.send("before", call.clone());
    fail_halfway(&sandbox);
    host.send("error", call);
    sandbox.sdc(&["revert", "child"]).ok();
    assert_eq!(sandbox.changed_since(&before), [""; 0]);
}
