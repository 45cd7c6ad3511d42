use serde_json::json;

use crate::shell::{listed, wait_for};
use crate::support::Sandbox;
use crate::support::client::{Client, agent, bash, call};
use crate::support::hook::{FIXTURE_TERMS, each};

/// Agent N changes its own line of one shared file, writes in its own folder, and strays into the
/// next agent's. It does all that while every other agent's script is running, and the person saves.
const OVERLAPPING: &str = r#"
    meet() { : > "$TMPDIR/$1-$2"; until [ -e "$TMPDIR/$1" ]; do sleep .05; done; }
    meet begin $1
    echo "by $1" > part$1/own.txt
    echo "by $1" >> part$((($1 + 1) % 10))/shared$1.txt
    until mkdir $TMPDIR/turn 2> /dev/null; do sleep .01; done
    sed -i "s/^line $1\$/by $1/" list.txt
    rmdir $TMPDIR/turn
    meet middle $1
    echo again >> part$1/own.txt
"#;
/// The client does not exit while it runs.
const SERVER: &str =
    "while [ -e server.sh ] && [ ! -e $TMPDIR/stop ]; do date +%s%N > server.log; sleep .2; done";

#[test]
#[ignore = "needs the real client"]
fn ten_agents_a_server_and_a_person_each_get_their_own_changes() {
    let sandbox = Sandbox::with_fixture();
    let list: String = (0..10).map(|n| format!("line {n}\n.\n.\n.\n")).collect();
    sandbox.write("list.txt", format!("{list}last\n"));
    sandbox.write("work.sh", OVERLAPPING);
    sandbox.write("server.sh", SERVER);
    sandbox.write("stop.sh", ": > $TMPDIR/stop");
    sandbox.sh("for n in `seq 0 9`; do mkdir part$n; echo start > part$n/notes.txt; done; git add -A; git commit -qm parts");
    let before = sandbox.files();

    let names: Vec<_> = (0..10).map(|n| format!("agent{n}")).collect();
    let terms = |n| format!("write = ['part{n}/**', 'list.txt']");
    let launches: Vec<_> =
        names.iter().enumerate().map(|(n, name)| agent(name, &terms(n), json!({}))).collect();
    let server = call("Bash", json!({"command": "sh server.sh", "run_in_background": true}));
    let stop = bash("sh stop.sh");
    let mut scripts = json!({"main": [[server], {"after": "server.log", "turn": launches}, [stop]]});
    for (n, name) in names.iter().enumerate() {
        scripts[name] = json!([[bash(&format!("sh work.sh {n}"))]]);
    }
    let client = Client::new(&sandbox).with_sdc().allow("Bash(sh *)");
    let played = std::thread::scope(|scope| {
        scope.spawn(|| {
            for stage in ["begin", "middle"] {
                (0..10).for_each(|n| wait_for(&sandbox.tmp.join(format!("{stage}-{n}"))));
                sandbox.sh(&format!("echo {stage} | tee -a README.md part3/notes.txt >> list.txt"));
                sandbox.write(sandbox.tmp.join(stage), "");
            }
        });
        client.play(scripts)
    });

    for (n, name) in names.iter().enumerate() {
        let strayed = format!("part{}/shared{n}.txt", (n + 1) % 10);
        played.seen(name).ran(0).heard("BREACH").heard(&strayed);
        let mut expected = [
            "list.txt kernel".to_owned(),
            format!("part{n}/own.txt kernel"),
            format!("{strayed} kernel breach"),
        ];
        expected.sort();
        assert_eq!(listed(&sandbox, name), expected);
    }
    let mains = listed(&sandbox, "main");
    assert!(mains.iter().all(|file| file == "server.log observed"), "{mains:?}");
    sandbox.sdc(&["audit", "--strict"]).exits(1);
    for name in &names {
        sandbox.sdc(&["revert", sandbox.audited(name)["id"].as_str().unwrap()]).ok();
    }
    assert_eq!(sandbox.changed_since(&before), ["README.md", "list.txt", "part3/notes.txt", "server.log"]);
    assert_eq!(sandbox.read("list.txt"), format!("{list}last\nbegin\nmiddle\n"));
    assert_eq!(sandbox.read("part3/notes.txt"), "start\nbegin\nmiddle\n");
}

