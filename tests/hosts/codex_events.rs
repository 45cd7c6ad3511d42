//! Codex's adapter, with the test in the client's part.

use std::cell::Cell;

use serde_json::{Value, json};

use crate::patch;
use crate::support::hook::{Reply, Session, block, merged};
use crate::support::{Ran, SDC, SDC_HOOK, Sandbox, run};

/// One session, whose main agent's thread is `root`. Any other agent's id is its task's path, with `.` for `/`.
pub struct Codex<'a> {
    sandbox: &'a Sandbox,
    calls: Cell<usize>,
}

impl<'a> Codex<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, calls: Cell::new(0) }
    }

    fn send(&self, name: &str, agent: &str, fields: Value) -> Reply {
        let transcript = self.sandbox.root.join(format!("rollout-{agent}.jsonl"));
        let mut event =
            json!({"session_id": "root", "transcript_path": transcript, "cwd": self.sandbox.project});
        if let Some((parent, _)) = agent.rsplit_once('.') {
            let path = format!("/{}", agent.replace('.', "/"));
            let first = json!({"payload": {"id": agent, "parent_thread_id": parent, "agent_path": path}});
            self.sandbox.write(&transcript, format!("{first}\n"));
            event = merged(event, json!({"agent_id": agent, "agent_type": "default"}));
        }
        event["hook_event_name"] = name.into();
        let ran =
            run(self.sandbox.command(SDC_HOOK).args(["--host", "codex"]), merged(event, fields).to_string())
                .ok();
        Reply(if ran.stdout.is_empty() { Value::Null } else { ran.json() })
    }

    fn call(&self, tool: &str, input: Value) -> Value {
        self.calls.set(self.calls.get() + 1);
        json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("call{}", self.calls.get())})
    }

    fn ask(&self, agent: &str, tool: &str, input: Value) -> Reply {
        self.send("PreToolUse", agent, self.call(tool, input))
    }

    fn bash(&self, agent: &str, command: &str) -> Reply {
        self.ask(agent, "Bash", json!({"command": command}))
    }

    fn bind(&self, parent: &str, name: &str, terms: &str) -> Reply {
        self.bash(
            parent,
            &format!("sdc bind --subagent-id {name} --block {}", shlex::try_quote(terms).unwrap()),
        )
    }

    fn spawn(&self, parent: &str, name: &str) -> Reply {
        self.ask(parent, "collaborationspawn_agent", json!({"task_name": name, "message": "gAAAAAsealed"}))
    }

    pub fn delegate(&self, parent: &str, name: &str, terms: &str) -> Reply {
        self.bind(parent, name, terms).passed();
        self.spawn(parent, name)
    }

    /// Announces a patch, and returns its call.
    fn start_patch(&self, agent: &str, sections: &str) -> Value {
        let call = self.call("apply_patch", json!({"command": patch(sections)}));
        self.send("PreToolUse", agent, call.clone()).passed();
        call
    }

    /// Replaces the line `old` of a file with `new`.
    pub fn edit(&self, agent: &str, path: &str, old: &str, new: &str) {
        let call = self.start_patch(agent, &format!("*** Update File: {path}\n@@\n-{old}\n+{new}"));
        self.sandbox.write(path, self.sandbox.read(path).replace(old, new));
        self.send("PostToolUse", agent, merged(call, json!({"tool_response": "Success"})));
    }

    /// Runs `sdc bind` as the main agent's last call.
    fn run_bind(&self, name: &str, terms: &str) -> Ran {
        let mut command = self.sandbox.command(SDC);
        command.env("CODEX_SESSION_ID", "root").env("CODEX_THREAD_ID", "root");
        command.env("CODEX_TOOL_CALL_ID", format!("call{}", self.calls.get()));
        run(command.args(["bind", "--subagent-id", name, "--block", terms]), "")
    }
}

#[test]
fn children_of_one_name_get_their_own_parents_terms() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    for parent in ["a", "b"] {
        codex.delegate("root", parent, "write = 'src'").told("bound contract");
        codex.delegate(&format!("root.{parent}"), "worker", &format!("write = 'src/{parent}'")).passed();
    }
    codex.bash("root.b.worker", "echo > src/b/x").passed();
    codex.bash("root.a.worker", "echo > src/b/x").denied("OUT_OF_SCOPE_WRITE");
    codex.bind("root.a", "worker", "add_write = 'src/shared'").told("amended");
    codex.bash("root.a.worker", "echo > src/shared").passed();
    codex.bash("root.b.worker", "echo > src/shared").denied("OUT_OF_SCOPE_WRITE");

    // Without Codex's variables the command would leave terms for any agent of that name.
    let line = "unset CODEX_THREAD_ID; sdc bind --subagent-id other --block 'write = []'";
    codex.bash("root.a", line).denied("PROTECTED");

    // An agent's own name means only a child of its own.
    codex.bind("root.b.worker", "worker", "write = '**'").passed();
    codex.bash("root.b.worker", "echo > src/shared").denied("OUT_OF_SCOPE_WRITE");
}

