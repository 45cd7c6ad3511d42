//! Whose a script's changes are when nothing witnesses it.

use std::time::Duration;

use serde_json::json;

use crate::record::{changes, finish_after, not_seen, notify, receipt, script, server};
use crate::support::Sandbox;
use crate::support::hook::{FIXTURE_TERMS, Session};

const NONE: [&str; 0] = [];

fn with_two(sandbox: &Sandbox) -> Session<'_> {
    Session::new(sandbox).with_agent("a", FIXTURE_TERMS).with_agent("b", "write = 'src/billing'")
}

#[test]
fn a_change_is_of_the_one_command_that_may_make_it_and_otherwise_suspected_of_all() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    let calls = [script(&session, "a"), script(&session, "b")];
    sandbox.sh("for file in src/auth/new src/billing/pay.py README.md; do echo more >> $file; done");
    for call in calls {
        assert!(call.finish(json!({})).specific("additionalContext").is_null());
    }
    assert_eq!(
        changes(&session),
        ["a src/auth/new observed", "a|b README.md observed breach", "b src/billing/pay.py observed"]
    );
    sandbox.sdc(&["audit", "--strict"]).exits(1);
    let told = receipt(&session, "a");
    assert!(told.contains("README.md") && told.contains('?') && !told.contains("sdc revert"), "{told}");
}

#[test]
fn an_inferred_breach_is_put_as_a_question_and_no_agent_undoes_it_unasked() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    session.write("a", "src/auth/proven", "1\n");
    let call = script(&session, "a");
    sandbox.write("docs/guide.md", "The person's own words.\n");
    let reply = call.finish(json!({}));
    reply.told("docs/guide.md changed while your command ran").told("Did your command do that?");
    assert!(!reply.0.to_string().contains("sdc revert"));

    let asks = |agent: &str, command: &str, naming: &str| {
        let reply = session.bash(agent, command);
        assert_eq!(reply.specific("permissionDecision"), "ask", "{command}: {}", reply.0);
        assert!(reply.specific("permissionDecisionReason").as_str().unwrap().contains(naming), "{}", reply.0);
    };
    asks("a", "sdc revert a --out-of-scope", "docs/guide.md");
    for command in [
        "sdc revert a",
        "sdc revert 'task of a'",
        "sdc revert --session s1 a docs",
        "cd docs && sdc revert a guide.md",
        "for agent in b a; do sdc revert $agent; done",
        "/opt/tools/sdc revert a",
    ] {
        asks("main", command, "docs/guide.md");
    }
    asks("main", "sdc revert $(./pick)", "cannot tell");
    for command in ["sdc revert a --dry-run", "sdc revert a src", "sdc revert b", "sdc revert nobody"] {
        session.bash("main", command).passed();
    }

    let told = receipt(&session, "a");
    assert!(told.contains("docs/guide.md") && told.contains('?'), "{told}");
    assert!(!told.contains("BREACH") && !told.contains("sdc revert"), "{told}");
    sandbox.sdc(&["revert", "a", "--out-of-scope"]).ok();
    assert_eq!(sandbox.read("docs/guide.md"), "# Guide\n");
}

#[test]
fn the_main_agents_server_hides_no_breach_and_takes_no_save() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    server(&session, "main");
    sandbox.write("saved", "");
    session.run("a", "./scripts/gen.sh");
    sandbox.write("saved-later", "");
    session.send("Stop", "main", json!({"background_tasks": [{"type": "shell", "command": "./serve"}]}));
    assert_eq!(
        changes(&session),
        ["a docs/guide.md observed breach", "nobody saved outside", "nobody saved-later outside"]
    );
}

#[test]
fn the_main_agents_scripts_are_recorded_and_only_a_session_contract_makes_them_breaches() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[main]\nwrite = 'src'");
    let session = Session::new(&sandbox);
    assert!(session.run("main", "./scripts/gen.sh").0.is_null());
    assert_eq!(changes(&session), ["main docs/guide.md observed"]);
    sandbox.sdc(&["audit", "--strict"]).ok();

    sandbox.write("../terms.toml", "write = 'src'");
    sandbox.sdc(&["encode", "--task", "t", "--terms", "../terms.toml", "--output", "../c.json"]).ok();
    let mut held = Session::new(&sandbox).env("SDC_CONTRACT", sandbox.root.join("c.json").to_str().unwrap());
    held.id = "s2".into();
    held.run("main", "./scripts/gen.sh").told("Did your command do that?");
    assert_eq!(changes(&held), ["main docs/guide.md observed breach"]);
    sandbox.sdc(&["audit", "--strict"]).exits(1);
}

