//! Agents that run git themselves. What git puts in the files is not thereby the agent's work.

use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::{changed_lines, edit, repository, revert, session_of};

/// A repository in which the branch `theirs` changes line 8 of `shared`, and adds `theirs`.
fn with_a_branch() -> Sandbox {
    let sandbox = repository("seq 9 > shared; mkdir src; echo 1 > src/own");
    sandbox.sh("git switch -qc theirs; seq 9 | sed s/8/eight/ > shared; echo new > theirs");
    sandbox.sh("git add -A; git commit -qm theirs; git switch -q main");
    sandbox
}

#[test]
fn lines_that_were_only_set_aside_stay_the_users() {
    let detours: [&[&str]; 5] = [
        &["git stash -uq", "git stash pop -q"],
        &["git stash -q", "git pull -q . theirs", "git stash pop -q"],
        &["sh .git/away.sh", "sh .git/back.sh"],
        &["mv notes notes.bak", "mv notes.bak notes"],
        &["git stash -q", "seq 9 | sed s/5/five/ > shared; git add shared", "git stash pop -q"],
    ];
    for commands in detours {
        let sandbox = with_a_branch();
        sandbox.sh("seq 9 | sed s/2/private/ > shared; echo private > notes");
        sandbox.sh("echo 'git stash -uq' > .git/away.sh; echo 'git stash pop -q' > .git/back.sh");
        let session = session_of(&sandbox, &["a"]);
        for command in commands {
            session.run("a", command);
        }
        edit(&session, "a", "src/own", "1", "one");

        let patch = sandbox.sdc(&["diff", "a"]).ok().stdout.clone();
        sandbox.sdc(&["commit", "a"]).ok();
        assert_eq!(changed_lines(&sandbox.sh("git show --format=")), changed_lines(&patch), "{commands:?}");
        assert!(patch.contains("+one") && !patch.contains("+private"), "{commands:?}: {patch}");
        assert_eq!(sandbox.sh("git status --short"), " M shared\n?? notes\n", "{commands:?}");
    }
}

#[test]
fn whoever_pops_a_stash_has_not_written_its_lines() {
    let sandbox = repository("seq 9 > shared");
    sandbox.sh("echo mine >> shared");
    let session = session_of(&sandbox, &["a", "b", "c"]);
    edit(&session, "c", "shared", "3", "three");
    edit(&session, "b", "shared", "6", "six");
    session.run("a", "git stash -q");
    session.run("b", "git stash pop -q");

    revert(&sandbox, "b");
    assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-3", "+three", "+mine"]);
}

#[test]
fn lines_that_another_agent_has_stashed_can_be_reverted_when_they_return() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "a", "shared", "3", "three");
    session.run("b", "git stash -q");
    sandbox.sdc(&["revert", "a"]).ok().says("no change to undo");
    session.run("b", "git stash pop -q");
    revert(&sandbox, "a");
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn a_script_that_repeats_what_the_user_undid_can_be_reverted() {
    let sandbox = repository("seq 9 > shared; echo 'seq 10 > shared' > format.sh");
    let session = session_of(&sandbox, &["a", "b"]);
    session.run("a", "sh format.sh");
    sandbox.sh("git restore shared");
    session.run("b", "sh format.sh");
    revert(&sandbox, "b");
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn a_stash_and_its_pop_do_not_come_between_another_agents_edits() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "b", "shared", "3", "three");
    session.run("a", "git stash -q");
    session.run("a", "git stash pop -q");
    edit(&session, "b", "shared", "three", "THREE");

    sandbox.sdc(&["revert", "a"]).ok().says("no change to undo");
    sandbox.sdc(&["commit", "b"]).ok();
    assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["-3", "+THREE"]);
}

#[test]
fn an_edit_that_was_committed_and_then_undone_is_committed_again() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "a", "shared", "3", "three");
    sandbox.sdc(&["commit", "a"]).ok();
    edit(&session, "a", "shared", "three", "3");
    sandbox.sdc(&["commit", "a"]).ok();
    assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["-three", "+3"]);

    session.run("b", "echo debug >> shared; echo 1 > scratch");
    sandbox.sdc(&["commit", "b"]).ok();
    session.run("b", "seq 9 | sed s/5/five/ > shared; rm scratch");
    sandbox.sdc(&["commit", "b"]).ok();
    assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["-1", "-5", "+five", "-debug"]);
}

