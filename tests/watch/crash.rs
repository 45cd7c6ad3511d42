//! A client that crashes sends no event.

use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::SDC;
use crate::support::Sandbox;
use crate::support::client::Terminal;
use crate::support::hook::Session;

/// A process that stands for the client, and a session that it has started or resumed.
fn client<'a>(sandbox: &'a Sandbox, id: &str) -> (Child, Session<'a>) {
    let process = sandbox.command("cat").stdin(Stdio::piped()).spawn().unwrap();
    let mut session = Session::new(sandbox).env("CLAUDE_PID", &process.id().to_string());
    session.id = id.into();
    session.send("SessionStart", "main", json!({"source": "startup"}));
    (process, session)
}

fn crash(mut client: Child) {
    client.kill().unwrap();
    client.wait().unwrap();
}

fn start_writer(session: &Session, agent: &str) {
    session.launch("main", agent, "write = 'src'").reply.passed();
    session.send("SubagentStart", agent, json!({}));
    session.file(agent, "Write", "README.md").denied("OUT_OF_SCOPE_WRITE");
}

#[test]
fn its_agents_stop_running_at_once_and_stay_so_when_it_is_resumed() {
    let sandbox = Sandbox::with_fixture();
    let status = || sandbox.sdc(&["status"]).ok().stdout;
    let (first, crashed) = client(&sandbox, "crashed");
    start_writer(&crashed, "a");
    let (second, other) = client(&sandbox, "other");
    let overlaps = |agent: &str, scope: &str| {
        other.launch("main", agent, &format!("write = '{scope}'")).reply.0.to_string().contains("overlaps")
    };
    assert_eq!(status(), "1 running · 1 denied\n");
    assert!(overlaps("b", "src/b"));

    crash(first);
    assert_eq!(status(), "0 running\n");
    assert!(!overlaps("c", "src/c"));
    sandbox.sdc(&["grant", "a", "--write", "x"]).ok().says("if it is resumed");

    let (third, resumed) = client(&sandbox, "crashed");
    assert_eq!(status(), "0 running · 1 denied\n");
    assert!(!overlaps("d", "src/d"));
    resumed.send("SubagentStart", "a", json!({}));
    assert_eq!(status(), "1 running · 1 denied\n");
    crash(second);
    crash(third);
}

#[test]
#[ignore = "needs tmux"]
fn the_live_view_shows_it() {
    let sandbox = Sandbox::with_fixture();
    let (process, session) = client(&sandbox, "s");
    start_writer(&session, "a");
    let terminal = Terminal::start(&sandbox, sandbox.command(SDC).arg("watch"), 80, 24);
    terminal.shows("1 running").shows("denied: Write README");
    crash(process);
    terminal.shows("0 running").shows("○ session s").shows("○ task of a").shows("its client has gone");
}
