use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::{changed_lines, edit, repository, revert, session_of};

const WORKTREE: &str = ".claude/worktrees/agent-a";

/// Agent `a` edits `src/file`, adds `src/fresh/new`, and commits both in its worktree.
fn work_in_a_worktree(sandbox: &Sandbox) -> Session<'_> {
    sandbox.sh(&format!("git worktree add -q -b topic {WORKTREE}"));
    let mut session = session_of(sandbox, &["a"]);
    session.cwd = sandbox.path(WORKTREE);
    edit(&session, "a", "src/file", "2", "two");
    session.write("a", "src/fresh/new", "new\n");
    session.run("a", "git add -A && git commit -qm 'Spell two out'");
    session
}

#[test]
fn its_files_are_found_after_the_merge_when_the_worktree_is_gone() {
    for (attributes, end) in [("", "\n"), ("* text eol=crlf", "\r\n")] {
        let sandbox =
            repository(&format!("mkdir src; seq 9 > src/file; echo '{attributes}' > .gitattributes"));
        work_in_a_worktree(&sandbox);
        sandbox.sh(&format!("git merge -q topic; git worktree remove {WORKTREE}; git branch -qd topic"));
        sandbox.write("src/file", sandbox.read("src/file").replace('3', "mine"));
        let merged = sandbox.files();

        let audit = sandbox.sdc(&["audit", "--file", "src/file"]).ok().says("modified src/file  +1 -1");
        assert!(!audit.says("on branch topic").says("Spell two out").stdout.contains("fresh"));
        assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a", "src/file"]).ok().stdout), ["-2", "+two"]);
        let id = revert(&sandbox, "a");
        assert_eq!(sandbox.read("src/file"), "1 2 mine 4 5 6 7 8 9 ".replace(' ', end));
        assert!(!sandbox.path("src/fresh").exists() && !sandbox.path(WORKTREE).exists());
        assert_eq!(sandbox.audited("a")["files"][0]["reverted"], true);
        sandbox.sdc(&["revert", "a"]).ok().says("no change to undo");
        revert(&sandbox, &id);
        assert_eq!(sandbox.files(), merged);
        assert_eq!(sandbox.audited("a")["files"][0]["reverted"], false);
    }
}

#[test]
fn while_the_worktree_is_there_its_files_are_reverted_and_committed_in_it() {
    let sandbox = repository("mkdir src; seq 9 > src/file");
    let session = work_in_a_worktree(&sandbox);
    edit(&session, "a", "src/file", "8", "eight");
    sandbox.sdc(&["commit", "a"]).ok();
    assert_eq!(changed_lines(&sandbox.sh("git show --format= topic")), ["-8", "+eight"]);
    sandbox.sdc(&["revert", "a", "src/file"]).ok().says(&format!("restored {WORKTREE}/src/file"));
    assert_eq!(session.sandbox.read(session.cwd.join("src/file")), sandbox.read("src/file"));
}

#[test]
fn work_that_was_never_merged_can_be_had_back_on_a_branch() {
    let sandbox = repository("mkdir src; seq 9 > src/file");
    work_in_a_worktree(&sandbox);
    let tree = sandbox.sh("git rev-parse topic^{tree}");
    sandbox.sh(&format!("git worktree remove {WORKTREE}; git branch -qD topic"));
    sandbox.sdc(&["revert", "a"]).ok().says("no change to undo");
    sandbox.sdc(&["commit", "a"]).exits(1).says("use --branch");
    sandbox.sdc(&["commit", "a", "--branch", "saved"]).ok();
    assert_eq!(sandbox.sh("git rev-parse saved^{tree}"), tree);
}

#[test]
fn a_merged_worktree_that_is_still_there_is_reverted_in_both_checkouts() {
    let sandbox = repository("mkdir src; seq 9 > src/file");
    work_in_a_worktree(&sandbox);
    sandbox.sh("git merge -q topic; echo mine >> src/file");
    let merged = sandbox.files();
    let id = revert(&sandbox, "a");
    assert_eq!(sandbox.read("src/file"), sandbox.sh("seq 9; echo mine"));
    assert_eq!(sandbox.read(format!("{WORKTREE}/src/file")), sandbox.sh("seq 9"));
    assert!(!sandbox.path("src/fresh").exists());
    assert_eq!(sandbox.audited("a")["files"][0]["reverted"], true);
    sandbox.sdc(&["revert", "a"]).ok().says("no change to undo");
    revert(&sandbox, &id);
    assert_eq!(sandbox.files(), merged);
    assert_eq!(sandbox.audited("a")["files"][0]["reverted"], false);
}

#[test]
fn equal_lines_that_git_does_not_show_to_be_merged_stay_and_are_named() {
    let sandbox = repository("mkdir src; seq 9 > src/file");
    work_in_a_worktree(&sandbox);
    sandbox.sh("git merge -q --squash topic; git commit -qm squashed");
    sandbox.sdc(&["revert", "a"]).exits(1).says("src/file: this checkout has the agent's lines too");
    assert!(sandbox.read("src/file").contains("two"));
    sandbox.sh(&format!("git worktree remove --force {WORKTREE}"));
    revert(&sandbox, "a");
    assert_eq!(sandbox.read("src/file"), sandbox.sh("seq 9"));
}

#[test]
fn a_merged_line_that_was_rewritten_since_is_a_conflict() {
    let sandbox = repository("mkdir src; seq 9 > src/file");
    work_in_a_worktree(&sandbox);
    sandbox.sh(&format!("git merge -q topic; git worktree remove {WORKTREE}"));
    sandbox.write("src/file", sandbox.read("src/file").replace("two", "TWO"));
    sandbox.sdc(&["revert", "a"]).exits(1).says("left     src/file: it has changed since");
}

#[test]
fn dropping_an_unmerged_agent_spares_the_same_lines_of_the_one_that_was_merged() {
    let sandbox = repository("mkdir src; seq 9 > src/file");
    let mut session = session_of(&sandbox, &["a", "b"]);
    for agent in ["a", "b"] {
        let worktree = format!(".claude/worktrees/agent-{agent}");
        sandbox.sh(&format!("git worktree add -q -b {agent} {worktree}"));
        session.cwd = sandbox.path(&worktree);
        edit(&session, agent, "src/file", "2", "two");
        session.write(agent, &format!("src/{agent}"), "own\n");
        session.run(agent, &format!("git add -A && git commit -qm {agent}"));
        sandbox.sh(&format!("git worktree remove {worktree}"));
    }
    sandbox.sh("git merge -q a");
    let merged = sandbox.files();
    sandbox.sdc(&["revert", "b"]).exits(1).says("left     src/file: git shows no merge");
    assert_eq!(sandbox.files(), merged);
    sandbox.sdc(&["revert", "b", "src/file", "--dry-run"]).ok().says("would be restored src/file");

    // The one that was merged is known by its commit, even when a part of its work is gone.
    sandbox.sh("rm src/a");
    revert(&sandbox, "a");
    assert_eq!(sandbox.read("src/file"), sandbox.sh("seq 9"));
}
