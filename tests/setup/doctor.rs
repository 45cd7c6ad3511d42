//! What `doctor` says of an installation.

use std::fs;

use serde_json::{Value, json};

use crate::support::{SDC, Sandbox, run};
use crate::{installed, user_settings};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Asserts the status of the check `installed`, part of its detail, and doctor's exit status.
#[track_caller]
fn finds(sandbox: &Sandbox, status: &str, detail: &str) {
    let report = sandbox.sdc(&["doctor", "--json"]).exits(i32::from(status == "fail")).json();
    let checks = report["checks"].as_array().unwrap();
    let check = checks.iter().find(|check| check["name"] == "installed").unwrap();
    assert_eq!(check["status"], status, "{check}");
    assert!(check["detail"].as_str().unwrap().contains(detail), "{check}");
}

fn with_settings(sandbox: &Sandbox, settings: &Value) {
    sandbox.write(user_settings(sandbox), settings.to_string());
}

#[test]
fn an_installed_copy_of_another_version_or_build_is_noticed() {
    let sandbox = Sandbox::new();
    finds(&sandbox, "fail", "not installed");
    sandbox.sdc(&["install"]).ok();
    finds(&sandbox, "ok", VERSION);

    let manifest = installed(&sandbox, ".claude-plugin/plugin.json");
    let text = sandbox.read(&manifest);
    sandbox.write(&manifest, text.replace(VERSION, "0.2.0"));
    finds(&sandbox, "note", "is older than this sdc");
    sandbox.write(&manifest, text.replace(VERSION, "10.0.0"));
    finds(&sandbox, "note", "is newer than this sdc");
    sandbox.write(&manifest, text);
    sandbox.write(installed(&sandbox, "bin/sdc-hook"), "other");
    finds(&sandbox, "note", "another build");
    sandbox.sdc(&["install"]).ok();
    finds(&sandbox, "ok", VERSION);
}

#[test]
fn a_missing_part_fails() {
    for part in ["bin/sdc-hook", "hooks/hooks.json", ".claude-plugin/plugin.json"] {
        let sandbox = Sandbox::new();
        sandbox.sdc(&["install"]).ok();
        fs::remove_file(installed(&sandbox, part)).unwrap();
        finds(&sandbox, "fail", &format!("{part} is missing"));
    }
}

#[test]
fn settings_that_turn_the_hook_off_fail() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install"]).ok();
    with_settings(&sandbox, &json!({"disableAllHooks": true}));
    finds(&sandbox, "fail", "disableAllHooks");
    with_settings(&sandbox, &json!({"enabledPlugins": {"sdc@skills-dir": false}}));
    finds(&sandbox, "fail", "disabled");
    with_settings(&sandbox, &json!({"enabledPlugins": {"sdc@sdc": false}}));
    finds(&sandbox, "ok", "skills/sdc");
}

#[test]
fn an_older_marketplace_plugin_is_noticed() {
    let sandbox = Sandbox::new();
    with_settings(&sandbox, &json!({"enabledPlugins": {"sdc@sdc": true}}));
    let register = json!({"plugins": {"sdc@sdc": [{"version": "0.2.0"}]}});
    sandbox.write(sandbox.home.join(".claude/plugins/installed_plugins.json"), register.to_string());
    finds(&sandbox, "note", "claude plugin update sdc@sdc");
}

#[test]
fn another_hook_with_sdc_in_its_path_is_not_ours() {
    let sandbox = Sandbox::new();
    let hook =
        |command| json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}});
    with_settings(&sandbox, &hook("/mnt/sdcard/lint"));
    finds(&sandbox, "fail", "not installed");
    with_settings(&sandbox, &hook("'/opt/my tools/sdc' hook"));
    finds(&sandbox, "note", "does not see SessionStart");
}

#[test]
fn install_says_so_too_when_the_settings_turn_the_hook_off() {
    for (settings, cause) in [
        (json!({"disableAllHooks": true}), "`disableAllHooks` is set"),
        (json!({"enabledPlugins": {"sdc@skills-dir": false}}), "disabled in `enabledPlugins`"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.sdc(&["install"]).ok().says("record every subagent");
        with_settings(&sandbox, &settings);
        assert!(!sandbox.sdc(&["install"]).ok().says(cause).stdout.contains("record every subagent"));
        sandbox.sdc(&["install", "--json"]).ok().says(cause);
    }
}

#[test]
fn in_the_home_folder_broken_settings_fail_once() {
    let sandbox = Sandbox::new();
    sandbox.write(user_settings(&sandbox), "{");
    let report = run(sandbox.command(SDC).current_dir(&sandbox.home).arg("doctor"), "").exits(1).stdout;
    assert_eq!(report.matches("FAIL settings").count(), 1, "{report}");
}
