//! `sdc install --status-line`, and `/sdc:audit` as the hook answers it.

use serde_json::{Value, json};

use crate::session;
use crate::support::hook::{FIXTURE_TERMS, Session};
use crate::support::{Sandbox, run};

const SETTINGS: &str = "../home/.claude/settings.json";

fn status_line(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(sandbox.read(SETTINGS).trim_start_matches('\u{FEFF}')).unwrap()["statusLine"].take()
}

/// What the status line prints when the client runs it.
fn shown(sandbox: &Sandbox) -> String {
    let command = status_line(sandbox)["command"].as_str().unwrap().to_owned();
    run(sandbox.command("sh").args(["-c", &command]), r#"{"model":"it's"}"#).ok().stdout
}

#[test]
fn with_no_status_line_sdcs_comes_and_goes_without_a_trace() {
    for flags in [&[][..], &["--no-shell-prefix"]] {
        let sandbox = Sandbox::new();
        sandbox.sdc(&[&["install", "--status-line"], flags].concat()).ok().says("is now `sdc status`");
        assert_eq!(shown(&sandbox), "sdc: 0 running\n");
        assert_eq!(status_line(&sandbox)["refreshInterval"], 2);
        sandbox.sdc(&["uninstall"]).ok();
        assert!(!sandbox.path(SETTINGS).exists());
    }
}

#[test]
fn the_users_own_is_kept_and_given_back() {
    let command = r#"printf '%s ' "a \"b\" \$HOME é"; cat # it's mine"#;
    let line = json!({"type": "command", "command": command, "padding": 1});
    let own_pace = json!({"type": "command", "refreshInterval": 30, "command": command});
    let spread = format!("\u{FEFF}{:#}\n", json!({"a": 1, "statusLine": own_pace})).replace('\n', "\r\n");
    for before in [json!({"statusLine": line, "z": 1.5}).to_string(), spread] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, &before);
        let users = status_line(&sandbox);
        sandbox.sdc(&["install"]).ok();
        assert_eq!(status_line(&sandbox), users);

        sandbox.sdc(&["install", "--status-line"]).ok().says("beneath your own");
        for again in [&["install", "--status-line"][..], &["install"], &["install", "--no-shell-prefix"]] {
            sandbox.sdc(again).ok();
            assert_eq!(shown(&sandbox), "a \"b\" $HOME é {\"model\":\"it's\"}\nsdc: 0 running\n");
        }
        assert_eq!(status_line(&sandbox)["padding"], users["padding"]);
        sandbox.sdc(&["install", "--no-status-line"]).ok().says("Took `sdc status` out");
        assert_eq!(sandbox.read(SETTINGS), before);

        sandbox.sdc(&["install", "--status-line"]).ok();
        sandbox.sdc(&["install", "--shell-prefix"]).ok();
        sandbox.sdc(&["uninstall"]).ok();
        assert_eq!(sandbox.read(SETTINGS), before);
    }
}

#[test]
fn installing_again_mends_the_line_after_the_home_has_moved() {
    let mut sandbox = Sandbox::new();
    let before = json!({"statusLine": {"type": "command", "command": "echo mine"}}).to_string();
    let present = std::mem::replace(&mut sandbox.home, sandbox.root.join("earlier"));
    sandbox.write(sandbox.home.join(".claude/settings.json"), &before);
    sandbox.sdc(&["install", "--status-line", "--no-shell-prefix"]).ok();
    std::fs::rename(&sandbox.home, &present).unwrap();
    sandbox.home = present;

    sandbox.sdc(&["doctor"]).says("`statusLine` runs").says("which is gone");
    sandbox.sdc(&["install"]).ok();
    assert_eq!(shown(&sandbox), "mine\nsdc: 0 running\n");
    assert!(!sandbox.sdc(&["doctor"]).stdout.contains("`statusLine`"));
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read(SETTINGS), before);
}

#[test]
fn a_line_that_the_user_wrote_for_sdc_is_left_as_it_is() {
    let sandbox = Sandbox::new();
    let line = json!({"type": "command", "command": "sdc status --status-line"});
    sandbox.write(SETTINGS, json!({"statusLine": line}).to_string());
    sandbox.sdc(&["install"]).ok();
    assert_eq!(status_line(&sandbox), line);
}

#[test]
fn one_that_the_user_has_set_since_stays() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install", "--status-line", "--no-shell-prefix"]).ok();
    let theirs = json!({"statusLine": {"type": "command", "command": "date; sdc status"}}).to_string();
    sandbox.write(SETTINGS, &theirs);
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read(SETTINGS), theirs);
}

#[test]
fn what_could_be_lost_is_refused_before_anything_changes() {
    for (before, cause) in [
        (r#"{"statusLine": {"type": "static", "text": "x"}}"#, "could not keep it"),
        (r#"{"statusLine": "date"}"#, "could not keep it"),
        (r#"{"statusLine": {"type": "command"}}"#, "has no `command`"),
        (r#"{"statusLine": "#, "not valid JSON"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, before);
        sandbox.sdc(&["install", "--status-line"]).exits(2).says(cause);
        assert_eq!(sandbox.read(SETTINGS), before);
        assert!(!sandbox.home.join(".claude/skills").exists());
    }

    // Without the program, the user's own line inside sdc's command would be gone.
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install", "--status-line", "--no-shell-prefix"]).ok();
    sandbox.write(SETTINGS, sandbox.read(SETTINGS) + ",");
    sandbox.sdc(&["uninstall"]).exits(2).says("not valid JSON");
    assert!(sandbox.home.join(".claude/skills/sdc/bin/sdc").exists());
}

/// What the user is shown when they send `prompt`.
fn on_screen(session: &Session, prompt: &str) -> String {
    let reply = session.send("UserPromptSubmit", "main", json!({"prompt": prompt}));
    reply.0["systemMessage"].as_str().unwrap_or_default().into()
}

#[test]
fn the_audit_command_shows_the_session_that_it_is_typed_in() {
    let sandbox = Sandbox::with_fixture();
    let [first, second] = ["first", "second"].map(|id| {
        let session = session(&sandbox, id).with_agent(id, FIXTURE_TERMS);
        session.write(id, &format!("src/auth/{id}.py"), "line\x1b[2J\n");
        session
    });
    let shown = on_screen(&first, "/sdc:audit");
    assert!(shown.contains("src/auth/first.py") && !shown.contains("second"), "{shown}");
    let shown = on_screen(&first, "/sdc:audit --all");
    assert!(shown.contains("first.py") && shown.contains("second.py"), "{shown}");
    let shown = on_screen(&second, "/sdc:audit task of second --diff");
    assert!(shown.contains(r"+line\u{1b}[2J"), "{shown}");
    assert!(on_screen(&session(&sandbox, "cleared"), "/sdc:audit").contains("task of"));

    assert!(on_screen(&first, "/sdc:audit --html page").contains("in a terminal"));
    assert!(!sandbox.path("page").exists());
    assert!(on_screen(&first, "/sdc:audit --since never").contains("30m"));
    for other in ["/sdc:auditor", "what does /sdc:audit do?"] {
        assert_eq!(on_screen(&first, other), "");
    }
}
