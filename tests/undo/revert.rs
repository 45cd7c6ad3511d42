use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::hook::{FIXTURE_TERMS, Session};
use crate::support::orphan::in_agents_shell_unseen;
use crate::support::supervisor::needs_a_supervisor;
use crate::support::{SDC, Sandbox};
use crate::{changed_lines, edit, repository, revert, session_of};

#[test]
fn others_edits_stay_and_a_conflict_names_its_other_side() {
    let sandbox = repository("seq 9 > shared; echo old > contested; echo old > saved");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "a", "shared", "2", "two");
    edit(&session, "b", "shared", "3", "three");
    edit(&session, "a", "shared", "8", "eight");
    sandbox.sh("echo mine >> shared");
    session.write("a", "contested", "a's\n");
    session.write("b", "contested", "b's\n");
    session.write("a", "saved", "a's\n");
    sandbox.write("saved", "mine\n");
    let before = sandbox.files();

    sandbox.sdc(&["revert", "a", "--dry-run"]).exits(1).says("would be restored shared");
    assert_eq!(sandbox.files(), before);
    let result = sandbox.sdc(&["revert", "a", "--json"]).exits(1);
    let result = result.says("agent b (task of b)").says("you or a program outside").json();
    assert_eq!(result["files"][0]["conflicts_with"], json!(["b"]));
    assert_eq!(sandbox.changed_since(&before), ["shared"]);
    assert_eq!(sandbox.read("shared"), "1\n2\nthree\n4\n5\n6\n7\n8\n9\nmine\n");

    // Once what was built on its lines is gone, the rest can follow.
    revert(&sandbox, "b");
    sandbox.sdc(&["revert", "a", "contested"]).ok();
    assert_eq!(sandbox.read("contested"), "old\n");
    sandbox.sh("echo later >> shared");
    revert(&sandbox, result["undo"].as_str().unwrap());
    assert_eq!(sandbox.read("shared"), "1\ntwo\n3\n4\n5\n6\n7\neight\n9\nmine\nlater\n");
}

#[test]
fn a_change_that_another_agent_took_back_does_not_return_with_that_agents_revert() {
    let sandbox = repository("seq 3 > file");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "a", "file", "2", "two");
    edit(&session, "b", "file", "two", "2");
    sandbox.sdc(&["revert", "a"]).ok().says("They now stay out").says("To undo this");
    sandbox.sdc(&["revert", "b"]).ok();
    assert_eq!(sandbox.read("file"), "1\n2\n3\n");
}

#[test]
fn a_revert_while_the_lines_are_stashed_leaves_them_the_agents() {
    let sandbox = repository("seq 3 > file");
    let session = session_of(&sandbox, &["a"]);
    edit(&session, "a", "file", "2", "two");
    sandbox.sh("git stash -q");
    sandbox.sdc(&["revert", "a"]).ok().says("no change to undo");
    sandbox.sh("git stash pop -q");
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["-2", "+two"]);
    let id = revert(&sandbox, "a");
    assert_eq!(sandbox.read("file"), "1\n2\n3\n");
    for command in ["diff", "commit"] {
        sandbox.sdc(&[command, &id]).exits(2).says("is a revert, not an agent");
    }
}

#[test]
fn the_users_empty_folders_and_their_modes_stay() {
    let sandbox = repository(
        "mkdir -p empty/inner private; echo 1 > private/old; chmod 750 empty/inner; chmod 700 private",
    );
    let session = session_of(&sandbox, &["a", "b", "c"]);
    session.write("a", "empty/inner/new", "1\n");
    session.run("a", "mkdir -m 710 own");
    session.write("a", "own/deep/new", "1\n");
    session.run("a", "mv private/old private/new");
    let folders =
        || sandbox.sh("find . -name .git -prune -o -type d -exec ls -ld {} + | awk '{print $1, $NF}'");
    let with_its_work = folders();
    let id = revert(&sandbox, "a");
    let expected: Vec<_> = with_its_work.lines().filter(|line| !line.contains("own")).collect();
    assert_eq!(folders().lines().collect::<Vec<_>>(), expected);
    assert_eq!(sandbox.sh("ls private empty/inner"), "empty/inner:\n\nprivate:\nold\n");
    revert(&sandbox, &id);
    assert_eq!(folders(), with_its_work);
}

