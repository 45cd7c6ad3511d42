use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::client::{Client, agent, bash, call, write};
use crate::support::hook::each;

#[test]
#[ignore = "needs the real client"]
fn four_parallel_agents_get_their_own_receipts_and_one_is_reverted_alone() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("edit.sh", "echo 1 > d$1/script");
    let mut scripts = json!({"main": [(0..4).map(|n| agent(&format!("w{n}"), "", json!({"run_in_background": n % 2 == 0}))).collect::<Value>()]});
    for n in 0..4 {
        // The scripts take turns; the tools' writes may fall during any of them.
        let script = json!({"after": if n == 0 { "edit.sh".into() } else { format!("d{}/done", n - 1) }, "turn": [bash(&format!("sh edit.sh {n}"))]});
        scripts[format!("w{n}")] =
            json!([[write(&format!("$CWD/d{n}/tool"))], script, [write(&format!("$CWD/d{n}/done"))]]);
    }
    let played = Client::new(&sandbox).with_sdc().allow("Write,Bash").play(scripts);
    for n in 0..4 {
        played
            .seen("main")
            .heard(&format!("(w{n}): changed 3 files: d{n}/done (new, +1 -0), d{n}/script (new, +1 -0"));
    }
    let done = sandbox.files();
    sandbox.sdc(&["revert", sandbox.audited("w2")["id"].as_str().unwrap()]).ok();
    assert_eq!(sandbox.changed_since(&done), ["d2/done", "d2/script", "d2/tool"]);

    sandbox.policy("[subagents]\nwrite = ['d0', 'd1', 'd2']");
    let transcript = sandbox.sh("ls ~/.claude/projects/*/*.jsonl");
    sandbox.sdc(&["replay", transcript.trim()]).exits(1).says("2 of 16 calls would be denied");
}

/// Agent N writes in its own folder, and every other one strays, while all ten scripts are running.
const OVERLAPPING: &str = r#"
    meet() { : > "$TMPDIR/$1-$2"; until [ -e "$TMPDIR/$1" ]; do sleep .05; done; }
    meet begin $1
    echo "by $1" > part$1/own.txt
    if [ $(($1 % 2)) = 0 ]; then echo "by $1" > docs/stray$1.txt; fi
    meet end $1
"#;

#[test]
#[ignore = "needs the real client"]
fn without_the_witness_ten_agents_keep_their_own_files_and_no_stray_write_passes() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("work.sh", OVERLAPPING);
    sandbox.write("server.sh", "until [ -e $TMPDIR/over ]; do date +%s > server.log; sleep .2; done");
    sandbox.write("stop.sh", ": > $TMPDIR/over");
    sandbox.sh("echo server.log >> .gitignore; for n in `seq 0 9`; do mkdir part$n; done");
    let before = sandbox.files();

    let names: Vec<_> = (0..10).map(|n| format!("agent{n}")).collect();
    let launches: Vec<_> =
        (0..10).map(|n| agent(&names[n], &format!("write = 'part{n}/**'"), json!({}))).collect();
    let server = call("Bash", json!({"command": "sh server.sh", "run_in_background": true}));
    let mut scripts =
        json!({"main": [[server], {"after": "notes.txt", "turn": launches}, [bash("sh stop.sh")]]});
    for (n, name) in names.iter().enumerate() {
        scripts[name] = json!([[bash(&format!("sh work.sh {n}"))]]);
    }
    let client = Client::new(&sandbox).install(&["--no-witness"]).allow("Bash(sh *)");
    let played = std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_for(&sandbox.path("server.log"));
            sandbox.write("notes.txt", "saved while only the server ran\n");
            for stage in ["begin", "end"] {
                (0..10).for_each(|n| wait_for(&sandbox.tmp.join(format!("{stage}-{n}"))));
                sandbox.sh(&format!("echo {stage} >> README.md"));
                sandbox.write(sandbox.tmp.join(stage), "");
            }
        });
        client.play(scripts)
    });

    for (n, name) in names.iter().enumerate() {
        assert!(!played.seen(name).ran(0).all().contains("sdc revert"));
        played
            .seen("main")
            .heard(&format!("({name}): changed 1 file: part{n}/own.txt (new, +1 -0, inferred)."));
    }
    assert!(!played.seen("main").heard("Suspected breach").all().contains("sdc revert"));
    let audit = sandbox.audit();
    let mut suspected = each(&audit["unattributed"], "path");
    suspected.sort();
    suspected.dedup();
    let strays = [0, 2, 4, 6, 8].map(|n| format!("docs/stray{n}.txt"));
    // A save among ten running scripts cannot be told from a stray write.
    assert_eq!(suspected, [&["README.md".into()], &strays[..]].concat());
    for change in audit["unattributed"].as_array().unwrap() {
        assert!(
            change["candidates"].as_array().unwrap().len() == 10 && !change["breach"].is_null(),
            "{change}"
        );
    }
    assert_eq!(sandbox.audited("main")["files"], json!([]));
    sandbox.sdc(&["audit", "--strict"]).exits(1);

    for name in &names {
        sandbox.sdc(&["revert", name]).ok();
    }
    let mut left = sandbox.changed_since(&before);
    left.retain(|path| !strays.contains(path));
    assert_eq!(left, ["README.md", "notes.txt", "server.log"]);
    assert_eq!(sandbox.read("README.md"), "# Readme\nbegin\nend\n");
}

