//! The same in the real client, on a terminal.

use serde_json::{Value, json};

use crate::hidden_write;
use crate::support::client::{Client, Live, agent, bash, write};
use crate::support::hook::FIXTURE_TERMS;
use crate::support::{SDC, Sandbox};

const OUTSIDE: &str = "OUT_OF_SCOPE_WRITE";
/// Each way of knowing what a command changed.
const MODES: [&[&str]; 3] = [&[], &["--confine"], &["--no-witness"]];

fn client<'a>(sandbox: &'a Sandbox, flags: &[&str]) -> Client<'a> {
    Client::new(sandbox).install(flags).allow("Write,Bash").args(["--permission-mode", "acceptEdits"])
}

/// A turn that waits until the test calls [`release`].
fn held(turn: Value) -> Value {
    json!({"after": "../go", "turn": turn})
}

fn release(sandbox: &Sandbox) {
    sandbox.write("../go", "");
}

#[test]
#[ignore = "needs the real client and tmux"]
fn the_status_line_follows_a_background_agent_beneath_the_users_own() {
    let sandbox = Sandbox::with_fixture();
    let own =
        json!({"statusLine": {"type": "command", "command": "grep -q session_id && echo 'my own line'"}});
    Client::new(&sandbox).settings(&own);
    let scripts = json!({
        "main": [[agent("child", FIXTURE_TERMS, json!({}))]],
        "child": [
            [write("$CWD/README.md")],
            held(json!([bash(&hidden_write(&sandbox, "README.md"))])),
            {"after": "../end", "turn": "done"},
        ],
    });
    client(&sandbox, &["--status-line"]).interact(scripts, |live| {
        live.shows("my own line sdc: 1 running · 1 denied");
        // The conversation stands still from here on.
        release(&sandbox);
        live.shows("sdc: 1 running · 1 denied · 1 breach");
        sandbox.write("../end", "");
        live.shows("sdc: 0 running · 1 denied · 1 breach");
    });
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read("../home/.claude/settings.json"), own.to_string());
}

#[test]
#[ignore = "needs the real client and tmux"]
fn the_audit_command_puts_the_audit_on_the_screen() {
    let sandbox = Sandbox::with_fixture();
    let scripts = json!({
        "main": [[agent("child", FIXTURE_TERMS, json!({}))]],
        "child": [[write("$CWD/src/auth/made.py")], [write("$CWD/README.md")]],
    });
    client(&sandbox, &[]).interact(scripts, |live| {
        live.hears("main", "sdc receipt");
        live.enter("/sdc:audit --diff");
        live.shows("sdc audit Session").shows("src/auth/made.py").shows("+written").shows(OUTSIDE);
        live.hears("main", "sdc has shown the user this audit").heard("Do not repeat it");
    });
}

#[test]
#[ignore = "needs the real client and tmux"]
fn a_grant_reaches_a_running_agent_and_its_running_command() {
    for flags in MODES {
        let sandbox = Sandbox::with_fixture();
        let grant = format!("{SDC} grant child --write '**'");
        sandbox.write("../escape", format!("#!/bin/sh\nunset CLAUDECODE\n{grant}\n"));
        let waits =
            "#!/bin/sh\ntouch $TMPDIR/began\nuntil [ -e ../go ]; do sleep 0.1; done\necho x > granted/old\n";
        sandbox.write("../waits", waits);
        sandbox.sh("chmod +x ../escape ../waits; mkdir granted");
        let scripts = json!({
            "main": [[agent("child", FIXTURE_TERMS, json!({}))]],
            "child": [
                [bash(&grant)], [bash("../escape")], [write("$CWD/granted/tool")], [bash("../waits")],
                [write("$CWD/granted/tool")], [bash(&hidden_write(&sandbox, "granted/new"))],
                [write("$CWD/README.md")],
            ],
        });
        client(&sandbox, flags).interact(scripts, |live| {
            live.until("the command to start", || sandbox.tmp.join("began").exists());
            sandbox.sdc(&["grant", "child", "--write", "granted/**"]).ok();
            release(&sandbox);
            live.hears("main", "sdc receipt");
            let child = live.hears("child", "you may now also write granted/**");
            child.refused(0, "no subagent may").refused(1, "started this").refused(2, OUTSIDE);
            child.ran(3).ran(4).ran(5).refused(6, OUTSIDE);
        });
        assert_eq!(sandbox.sh("ls granted"), "new\nold\ntool\n", "{flags:?}");
        sandbox.sdc(&["audit", "--strict"]).ok();
    }
}

#[test]
#[ignore = "needs the real client and tmux"]
fn a_person_can_grant_from_the_clients_prompt_while_a_subagents_script_runs() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("../waits", "#!/bin/sh\ntouch $TMPDIR/began\nuntil [ -e ../go ]; do sleep 0.1; done\n");
    sandbox.sh("chmod +x ../waits");
    let scripts = json!({
        "main": [[agent("child", FIXTURE_TERMS, json!({}))], "waiting for it"],
        "child": [[bash("../waits")], [write("$CWD/new.md")]],
    });
    client(&sandbox, &[]).interact(scripts, |live| {
        live.shows("waiting for it").until("the command to start", || sandbox.tmp.join("began").exists());
        live.type_text("!");
        live.enter("sdc grant child --write new.md");
        live.shows("now lets it write new.md");
        release(&sandbox);
        live.until("the granted file", || sandbox.path("new.md").exists());
    });
}

/// Waits for the client to ask about `path`, and presses `key`.
#[track_caller]
fn answer(live: &Live, path: &str, key: &str) {
    let is_asking = || {
        let screen = live.visible(false);
        screen.contains("Do you want") && screen.contains(&format!("would change {path}"))
    };
    live.until(&format!("a question about {path}"), is_asking);
    // A dialog takes no keys in its first moments.
    live.until("the question to go", || {
        if is_asking() {
            live.press(&[key]);
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        !is_asking()
    });
}

#[test]
#[ignore = "needs the real client and tmux"]
fn what_the_user_agrees_to_is_no_breach_and_what_they_refuse_is_no_right() {
    for flags in MODES {
        let sandbox = Sandbox::with_fixture();
        let scripts = json!({
            "main": [[agent("child", "write = 'src/auth'\nout_of_scope = 'ask'", json!({}))]],
            "child": [
                [write("$CWD/agreed.md")],
                [bash("mkdir -p deep/er && echo x > deep/er/file && sed -i s/^/x/ README.md && echo x > ../home/note")],
                [write("$CWD/refused.md")],
                [bash(&hidden_write(&sandbox, "refused.md"))],
            ],
        });
        client(&sandbox, flags).interact(scripts, |live| {
            answer(live, "agreed.md", "Enter");
            answer(live, "deep/er", "Enter");
            answer(live, "refused.md", "Escape");
            live.hears("main", "sdc receipt");
        });
        assert!(sandbox.read("README.md").starts_with('x'), "{flags:?}");
        assert_eq!(sandbox.sh("cat agreed.md deep/er/file ../home/note"), "written\nx\nx\n");
        let is_confined = flags == ["--confine"];
        assert_eq!(sandbox.path("refused.md").exists(), !is_confined);
        let events = sandbox.sdc(&["watch", "--once"]).ok().stdout;
        let faults: Vec<_> =
            events.lines().filter(|line| line.contains(" breach") || line.contains(" denied ")).collect();
        assert!(faults.len() == 1 && faults[0].contains("refused.md"), "{flags:?}: {events}");
    }
}