#[test]
fn the_command_says_bound_only_if_the_hook_filed_that_very_call() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.bind("root", "a", "write = []").passed();
    codex.run_bind("a", "write = []").ok().says("bound");
    codex.bash("root", "sdc bind --subagent-id a --block \"$TERMS\"").passed();
    codex.run_bind("a", "write = 'docs'").exits(1).says("no terms were bound to a");
}

#[test]
fn terms_that_cannot_be_bound_are_refused_with_the_cause() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.bind("root", "a", "wirte = []").denied("wirte");
    codex.bind("root", "a", "add_write = 'x'").denied("add_write");
    codex.spawn("root", "a").denied("the last `sdc bind` for a failed");
    let line = json!({"command": "sdc bind --subagent-id b --block 'write = []'"});
    let ephemeral = merged(codex.call("Bash", line), json!({"transcript_path": null}));
    codex.send("PreToolUse", "root", ephemeral).denied("--ephemeral");
}

#[test]
fn a_spawn_with_no_bind_is_told_so_or_refused_as_the_policy_says() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.spawn("root", "a").passed().told("it has no task terms");
    sandbox.policy("require_contract = true");
    codex.spawn("root", "b").denied("bind --subagent-id TASK_NAME");
    sandbox.policy("mode = 'observe'");
    codex.bind("root", "c", "wirte = []").passed().told("wirte");
    codex.spawn("root", "c").passed().told("failed");
}

#[test]
fn no_agent_starts_after_its_bind_has_failed() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    for (name, line) in [
        ("a", "~/.codex/sdc/bin/sdc bind --subagent-id a --block 'write = []'"),
        ("b", "sdc bind --subagent-id b --block 'write = []' 2>&1"),
        ("c", "sdc bind --subagent-id c --block 'write = []' --block 'read = []'"),
    ] {
        codex.bash("root", line).passed();
        codex.spawn("root", name).denied("failed");
        codex.spawn("root", name).denied("failed");
        codex.delegate("root", name, "write = []").told("bound contract");
    }
    codex.spawn("root", "free").passed();
}

#[test]
fn terms_that_wait_under_another_name_stop_a_spawn_once() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.bind("root", "login-fix", "write = []").passed();
    let unnamed = || codex.ask("root", "spawn_agent", json!({"message": "Fix the login."}));
    unnamed().denied("`login-fix`");
    codex.spawn("root", "login_fix").denied("`login-fix`");
    codex.spawn("root", "login_fix").passed().told("it has no task terms");
    codex.spawn("root", "other").passed();
    unnamed().passed();
    codex.spawn("root", "login-fix").told("write = []");
}

#[test]
fn no_term_is_lost_between_two_binds_or_to_a_message() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.bind("root", "a", "write = 'src'").passed();
    codex.bind("root", "a", "forbid = '.env'").passed();
    codex.delegate("root", "a", "add_write = 'README.md'").told("bound contract");
    codex.bash("root.a", "echo > src/x; echo > README.md").passed();
    codex.bash("root.a", "echo > docs/x").denied("OUT_OF_SCOPE_WRITE");
    codex.bash("root.a", "cat .env").denied("FORBID_ARG");

    let block = block("write = []");
    let items = json!({"items": [{"type": "text", "text": block}]});
    codex.ask("root", "spawn_agent", items).told("bound contract");
    codex.bind("root", "b", "write = 'src'").passed();
    let spawn = json!({"task_name": "b", "message": block});
    codex.ask("root", "collaborationspawn_agent", spawn).denied("two contract blocks");
}

#[test]
fn a_bind_reaches_the_agent_that_it_names_or_is_refused() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", "write = 'src'").passed();
    codex.bash("root.a", "echo > src/x").passed();
    codex.bind("root", "/root/a/worker", "write = []").denied("only the agent that spawns");
    codex.send("SubagentStop", "root.a", json!({}));
    // Codex refuses this one, for its name.
    codex.spawn("root", "a").passed();
    codex.bind("root", "/root/a", "write = []").told("amended");
    codex.bash("root.a", "echo > src/x").denied("OUT_OF_SCOPE_WRITE");
}