#[test]
fn a_refused_call_takes_no_blame_and_shields_nobody() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    let _refused = script(&session, "b");
    sandbox.write("saved", "");
    session.run("a", "sh -c \"$(echo 'echo more >> src/billing/pay.py' | cat -)\"");
    session.stop("a", "done");
    session.file("b", "Read", "README.md");
    sandbox.write("saved-later", "");
    session.stop("b", "done");
    assert_eq!(
        changes(&session),
        ["a src/billing/pay.py observed breach", "nobody saved outside", "nobody saved-later outside"]
    );
    assert_eq!(not_seen(&session), NONE);
}

#[test]
fn what_is_saved_while_a_command_waits_for_approval_is_not_the_commands() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    let call = script(&session, "a");
    sandbox.write("saved", "");
    std::thread::sleep(Duration::from_millis(2200));
    sandbox.write("src/auth/made", "");
    // However late the hook comes, the command is then taken to have begun after the save.
    let began = std::time::Instant::now();
    finish_after(&session, "a", &call, 1);
    let recorded = changes(&session);
    assert!(recorded.contains(&"nobody saved outside".into()), "{recorded:?}");
    if began.elapsed() < Duration::from_secs(1) {
        assert!(recorded.contains(&"a src/auth/made observed".into()), "{recorded:?}");
    }
}

#[test]
fn a_killed_agent_keeps_what_it_did_and_nothing_that_follows() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    let _killed = script(&session, "a");
    sandbox.write("src/auth/made", "");
    notify(&session, "a", "killed").told("src/auth/made");
    sandbox.write("saved", "");
    session.run("b", "make build");
    assert_eq!(changes(&session), ["a src/auth/made observed", "nobody saved outside"]);
    sandbox.sdc(&["audit", "--strict"]).ok();
}

#[test]
fn a_call_that_a_crash_left_open_takes_no_blame_and_is_not_clean() {
    let sandbox = Sandbox::with_fixture();
    let mut client = sandbox.command("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let crashed =
        Session::new(&sandbox).env("CLAUDE_PID", &client.id().to_string()).with_agent("a", FIXTURE_TERMS);
    let _open = script(&crashed, "a");
    client.kill().unwrap();
    client.wait().unwrap();
    sandbox.write("saved", "");
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("cannot tell whether it changed saved");

    sandbox.write("saved-later", "");
    let mut next = Session::new(&sandbox);
    next.id = "s2".into();
    let next = next.with_agent("b", "write = []");
    next.run("b", "./scripts/gen.sh");
    assert!(changes(&next).contains(&"b docs/guide.md observed breach".into()));
    assert_eq!(changes(&crashed), ["nobody saved outside"]);
    assert_eq!(not_seen(&crashed).len(), 1);
}

#[test]
fn another_sessions_changes_go_to_its_own_log() {
    let sandbox = Sandbox::with_fixture();
    let first = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let mut second = Session::new(&sandbox);
    second.id = "s2".into();
    let second = second.with_agent("b", "write = 'src/billing'");
    let long = script(&first, "a");
    second.write("main", "README.md", "by a tool");
    let short = script(&second, "b");
    sandbox.sh("echo 1 > src/billing/made; echo 1 > neither");
    short.finish(json!({}));
    long.finish(json!({}));
    assert_eq!(changes(&first), ["a|s2/b neither observed breach"]);
    assert_eq!(
        changes(&second),
        ["b src/billing/made observed", "main README.md tool", "s1/a|b neither observed breach"]
    );
}

#[test]
fn a_persons_checkout_and_their_editors_files_are_not_the_commands() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(
        "git switch -qc other; echo other > README.md; git commit -qm other README.md; git switch -q main",
    );
    let session = with_two(&sandbox);
    let call = script(&session, "a");
    sandbox.sh("git switch -q other; touch docs/.guide.md.swp .DS_Store; ./scripts/gen.sh");
    call.finish(json!({}));
    assert_eq!(
        changes(&session),
        [
            "a docs/guide.md observed breach",
            "nobody .DS_Store outside",
            "nobody README.md outside",
            "nobody docs/.guide.md.swp outside"
        ]
    );
}