#[test]
fn a_commits_message_is_no_stash() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a", "b"]);
    session.run("a", "seq 10 > shared && git commit -qam 'mend git stash'");
    session.run("b", "seq 9 > shared");
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "b"]).ok().stdout), ["-10"]);
}

#[test]
fn work_on_a_branch_that_the_agent_left_is_still_its_own() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a"]);
    for command in ["git switch -qc side", "seq 10 > shared", "git commit -qam ten", "git switch -q main"] {
        session.run("a", command);
    }
    sandbox.sh("git merge -q side");
    revert(&sandbox, "a");
    assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-10"]);
}

#[test]
fn lines_that_came_with_other_commits_are_not_shown_or_reverted() {
    let cases = [
        ("true", "git pull -q . theirs"),
        ("true", "git merge -q --no-ff -m merged theirs"),
        ("true", "git switch -q theirs"),
        ("seq 9 | sed s/1/one/ > shared; git commit -qam mine", "git merge -q -m merged theirs"),
        ("seq 9 | sed s/1/one/ > shared; git commit -qam mine", "git rebase -q theirs"),
    ];
    for (earlier, command) in cases {
        let sandbox = with_a_branch();
        sandbox.sh(earlier);
        let session = session_of(&sandbox, &["a"]);
        session.run("a", command);
        edit(&session, "a", "shared", "4", "four");

        assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["-4", "+four"], "{command}");
        revert(&sandbox, "a");
        assert_eq!(sandbox.sh("git status --short; cat theirs"), "new\n", "{command}");
    }
}

#[test]
fn the_users_lines_stay_theirs_in_a_commit_that_the_agent_leaves_and_returns_to() {
    let returns = [
        "git switch -q side",
        "git checkout -q side 2>&1",
        "git merge -q side",
        "git merge -q --squash side",
    ];
    for back in returns {
        let sandbox = repository("seq 9 > shared");
        sandbox.sh("seq 9 | sed s/7/private/ > shared; echo private > notes");
        let session = session_of(&sandbox, &["a"]);
        edit(&session, "a", "shared", "3", "three");
        for command in ["git switch -qc side; git add -A; git commit -qm all", "git switch -q main", back] {
            session.run("a", command);
        }
        edit(&session, "a", "shared", "three", "THREE");

        assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["-3", "+THREE"], "{back}");
        revert(&sandbox, "a");
        assert_eq!(sandbox.read("shared"), sandbox.sh("seq 9 | sed s/7/private/"), "{back}");
        assert_eq!(sandbox.read("notes"), "private\n", "{back}");
    }
}

#[test]
fn another_agents_visit_to_a_branch_does_not_come_between_edits() {
    let sandbox = with_a_branch();
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "a", "shared", "3", "three");
    for command in ["git commit -qam three", "git switch -q theirs", "git switch -q main"] {
        session.run("b", command);
    }
    edit(&session, "a", "shared", "three", "THREE");
    sandbox.sdc(&["commit", "a"]).ok();
    assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["-three", "+THREE"]);
}

#[test]
fn undoing_what_a_pull_brought_is_the_agents_work() {
    let undoings = [
        "git checkout -q HEAD~ shared",
        "git checkout -qb fix && seq 9 > shared",
        "git switch -c fix; git reset -q; seq 9 > shared",
        "git revert --no-edit HEAD && git pull -q . theirs",
        "seq 9 | tee shared && git commit -qam undo && git pull -q --rebase . theirs",
        "git checkout -qb fix theirs && sed -i.bak s/eight/8/ ./shared",
        "git switch -q theirs; seq 9 >shared",
    ];
    for command in undoings {
        let sandbox = with_a_branch();
        let session = session_of(&sandbox, &["a"]);
        session.run("a", "git pull -q . theirs");
        session.run("a", command);
        let patch = sandbox.sdc(&["diff", "a", "shared"]).ok().stdout.clone();
        assert_eq!(changed_lines(&patch), ["-eight", "+8"], "{command}");
    }
}

