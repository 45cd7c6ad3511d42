use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::{Session, each};
use crate::{changed_lines, edit, launch, repository, session_of};

const FORMATS: [&str; 3] = ["text", "markdown", "html"];

fn audit_as(sandbox: &Sandbox, format: &str) -> String {
    sandbox.sdc(&["audit", "--format", format]).ok().stdout.replace("&#x2f;", "/")
}

#[test]
fn an_agent_is_given_only_its_own_lines_of_a_shared_file() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "a", "shared", "1", "one");
    edit(&session, "b", "shared", "5", "five");
    edit(&session, "a", "shared", "9", "nine");
    let audit = sandbox.sdc(&["audit", "--json", "--diff", "--agent", "a"]).ok().json();
    let file = &audit["sessions"][0]["agents"][0]["files"][0];
    assert_eq!(changed_lines(file["diff"].as_str().unwrap()), ["-1", "+one", "-9", "+nine"]);
    assert_eq!([&file["added"], &file["removed"]], [2, 2]);
}

#[test]
fn a_change_that_is_undone_and_made_again_counts_once() {
    let sandbox = repository("seq 9 > shared");
    let session = session_of(&sandbox, &["a", "b"]);
    let audited_lines_are = |expected: &[&str]| {
        let audit = sandbox.sdc(&["audit", "--json", "--diff", "--agent", "a"]).ok().json();
        let diff = audit["sessions"][0]["agents"][0]["files"][0]["diff"].as_str().unwrap();
        assert_eq!(changed_lines(diff), expected);
    };
    edit(&session, "a", "shared", "1", "one");
    for _ in 0..2 {
        edit(&session, "b", "shared", "one", "1");
        edit(&session, "a", "shared", "1", "one");
    }
    audited_lines_are(&["-1", "+one"]);

    edit(&session, "b", "shared", "5", "five");
    edit(&session, "a", "shared", "9", "nine");
    audited_lines_are(&["-1", "+one", "-9", "+nine"]);
}

#[test]
fn every_format_tells_of_suspected_breaches_and_changes_from_outside() {
    let sandbox = repository("mkdir src; echo 1 > src/saved; echo 'echo 1 > src/made' > make.sh");
    let session = Session::new(&sandbox).with_agent("a", "write = 'src'").with_agent("b", "write = 'src'");
    session.run("a", "sh make.sh");
    sandbox.write("src/saved", "private words\n");
    sandbox.sdc(&["audit", "--strict"]).ok();
    // File times are coarse, so a save just before a command could be that command's.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let calls = ["a", "b"].map(|agent| session.start(agent, "Bash", json!({"command": "./tool"})));
    sandbox.write("stray", "1\n");
    for call in calls {
        call.finish(json!({}));
    }
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("0 breaches, 1 suspected breach");
    assert_eq!(each(&sandbox.audit()["outside"], "path"), ["src/saved"]);
    assert_eq!(sandbox.audited("a")["files"][0]["inferred"], true);
    for format in FORMATS {
        let printed = audit_as(&sandbox, format);
        let lines_with = |text: &str| printed.lines().filter(|line| line.contains(text)).collect::<String>();
        assert!(lines_with("stray").contains("none of whom may write it"), "{printed}");
        assert!(lines_with("src/made").contains("inferred"), "{printed}");
        assert!(printed.contains("from outside") && printed.contains("src/saved"), "{printed}");
        assert!(!printed.contains("private words"));
    }
}

#[test]
fn every_format_tells_what_was_not_seen() {
    let sandbox = repository("");
    sandbox.sh("git worktree add -q .claude/worktrees/a");
    let mut session = session_of(&sandbox, &["a"]);
    session.cwd = sandbox.path(".claude/worktrees/a");
    let call = session.start("a", "Bash", json!({"command": "./server", "run_in_background": true}));
    call.finish(json!({"backgroundTaskId": "t"}));
    session.cwd = sandbox.project.clone();
    sandbox.sh("git worktree remove --force .claude/worktrees/a");
    session.send("SessionEnd", "main", json!({}));
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("1 not seen");
    for format in FORMATS {
        let printed = audit_as(&sandbox, format);
        assert!(
            printed.lines().any(|line| line.contains("server") && line.contains("was removed")),
            "{printed}"
        );
    }
}

#[test]
fn commits_moved_refs_and_remote_changes_are_listed_and_can_be_put_back() {
    let sandbox = repository("git init -q --bare ../remote; git remote add origin ../remote");
    sandbox.sh("git branch old");
    let refs = || sandbox.sh("git for-each-ref");
    let before = refs();
    let session = session_of(&sandbox, &["a"]);
    session.run("a", "git commit -q --allow-empty -m 'Do nothing' && git branch -qD old");
    session.run("a", "git push -q origin main");
    let agent = sandbox.audited("a");
    assert_eq!(each(&agent["commits"], "subject"), ["Do nothing"]);
    assert_eq!((&agent["branch"], &agent["remote_count"]), (&json!("main"), &json!(1)));
    for format in FORMATS {
        let printed = audit_as(&sandbox, format);
        for text in ["Do nothing", "removed the branch old", "git update-ref refs", "git push"] {
            assert!(printed.contains(text), "no {text} in {printed}");
        }
    }
    sandbox.sh("git -C ../remote symbolic-ref HEAD refs/heads/other");
    for command in each(&agent["refs"], "put_back").iter().rev() {
        sandbox.sh(command);
    }
    assert_eq!(refs(), before);
}

