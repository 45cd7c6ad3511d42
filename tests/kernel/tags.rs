//! Which commands the hook tags, and what a tag is good for.

use crate::shell::{CONFINE, Shell, TIMES_ONLY, WITNESS, listed};
use crate::support::hook::{FIXTURE_TERMS, Session};
use crate::support::supervisor::needs_a_supervisor;
use crate::support::{Sandbox, run};

fn is_tagged(session: &Session, agent: &str, command: &str) -> bool {
    !session.bash(agent, command).specific("updatedInput").is_null()
}

#[test]
fn a_command_is_rewritten_only_to_be_witnessed() {
    let sandbox = Sandbox::with_fixture();
    let bare = Session::new(&sandbox).env("SDC_WITNESS", "1").with_agent("a", FIXTURE_TERMS);
    assert!(!is_tagged(&bare, "a", "make"));
    for (settings, is_witnessed) in [(WITNESS, true), (TIMES_ONLY, false)] {
        let sandbox = Sandbox::with_fixture();
        let session = Shell::new(&sandbox, settings).with_agent("a", FIXTURE_TERMS).session;
        assert_eq!([is_tagged(&session, "a", "make"), is_tagged(&session, "a", "ls")], [is_witnessed; 2]);
        assert!(!is_tagged(&session, "main", "make all") && !is_tagged(&session, "main", "ls"));
    }
}

#[test]
fn two_waiting_commands_with_one_text_are_told_apart() {
    let sandbox = Sandbox::with_fixture();
    let shell =
        Shell::new(&sandbox, TIMES_ONLY).with_agent("a", FIXTURE_TERMS).with_agent("b", "write = 'docs'");
    let waiting = shell.call("b", "./scripts/gen.sh");
    let approved = shell.call("a", "./scripts/gen.sh");
    assert!(!waiting.line.contains("# sdc:") && approved.line.contains("# sdc:"));
    approved.quietly();
    shell.session.stop("b", "I was not allowed to.");
    shell.session.stop("a", "done");
    assert_eq!(listed(&sandbox, "a"), ["docs/guide.md observed breach"]);
    assert!(listed(&sandbox, "b").is_empty());
    assert_eq!(sandbox.state.join("tags").read_dir().unwrap().count(), 0);
}

#[test]
fn a_confined_commands_tag_is_single_use_and_bound_to_it() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, CONFINE).with_agent("a", FIXTURE_TERMS);
    let prefix = |line: &str| run(sandbox.command(&shell.prefix).arg(line), "");
    prefix("true && eval 'echo through'").ok().says("through");

    let call = shell.call("a", "./scripts/gen.sh");
    prefix(&call.line.replace("gen", "other")).exits(126).says("another command");
    prefix(&call.line).says("would change docs/guide.md");
    prefix(&call.line).exits(126).says("has been used");
    assert!(call.finish().0.is_null());
    shell.session.run("a", "true; ./scripts/gen.sh").told("should have been confined");
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("should have been confined");
}

#[test]
fn a_watched_command_runs_whatever_has_become_of_its_tag() {
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, WITNESS).with_agent("a", FIXTURE_TERMS);
    let call = shell.call("a", "./scripts/gen.sh");
    sandbox.sh("rm -r $SDC_HOME/tags");
    call.quietly();
    assert_eq!(listed(&sandbox, "a"), ["docs/guide.md observed breach"]);
}

#[test]
fn a_command_that_never_reaches_the_prefix_is_inferred() {
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, WITNESS).with_agent("a", FIXTURE_TERMS);
    shell.session.run("a", "./scripts/gen.sh");
    assert_eq!(listed(&sandbox, "a"), ["docs/guide.md observed breach"]);
}