#[test]
fn a_pull_in_the_line_that_stashes_is_not_the_agents_work() {
    let sandbox = with_a_branch();
    let session = session_of(&sandbox, &["a"]);
    edit(&session, "a", "shared", "3", "three");
    session.run("a", "git stash -q && git pull -q . theirs");
    session.run("a", "git stash pop -q");
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["-3", "+three"]);
    revert(&sandbox, "a");
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn a_rebase_that_stops_gives_the_agent_only_the_conflict() {
    let sandbox = with_a_branch();
    sandbox.sh("seq 9 | sed s/8/acht/ > shared; git commit -qam first");
    sandbox.sh("echo 2 > src/own; echo mine > later; git add -A; git commit -qm second");
    let session = session_of(&sandbox, &["a"]);
    session.run("a", "git rebase -q theirs");
    session.write("a", "shared", &sandbox.sh("seq 9 | sed s/8/both/"));
    session.run("a", "git add shared && git -c core.editor=true rebase --continue");

    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.sh("git status --short"), " M shared\n");
}

#[test]
fn the_users_stash_is_not_the_work_of_the_agent_that_pops_it() {
    let pops: [&[&str]; 2] = [
        &["git stash pop -q && echo more >> shared"],
        &["git stash apply -q", "git stash drop; echo more >> shared"],
    ];
    for commands in pops {
        let sandbox = repository("seq 9 > shared");
        sandbox.sh("seq 9 | sed s/2/private/ > shared; echo private > notes; git stash -uq");
        let session = session_of(&sandbox, &["a"]);
        for command in commands {
            session.run("a", command);
        }
        assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["+more"], "{commands:?}");
        revert(&sandbox, "a");
        assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-2", "+private"], "{commands:?}");
        assert_eq!(sandbox.read("notes"), "private\n", "{commands:?}");
    }
}

#[test]
fn stashed_lines_are_pointed_to_and_shown_again_after_a_conflict() {
    let sandbox = with_a_branch();
    let session = session_of(&sandbox, &["a"]);
    edit(&session, "a", "shared", "8", "acht");
    session.run("a", "git stash -q");
    sandbox.sdc(&["diff", "a"]).ok().says("shared: the agent has stashed its lines");

    session.run("a", "git pull -q . theirs");
    session.run("a", "git stash pop -q");
    session.write("a", "shared", &sandbox.sh("seq 9 | sed s/8/both/"));
    session.run("a", "git reset -q && git stash drop -q");
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["-eight", "+both"]);
}

#[test]
fn a_call_that_brings_commits_keeps_its_own_part() {
    let cases: [(&[&str], &[&str]); 4] = [
        (
            &["echo 2 > src/own; git commit -qam two && git pull -q --no-rebase --no-edit . theirs"],
            &["-1", "+2"],
        ),
        (&["echo 2 > src/own; git commit -qam two && git pull -q --rebase . theirs"], &["-1", "+2"]),
        (&["git pull -q . theirs && echo more >> theirs"], &["+more"]),
        (
            &["git merge -q --no-commit --no-ff theirs", "echo 2 > src/own; git commit -qam merged"],
            &["-1", "+2"],
        ),
    ];
    for (commands, own) in cases {
        let sandbox = with_a_branch();
        let session = session_of(&sandbox, &["a"]);
        for command in commands {
            session.run("a", command);
        }
        assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), own, "{commands:?}");
        revert(&sandbox, "a");
        assert_eq!(sandbox.sh("git diff theirs --"), "", "{commands:?}");
    }
}