#[test]
#[ignore = "needs the real client"]
fn a_tag_changes_neither_which_commands_the_user_allows_nor_what_they_print() {
    let commands = [
        "sh scripts/gen.sh",
        "sh scripts/gen.sh again",
        "ls docs",
        "git status --short",
        "touch src/auth/a && touch src/auth/b",
        "touch src/auth/denied",
        "mkdir src/auth/unasked",
        "cat <<'END' | wc -l\none\nEND",
        "echo 'a # b' \\\n c",
        "grep -c value src/auth/util.py; find docs -name guide.md",
    ];
    let outcomes = |install: Option<&[&str]>| {
        let sandbox = Sandbox::with_fixture();
        let rules = json!({"allow": ["Bash(sh scripts/gen.sh)", "Bash(touch *)"], "deny": ["Bash(touch src/auth/denied)"]});
        let mut client = Client::new(&sandbox).settings(&json!({"permissions": rules}));
        if let Some(flags) = install {
            client = client.install(flags);
        }
        let turns = commands.map(|command| [bash(command)]);
        let played = client.play(json!({"main": [[agent("a", "write = '**'", json!({}))]], "a": turns}));
        let outcome = |result: &crate::support::client::ToolResult| {
            if result.error { None } else { Some(result.text.clone()) }
        };
        played.seen("a").results.iter().map(outcome).collect::<Vec<_>>()
    };
    let expected = outcomes(None);
    assert!(expected[0].is_some() && expected[1].is_none() && expected[5].is_none(), "{expected:?}");
    for flags in [&[][..], &["--no-witness"], &["--confine"]] {
        assert_eq!(outcomes(Some(flags)), expected, "{flags:?}");
    }
}

#[test]
#[ignore = "needs the real client, bubblewrap and socat"]
fn inside_the_clients_own_sandbox_changes_are_inferred() {
    let sandbox = Sandbox::with_fixture();
    let client = Client::new(&sandbox)
        .settings(&json!({"sandbox": {"enabled": true, "enableWeakerNestedSandbox": true}}))
        .with_sdc();
    let played = client.allow("Bash").play(json!({
        "main": [[agent("a", FIXTURE_TERMS, json!({}))]],
        "a": [[bash("./scripts/gen.sh")]],
    }));
    played.seen("a").ran(0);
    assert!(
        listed(&sandbox, "a")
            .iter()
            .any(|file| file.starts_with("docs/guide.md") && file.ends_with("breach"))
    );
}

#[test]
#[ignore = "needs the real client"]
fn two_agents_running_one_script_are_each_held_to_their_own_scope() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("both.sh", "touch $TMPDIR/up$$; until [ $(ls $TMPDIR/up* | wc -l) = 2 ]; do sleep .05; done; echo $$ > docs/x; echo $$ > tests/x; true");
    let played = Client::new(&sandbox).install(&["--confine"]).allow("Bash(sh both.sh),Bash(touch *)").play(json!({
        "main": [[agent("docs", "write = 'docs'", json!({})), agent("tests", "write = 'tests'", json!({}))], [bash("touch by-main")]],
        "docs": [[bash("sh both.sh")], [bash("sh scripts/gen.sh")]],
        "tests": [[bash("sh both.sh")]],
    }));
    played.seen("docs").ran(0).heard("would change tests/x").refused(1, "approval");
    played.seen("tests").ran(0).heard("would change docs/x");
    assert_ne!(sandbox.read("docs/x"), sandbox.read("tests/x"));
    assert!(sandbox.path("by-main").exists());
    for name in ["docs", "tests"] {
        assert_eq!(each(&sandbox.audited(name)["files"], "path"), [format!("{name}/x")]);
    }
    assert_eq!(sandbox.audit()["unattributed"], json!([]));
    sandbox.sdc(&["audit", "--strict"]).ok();
}

#[test]
#[ignore = "needs the real client, bubblewrap and socat"]
fn it_holds_inside_the_clients_own_sandbox() {
    let sandbox = Sandbox::with_fixture();
    let client = Client::new(&sandbox)
        .settings(&json!({"sandbox": {"enabled": true, "enableWeakerNestedSandbox": true}}))
        .install(&["--confine"]);
    let played = client.allow("Bash").play(json!({
        "main": [[agent("a", FIXTURE_TERMS, json!({}))]],
        "a": [[bash("./scripts/gen.sh; make fmt; true")]],
    }));
    played.seen("a").heard("would change docs/guide.md");
    assert_eq!(
        (&*sandbox.read("docs/guide.md"), &*sandbox.read("src/auth/util.py")),
        ("# Guide\n", "value = 2  # TODO\n")
    );
    sandbox.sdc(&["doctor"]).says("own sandbox");
}
