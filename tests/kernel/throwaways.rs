//! An agent may make a worktree in a temp folder, run things in it and remove it. Its terms hold there.

use std::time::Duration;

use serde_json::json;

use crate::run::{confined, under};
use crate::shell::{CONFINE, Shell, TIMES_ONLY, WITNESS, listed};
use crate::support::Sandbox;
use crate::support::hook::{Session, merged};
use crate::support::supervisor::needs_a_supervisor;

const TERMS: &str = "write = 'src/auth'\nforbid = ['.env', 'src/billing/**']";
const ADD: &str = "git worktree add -q --detach $TMPDIR/base";
const REMOVE: &str = "git worktree remove --force $TMPDIR/base";

#[test]
fn making_building_in_and_removing_a_worktree_is_no_breach() {
    needs_a_supervisor!();
    for settings in [WITNESS, CONFINE, TIMES_ONLY] {
        for terms in [TERMS, "forbid = '.env'"] {
            let sandbox = Sandbox::with_fixture();
            sandbox.sh("mkdir -p .claude; echo {} > .claude/settings.json; echo target >> .gitignore");
            sandbox.sh("git add -f .claude .gitignore; git commit -qm settings");
            let shell = Shell::new(&sandbox, settings).with_agent("a", terms);
            shell.call("a", ADD).quietly();
            shell.script("a", "cd $TMPDIR/base; mkdir target; cat README.md > target/out").quietly();
            shell.call("a", REMOVE).quietly();
            assert_eq!(listed(&sandbox, "a"), [""; 0], "{settings:?} {terms}");
            sandbox.sdc(&["audit", "--strict"]).ok();
        }
    }
}

#[test]
fn nor_is_it_in_a_script_a_call_that_fails_or_under_sdc_run() {
    needs_a_supervisor!();
    for settings in [WITNESS, CONFINE] {
        let sandbox = Sandbox::with_fixture();
        let shell = Shell::new(&sandbox, settings).with_agent("a", "write = 'src/auth'");
        shell.call("a", &format!("{ADD} && false")).run_and_report_failure();
        shell.call("a", REMOVE).quietly();
        shell.script("a", ADD).quietly();
        shell.call("a", "git worktree move $TMPDIR/base $TMPDIR/moved").quietly();
        shell.call("a", "git -C src worktree remove $TMPDIR/moved").quietly();
        assert_eq!(listed(&sandbox, "a"), [""; 0], "{settings:?}");
        sandbox.sdc(&["audit", "--strict"]).ok();
    }
    let sandbox = under(TERMS);
    confined(&sandbox, ADD).ok();
    confined(&sandbox, REMOVE).ok();
}

#[test]
fn tests_that_fail_in_the_new_worktree_leave_it_the_agents() {
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, TIMES_ONLY).with_agent("a", "write = 'src/auth'");
    shell.call("a", &format!("{ADD} && cd $TMPDIR/base && sh -c false")).run_and_report_failure();
    shell.session.bash("a", REMOVE).passed();
}

#[test]
fn one_that_was_there_before_the_failed_line_began_is_not() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src/auth'");
    let call = session.start("a", "Bash", json!({"command": format!("{ADD} && cd $TMPDIR/base && ls")}));
    sandbox.sh(ADD);
    // The call waits for approval for longer than sdc allows for a hook's delay.
    std::thread::sleep(Duration::from_millis(4100));
    session.send("PostToolUseFailure", "a", merged(call.event.clone(), json!({"duration_ms": 5})));
    assert_eq!(session.bash("a", REMOVE).specific("permissionDecision"), "ask");
}

#[test]
fn a_worktree_that_comes_and_goes_in_one_call_is_no_part_of_the_agents_work() {
    needs_a_supervisor!();
    for removal in [REMOVE, "rm -rf $TMPDIR/base; git worktree prune"] {
        let sandbox = Sandbox::with_fixture();
        let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
        shell.call("a", "echo new >> README.md").quietly();
        shell.call("a", &format!("{ADD} && cp README.md $TMPDIR/base/; {removal}")).quietly();
        sandbox.sdc(&["diff", "a"]).ok();
        sandbox.sdc(&["revert", "a"]).ok().says("restored README.md");
        assert!(!sandbox.tmp.join("base").exists(), "{removal}");
    }
}

