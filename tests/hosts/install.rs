//! Installing in Codex and OpenCode, and leaving the user's files as they were.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{SDC, Sandbox, run};

const USERS_HOOK: &str = r#"{"hooks": [{"type": "command", "command": "notify"}]}"#;

fn hooks_file(sandbox: &Sandbox) -> PathBuf {
    sandbox.home.join(".codex/hooks.json")
}

fn hooks(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(hooks_file(sandbox))).unwrap()
}

/// Each path in the home, with a checksum of each file.
fn home(sandbox: &Sandbox) -> String {
    sandbox.sh("cd ~; find . | sort; find . -type f -exec cksum {} + | sort")
}

#[test]
fn uninstalling_from_codex_leaves_each_file_as_it_was() {
    let with_hook = format!("{{\r\n\t\"hooks\": {{\"Stop\": [{USERS_HOOK}], \"PreToolUse\": []}}\r\n}}");
    for text in [None, Some(""), Some("\r\n"), Some("{}"), Some("{\"hooks\":{}}\n"), Some(&with_hook)] {
        let sandbox = Sandbox::new();
        sandbox.write(sandbox.home.join(".codex/config.toml"), "model = 'mine'\n");
        if let Some(text) = text {
            sandbox.write(hooks_file(&sandbox), text);
        }
        let before = home(&sandbox);
        sandbox.sdc(&["install", "--host", "codex"]).ok().says("type /hooks");
        let first = hooks(&sandbox);
        sandbox.sdc(&["install", "--host", "codex"]).ok().says("Updated");
        assert_eq!(hooks(&sandbox), first);
        assert_eq!(sandbox.read(sandbox.home.join(".codex/config.toml")), "model = 'mine'\n");
        sandbox.sdc(&["uninstall", "--host", "codex"]).ok().says("Removed");
        assert_eq!(home(&sandbox), before, "{text:?}");
    }
}

#[test]
fn the_users_hooks_keep_their_places_by_which_codex_trusts_them() {
    let sandbox = Sandbox::new();
    let users: Value = serde_json::from_str(USERS_HOOK).unwrap();
    sandbox.write(hooks_file(&sandbox), json!({"hooks": {"Stop": [users]}}).to_string());
    sandbox.sdc(&["install", "--host", "codex"]).ok();
    let mut file = hooks(&sandbox);
    file["hooks"]["Stop"].as_array_mut().unwrap().push(users.clone());
    sandbox.write(hooks_file(&sandbox), file.to_string());
    sandbox.sdc(&["uninstall", "--host", "codex"]).ok();
    assert_eq!(hooks(&sandbox), json!({"hooks": {"Stop": [users, {"hooks": []}, users]}}));
}