#[test]
fn files_that_follow_a_move_of_head_are_no_breach_and_not_clean_either() {
    // A mass of changes is taken in without steps.
    for (folder, count, doubts) in [("docs", 1, 1), ("docs", 450, 1), ("src/auth", 1, 0)] {
        for moving in ["git switch -q other", "git reset -q --hard other", "git merge -q other"] {
            let sandbox = Sandbox::with_fixture();
            sandbox.sh(&format!(
                "git commit -qam work; git switch -qc other; for n in $(seq {count}); do echo $n > {folder}/$n; done
                 git add {folder}/[0-9]*; git commit -qm other; git switch -q main"
            ));
            let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
            let call = script(&session, "a");
            sandbox.sh(moving);
            call.finish(json!({}));
            session.stop("a", "done");
            assert!(changes(&session).iter().all(|change| change.ends_with(" outside")));
            let said = not_seen(&session);
            assert_eq!(said.len(), doubts, "{moving}: {said:?}");
            assert!(said.iter().all(|reason| reason.contains("HEAD moved") && reason.contains("docs/")));
            sandbox.sdc(&["audit", "--strict"]).exits(doubts as i32);
        }
    }
}

#[test]
fn a_checkout_casts_no_doubt_on_a_refused_call_nor_if_another_command_shows_it() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(
        "git switch -qc other; echo other > README.md; git commit -qm other README.md; git switch -q main",
    );
    let session = with_two(&sandbox);
    let _refused = script(&session, "a");
    sandbox.sh("git switch -q other");
    session.run("main", "make; true");
    session.file("a", "Read", "README.md");

    let call = script(&session, "a");
    session.run("main", "git switch -q main");
    call.finish(json!({}));
    session.stop("a", "done");
    assert_eq!(not_seen(&session), NONE);
}

#[test]
fn a_script_that_deletes_objects_which_git_needs_is_not_reported_clean() {
    let remove = |object: &str| format!("rm -f .git/objects/$(git rev-parse {object} | sed 's|..|&/|')");
    let submodule = "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib";
    let lost_commit =
        format!("git commit -qm lost --allow-empty; git reset -q --soft HEAD~; {}", remove("HEAD@{1}"));
    let cases = [
        ("true", remove("HEAD:README.md"), 1),
        ("echo staged > s; git add s", remove(":s"), 1),
        ("for n in 1 2; do echo $n >> README.md; git stash -q; done", remove("stash@{1}"), 1),
        ("git gc -q", "rm -f .git/objects/pack/*.pack".into(), 1),
        (submodule, "find .git/modules/lib/objects -type f -delete".into(), 1),
        // git's own housekeeping removes objects too.
        ("echo unused | git hash-object -w --stdin", "git gc -q --prune=now".into(), 0),
        (submodule, "git -C lib gc -q".into(), 0),
        (&lost_commit, "git repack -adq".into(), 0),
        ("true", "git gc -q; rm -f .git/objects/pack/*.pack".into(), 1),
    ];
    for (setup, work, code) in cases {
        let sandbox = Sandbox::with_fixture();
        sandbox.sh(setup);
        let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
        let call = script(&session, "a");
        sandbox.sh(&work);
        call.finish(json!({}));
        let said = not_seen(&session);
        assert_eq!(
            said.iter().any(|reason| reason.contains("objects were removed")),
            code == 1,
            "{work}: {said:?}"
        );
        sandbox.sdc(&["audit", "--strict"]).exits(code);
    }
}

#[test]
fn where_git_cannot_check_the_objects_in_time_only_its_own_packing_is_clean() {
    for (work, doubts) in
        [("git gc -q", 0), ("rm -rf .git/objects/$(git rev-parse HEAD:docs | cut -c1-2)", 1)]
    {
        let sandbox = Sandbox::with_fixture();
        let git = sandbox.sh("command -v git");
        let stall = r#"case "$*" in *' fsck '*) exec sleep 60;; esac"#;
        sandbox.write(
            sandbox.home.join("slow"),
            format!("#!/bin/sh\n{stall}\nexec '{}' \"$@\"\n", git.trim_end()),
        );
        // A file that this process wrote may still be open in another test's child, and could not be run.
        let path = sandbox.sh("mkdir ~/bin; cp ~/slow ~/bin/git; chmod +x ~/bin/git; echo ~/bin:$PATH");
        let session = Session::new(&sandbox).env("PATH", path.trim_end()).with_agent("a", FIXTURE_TERMS);
        let call = script(&session, "a");
        sandbox.sh(work);
        call.finish(json!({}));
        let said = not_seen(&session);
        assert_eq!(said.len(), doubts, "{work}: {said:?}");
        assert!(said.iter().all(|reason| reason.contains("`git fsck` did not finish")), "{said:?}");
    }
}

