use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::hook::Session;
use crate::support::{Sandbox, run};

/// `writers` processes at a time append `each` records, while others are killed at random.
fn storm(writers: usize, each: usize) {
    let sandbox = Sandbox::new();
    let (session, over) = (Session::new(&sandbox), AtomicBool::new(false));
    let event = |id: String| {
        session
            .event("PreToolUse", "main", json!({"tool_name": "Read", "tool_input": {}, "tool_use_id": id}))
            .to_string()
    };
    let append =
        |id: String| run(&mut session.command(), event(id.clone())).ok().stdout.is_empty().then_some(id);
    let (acknowledged, killed) = std::thread::scope(|scope| {
        let killer = scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(1);
            let victims = (0..).take_while(|_| !over.load(Ordering::Relaxed)).filter(|number| {
                let mut child = session
                    .command()
                    .process_group(0)
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap();
                child.stdin.take().unwrap().write_all(event(format!("victim-{number}")).as_bytes()).unwrap();
                std::thread::sleep(Duration::from_micros(random.u64(..3000)));
                child.kill().unwrap();
                !child.wait().unwrap().success()
            });
            victims.count()
        });
        let threads: Vec<_> = (0..writers)
            .map(|writer| {
                scope.spawn(move || {
                    (0..each).filter_map(|n| append(format!("w{writer}-{n}"))).collect::<Vec<_>>()
                })
            })
            .collect();
        let results: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        over.store(true, Ordering::Relaxed);
        (results.into_iter().flat_map(Result::unwrap).collect::<Vec<_>>(), killer.join().unwrap())
    });
    append("last".into()).unwrap();
    let ids: Vec<_> =
        session.records().iter().map(|record| record["tool_use_id"].as_str().unwrap().to_owned()).collect();
    let distinct: BTreeSet<_> = ids.iter().collect();
    assert!(distinct.len() == ids.len() && acknowledged.iter().all(|id| distinct.contains(id)));
    assert!(killed > 0 && acknowledged.len() * 100 >= writers * each * 99);
    let verified = sandbox.sdc(&["audit", "--verify"]).ok().stdout;
    println!("{} acknowledged, {killed} killed; {verified}", acknowledged.len());
}

#[test]
fn writers_and_kills_lose_no_acknowledged_record() {
    storm(16, 40);
}

#[test]
#[ignore = "takes minutes"]
fn sixty_four_writers_append_a_thousand_records_each() {
    storm(64, 1000);
}

fn ended(sandbox: &Sandbox, id: &str) -> String {
    let mut session = Session::new(sandbox);
    session.id = id.into();
    (0..5).for_each(|n| _ = session.file("main", "Read", &format!("f{n}")));
    session.send("SessionEnd", "main", json!({}));
    session.log().display().to_string()
}

#[test]
fn verify_finds_each_kind_of_tampering() {
    for (edit, fault) in [
        ("sed -i 3s/f2/fx/ LOG", "line 3 was edited"),
        ("sed -i 3d LOG", "removed, added or reordered"),
        ("sed -i 1d LOG", "removed, added or reordered"),
        ("sed -i '2{h;d};3G' LOG", "removed, added or reordered"),
        ("sed -i 3p LOG", "removed, added or reordered"),
        ("{ head -2 LOG; sed -n 3p OTHER; tail -3 LOG; } > x; cp x LOG", "another log"),
        ("cp OTHER LOG", "another log"),
        ("sed -i 's/,\"mac\":\"[0-9a-f]*\"//' LOG", "lost its signature"),
        ("sed -i '1s/\"key_id\":\"./\"key_id\":\"x/' LOG", "first record was edited"),
        ("sed -i '2s/.*/junk/' LOG", "line 2 is not a record"),
        ("sed -i '$d' LOG", "cut short"),
        ("truncate -s -9 LOG", "cut short"),
        (": > LOG", "cut short"),
        ("rm LOG", "cut short"),
    ] {
        let sandbox = Sandbox::new();
        let (other, log) = (ended(&sandbox, "other"), ended(&sandbox, "own"));
        sandbox.sdc(&["audit", "--verify", "--session", "own"]).ok();
        sandbox.sh(&edit.replace("LOG", &log).replace("OTHER", &other));
        sandbox.sdc(&["audit", "--verify", "--session", "own"]).exits(1).says(fault);
    }
}

#[test]
fn a_resumed_session_does_not_seal_over_a_cut() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("sed -i '4,$d' {}", ended(&sandbox, "own")));
    ended(&sandbox, "own");
    sandbox.sdc(&["audit", "--verify"]).exits(1).says("cut short");
}

#[test]
fn a_torn_line_is_set_aside_and_reported() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    session.file("main", "Read", "a");
    sandbox.sh(&format!("printf '{{\"v\":1,\"se' >> {}", session.log().display()));
    sandbox.sdc(&["audit", "--verify"]).ok().says("1 torn line");
    session.file("main", "Read", "b").passed();
    sandbox.sdc(&["audit", "--verify"]).ok().says("2 records").says("1 torn line");
    assert_eq!(sandbox.read(session.folder().join("audit.torn")), "{\"v\":1,\"se\n");
}