#[test]
fn markdown_reads_as_a_pull_request_with_breaches_first() {
    let sandbox =
        repository("mkdir src; echo 'echo 1 > stray' > gen.sh; echo 'test -e src/ok' > run_tests.sh");
    let session = Session::new(&sandbox);
    for number in 0..6 {
        let agent = format!("w{number}");
        launch(&session, &agent, &format!("Part {number}"), "write = 'src'");
        session.write(&agent, &format!("src/{number}"), "1\n");
        for attempt in 0..8 {
            session.file(&agent, "Write", &format!("docs/{attempt}")).denied("OUT_OF_SCOPE_WRITE");
        }
    }
    session.run("w0", "sh run_tests.sh");
    session.run("w1", "sh run_tests.sh | tail -1");
    session.run("w2", "sh run_tests.sh");
    session.write("w2", "src/ok", "1\n");
    session.run("w2", "sh run_tests.sh");
    session.run("w3", "sh run_tests.sh");
    session.write("w3", "src/3", "2\n");
    session.run("w5", "sh gen.sh");

    let printed = audit_as(&sandbox, "markdown");
    let mut rest = &printed[..];
    for line in [
        "- **Breach, inferred:** “Part 5” changed `stray` with `sh gen.sh`, outside its contract.\n",
        "### Part 0\n\n- `src/0` added, +1 −0\n- ❌ Failed: `sh run_tests.sh`\n\n<details>",
        "- ❔ Result not seen: `sh run_tests.sh | tail -1`\n",
        "- `src/ok` added, +1 −0\n- ✅ Passed: `sh run_tests.sh`\n",
        "- ✅ Passed, before its last change: `sh run_tests.sh`\n",
        "### Part 4\n\n- `src/4` added, +1 −0\n- Ran no tests or checks\n",
    ] {
        rest = rest.split_once(line).unwrap_or_else(|| panic!("no {line:?} in\n{printed}")).1;
    }
    assert!(printed.len() < 4000, "{} bytes", printed.len());
}

#[test]
fn the_page_tells_ten_agents_apart_and_counts_no_lines_in_a_binary_file() {
    let sandbox = repository("");
    let agents: Vec<_> = (0..10).map(|number| format!("w{number}")).collect();
    let session = session_of(&sandbox, &agents.iter().map(String::as_str).collect::<Vec<_>>());
    for agent in &agents {
        session.write(agent, agent, "\0");
    }
    let page = audit_as(&sandbox, "html");
    let mut colours = std::collections::BTreeSet::new();
    for number in 0..10 {
        assert!(page.contains(&format!(r#"<span class="who c{number}">{}</span>"#, number + 1)));
        colours.insert(page.split_once(&format!(".c{number} {{")).unwrap().1.split(';').next().unwrap());
    }
    assert_eq!(colours.len(), 10);
    assert!(page.contains("binary, 0 to 1 bytes") && !page.contains("+0<"));
}

/// Whether `new` has every member of `old`, at any depth, with the same value.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

/// audit.json is what version 0.2 prints for this session, without the log's path.
#[test]
fn json_keeps_every_field_and_value_of_the_released_version() {
    let sandbox = Sandbox::new();
    crate::stored::restore_released_session(&sandbox);
    let new = sandbox.sdc(&["audit", "--json", "--diff"]).ok().json();
    let old: Value = serde_json::from_str(include_str!("audit.json")).unwrap();
    assert!(keeps(&new, &old), "{new:#}");
    assert!(new["sessions"][0]["log"].as_str().unwrap().ends_with("s1/audit.jsonl"));
}

#[test]
fn every_format_says_that_an_agent_was_killed() {
    let sandbox = repository("echo 1 > tool");
    let session = session_of(&sandbox, &["a"]);
    session.run("a", "echo 2 > tool; chmod +x tool");
    assert_eq!(sandbox.audited("a")["killed"], false);
    assert!(!audit_as(&sandbox, "text").contains("killed"));
    let prompt = "<task-notification><task-id>a</task-id><status>killed</status>";
    session.send("UserPromptSubmit", "main", json!({"prompt": prompt}));
    assert_eq!(sandbox.audited("a")["killed"], true);
    for (format, label) in FORMATS.into_iter().zip([", killed", "task of a (killed)", ">killed<"]) {
        let audit = audit_as(&sandbox, format);
        assert!(audit.contains(label) && audit.contains(", mode 100644 to 100755"), "{audit}");
    }
}

#[test]
fn an_agent_that_outlives_clear_is_shown_once_and_is_one_piece_of_work() {
    let sandbox = repository("seq 9 > file");
    let of_this_client = || Session::new(&sandbox).env("CLAUDE_PID", &std::process::id().to_string());
    let first = of_this_client().with_agent("a", "");
    edit(&first, "a", "file", "2", "two");
    first.send("SessionEnd", "main", json!({"reason": "clear"}));
    let mut second = of_this_client();
    second.id = "s2".into();
    second.send("SessionStart", "main", json!({"source": "clear"}));
    // The client's call ids do not start again, and this one's would.
    second.bash("main", "true").passed();
    second.bash("main", "true").passed();
    edit(&second, "a", "file", "8", "eight");

    let audit = sandbox.sdc(&["audit", "--json"]).ok().json();
    let agents = audit["sessions"].as_array().unwrap().iter().flat_map(|it| it["agents"].as_array().unwrap());
    let shown: Vec<_> = agents.filter(|agent| agent["id"] == "a").collect();
    assert_eq!(shown.len(), 1, "{audit:#}");
    assert_eq!(shown[0]["files"][0]["added"], 2);
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["-2", "+two", "-8", "+eight"]);
    sandbox.sdc(&["revert", "task of a"]).ok();
    assert_eq!(sandbox.read("file"), sandbox.sh("seq 9"));
}