#[track_caller]
fn wait_for(path: &Path) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !path.exists() {
        assert!(Instant::now() < deadline, "{} never came", path.display());
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
#[ignore = "needs the real client"]
fn an_agent_is_asked_about_an_inferred_breach_and_cannot_revert_it_by_itself() {
    let sandbox = Sandbox::with_fixture();
    let played = Client::new(&sandbox).install(&["--no-witness"]).allow("Bash").play(json!({
        "main": [[agent("worker", "write = 'src'", json!({}))], [bash("sdc revert worker")]],
        "worker": [[bash("./scripts/gen.sh; exit 1")], [bash("sdc --version")]],
    }));
    played.seen("worker").heard("docs/guide.md changed while your command ran").ran(1);
    played.seen("main").heard("Suspected breach: docs/guide.md").refused(1, "docs/guide.md");
    assert_eq!(sandbox.read("docs/guide.md"), "# Guide\ngenerated\n");
}

/// Inference relies on these three, and the client documents none.
#[test]
#[ignore = "needs the real client"]
fn a_hook_is_told_the_clients_process_how_long_a_tool_ran_and_what_an_edit_started_from() {
    let sandbox = Sandbox::with_fixture();
    let record = format!("{{ echo $CLAUDE_PID; cat; echo; }} >> {}/events", sandbox.tmp.display());
    let hooks =
        json!({"PostToolUse": [{"matcher": "Bash|Edit", "hooks": [{"type": "command", "command": record}]}]});
    let edit = json!({"file_path": "$CWD/README.md", "old_string": "Readme", "new_string": "Title"});
    let played = Client::new(&sandbox).settings(&json!({"hooks": hooks})).allow("Bash,Edit").play(json!({
        "main": [[bash("sleep 1; echo $PPID")], [call("Read", json!({"file_path": "$CWD/README.md"}))], [call("Edit", edit)]],
    }));
    let events = sandbox.read(sandbox.tmp.join("events"));
    let told: Vec<Value> = events.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let [process, command, _, edit] = &told[..] else { panic!("{events}\n{}", played.seen("main").all()) };
    assert_eq!(command["tool_response"]["stdout"], process.to_string());
    assert!(command["duration_ms"].as_f64().unwrap() >= 1000.0);
    assert_eq!(edit["tool_response"]["originalFile"], "# Readme\n");
}
