//! The kernel sees git write a new worktree's files, and another repository's objects. Neither are the
//! agent's lines.

use crate::shell::{Shell, TIMES_ONLY, WITNESS};
use crate::support::Sandbox;
use crate::support::supervisor::needs_a_supervisor;

const ADD: &str = "git worktree add -q --detach ~/side";
const REMOVE: &str = "git worktree remove --force ~/side";
const COMMIT: &str = "git add -A && git -c user.name=T -c user.email=t@example.com commit -qm next";

fn clean_project() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(COMMIT);
    sandbox
}

/// The lines that `sdc diff` adds and removes, which must leave nothing out.
#[track_caller]
fn lines_of(sandbox: &Sandbox, agent: &str) -> Vec<String> {
    let diff = sandbox.sdc(&["diff", agent]).ok();
    let lines = diff.stdout.lines().filter(|line| line.starts_with(['+', '-']));
    lines.filter(|line| !line.starts_with("+++ ") && !line.starts_with("--- ")).map(String::from).collect()
}

#[test]
fn only_its_edits_in_a_worktree_that_it_made_are_the_agents() {
    needs_a_supervisor!();
    let ways: [&[&str]; 3] = [
        &[ADD, "echo new >> ~/side/README.md"],
        &["git worktree add -q --detach ~/side && echo new >> ~/side/README.md"],
        &[ADD, REMOVE, ADD, "echo new >> ~/side/README.md"],
    ];
    for (settings, ways) in [(WITNESS, &ways[..]), (TIMES_ONLY, &ways[..1])] {
        for commands in ways {
            let sandbox = clean_project();
            let shell = Shell::new(&sandbox, settings).with_agent("a", "");
            for command in *commands {
                shell.call("a", command).quietly();
            }
            assert_eq!(lines_of(&sandbox, "a"), ["+new"], "{commands:?}");
            sandbox.sdc(&["commit", "a", "--dry-run"]).ok().says("README.md  +1 -0");
            let undo = sandbox.sdc(&["revert", "a", "--json"]).ok().json()["undo"].clone();
            assert_eq!(sandbox.sh("git -C ~/side status --short"), "", "{commands:?}");
            sandbox.sdc(&["revert", undo.as_str().unwrap()]).ok();
            assert_eq!(sandbox.sh("git -C ~/side status --short"), " M README.md\n", "{commands:?}");
        }
    }
}

#[test]
fn a_file_that_the_making_line_rewrites_is_restored_and_not_removed() {
    let sandbox = clean_project();
    let shell = Shell::new(&sandbox, TIMES_ONLY).with_agent("a", "");
    shell.call("a", "git worktree add -q --detach ~/side && echo new > ~/side/README.md").quietly();
    sandbox.sdc(&["revert", "a"]).ok().says("restored");
    assert_eq!(sandbox.sh("git -C ~/side status --short"), "");
}

#[test]
fn a_scrapped_worktree_leaves_no_lines_wherever_it_was() {
    needs_a_supervisor!();
    for place in ["~/side", "nested/side"] {
        let add = format!("git worktree add -q --detach {place}");
        for removal in [format!("git worktree remove {place}"), format!("rm -rf {place}; git worktree prune")]
        {
            for commands in [vec![add.clone(), removal.clone()], vec![format!("{add}; {removal}")]] {
                let sandbox = clean_project();
                let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
                shell.call("a", "echo new >> README.md").quietly();
                for command in &commands {
                    shell.call("a", command).quietly();
                }
                assert_eq!(lines_of(&sandbox, "a"), ["+new"], "{commands:?}");
                sandbox.sdc(&["revert", "a"]).ok();
                assert_eq!(sandbox.sh(&format!("test -e {place} || echo gone")), "gone\n", "{commands:?}");
            }
        }
    }
}

#[test]
fn a_revert_takes_no_commit_from_under_the_users_in_another_repository() {
    needs_a_supervisor!();
    for (setup, first) in [("git clone -q . ~/other", "true"), ("mkdir ~/other", "git init -q")] {
        let sandbox = clean_project();
        sandbox.sh(setup);
        let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
        shell.script("a", &format!("cd ~/other && {first} && echo new > new && {COMMIT}")).quietly();
        sandbox.sh(&format!("cd ~/other && echo private > notes && {COMMIT}"));

        let reverted = sandbox.sdc(&["revert", "a"]);
        assert_eq!(reverted.code, 1);
        assert!(reverted.stderr.contains("may rest on it"), "{}", reverted.stderr);
        assert_eq!(sandbox.sh("cd ~/other && git fsck --no-progress && git status --short"), " D new\n");
    }
}