#[test]
fn uncommitted_work_that_a_scripts_reset_overwrites_is_recorded_and_comes_back() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(r"echo 'crlf.txt eol=crlf' > .gitattributes; printf 'old\r\n' > crlf.txt; git add -A
        git commit -qm crlf; git switch -qc other
        for f in README.md docs/guide.md docs/new.md src/billing/pay.py crlf.txt; do echo other > $f; done
        git add -A; git commit -qm other; git switch -q main
        echo mine >> docs/guide.md; echo mine > docs/new.md");
    let session = with_two(&sandbox);
    let call = script(&session, "a");
    session.write("b", "src/billing/pay.py", "by b\n");
    sandbox.sh("git reset -q --hard other");
    call.finish(json!({}));
    assert_eq!(
        changes(&session),
        [
            "a docs/guide.md observed breach",
            "a docs/new.md observed breach",
            "a src/billing/pay.py observed breach",
            "b src/billing/pay.py tool",
            "nobody README.md outside",
            "nobody crlf.txt outside"
        ]
    );
    sandbox.sdc(&["audit", "--strict"]).exits(1);
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.sh("cat docs/guide.md docs/new.md src/billing/pay.py"), "# Guide\nmine\nmine\nby b\n");
}

#[test]
fn a_script_that_wrecks_the_repository_is_not_reported_clean() {
    for damage in ["rm -rf .git/objects .git/refs", "rm -rf .git/refs"] {
        let sandbox = Sandbox::with_fixture();
        let session = with_two(&sandbox);
        let call = script(&session, "a");
        sandbox.sh(damage);
        call.finish(json!({}));
        let told = receipt(&session, "a");
        assert!(told.contains("NOT SEEN") && !told.contains("changed nothing"), "{damage}: {told}");
        sandbox.sdc(&["audit", "--strict"]).exits(1).says("refs could not be read");
    }
}

#[test]
fn files_whose_times_do_not_show_the_change_are_still_the_commands() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    // A file system's times lag by a tick.
    std::thread::sleep(Duration::from_millis(50));
    let call = script(&session, "a");
    session.write("b", "src/billing/brief", "gone before any comparison");
    sandbox.sh("mv tests/auth moved; rm src/billing/brief; cp -p README.md ../old; echo '# README' > README.md; touch -r ../old README.md");
    call.finish(json!({}));
    assert_eq!(
        changes(&session),
        [
            "a README.md observed breach",
            "a moved/test_login.py observed breach",
            "a src/billing/brief observed breach",
            "a tests/auth/test_login.py observed",
            "b src/billing/brief tool"
        ]
    );
}

#[test]
fn a_command_that_another_hook_rewrote_is_followed_all_the_same() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    session.run("a", "make build");
    let mut call = session.start("a", "Bash", json!({"command": "ls"}));
    call.event["tool_input"]["command"] = "./scripts/gen.sh".into();
    sandbox.sh("./scripts/gen.sh");
    finish_after(&session, "a", &call, 60_000);
    assert_eq!(changes(&session), ["a docs/guide.md observed breach"]);
}

#[test]
fn a_comparison_that_fails_is_in_the_receipt_and_fails_strict() {
    for (damage, cause) in [
        ("rm $SDC_HOME/projects/*/history/trees/*/snapshot", "no record of the checkout from before"),
        ("cd $SDC_HOME/projects/*/history/trees/*; rm lock; mkdir lock", "could not be compared"),
    ] {
        let sandbox = Sandbox::with_fixture();
        let session = with_two(&sandbox);
        let call = script(&session, "a");
        sandbox.sh(&format!("./scripts/gen.sh; {damage}"));
        call.finish(json!({}));
        let told = receipt(&session, "a");
        assert!(told.contains(cause) && !told.contains("changed nothing"), "{told}");
        assert_eq!(not_seen(&session).len(), 1);
        sandbox.sdc(&["audit", "--strict"]).exits(1).says(cause);
    }
}

#[test]
fn a_session_ends_without_comparing_and_the_audit_makes_up_for_it() {
    let sandbox = Sandbox::with_fixture();
    let session = with_two(&sandbox);
    server(&session, "a");
    sandbox.sh("./scripts/gen.sh");
    let compared = || sandbox.sh("cat $SDC_HOME/projects/*/history/trees/*/compared");
    let before = compared();
    session.send("SessionEnd", "main", json!({})).passed();
    assert_eq!(compared(), before);

    sandbox.sdc(&["audit", "--strict"]).exits(1).says("docs/guide.md");
    assert_eq!(changes(&session), ["a docs/guide.md observed breach"]);
    sandbox.sdc(&["audit", "--verify"]).ok().says(", sealed");
}

#[test]
fn a_home_folder_is_never_walked_or_copied() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.home.clone();
    sandbox.write(".ssh/id", "made-up-key");
    let session = Session::new(&sandbox);
    assert!(session.run("main", "make; true").0.is_null());
    assert_eq!(not_seen(&session), ["main: the checkout could not be compared: it is the whole home folder"]);
    assert_eq!(sandbox.sh("grep -rl made-up-key $SDC_HOME || true"), "");
}
