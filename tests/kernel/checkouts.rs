//! The kernel sees git write a new worktree's files, and another repository's objects. Neither are the
//! agent's lines.

use crate::shell::{Shell, TIMES_ONLY, WITNESS};
use crate::support::Sandbox;
use crate::support::supervisor::needs_a_supervisor;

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
        &["git worktree add -q --detach ~/side", "echo new >> ~/side/README.md"],
        &["git worktree add -q --detach ~/side && echo new >> ~/side/README.md"],
        &[
            "git worktree add -q --detach ~/first",
            "echo new >> ~/first/README.md",
            "git worktree move ~/first ~/side",
        ],
    ];
    for (settings, ways) in [(WITNESS, &ways[..]), (TIMES_ONLY, &ways[..1])] {
        for commands in ways {
            let sandbox = Sandbox::with_fixture();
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
    let sandbox = Sandbox::with_fixture();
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
                let sandbox = Sandbox::with_fixture();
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
fn a_revert_takes_no_object_from_another_repository() {
    needs_a_supervisor!();
    let commit = "git add -A && git -c user.name=T -c user.email=t@example.com commit -qm next";
    for (setup, first) in [("git clone -q . ~/other", "true"), ("mkdir ~/other", "git init -q")] {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh(setup);
        let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
        shell.script("a", &format!("cd ~/other && {first} && echo new > new && {commit}")).quietly();
        sandbox.sh(&format!("cd ~/other && echo private > notes && {commit}"));

        let reverted = sandbox.sdc(&["revert", "a"]);
        assert_eq!(reverted.code, 1);
        assert!(reverted.stderr.contains("later commits may rest on it"), "{}", reverted.stderr);
        assert_eq!(sandbox.sh("cd ~/other && git fsck --no-progress && git status --short"), " D new\n");
    }
}