#[test]
fn a_patch_is_judged_however_it_is_given_and_wherever_it_runs() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", "write = 'src'").passed();
    let text = patch("*** Add File: docs/x\n+x");
    for line in [format!("applypatch <<'E'\n{text}\nE"), format!("apply_patch '{text}'")] {
        codex.bash("root.a", &line).denied("docs/x");
    }
    let remote =
        merged(codex.call("apply_patch", json!({"command": text})), json!({"tool_target_is_remote": true}));
    codex.send("PreToolUse", "root.a", remote).denied("docs/x");
}

#[test]
fn terms_that_were_edited_on_disk_start_no_agent() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.bind("root", "a", "write = 'docs'").passed();
    let note = sandbox.sh("ls $SDC_HOME/projects/*/sessions/root/tasks/*/*");
    sandbox.write(note.trim(), sandbox.read(note.trim()).replace("docs", "**"));
    codex.spawn("root", "a").denied("was edited");
    codex.bash("root", "echo > anywhere").passed();
}

#[test]
fn a_spawn_that_codex_refused_can_be_bound_and_tried_again() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", "write = 'docs'").passed();
    codex.delegate("root", "a", "write = 'src'").passed();
    codex.bash("root.a", "echo > src/x").passed();
    codex.bash("root.a", "echo > docs/x").denied("OUT_OF_SCOPE_WRITE");
}

#[test]
fn what_codex_cannot_enforce_is_said_at_binding_and_a_question_becomes_a_refusal() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[subagents]\nforbid = '.env'");
    let codex = Codex::new(&sandbox);
    let terms = "must_run = 'Bash(make)'\nopaque = 'ask'\ndeny_tools = ['apply_patch', 'WebSearch']";
    let reply = codex.delegate("root", "a", terms);
    for gap in ["no exit code", "write_stdin is not held to `forbid`", "`opaque`", "as `Edit`", "web search"]
    {
        reply.told(gap);
        assert!(reply.0["systemMessage"].as_str().unwrap().contains(gap), "{reply:?}");
    }
    let refusal = codex.bash("root.a", "./scripts/gen.sh");
    assert_eq!(refusal.specific("permissionDecision"), "deny");
    assert_eq!(sandbox.audit()["totals"]["denials"], 1);

    sandbox.policy("");
    assert_eq!(codex.delegate("root", "b", "write = 'docs'").0["systemMessage"], Value::Null);
}

#[test]
fn a_receipt_reaches_a_parent_that_makes_no_further_call() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", "write = 'docs'").passed();
    codex.edit("root.a", "docs/guide.md", "# Guide", "# Manual");
    codex.send("SubagentStop", "root.a", json!({}));
    codex.send("Stop", "root", json!({})).sent_back("changed 1 file: docs/guide.md");
    assert_eq!(codex.send("Stop", "root", json!({})).0, Value::Null);
}

#[test]
fn an_agent_that_its_parent_interrupts_ends_with_a_receipt() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", "must_write = 'due'").passed();
    codex.edit("root.a", "docs/guide.md", "# Guide", "# Manual");
    let call = codex.call("collaborationinterrupt_agent", json!({"target": "/root/a"}));
    codex.send("PreToolUse", "root", call.clone()).passed();
    codex.send("PostToolUse", "root", call).told("changed 1 file: docs/guide.md").told("Unmet");
}

#[test]
fn paths_start_from_the_calls_folder_and_an_agent_with_no_tools_can_still_report() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", "write = 'src/auth'").passed();
    let in_folder = |folder: &str| {
        let call = codex.call("Bash", json!({"command": "echo > new"}));
        codex.send("PreToolUse", "root.a", merged(call, json!({"cwd": sandbox.path(folder)})))
    };
    in_folder("src/auth").passed();
    in_folder("docs").denied("docs/new");

    codex.delegate("root.a", "b", "tools = []").told("bound contract");
    let message =
        |target: &str| codex.ask("root.a.b", "collaborationsend_message", json!({"target": target}));
    message("/root/a").passed();
    message("/root/other").denied("FORBID_TOOL");
}

