use serde_json::{Value, json};

use crate::support::client::{Client, agent, bash, call, write};
use crate::{changed_lines, repository};

#[test]
#[ignore = "needs the real client"]
fn of_three_agents_in_one_file_one_is_dropped_and_two_become_a_commit_each() {
    let sandbox = repository("printf 'alpha\\nbeta\\ngamma\\n' > shared.txt");
    let tasks = [
        ("alpha", "Shout the first line"),
        ("beta", "Shout the middle line"),
        ("gamma", "Shout the last line"),
    ];
    let launches =
        tasks.map(|(name, task)| agent(name, "write = 'shared.txt'", json!({"description": task})));
    let mut scripts = json!({"main": [Value::from(launches.to_vec())]});
    for (name, _) in tasks {
        let edit =
            json!({"file_path": "$CWD/shared.txt", "old_string": name, "new_string": name.to_uppercase()});
        scripts[name] =
            json!([[call("Read", json!({"file_path": "$CWD/shared.txt"}))], [call("Edit", edit)]]);
    }
    let played = Client::new(&sandbox).with_sdc().allow("Edit").play(scripts);
    for (name, _) in tasks {
        played.seen(name).ran(1);
    }
    assert_eq!(sandbox.read("shared.txt"), "ALPHA\nBETA\nGAMMA\n");

    sandbox.sdc(&["revert", "middle"]).ok();
    sandbox.sdc(&["commit", "last line"]).ok();
    sandbox.sdc(&["commit", "first line"]).ok();
    assert_eq!(sandbox.sh("git log -2 --format=%s"), "Shout the first line\nShout the last line\n");
    assert_eq!(changed_lines(&sandbox.sh("git show --format= HEAD~")), ["-gamma", "+GAMMA"]);
    assert_eq!(changed_lines(&sandbox.sh("git show --format= HEAD")), ["-alpha", "+ALPHA"]);
    assert_eq!(sandbox.sh("git status --short; cat shared.txt"), "ALPHA\nbeta\nGAMMA\n");
}

#[test]
#[ignore = "needs the real client"]
fn a_worktree_agent_is_audited_and_reverted_after_its_merge() {
    let sandbox = repository("echo .claude > .gitignore");
    let played = Client::new(&sandbox).with_sdc().allow("Write,Bash").play(json!({
        "main": [[agent("apart", "", json!({"isolation": "worktree"}))]],
        "apart": [[write("$PWD/new.txt")], [bash("git add -A && git commit -qm 'Add a file'")]],
    }));
    played.seen("apart").ran(0).ran(1);
    let branch = sandbox.sh("git branch --format='%(refname:short)' | grep -v main").trim().to_owned();
    sandbox.sh(&format!(
        "git merge -q {branch}; git worktree remove -ff .claude/worktrees/*; git branch -d {branch}"
    ));
    sandbox
        .sdc(&["audit", "--file", "new.txt"])
        .ok()
        .says(&branch)
        .says("Add a file")
        .says("added    new.txt");
    sandbox.sdc(&["revert", "apart"]).ok().says("removed  new.txt");
    assert!(!sandbox.path("new.txt").exists());
}

#[test]
#[ignore = "needs the real client"]
fn a_session_in_a_worktree_is_seen_from_the_main_checkout() {
    let sandbox = repository("echo .claude > .gitignore");
    let played = Client::new(&sandbox).with_sdc().allow("Write").args(["--worktree", "apart"]).play(json!({
        "main": [[agent("child", "", json!({}))]],
        "child": [[write("$PWD/new.txt")]],
    }));
    played.seen("child").ran(0);
    sandbox.sdc(&["audit", "--file", "new.txt"]).ok().says("added    new.txt");
    sandbox.sdc(&["commit", "child"]).ok();
    sandbox.sh("git merge -q worktree-apart; git worktree remove -ff .claude/worktrees/apart");
    sandbox.sdc(&["audit", "--file", "new.txt"]).ok().says("added    new.txt");
    sandbox.sdc(&["revert", "child"]).ok().says("removed  new.txt");
    assert!(!sandbox.path("new.txt").exists());
}
