//! What the shell prefix knows without the witness, as on macOS.

use std::process::Stdio;

use crate::shell::{PAUSE, Shell, TIMES_ONLY, listed, wait_for};
use crate::support::hook::FIXTURE_TERMS;
use crate::support::{SDC, Sandbox, run};

const QUIET: &str = "< /dev/null > /dev/null 2>&1";
/// Ways to leave `late` running: as it is, in a group of its own, and with no descriptor but the first three.
const LEAVING: [&str; 3] = [
    "late &",
    "set -m; late &",
    r#"(for fd in /dev/fd/*; do n=${fd##*/}; [ $n -le 2 ] || [ $n = 255 ] || eval "exec $n<&-"; done; late) &"#,
];

fn with_one_agent(sandbox: &Sandbox) -> Shell<'_> {
    Shell::new(sandbox, TIMES_ONLY).with_agent("a", FIXTURE_TERMS)
}

/// Runs a script of agent `a`, whose child waits for [`let_child_finish`] and then does `work`.
fn leave_child(shell: &Shell, leaving: &str, work: &str) {
    let script = format!("exec {QUIET}; late() {{ {PAUSE}; {work}; : > $TMPDIR/done; }}\n{leaving}");
    let call = shell.script("a", &script);
    run(&mut call.command(), "").ok();
    wait_for(&shell.session.sandbox.tmp.join("paused"));
    call.finish();
}

fn let_child_finish(sandbox: &Sandbox) {
    sandbox.write(sandbox.tmp.join("go"), "");
    wait_for(&sandbox.tmp.join("done"));
}

fn doubts(shell: &Shell) -> usize {
    shell.session.records().iter().filter(|record| record["event"] == "NotSeen").count()
}

#[test]
fn what_a_child_writes_after_its_script_and_its_agent_have_ended_fails_strict() {
    for leaving in LEAVING {
        let sandbox = Sandbox::with_fixture();
        let shell = with_one_agent(&sandbox);
        leave_child(&shell, leaving, "echo late >> README.md");
        shell.session.stop("a", "done");
        sandbox.sdc(&["audit", "--strict"]).ok();
        let_child_finish(&sandbox);
        sandbox.sdc(&["audit", "--strict"]).exits(1).says("cannot tell whether it changed README.md");
    }
}

#[test]
fn a_daemon_is_never_blamed_for_saves_and_casts_doubt_only_once() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    leave_child(&shell, "late &", "true");
    shell.session.stop("a", "done");
    sandbox.write("src/auth/util.py", "where the agent may write\n");
    sandbox.sdc(&["audit", "--strict"]).ok();
    for save in ["one", "two", "three"] {
        sandbox.write("README.md", save);
        sandbox.sdc(&["audit", "--strict"]).exits(1);
    }
    let_child_finish(&sandbox);
    assert_eq!(doubts(&shell), 1);
    assert_eq!(listed(&sandbox, "a"), [""; 0]);
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("README.md"), "three");
}

#[test]
fn an_ignore_rule_that_a_person_adds_beside_a_daemon_holds() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    leave_child(&shell, "late &", "true");
    // A file system's times lag by a tick.
    sandbox.sh("sleep .05; mkdir -p .git/info; echo '*.out' >> .git/info/exclude; sleep .05");
    shell.script("a", "echo x > test.out").quietly();
    let_child_finish(&sandbox);
    shell.session.stop("a", "done");
    sandbox.sdc(&["audit", "--strict"]).ok();
}

#[test]
fn a_script_that_leaves_nothing_running_casts_no_doubt() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    shell.script("a", "echo new > src/auth/new.py & wait").quietly();
    sandbox.write("README.md", "saved\n");
    shell.session.stop("a", "done");
    sandbox.sdc(&["audit", "--strict"]).ok();
    assert_eq!(sandbox.sh("ls $SDC_HOME/projects/*/history/commands"), "");
}

#[test]
fn a_move_of_head_as_a_script_ends_is_not_also_put_down_to_a_child() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(
        "git switch -qc other; echo other > README.md; git commit -qm other README.md; git switch -q main",
    );
    let shell = with_one_agent(&sandbox);
    shell.script("a", "git switch -q other").quietly();
    shell.session.stop("a", "done");
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("HEAD moved");
    assert_eq!(doubts(&shell), 1);
}

#[test]
fn a_script_cannot_hide_a_revert_where_the_processes_above_show_nothing() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox).with_agent("b", "");
    shell.session.write("b", "proven", "b's\n");
    shell.script("b", "echo changed > inferred").quietly();
    let before = sandbox.files();
    // The revert starts once the prefix and the script have gone, so /proc has no line above it.
    let in_script_of = |agent: &str, path: &str| {
        let script = format!("exec 3<&0; (read line <&3; exec {SDC} revert b {path} 2>&1) &");
        let call = shell.script(agent, &script);
        let mut prefix = call.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let gate = prefix.stdin.take();
        prefix.wait().unwrap();
        drop(gate);
        let said = std::io::read_to_string(prefix.stdout.unwrap()).unwrap();
        call.finish();
        said
    };
    assert!(in_script_of("a", "proven").contains("agent a started this, and a subagent may not revert"));
    assert!(in_script_of("b", "inferred").contains("may be the user's"));
    assert!(in_script_of("main", "inferred").contains("may be the user's"));
    assert_eq!(sandbox.files(), before);
    assert!(in_script_of("main", "proven").contains("removed  proven"));
}