#[test]
fn each_hosts_configuration_is_protected_from_agents_of_any_host() {
    let sandbox = Sandbox::with_fixture();
    let terms = "write = ['**', '~/**']";
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", terms).passed();
    let claude = Session::new(&sandbox).with_agent("c", terms);
    for path in [
        "~/.codex/config.toml",
        "~/.codex/hooks.json",
        "~/.codex/rules/default.rules",
        "~/.codex/sdc/bin/sdc-hook",
        "~/.codex/sessions/2026/rollout.jsonl",
        ".codex/config.toml",
        ".codex/hooks.json",
        "~/.config/opencode/opencode.jsonc",
        "~/.config/opencode/plugins/sdc.js",
        "~/.config/opencode/sdc/sdc-shells/bash",
        "~/.local/share/opencode/opencode.db",
        "opencode.json",
        ".opencode/plugins/mine.js",
        ".claude/sdc.toml",
    ] {
        codex.bash("root.a", &format!("echo > {path}")).denied("PROTECTED");
        claude.bash("c", &format!("echo > {path}")).denied("PROTECTED");
    }
    codex.bash("root.a", "echo > src/opencode.json").passed();
}

#[test]
fn an_event_that_cannot_be_read_blocks_only_a_subagents_call() {
    let sandbox = Sandbox::new();
    let send = |event: &str| run(sandbox.command(SDC).args(["hook", "--host", "codex"]), event);
    send(r#"{"agent_id":"a","hook_event_name":"PreToolUse","tool_input":{"#).exits(2).says("malformed");
    send(r#"{"hook_event_name":"PreToolUse","tool_input":{"#).ok().says("not checked");
    send(r#"{"hook_event_name":"UserPromptSubmit","#).ok();
}

#[test]
fn outside_codex_a_block_waits_for_the_next_agent_of_that_name() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sdc(&["bind", "--subagent-id", "a", "--block", "wirte = []"]).exits(1).says("wirte");
    sandbox.sdc(&["bind", "--subagent-id", "a", "--block", "write = 'docs'"]).ok().says("-> a");
    let codex = Codex::new(&sandbox);
    codex.spawn("root", "a").passed();
    codex.bash("root.a", "echo > src/x").denied("OUT_OF_SCOPE_WRITE");

    sandbox.sdc(&["bind", "--subagent-id", "c", "--block", r#"{"write": []}"#]).ok();
    Session::new(&sandbox).with_agent("c", "").bash("c", "echo > src/x").denied("OUT_OF_SCOPE_WRITE");
}

#[test]
fn a_restricted_agent_gives_work_only_to_agents_beneath_it() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.spawn("root", "free").passed();
    codex.bash("root.free", "ls").passed();
    codex.delegate("root", "a", "write = []").passed();
    codex.spawn("root", "ab").passed();
    codex.spawn("root.a", "b").passed();
    codex.spawn("root.a.b", "c").passed();
    codex.bash("root.a.b.c", "ls").passed();
    let to = |sender, tool, target| codex.ask(sender, tool, json!({"target": target, "message": "gAAAAA"}));

    // Codex refuses this name, and would take it for the other agent's id.
    codex.spawn("root.a", "root.free").passed();
    for tool in ["collaborationfollowup_task", "send_input", "resume_agent"] {
        for stranger in ["/root/free", "root.free", "free", "/root/ab", "/root/a/b/../../free"] {
            to("root.a", tool, stranger).denied("not held to this task's terms");
        }
        for own in ["b", "b/c", "/root/a/b", "/root/a/b/c", "root.a.b.c"] {
            to("root.a", tool, own).passed();
        }
    }
    assert_eq!(sandbox.audit()["totals"]["denials"], 15);
    to("root.a.b", "collaborationfollowup_task", "/root/a").denied("FORBID_TOOL");
    to("root.a", "collaborationfollowup_task", "/root").denied("FORBID_TOOL");

    to("root.a", "collaborationsend_message", "/root/free").passed();
    to("root.a", "send_input", "root").passed();
    to("root.a.b", "send_input", "root.a").passed();
    to("root.free", "collaborationfollowup_task", "/root/a").passed();
    to("root", "collaborationfollowup_task", "/root/a/b").passed();
}

#[test]
fn what_the_patch_tool_tidies_is_part_of_the_agents_change() {
    for (before, chunk, after) in [
        ("a\nb\nc", "-b\n+B", "a\nB\nc\n"),
        ("a\nb", "-b\n+B", "a\nB\n"),
        ("a\r\nb\r\nc", "-b\n+B", "a\r\nB\r\nc\r\n"),
        ("a  \nb\n", " a\n-b\n+B", "a\nB\n"),
        ("a  \nb", " a\n-b\n+B", "a  \nB\n"),
        ("a\nb\n\n", "-a\n+A", "A\nb\n"),
    ] {
        let sandbox = Sandbox::with_fixture();
        sandbox.write("src/f", before);
        let codex = Codex::new(&sandbox);
        codex.delegate("root", "a", "write = 'src'").passed();
        let call = codex.start_patch("root.a", &format!("*** Update File: src/f\n@@\n{chunk}"));
        sandbox.write("src/f", after);
        codex.send("PostToolUse", "root.a", call);
        assert_eq!(sandbox.audited("root.a")["files"][0]["source"], "tool", "{before:?}");
        sandbox.sdc(&["revert", "root.a"]).ok();
        assert_eq!(sandbox.read("src/f"), before);
    }
}

#[test]
fn a_line_that_is_saved_while_a_patch_waits_is_not_the_agents() {
    let before = "def f():\n    return 1\ndef g():\n    return 1\n";
    for (chunk, after) in [
        ("@@\n+tail", "def f():\n    return 1\ndef g():\n    return 1\ntail\n"),
        ("@@ def g():\n-    return 1\n+    return 2", "def f():\n    return 1\ndef g():\n    return 2\n"),
        ("@@ def g():\n-    return 1", "def f():\n    return 1\ndef g():\n"),
        ("@@\n-    return 1\n+    return 2", "def f():\n    return 2\ndef g():\n    return 1\n"),
    ] {
        let sandbox = Sandbox::with_fixture();
        sandbox.write("src/f", format!("# head\n{before}"));
        let codex = Codex::new(&sandbox);
        codex.delegate("root", "a", "write = 'src'").passed();
        let call = codex.start_patch("root.a", &format!("*** Update File: src/f\n{chunk}"));
        sandbox.write("src/f", format!("# mine\n{after}"));
        codex.send("PostToolUse", "root.a", call);
        sandbox.sdc(&["revert", "root.a"]).ok();
        assert_eq!(sandbox.read("src/f"), format!("# mine\n{before}"), "{chunk}");
    }
}

/// Its last section fails.
pub const HALFWAY: &str = "*** Add File: src/new\n+n\n*** Delete File: src/billing/pay.py\n\
    *** Update File: src/auth/util.py\n@@\n-value = 1  # TODO\n+value = 2\n*** Add File: src/new/below\n+x";

/// Does what the patch tool does with [`HALFWAY`].
pub fn fail_halfway(sandbox: &Sandbox) {
    sandbox.sh("echo n > src/new; rm src/billing/pay.py; echo 'value = 2' > src/auth/util.py");
}

#[test]
fn a_patch_that_fails_halfway_is_given_what_it_did_at_the_agents_next_event() {
    for next in ["call", "stop", "interrupt"] {
        let sandbox = Sandbox::with_fixture();
        let before = sandbox.files();
        let codex = Codex::new(&sandbox);
        codex.delegate("root", "a", "write = 'src'").passed();
        let script = codex.call("Bash", json!({"command": "make"}));
        codex.send("PreToolUse", "root", script.clone());
        let call = codex.start_patch("root.a", HALFWAY);
        // A piped patch is announced twice.
        codex.send("PreToolUse", "root.a", call).passed();
        fail_halfway(&sandbox);
        codex.send("PostToolUse", "root", script);
        let interrupt = codex.call("collaborationinterrupt_agent", json!({"target": "a"}));
        match next {
            "call" => codex.start_patch("root.a", "*** Add File: src/new\n+again"),
            "stop" => codex.send("SubagentStop", "root.a", json!({})).0,
            _ => codex.send("PostToolUse", "root", interrupt).0,
        };
        let files = sandbox.audited("root.a")["files"].as_array().unwrap().clone();
        assert!(
            files.len() == 3 && files.iter().all(|file| file["source"] == "observed"),
            "{next}: {files:?}"
        );
        sandbox.sdc(&["revert", "root.a"]).ok();
        assert_eq!(sandbox.changed_since(&before), [""; 0], "{next}");
    }
}

#[test]
fn a_patch_that_was_refused_is_not_given_what_a_person_saved() {
    let sandbox = Sandbox::with_fixture();
    let codex = Codex::new(&sandbox);
    codex.delegate("root", "a", "write = 'src'").passed();
    codex.start_patch("root.a", HALFWAY);
    sandbox.sh("echo mine > src/new; echo mine >> src/billing/pay.py; rm src/auth/util.py");
    let saved = sandbox.files();
    codex.send("SubagentStop", "root.a", json!({}));
    sandbox.sdc(&["revert", "root.a"]);
    assert_eq!(sandbox.changed_since(&saved), [""; 0]);
}