#[test]
fn what_a_rebase_brought_is_known_after_the_worktree_is_gone() {
    let sandbox = repository("seq 9 > shared; echo .claude > .gitignore");
    sandbox.sh("git worktree add -q -b side .claude/worktrees/side");
    let mut session = session_of(&sandbox, &["a"]);
    session.cwd = sandbox.path(".claude/worktrees/side");
    edit(&session, "a", "shared", "2", "two");
    session.run("a", "git commit -qam two");
    sandbox.sh("seq 9 | sed s/8/eight/ > shared; echo mine > mine; git add -A; git commit -qm mine");
    session.run("a", "git rebase -q main");
    sandbox.sh("git merge -q side; git worktree remove .claude/worktrees/side");

    revert(&sandbox, "a");
    assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-two", "+2"]);
}

#[test]
fn a_breach_by_a_pull_is_named_and_left() {
    let sandbox = with_a_branch();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src/**'");
    session.run("a", "git pull -q . theirs");
    sandbox.sdc(&["audit", "--strict"]).exits(1);
    sandbox.sdc(&["revert", "a", "--out-of-scope"]).exits(1).says("shared and 1 other file: the change came");
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn what_one_call_wrote_committed_and_merged_is_its_own() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a"]);
    let work = "git switch -qc side && seq 10 > shared && git commit -qam ten";
    session.run("a", &format!("{work} && git switch -q main && git merge -q side"));
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["+10"]);
}

#[test]
fn a_resolved_conflict_is_shown_as_it_was_made() {
    let sandbox = with_a_branch();
    sandbox.sh("seq 9 | sed s/8/acht/ > shared; git commit -qam mine; git merge theirs || true");
    let session = session_of(&sandbox, &["a"]);
    session.write("a", "shared", &sandbox.sh("git show theirs:shared"));
    session.run("a", "git add shared");

    let patch = sandbox.sdc(&["diff", "a"]).ok().stdout.clone();
    assert_eq!(changed_lines(&patch), ["-<<<<<<< HEAD", "-acht", "-=======", "->>>>>>> theirs"]);
    sandbox.sdc(&["commit", "a"]).exits(2).says("a merge is under way");
}

#[test]
fn a_rewrite_of_the_users_draft_is_not_taken_for_committed() {
    let sandbox = repository("printf 'top\\nold\\nend\\n' > shared");
    sandbox.write("shared", "top\na\nlong\ndraft\nof\nmine\nend\n");
    let session = session_of(&sandbox, &["a"]);
    session.write("a", "shared", "top\nshort\nend\n");
    session.write("a", "own", "1\n");
    sandbox.sdc(&["commit", "a"]).exits(1).says("shared: its lines rest on lines that HEAD does not have");
}

#[test]
fn the_users_draft_does_not_become_the_agents_by_a_move() {
    let sandbox = repository("mkdir docs; echo 1 > docs/guide");
    sandbox.write("draft", "private\n");
    let session = session_of(&sandbox, &["a"]);
    session.run("a", "mv draft docs/draft");
    sandbox.sdc(&["commit", "a"]).exits(1).says("docs/draft: it was moved from draft");
}

#[test]
fn a_sparse_checkout_deletes_nothing() {
    let sandbox = repository("mkdir src docs; echo 1 > src/own; echo 1 > docs/guide");
    let session = session_of(&sandbox, &["a"]);
    edit(&session, "a", "src/own", "1", "one");
    session.run("a", "git sparse-checkout set src");
    assert!(!sandbox.path("docs/guide").exists());

    assert!(!sandbox.sdc(&["diff", "a", "src", "docs"]).ok().stdout.contains("guide"));
    sandbox.sdc(&["commit", "a"]).ok();
    assert_eq!(sandbox.sh("git show --format= --name-only"), "src/own\n");
}

#[test]
fn a_file_that_git_overlooks_is_still_overlooked_after_a_commit() {
    for (mark, letter) in [("--skip-worktree", "S"), ("--assume-unchanged", "h")] {
        let sandbox = repository("seq 9 > config");
        sandbox.sh(&format!("git update-index {mark} config; echo password >> config"));
        let session = session_of(&sandbox, &["a"]);
        edit(&session, "a", "config", "2", "two");
        sandbox.sdc(&["commit", "a"]).ok();
        assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["-2", "+two"]);
        assert_eq!(sandbox.sh("git ls-files -v; git status --short"), format!("{letter} config\n"));
    }
}