#[test]
fn a_private_folder_that_was_deleted_comes_back_private() {
    for command in ["rm -r private", "sh ../remove.sh"] {
        let sandbox = repository(
            "mkdir -p private/team; echo 1 > private/team/a; chmod 700 private; chmod 750 private/team",
        );
        sandbox.write("../remove.sh", "rm -r private");
        let modes = || sandbox.sh("ls -ld private private/team | cut -c 1-10");
        let before = modes();
        session_of(&sandbox, &["a"]).run("a", command);
        revert(&sandbox, "a");
        assert_eq!(modes(), before, "{command}");
    }
}

#[test]
fn what_the_agent_staged_is_unstaged_and_the_users_part_stays() {
    let sandbox = repository("seq 9 > shared; echo 1 > gone; echo 1 > mine");
    sandbox.sh("sed -i.bak s/9/nine/ shared; rm shared.bak; echo 2 > mine; git add -A");
    let staged = || sandbox.sh("git diff --cached");
    let users = staged();
    let session = session_of(&sandbox, &["a"]);
    edit(&session, "a", "shared", "2", "two");
    session.write("a", "new", "new\n");
    session.write("a", "announced", "announced\n");
    session.run("a", "git add shared new && git add -N announced && git rm -q gone");
    let both = staged();
    assert_eq!(changed_lines(&both).len(), 8);

    let id = revert(&sandbox, "a");
    assert_eq!(staged(), users);
    assert_eq!(sandbox.sh("git status --short"), "M  mine\nM  shared\n");
    revert(&sandbox, &id);
    assert_eq!(changed_lines(&staged()), changed_lines(&both));
}

#[test]
fn undoing_a_move_out_of_scope_puts_the_file_back() {
    for (command, moved) in [
        ("mv src/auth/new.py docs/", "docs/new.py"),
        ("mv src/auth/new.py docs/other.txt", "docs/other.txt"),
        ("mv src/auth/new.py docs/guide.md", "docs/guide.md"),
        ("gzip -c src/auth/new.py > docs/new.py.gz && rm src/auth/new.py", "docs/new.py.gz"),
    ] {
        let sandbox = Sandbox::with_fixture();
        sandbox.write("move.sh", command);
        let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
        session.write("a", "src/auth/new.py", "the only copy\n");
        session.run("a", "rm src/auth/util.py");
        let before = sandbox.files();
        session.run("a", "sh move.sh");
        sandbox.sdc(&["revert", "a", "--out-of-scope"]).ok().says(&format!("{moved} (inferred)"));
        assert_eq!(sandbox.changed_since(&before), [""; 0], "{command}");
    }
}

#[test]
fn a_moved_file_stays_if_it_cannot_go_back() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("move.sh", "mv src/auth/util.py docs/");
    Session::new(&sandbox).with_agent("a", FIXTURE_TERMS).run("a", "sh move.sh");
    sandbox.write("src/auth/util.py", "another\n");
    let before = sandbox.files();
    sandbox.sdc(&["revert", "a", "--out-of-scope"]).exits(1).says("it was moved from src/auth/util.py");
    assert_eq!(sandbox.files(), before);
}