#[test]
fn no_change_outside_the_scope_reaches_a_branch() {
    needs_a_supervisor!();
    for start in ["$TMPDIR/base release", "-f $TMPDIR/base main", "--detach $TMPDIR/base"] {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh("git branch release; git switch -qc side; echo x >> README.md; git commit -qam side; git switch -q main");
        let branches = sandbox.sh("git for-each-ref");
        let shell = Shell::new(&sandbox, CONFINE).with_agent("a", "write = 'src/auth'");
        shell.call("a", &format!("git worktree add -q {start}")).quietly();
        for command in [
            "echo x >> README.md && git commit -qam stray",
            "git rm -q README.md && git commit -qm stray",
            "git checkout side -- README.md && git commit -qm stray",
            "git merge side",
        ] {
            let line = format!("cd $TMPDIR/base && {command}");
            shell.session.bash("a", &line).denied("OUT_OF_SCOPE_WRITE");
            shell.script("a", &line).run().0.says("OUT_OF_SCOPE_WRITE");
            assert_eq!(sandbox.sh("git for-each-ref"), branches, "{start}: {command}");
            sandbox.sh("git -C $TMPDIR/base reset -q --hard");
        }
        for command in ["commit --allow-empty -m x", "switch -c mine", "reset --soft side"] {
            shell.session.bash("a", &format!("git -C $TMPDIR/base {command}")).denied("OUT_OF_SCOPE_WRITE");
        }
    }
}

#[test]
fn nor_does_it_from_the_line_that_makes_the_worktree() {
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, TIMES_ONLY).with_agent("a", TERMS);
    for line in [
        "git worktree add -f $TMPDIR/base main && cd $TMPDIR/base && echo x >> README.md && git commit -am x",
        "git worktree add $TMPDIR/base; git -C $TMPDIR/base/src merge main",
        "d=$(mktemp -d); git worktree add $d; cd $d; git commit -am x",
    ] {
        shell.session.bash("a", line).denied("OUT_OF_SCOPE_WRITE");
    }
    shell
        .session
        .bash("a", &format!("{ADD} && (cd $TMPDIR/base && git log -1 && make test); {REMOVE}"))
        .passed();
    shell.session.bash("a", "git clone . $TMPDIR/copy && cd $TMPDIR/copy && git commit -am x").passed();
}

#[test]
fn the_witness_takes_an_edit_there_for_a_breach() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, WITNESS).with_agent("a", TERMS);
    let line = format!("{ADD} && echo x >> $TMPDIR/base/README.md");
    shell.call("a", &line).quietly().told("README.md");
    let files = listed(&sandbox, "a");
    assert!(matches!(&files[..], [only] if only.ends_with("README.md kernel breach")), "{files:?}");
}

#[test]
fn forbid_and_read_hold_there() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, CONFINE).with_agent("a", &format!("{TERMS}\nread = 'src/auth'"));
    shell.call("a", ADD).run().0.ok();
    for (path, code) in [("src/billing/pay.py", "FORBID_ARG"), ("docs/guide.md", "OUT_OF_SCOPE_READ")] {
        let path = format!("{}/base/{path}", sandbox.tmp.display());
        shell.session.file("a", "Read", &path).denied(code);
        shell.session.bash("a", &format!("cat {path}")).denied(code);
        shell.script("a", &format!("cat {path}")).run().0.exits(1).says(code);
    }
}

#[test]
fn only_its_maker_may_remove_it() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, CONFINE).with_agent("a", TERMS).with_agent("b", TERMS);
    let is_kept_from = |agent: &str| {
        shell.script(agent, REMOVE).run().0.says("OUT_OF_SCOPE_WRITE");
        assert!(sandbox.tmp.join("base/README.md").exists());
    };
    shell.call("a", ADD).quietly();
    is_kept_from("b");
    // A person's, in the place of the agent's.
    sandbox.sh(&format!("rm -rf $TMPDIR/base .git/worktrees; {ADD}"));
    is_kept_from("a");
    shell.script("a", "git worktree add -q --detach src/auth/tree").run().0.says("PROTECTED");
}

#[test]
fn a_worktree_that_a_person_makes_meanwhile_is_not_the_agents() {
    needs_a_supervisor!();
    for settings in [WITNESS, CONFINE, TIMES_ONLY] {
        // At `base`, the agent's own command fails.
        for name in ["theirs", "base"] {
            let sandbox = Sandbox::with_fixture();
            let shell = Shell::new(&sandbox, settings).with_agent("a", TERMS);
            let call = shell.call("a", ADD);
            sandbox.sh(&format!("git worktree add -q -b hotfix $TMPDIR/{name}"));
            call.run_and_report_failure();
            assert!(!sandbox.path(format!(".git/worktrees/{name}/sdc-maker")).exists());
            shell.session.bash("a", &format!("echo x > $TMPDIR/{name}/new")).denied("OUT_OF_SCOPE_WRITE");
            let reply = shell.session.bash("a", &format!("git worktree remove --force $TMPDIR/{name}"));
            assert_eq!(reply.specific("permissionDecision"), "ask", "{settings:?} {name}");
        }
    }
}