#[test]
fn what_codex_cannot_take_is_refused_before_anything_changes() {
    let sandbox = Sandbox::new();
    sandbox
        .sdc(&["install", "--host", "codex", "--confine"])
        .exits(2)
        .says("no setting that wraps its shell");
    for (text, cause) in
        [("{", "not valid JSON"), (r#"{"hooks": {"Stop": 1}}"#, "`hooks.Stop` is not a list")]
    {
        sandbox.write(hooks_file(&sandbox), text);
        let before = home(&sandbox);
        sandbox.sdc(&["install", "--host", "codex"]).exits(2).says(cause);
        assert_eq!(home(&sandbox), before);
    }
}

#[test]
fn doctor_names_what_keeps_codex_from_running_the_hook() {
    let sandbox = Sandbox::new();
    let doctor = || sandbox.sdc(&["doctor", "--host", "codex"]).exits(1);
    doctor().says("not installed");
    sandbox.sdc(&["install", "--host", "codex"]).ok();
    doctor().says("not trusted for any event");
    let config = sandbox.home.join(".codex/config.toml");
    let key = format!("{}:session_start:0:0", hooks_file(&sandbox).display());
    sandbox.write(&config, format!("[hooks.state.{key:?}]\ntrusted_hash = 'sha256:of-an-earlier-entry'"));
    doctor().says("not trusted for any event");
    sandbox.write(&config, "\u{feff}[features]\r\nhooks = false\r\n");
    doctor().says("`features.hooks` is off");
    sandbox.write(&config, "");
    sandbox
        .write(hooks_file(&sandbox), sandbox.read(hooks_file(&sandbox)).replace("\"block\"", "\"continue\""));
    doctor().says("PreToolUse hook").says("missing or edited");
    sandbox.sdc(&["install", "--host", "codex"]).ok();
    doctor().says("not trusted");
}

/// Codex 0.177.3 lists no hook from any of these, whatever is trusted.
#[test]
fn a_file_that_codex_cannot_load_fails_doctor_and_install_but_not_uninstall() {
    for (part, fault, cause) in [
        ("{", "\u{feff}{", "byte-order mark"),
        ("{", r#"{"$schema": "mine","#, "the key `$schema`"),
        (r#""Stop""#, r#""PreCompact": [{"hooks": [{"command": "x"}]}], "Stop""#, "PreCompact has no `type`"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sdc(&["install", "--host", "codex"]).ok();
        sandbox.write(hooks_file(&sandbox), sandbox.read(hooks_file(&sandbox)).replacen(part, fault, 1));
        sandbox.sdc(&["doctor", "--host", "codex"]).exits(1).says("Codex runs none").says(cause);
        sandbox.sdc(&["install", "--host", "codex"]).exits(2).says(cause);
        sandbox.sdc(&["uninstall", "--host", "codex"]).ok().says("Removed");
    }
}

#[test]
fn the_hooks_line_runs_from_a_folder_with_any_name() {
    let sandbox = Sandbox::new();
    let folder = sandbox.home.join("it's $a `folder`");
    let sdc =
        |command| run(sandbox.command(SDC).env("CODEX_HOME", &folder).args([command, "--host", "codex"]), "");
    sdc("install").ok();
    let file: Value = serde_json::from_str(&sandbox.read(folder.join("hooks.json"))).unwrap();
    let line = file["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    let start = json!({"hook_event_name": "SessionStart", "session_id": "s"});
    run(sandbox.command("sh").args(["-c", line]), start.to_string()).ok().says("bind --subagent-id");
    sdc("uninstall").ok();
    assert!(!folder.join("hooks.json").exists());
}

#[test]
fn uninstalling_from_opencode_leaves_each_file_as_it_was() {
    for users_file in ["opencode.jsonc", "plugins/mine.js"] {
        let sandbox = Sandbox::new();
        sandbox.write(sandbox.home.join(".config/opencode").join(users_file), "// mine\n");
        let before = home(&sandbox);
        sandbox.sdc(&["install", "--host", "opencode"]).ok();
        sandbox.sdc(&["doctor", "--host", "opencode"]).ok().says("has not run yet");
        sandbox.sdc(&["uninstall", "--host", "opencode"]).ok().says("Removed");
        assert_eq!(home(&sandbox), before);
    }
}

#[test]
fn opencodes_choices_last_and_a_plugin_of_the_users_is_never_replaced() {
    let sandbox = Sandbox::new();
    let install =
        |flags: &[&str]| sandbox.sdc(&[&["install", "--host", "opencode", "--json"], flags].concat());
    assert_eq!(install(&["--no-witness"]).ok().json()["witness"], false);
    assert_eq!(install(&[]).ok().json()["witness"], false);

    let plugin = sandbox.home.join(".config/opencode/plugins/sdc.js");
    sandbox.write(&plugin, sandbox.read(&plugin) + "oops(");
    sandbox.sdc(&["doctor", "--host", "opencode"]).exits(1).says("is edited");
    sandbox.write(&plugin, "// mine");
    install(&[]).exits(2).says("sdc did not install");
    sandbox.sdc(&["uninstall", "--host", "opencode"]).ok();
    assert_eq!(sandbox.read(&plugin), "// mine");
}
