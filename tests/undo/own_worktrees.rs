//! Agents that make a worktree for themselves, and move or remove it.

use crate::{changed_lines, edit, repository, revert, session_of};

const ADD: &str = "git worktree add -q --detach ../side";
const REMOVE: &str = "git worktree remove --force ../side";

#[test]
fn a_worktree_that_the_agent_made_and_scrapped_is_no_part_of_its_work() {
    for removal in
        ["git worktree remove --force ../base", "rm -rf ../base", "rm -rf ../base; git worktree prune"]
    {
        let sandbox = repository("seq 9 > shared; echo 1 > other");
        let session = session_of(&sandbox, &["a"]);
        edit(&session, "a", "shared", "2", "two");
        for command in ["git worktree add -q --detach ../base", "cp shared ../base/", removal] {
            session.run("a", command);
        }
        assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["-2", "+two"], "{removal}");
        sandbox.sdc(&["commit", "a", "--dry-run"]).ok();
        revert(&sandbox, "a");
        assert_eq!(sandbox.sh("git status --short"), "", "{removal}");
        assert!(!sandbox.path("../base").exists(), "{removal}");
    }
}

#[test]
fn what_it_committed_in_a_worktree_of_its_own_outlasts_the_removal() {
    let sandbox = repository("seq 9 > shared; echo 1 > other");
    let session = session_of(&sandbox, &["a"]);
    for command in [
        "git worktree add -q -b side ../side",
        "seq 10 > ../side/shared",
        "git -C ../side commit -qam ten",
        "rm -rf ../side; git worktree prune",
    ] {
        session.run("a", command);
    }
    sandbox.sh("git merge -q side");
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["+10"]);
    revert(&sandbox, "a");
    assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-10"]);
}

#[test]
fn scratch_is_named_and_shown_by_its_path_whatever_else_the_agent_commits() {
    let sandbox = repository("seq 9 > shared; echo 1 > other; git add -A; git commit -qm older");
    let session = session_of(&sandbox, &["a"]);
    for command in [ADD, "git -C ../side checkout -q HEAD~", "echo debug >> ../side/other", REMOVE] {
        session.run("a", command);
    }
    session.run("a", "seq 10 > shared && git commit -qam ten");
    edit(&session, "a", "shared", "2", "two");

    let diff = sandbox.sdc(&["diff", "a"]).ok();
    assert_eq!(changed_lines(&diff.stdout), ["-2", "+two", "+10"]);
    assert!(diff.stderr.contains("side: the agent made and removed this worktree"), "{}", diff.stderr);
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a", "../side"]).ok().stdout), ["+debug"]);
    sandbox.sdc(&["commit", "a"]).ok().says("made and removed this worktree");
    assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["-2", "+two"]);
}

#[test]
fn what_the_user_committed_there_outlasts_the_removal() {
    let sandbox = repository("seq 9 > shared; echo 1 > other");
    let session = session_of(&sandbox, &["a"]);
    for command in ["echo 2 >> other", "git worktree add -q -b side ../side", "seq 10 > ../side/shared"] {
        session.run("a", command);
    }
    sandbox.sh("git -C ../side commit -qam ten");
    session.run("a", "rm -rf ../side");
    sandbox.sh("git merge -q side");
    revert(&sandbox, "a");
    assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-10"]);
}

#[test]
fn its_only_work_can_be_had_back_from_a_worktree_that_it_removed() {
    let no_work: [&[&str]; 4] = [
        &[],
        &["git merge -q theirs"],
        &["git stash -q", "git stash pop -q"],
        &["git worktree add -q --detach ../spare", "seq 10 > ../spare/shared", "rm -rf ../spare"],
    ];
    for earlier in no_work {
        let sandbox = repository("seq 9 > shared; echo 1 > other");
        sandbox.sh("git switch -qc theirs; echo new > theirs; git add -A; git commit -qm theirs");
        sandbox.sh("git switch -q main; echo private >> other");
        let session = session_of(&sandbox, &["a"]);
        for command in earlier.iter().chain(&[ADD, "seq 10 > ../side/shared", "rm -rf ../side"]) {
            session.run("a", command);
        }
        sandbox.sdc(&["commit", "a", "--branch", "saved"]).ok().says("Committed 1 file");
        assert_eq!(changed_lines(&sandbox.sh("git show --format= saved")), ["+10"], "{earlier:?}");
    }
}

#[test]
fn a_second_version_of_a_file_is_named_when_the_first_is_committed() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a"]);
    let second = ["git worktree add -q --detach ../spare", "seq 11 > ../spare/shared", "rm -rf ../spare"];
    for command in [ADD, "seq 10 > ../side/shared", REMOVE].iter().chain(&second) {
        session.run("a", command);
    }
    sandbox.sdc(&["commit", "a", "--branch", "saved"]).ok().says("in a second checkout");
    assert_eq!(changed_lines(&sandbox.sh("git show --format= saved")), ["+10"]);
}

#[test]
fn the_users_lines_come_back_from_a_worktree_that_the_agent_removed() {
    let sandbox = repository("seq 9 > shared; echo 1 > other");
    let session = session_of(&sandbox, &["a"]);
    session.run("a", ADD);
    sandbox.sh("echo private > ../side/notes; echo private >> ../side/other");
    session.run("a", "rm -rf ../side");

    let undo = revert(&sandbox, "a");
    assert_eq!(sandbox.sh("cd ../side; ls -A; cat notes other"), "notes\nother\nprivate\n1\nprivate\n");
    revert(&sandbox, &undo);
    assert!(!sandbox.path("../side/notes").exists());
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn lines_from_before_a_move_are_shown_and_a_revert_says_that_they_stay() {
    let sandbox = repository("seq 9 > shared; echo 1 > other");
    let session = session_of(&sandbox, &["a"]);
    for command in
        [ADD, "echo 2 >> ../side/other", "git worktree move ../side ../moved", "seq 10 > ../moved/shared"]
    {
        session.run("a", command);
    }
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["+2", "+10"]);
    let reverted = sandbox.sdc(&["revert", "a"]);
    assert_eq!(reverted.code, 1);
    assert!(reverted.stderr.contains("before this worktree moved"), "{}", reverted.stderr);
    assert_eq!(sandbox.sh("git -C ../moved status --short"), " M other\n");
}
