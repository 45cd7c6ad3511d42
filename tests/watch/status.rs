use std::os::unix::fs::FileExt;

use serde_json::json;

use crate::support::hook::FIXTURE_TERMS;
use crate::support::{SDC, Sandbox, run};
use crate::{end, hidden_write, session};

#[track_caller]
fn status(sandbox: &Sandbox) -> String {
    sandbox.sdc(&["status"]).ok().stdout.strip_suffix('\n').unwrap().into()
}

#[test]
fn the_line_follows_a_session() {
    let sandbox = Sandbox::with_fixture();
    assert_eq!(status(&sandbox), "0 running");
    assert!(!sandbox.state.exists());

    let session =
        session(&sandbox, "s").with_agent("a", FIXTURE_TERMS).with_agent("b", "").with_agent("c", "");
    for agent in ["a", "b", "c"] {
        session.send("SubagentStart", agent, json!({}));
    }
    assert_eq!(status(&sandbox), "3 running");
    session.file("a", "Write", "docs/x.md").denied("OUT_OF_SCOPE_WRITE");
    session.run("a", &hidden_write(&sandbox, "src/billing/pay.py"));
    assert_eq!(status(&sandbox), "3 running · 1 denied · 1 breach");
    assert_eq!(
        sandbox.sdc(&["status", "--json"]).ok().json(),
        json!({"running": 3, "denied": 1, "would_deny": 0, "breaches": 1, "unmet": 0, "flagged": 0, "unseen": 0})
    );

    session.stop("a", "Done.");
    sandbox.sdc(&["revert", "a", "--out-of-scope"]).ok();
    assert_eq!(status(&sandbox), "2 running · 1 denied");
    let records = session.records();
    let revert = records.iter().rfind(|record| record["event"] == "Revert").unwrap();
    sandbox.sdc(&["revert", revert["agent"].as_str().unwrap()]).ok();
    assert_eq!(status(&sandbox), "2 running · 1 denied · 1 breach");
    end(&session);
    assert_eq!(status(&sandbox), "0 running · 1 denied · 1 breach");
}

#[test]
fn unmet_terms_flags_and_observed_denials_are_counted_apart() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("mode = 'observe'");
    let session = session(&sandbox, "s").with_agent("a", "write = 'src'\nmust_write = 'src/new.py'");
    session.file("a", "Write", "docs/x.md").passed();
    session.stop("a", "Done.");
    assert_eq!(status(&sandbox), "0 running · 1 would be denied · 1 unmet");

    sandbox.policy("");
    let session = session.with_agent("b", "read = 'src'");
    session.start("b", "Read", json!({"file_path": sandbox.path("README.md")})).finish(json!({}));
    assert_eq!(status(&sandbox), "1 running · 1 denied · 1 would be denied · 1 unmet · 1 flagged");
}

#[test]
fn it_covers_the_sessions_that_are_going_on() {
    let sandbox = Sandbox::with_fixture();
    let [ended, died, first, second] = ["ended", "died", "first", "second"].map(|id| {
        let agent = format!("{id}-agent");
        let session = session(&sandbox, id).with_agent(&agent, "write = []");
        session.file(&agent, "Write", "a").denied("OUT_OF_SCOPE_WRITE");
        session
    });
    end(&ended);
    sandbox.sh(&format!("touch -t 202001010000 {}", died.log().display()));
    assert_eq!(status(&sandbox), "2 running · 2 denied");

    // An agent that outlives its session, as after /clear.
    first.send("SessionEnd", "main", json!({"reason": "clear"}));
    assert_eq!(status(&sandbox), "2 running · 2 denied");
    end(&second);
    assert_eq!(status(&sandbox), "1 running · 1 denied");
}

#[test]
fn only_the_end_of_a_long_log_is_read() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", "write = []");
    let mut denied = 0;
    while session.log().metadata().unwrap().len() < 70_000 {
        session.bash("a", &format!("touch {}", "long/".repeat(200))).denied("OUT_OF_SCOPE_WRITE");
        denied += 1;
    }
    let expected = format!("1 running · {denied} denied");
    let summary = session.folder().join("audit.summary");
    let whole = std::fs::read(session.log()).unwrap();
    let log = std::fs::File::options().write(true).open(session.log()).unwrap();
    log.write_all_at(&[b' '; 60_000], 0).unwrap();
    assert_eq!(status(&sandbox), expected, "the hook has kept the summary up");

    // The summary is only a cache.
    log.write_all_at(&whole, 0).unwrap();
    for damage in ["", "{\"offset\":", "[]"] {
        sandbox.write(&summary, damage);
        assert_eq!(status(&sandbox), expected);
        assert!(sandbox.read(&summary).contains("\"denied\""));
    }
    log.set_len(0).unwrap();
    assert_eq!(status(&sandbox), "0 running");
}

#[test]
fn as_the_clients_status_line_it_follows_the_users_own() {
    let sandbox = Sandbox::with_fixture();
    session(&sandbox, "s").with_agent("a", "write = []").file("a", "Write", "a").denied("OUT_OF_SCOPE_WRITE");
    let input = json!({"cwd": sandbox.home, "workspace": {"project_dir": sandbox.project}}).to_string();
    let line = |flags: &[&str], no_colour: &str| {
        let mut command = sandbox.command(SDC);
        command.current_dir(&sandbox.home).env("NO_COLOR", no_colour).args(["status", "--status-line"]);
        run(command.args(flags), &input).ok().stdout
    };
    let own = "sdc: 1 running · 1 denied\n";
    assert_eq!(line(&[], ""), "sdc: 1 running · \x1b[33m1 denied\x1b[0m\n");
    assert_eq!(line(&[], "1"), own);
    assert_eq!(line(&["--after", "cat"], "1"), format!("{input}\n{own}"));
    assert_eq!(line(&["--after=printf '\\033[1ma\\nb\\n\\n'"], "1"), format!("\x1b[1ma\nb\n{own}"));
    assert_eq!(line(&["--after", "exit 3"], "1"), own);
}

#[test]
fn a_log_that_cannot_be_read_is_not_shown_as_clean() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s");
    sandbox.sh(&format!("rm {0} && mkdir {0} && touch {0}/a", session.log().display()));
    sandbox.sdc(&["status"]).exits(2).says("cannot read the log");
    sandbox.sdc(&["status", "--status-line"]).ok().says("sdc: cannot read the log");
}
