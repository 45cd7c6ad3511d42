#[cfg(target_os = "linux")]
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::hook::{Reply, Session};
use crate::support::{SDC, Sandbox, run};

fn racing(count: usize, step: impl Fn(usize) -> Reply + Sync) -> usize {
    std::thread::scope(|scope| {
        let (threads, step) = (&mut Vec::new(), &step);
        threads.extend((0..count).map(|number| scope.spawn(move || step(number))));
        threads.drain(..).map(|thread| thread.join().unwrap()).filter(|reply| reply.0.is_null()).count()
    })
}

#[test]
fn racing_first_calls_make_one_key_and_one_binding_and_keep_to_budgets() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    assert_eq!(racing(24, |_| session.file("main", "Read", "a")), 24);
    let session = session.with_agent("calls", "max_calls = 5").with_agent("files", "max_files = 3");
    assert_eq!(racing(24, |_| session.file("calls", "Read", "a")), 5);
    assert_eq!(racing(24, |n| session.file("files", "Write", &format!("f{n}"))), 3);
    assert_eq!(session.records().iter().filter(|record| record["event"] == "Bind").count(), 2);
    sandbox.sdc(&["audit", "--verify"]).ok();
}

fn bound(sandbox: &Sandbox) -> Session<'_> {
    let session = Session::new(sandbox).with_agent("held", "write = 'src'\nmax_minutes = 5");
    session.write("held", "src/a", "1");
    session
}

/// Sends a Write call of each agent to a hook that `command` starts, and checks the rule for failures.
fn only_the_subagent_is_stopped(session: &Session, cause: &str, command: impl Fn() -> std::process::Command) {
    let send = |agent| {
        let event = session.event(
            "PreToolUse",
            agent,
            json!({"tool_name": "Write", "tool_input": {"file_path": "src/b"}, "tool_use_id": agent}),
        );
        Reply(run(&mut command(), event.to_string()).ok().json())
    };
    send("held").denied(cause);
    send("main").warned(cause);
}

fn is_whole(session: &Session) {
    session.write("held", "src/c", "1").passed();
    session.sandbox.sdc(&["audit", "--verify"]).ok();
}

#[test]
#[ignore = "needs python3"]
fn a_disk_that_fills_in_the_middle_of_a_line() {
    let sandbox = Sandbox::new();
    let session = bound(&sandbox);
    let limit = std::fs::metadata(session.log()).unwrap().len() + 40;
    let script = format!(
        "import os, resource, signal\nsignal.signal(signal.SIGXFSZ, signal.SIG_IGN)\nresource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))\nos.execv({SDC:?}, ['sdc', 'hook'])"
    );
    only_the_subagent_is_stopped(&session, "cannot write the log", || {
        let mut command = sandbox.command("python3");
        command.args(["-c", &script]);
        command
    });
    is_whole(&session);
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_file_system_that_is_really_full() {
    let sandbox = Sandbox::new();
    let session = bound(&sandbox);
    let pad = "log=$(echo $SDC_HOME/projects/*/sessions/*/audit.jsonl); head -c $((4095 - $(wc -c < $log) % 4096)) /dev/zero | tr '\\0' '\\n' >> $log";
    let script = format!(
        "cp -a $SDC_HOME $TMPDIR; mount -t tmpfs -o size=256k none $SDC_HOME; cp -a $TMPDIR/state/. $SDC_HOME; {pad}; cat /dev/zero > $SDC_HOME/fill 2> /dev/null; exec {SDC} hook"
    );
    only_the_subagent_is_stopped(&session, "No space left", || {
        let mut command = sandbox.command("unshare");
        command.args(["-rm", "sh", "-c", &script]);
        command
    });
}

#[test]
fn state_that_is_read_only() {
    let sandbox = Sandbox::new();
    let (session, root) = (bound(&sandbox), rustix::process::geteuid().is_root());
    sandbox.sh(&format!("cp {SDC} ../sdc; chmod a+rx ..; chmod -R a=rX $SDC_HOME"));
    only_the_subagent_is_stopped(&session, "Permission denied", || {
        let mut command = sandbox.command(sandbox.root.join("sdc"));
        command.arg("hook");
        if root {
            command.uid(65534);
        }
        command
    });
    sandbox.sh("chmod -R u+w $SDC_HOME");
    is_whole(&session);
}

#[test]
fn a_lock_that_is_never_released() {
    let sandbox = Sandbox::new();
    let session = bound(&sandbox);
    let stuck = std::fs::File::open(session.log()).unwrap();
    stuck.lock().unwrap();
    only_the_subagent_is_stopped(&session, "has held the lock", || session.command());
    stuck.unlock().unwrap();
    is_whole(&session);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "waits for the hook's deadline"]
fn a_git_that_hangs() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("mkdir ../bin; printf '#!/bin/sh\\nexec /bin/sleep 40\\n' > ../bin/git; chmod +x ../bin/git");
    let session = bound(&sandbox).env("PATH", sandbox.root.join("bin").to_str().unwrap());
    session.bash("held", "git stash").denied("it took more than 20s");
}

#[test]
fn a_clock_that_has_stepped_back() {
    use hmac::{KeyInit, Mac};
    let sandbox = Sandbox::new();
    let session = bound(&sandbox);
    // The agent's clock is restated as having started in the future, which is how a step back looks.
    let (file, body) = (session.folder().join("tallies/held"), r#"{"started":"2999-01-01T00:00:00.000Z"}"#);
    let key =
        hmac::Hmac::<sha2::Sha256>::new_from_slice(sandbox.read(sandbox.state.join("key")).trim().as_bytes())
            .unwrap();
    let mac = hex::encode(key.chain_update(format!("s1/tallies/held\0{body}")).finalize().into_bytes());
    sandbox.write(file, format!(r#"{{"v":1,"key_id":"","mac":"{mac}","body":{body}}}"#));
    session.file("held", "Write", "a").denied("OUT_OF_SCOPE_WRITE");
    is_whole(&session);
}

#[test]
fn a_working_directory_that_is_gone() {
    let sandbox = Sandbox::new();
    let mut session = bound(&sandbox);
    session.cwd = sandbox.path("src/gone");
    for (command, denied) in [("touch a", false), ("touch ../../a", true), ("make", false)] {
        let event = session.event(
            "PreToolUse",
            "held",
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
        );
        let mut hook = sandbox.command("sh");
        hook.args(["-c", &format!("mkdir src/gone; cd src/gone; rmdir ../gone; exec {SDC} hook")])
            .env("CLAUDE_PROJECT_DIR", &sandbox.project);
        assert_eq!(
            run(&mut hook, event.to_string()).ok().stdout.contains("OUT_OF_SCOPE_WRITE"),
            denied,
            "{command}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn paths_that_are_not_utf8() {
    let mut sandbox = Sandbox::new();
    let odd = std::ffi::OsStr::from_bytes(b"caf\xE9");
    sandbox.state = sandbox.root.join(odd);
    sandbox.write(std::path::Path::new("docs").join(odd), "before");
    let session = bound(&sandbox);
    session.bash("held", "rm -r docs").denied("OUT_OF_SCOPE_WRITE");
    session.run("held", "echo after > docs/*").told("outside your contract");
    for format in ["text", "json", "html", "otlp", "markdown"] {
        sandbox.sdc(&["audit", "--diff", "--format", format]).ok().says("caf");
    }
    sandbox.sdc(&["revert", "held"]).ok();
    assert_eq!(sandbox.sh("cat docs/*"), "before");
}
