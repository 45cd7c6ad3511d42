//! What a person sees and steers while agents work: `status`, `watch`, `grant` and `out_of_scope = "ask"`.

#[path = "../support/mod.rs"]
mod support;

mod ask;
mod client;
mod crash;
mod grant;
mod help;
mod install;
mod lines;
mod notices;
mod overlap;
mod screen;
mod status;

use support::Sandbox;
use support::hook::Session;

/// A session with this id that has started.
fn session<'a>(sandbox: &'a Sandbox, id: &str) -> Session<'a> {
    let mut session = Session::new(sandbox);
    session.id = id.into();
    session.send("SessionStart", "main", serde_json::json!({"source": "startup"}));
    session
}

fn end(session: &Session) {
    session.send("SessionEnd", "main", serde_json::json!({}));
}

/// A command that writes `path` without its text showing so.
fn hidden_write(sandbox: &Sandbox, path: &str) -> String {
    let script = sandbox.tmp.join(format!("{}.sh", path.replace('/', "-")));
    sandbox.write(&script, format!("#!/bin/sh\necho more >> {path}\n"));
    sandbox.sh(&format!("chmod +x {}", script.display()));
    script.display().to_string()
}