#[test]
fn another_repository_goes_back_whole_or_stays_whole() {
    needs_a_supervisor!();
    let rebuild = format!("rm -rf .git && git init -q && {COMMIT}");
    let commit = format!("echo new > new && {COMMIT}");
    let users_commit = format!("echo private > notes && {COMMIT}");
    for (agents, users) in [
        (rebuild.as_str(), None),
        (&commit, None),
        (&commit, Some("git repack -qd")),
        (&commit, Some("git gc -q")),
        ("git switch -qc topic", Some(&users_commit)),
    ] {
        let sandbox = clean_project();
        sandbox.sh("git clone -q --no-hardlinks . ~/other; git -C ~/other branch private");
        let state =
            || sandbox.sh("cd ~/other; git fsck --no-progress; git show-ref --head; git symbolic-ref HEAD");
        let mut expected = state();
        let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
        shell.script("a", &format!("cd ~/other && {agents}")).quietly();
        if let Some(command) = users {
            sandbox.sh(&format!("cd ~/other && {command}"));
            expected = state();
        }
        sandbox.sdc(&["revert", "a"]).exits(i32::from(users.is_some()));
        assert_eq!(state(), expected, "{agents}, then {users:?}");
    }
}

#[test]
fn moving_a_worktree_makes_nobodys_lines_the_agents() {
    needs_a_supervisor!();
    let sandbox = clean_project();
    let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
    shell.call("a", ADD).quietly();
    shell.call("a", "echo new >> ~/side/README.md").quietly();
    sandbox.sh("echo private > ~/side/notes; echo private >> ~/side/Makefile");
    shell.call("a", "git worktree move ~/side ~/moved").quietly();

    assert_eq!(lines_of(&sandbox, "a"), ["+new"]);
    let reverted = sandbox.sdc(&["revert", "a"]).exits(1);
    assert!(reverted.stderr.contains("before this worktree moved"), "{}", reverted.stderr);
    assert_eq!(sandbox.sh("git -C ~/moved status --short"), " M Makefile\n M README.md\n?? notes\n");
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn removing_anothers_worktree_deletes_only_what_was_not_committed() {
    needs_a_supervisor!();
    for removal in [REMOVE.into(), format!("{REMOVE} && git worktree add -q --detach ~/next")] {
        for is_the_users in [false, true] {
            let sandbox = clean_project();
            let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "").with_agent("b", "");
            if is_the_users {
                sandbox.sh(ADD);
            } else {
                shell.call("b", ADD).quietly();
            }
            sandbox.sh("echo private > ~/side/notes");
            shell.call("a", &removal).quietly();

            assert_eq!(sandbox.sdc(&["diff", "a"]).stdout, "", "{removal}");
            sandbox.sdc(&["revert", "a"]).ok();
            assert_eq!(sandbox.sh("ls -A ~/side; cat ~/side/notes"), "notes\nprivate\n", "{removal}");
        }
    }
}

#[test]
fn lines_that_the_agent_brings_to_a_second_checkout_count_once() {
    needs_a_supervisor!();
    let work = format!("cd ~/side && echo new >> README.md && {COMMIT}");
    let in_project = format!("echo new >> README.md && {COMMIT}");
    let ways: [&[&str]; 3] = [
        &["git worktree add -q -b side ~/side", &work, "git merge -q side"],
        &["git worktree add -q -b side ~/side", &work, "git merge -q side", REMOVE],
        &[&in_project, ADD],
    ];
    for settings in [WITNESS, TIMES_ONLY] {
        for commands in ways {
            let sandbox = clean_project();
            let shell = Shell::new(&sandbox, settings).with_agent("a", "");
            for command in commands {
                shell.call("a", command).quietly();
            }
            assert_eq!(lines_of(&sandbox, "a"), ["+new"], "{commands:?}");
            let undo = sandbox.sdc(&["revert", "a", "--json"]).ok().json()["undo"].clone();
            assert_eq!(sandbox.sh("git status --short"), " M README.md\n", "{commands:?}");
            sandbox.sdc(&["revert", undo.as_str().unwrap()]).ok();
            assert_eq!(sandbox.sh("git status --short"), "", "{commands:?}");
        }
    }
}