/// Starts to revert agent `a`, and kills that once the first of its files is back and before the last is.
fn kill_midway(sandbox: &Sandbox) {
    let mut command = sandbox.command(SDC);
    let mut child = command.args(["revert", "a"]).stdout(Stdio::null()).spawn().unwrap();
    while sandbox.read("f000") != "old\n" {
        assert!(child.try_wait().unwrap().is_none(), "the revert ended without its first file");
        std::thread::sleep(Duration::from_micros(200));
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_revert_that_is_killed_can_be_finished_or_undone() {
    for finishes in [true, false] {
        let sandbox = repository("for n in $(seq -w 0 150); do echo old > f$n; done");
        sandbox.write("edit.sh", "for f in f*; do echo $f > $f; done");
        let first = sandbox.files();
        session_of(&sandbox, &["a"]).run("a", "sh edit.sh");
        let edited = sandbox.files();
        // While its last file's history is locked the revert cannot end, however late the kill comes.
        let history = sandbox.sh("grep -l '\"f150\"' $SDC_HOME/projects/*/history/files/*");
        std::thread::scope(|scope| {
            scope.spawn(|| kill_midway(&sandbox));
            while sandbox.sh("ls $SDC_HOME/projects/*/sessions/s1/reverts 2> /dev/null || true").is_empty() {
                std::thread::sleep(Duration::from_millis(1));
            }
            let lock = File::open(history.trim()).unwrap();
            lock.lock().unwrap();
            lock
        });
        let id = sandbox.sh("ls $SDC_HOME/projects/*/sessions/s1/reverts").trim().to_owned();
        assert_eq!(sandbox.read("f150"), "f150\n");
        sandbox.sdc(&["audit"]).ok().says(&format!("{id} has not finished"));
        if finishes {
            assert_eq!(revert(&sandbox, "a"), id);
            assert_eq!(sandbox.files(), first);
        }
        revert(&sandbox, &id);
        assert_eq!(sandbox.files(), edited);
        sandbox.sdc(&["audit", "--verify"]).ok();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_cannot_hide_a_revert_that_the_hook_would_stop() {
    let sandbox = repository("echo old > proven; echo old > inferred");
    let session = session_of(&sandbox, &["a", "b"]);
    session.write("b", "proven", "b's\n");
    sandbox.write(sandbox.root.join("change"), "echo changed > inferred");
    session.run("b", "sh ../change");
    let before = sandbox.files();
    let in_script_of = |agent: &str, path: &str| {
        sandbox.write(sandbox.root.join("script"), format!("{SDC} revert b {path} > ../said 2>&1; true"));
        session.run(agent, "sh ../script && true");
        sandbox.read("../said")
    };
    assert!(in_script_of("a", "proven").contains("may not revert another"));
    assert!(in_script_of("b", "inferred").contains("may be the user's"));
    assert!(in_script_of("main", "inferred").contains("may be the user's"));
    assert_eq!(sandbox.files(), before);
    assert!(in_script_of("main", "proven").contains("restored proven"));
}

#[test]
fn with_no_prefix_and_no_sight_of_its_starter_a_revert_waits_for_agents_scripts() {
    // Another supervisor would adopt the orphan below, and show a call above it.
    needs_a_supervisor!();
    let sandbox = repository("echo old > one; echo old > two");
    let session = session_of(&sandbox, &["a", "b"]);
    session.write("b", "one", "b's\n");
    session.write("b", "two", "b's\n");
    let in_agents_shell = |path: &str| in_agents_shell_unseen(&sandbox, &format!("revert b {path}"));
    let script = session.start("a", "Bash", json!({"command": "make"}));
    assert!(in_agents_shell("one").contains("agent a may have started this"));

    // The hook has judged one that a call shows.
    let shown = session.start("main", "Bash", json!({"command": "sdc revert b one"}));
    assert!(in_agents_shell("one").contains("restored one"));
    shown.finish(json!({}));
    assert!(in_agents_shell("two").contains("may have started this"));
    script.finish(json!({}));
    assert!(in_agents_shell("two").contains("restored two"));
}

#[test]
fn a_folder_that_gave_way_to_a_link_comes_back() {
    let sandbox = repository("mkdir docs; echo 1 > docs/guide");
    sandbox.write("docs/notes", "only here\n");
    let before = sandbox.files();
    let session = session_of(&sandbox, &["a"]);
    session.run("a", "mv docs documents && ln -s documents docs");
    let after = sandbox.files();

    let undo = revert(&sandbox, "a");
    assert_eq!(sandbox.files(), before);
    revert(&sandbox, &undo);
    assert_eq!(sandbox.files(), after);
}

#[test]
fn a_link_into_the_scope_does_not_excuse_the_folder_that_it_replaced() {
    let sandbox = repository("mkdir docs src; echo 1 > docs/guide; echo 1 > src/own");
    sandbox.write("move.sh", "mv docs src/docs; ln -s src/docs docs");
    let session = Session::new(&sandbox).with_agent("a", "write = 'src/**'");
    session.run("a", "sh move.sh");
    sandbox.sdc(&["revert", "a", "--out-of-scope"]).ok().says("restored docs/guide");
    assert_eq!(sandbox.sh("git status --short docs"), "");
}

#[test]
fn a_link_that_gave_way_to_a_folder_comes_back() {
    let sandbox = repository("mkdir real; echo 1 > real/file; ln -s real link");
    let before = sandbox.files();
    let session = session_of(&sandbox, &["a"]);
    session.run("a", "rm link && cp -r real link");
    revert(&sandbox, "a");
    assert_eq!(sandbox.files(), before);
}
