//! `sdc watch` off a terminal.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::hook::{FIXTURE_TERMS, block};
use crate::support::{SDC, Sandbox};
use crate::{end, hidden_write, session};

/// Each line that `sdc watch --once` prints, without its time.
fn lines(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let printed = sandbox.sdc(&[&["watch", "--once"], flags].concat()).ok().stdout;
    let times: Vec<_> = printed.lines().map(|line| &line[..24]).collect();
    assert!(times.is_sorted(), "{printed}");
    printed.lines().map(|line| line[25..].to_owned()).collect()
}

#[test]
fn each_event_of_each_session_is_a_line() {
    let sandbox = Sandbox::with_fixture();
    let first = session(&sandbox, "one").with_agent("a", FIXTURE_TERMS);
    first.write("a", "src/auth/new.py", "x\n");
    let second = session(&sandbox, "two");
    first.file("a", "Write", "docs/x.md").denied("OUT_OF_SCOPE_WRITE");
    second.run("main", "ls\nls");
    first.run("a", &hidden_write(&sandbox, "src/billing/pay.py"));
    first.stop("a", "Done.");
    end(&second);

    let expected = [
        "one main started the session",
        "one main call Agent",
        r#"one a bound task of a (write = ["src/auth/**","tests/auth/**"]; forbid"#,
        "one a call Write src/auth/new.py",
        "one a changed src/auth/new.py",
        "two main started the session",
        "one a denied OUT_OF_SCOPE_WRITE: Write would change docs/x.md.",
        "two main call Bash ls ls",
        "two main returned Bash: done",
        "one a call Bash /",
        "one a breach? OUT_OF_SCOPE_WRITE: changed src/billing/pay.py (inferred)",
        "one a returned Bash: done",
        "one a ended done",
        "two main ended the session",
    ];
    let lines = lines(&sandbox, &[]);
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
    for (line, start) in lines.iter().zip(expected) {
        assert!(line.starts_with(start), "{line:?} does not start with {start:?}");
    }
}

#[test]
fn old_sessions_are_left_out_unless_asked_for() {
    let sandbox = Sandbox::with_fixture();
    assert_eq!(lines(&sandbox, &[]), [""; 0]);
    for (id, day) in [("older", "01"), ("old", "02")] {
        sandbox.sh(&format!("touch -t 202001{day}0000 {}", session(&sandbox, id).log().display()));
    }
    assert_eq!(lines(&sandbox, &[]), ["old main started the session"]);
    session(&sandbox, "new");
    assert_eq!(lines(&sandbox, &[]), ["new main started the session"]);
    assert_eq!(lines(&sandbox, &["--since", "2019-01-01"]).len(), 3);
}

#[test]
fn it_follows_new_sessions_and_ends_with_its_reader() {
    let sandbox = Sandbox::with_fixture();
    let mut watch = sandbox.command(SDC).arg("watch").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    for id in ["one", "two"] {
        let session = session(&sandbox, id);
        assert!(lines.next().unwrap().ends_with(&format!("{id} main started the session")));
        end(&session);
        assert!(lines.next().unwrap().ends_with(&format!("{id} main ended the session")));
    }
    drop(lines);
    assert!(watch.wait().unwrap().success());
}

#[test]
fn an_agents_text_stays_on_its_line_and_cannot_act() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s");
    let input = json!({"description": "a\x1b[2Jb\u{9b}c\u{202e}", "prompt": block("write = 'src'")});
    let launched = session.start("main", "Agent", input);
    session.meta("x\x1b]0;\n", json!({"toolUseId": launched.event["tool_use_id"]}));
    session.meta("a", json!({"toolUseId": launched.event["tool_use_id"]}));
    session.write("a", "src/line\nbreak\x1b[H", "x");
    session.bash("x\x1b]0;\n", "echo \x07\x1b[31m");
    let lines = lines(&sandbox, &[]);
    assert!(lines.iter().all(|line| line.starts_with("s ")), "{lines:#?}");
    let all = lines.concat();
    assert!(!all.contains(|c: char| c.is_control() || c == '\u{202e}'), "{all:?}");
    assert!(all.contains(r"a\u{1b}[2Jb\u{9b}c\u{202e}") && all.contains(r"line\nbreak"), "{all}");
}

#[test]
fn a_log_that_cannot_be_read_is_named_and_the_others_are_shown() {
    let sandbox = Sandbox::with_fixture();
    let broken = session(&sandbox, "broken");
    sandbox.sh(&format!("rm {0} && mkdir {0} && touch {0}/a", broken.log().display()));
    session(&sandbox, "sound");
    sandbox.sdc(&["watch", "--once"]).exits(2).says("cannot read the log").says("sound main started");
}
