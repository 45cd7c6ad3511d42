//! A worktree that an agent makes in a temp folder is open to it, and to nobody else.

use crate::run::{confined, under};
use crate::shell::{CONFINE, Shell, TIMES_ONLY, WITNESS, listed};
use crate::support::Sandbox;
use crate::support::supervisor::needs_a_supervisor;

const TERMS: &str = "write = 'src/auth'\nforbid = ['.env', 'src/billing/**']";
const ADD: &str = "git worktree add -q --detach $TMPDIR/base";

#[test]
fn an_agent_works_freely_in_the_worktree_that_it_made() {
    needs_a_supervisor!();
    for settings in [WITNESS, CONFINE, TIMES_ONLY] {
        for terms in [TERMS, "forbid = '.env'"] {
            let sandbox = Sandbox::with_fixture();
            sandbox.sh("mkdir -p .claude; echo {} > .claude/settings.json; git add -f .claude; git commit -qm settings");
            let shell = Shell::new(&sandbox, settings).with_agent("a", terms);
            shell.call("a", ADD).quietly();
            shell.call("a", "echo x >> $TMPDIR/base/README.md").quietly();
            shell.script("a", "cd $TMPDIR/base; echo x > new; rm -r docs").quietly();
            shell.call("a", "git worktree remove --force $TMPDIR/base").quietly();
            assert_eq!(listed(&sandbox, "a"), [""; 0], "{settings:?} {terms}");
            sandbox.sdc(&["audit", "--strict"]).ok();
        }
    }
}

#[test]
fn so_does_a_script_and_a_program_under_sdc_run() {
    needs_a_supervisor!();
    for settings in [WITNESS, CONFINE] {
        let sandbox = Sandbox::with_fixture();
        let shell = Shell::new(&sandbox, settings).with_agent("a", "write = 'src/auth'");
        shell.script("a", &format!("{ADD}; echo x > $TMPDIR/base/new")).quietly();
        shell
            .script("a", "git worktree move $TMPDIR/base $TMPDIR/moved; echo x > $TMPDIR/moved/other")
            .quietly();
        shell.call("a", "echo y > $TMPDIR/moved/new").quietly();
        sandbox.sdc(&["audit", "--strict"]).ok();
    }
    let sandbox = under(TERMS);
    confined(&sandbox, ADD).ok();
    confined(&sandbox, "echo x > $TMPDIR/base/new").ok();
}

#[test]
fn forbidden_files_and_shared_history_are_guarded_there_too() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git branch theirs");
    let shell = Shell::new(&sandbox, CONFINE).with_agent("a", TERMS);
    shell.call("a", ADD).quietly();
    shell.session.bash("a", "cat $TMPDIR/base/src/billing/pay.py").denied("FORBID_ARG");
    shell.script("a", "cat $TMPDIR/base/src/billing/pay.py").run().0.exits(1).says("FORBID_ARG");
    shell.session.bash("a", "cd $TMPDIR/base/src && git branch -D theirs").denied("HISTORY");
}

#[test]
fn any_other_checkout_stays_closed() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, CONFINE).with_agent("a", TERMS).with_agent("b", TERMS);
    let is_closed_to = |agent: &str| {
        shell.session.bash(agent, "echo x > $TMPDIR/base/new").denied("OUT_OF_SCOPE_WRITE");
        shell.script(agent, "echo x > $TMPDIR/base/new").run().0.exits(1).says("OUT_OF_SCOPE_WRITE");
    };
    shell.call("a", ADD).quietly();
    is_closed_to("b");
    // A person's, in the place of the agent's.
    sandbox.sh(&format!("git worktree remove $TMPDIR/base; {ADD}"));
    is_closed_to("a");
    shell.script("a", "git worktree add -q --detach src/auth/tree").run().0.says("PROTECTED");
}
