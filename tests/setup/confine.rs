//! What `install --confine` does to the user's settings.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::supervisor::needs_a_supervisor;
use crate::support::{SDC, Sandbox, run};
use crate::{installed, tree, user_settings};

const HAND_WRITTEN: &str = "\u{FEFF}{\r\n\t\"zeta\": [1.50, 12345678901234567890123],\r\n\t\"env\": {\r\n\t\t\
    \"CLAUDE_CODE_SHELL_PREFIX\": \"/opt/log it\",\r\n\t\t\"A\": \"caf\\u00e9\"\r\n\t},\r\n\t\"alpha\": {}\r\n}";

fn env(sandbox: &Sandbox) -> Value {
    let text = sandbox.read(user_settings(sandbox));
    serde_json::from_str::<Value>(text.trim_start_matches('\u{FEFF}')).unwrap_or_default()["env"].take()
}

#[test]
fn settings_come_back_byte_for_byte() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    let real = sandbox.home.join("dotfiles/claude.json");
    sandbox.write(&real, HAND_WRITTEN);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.home.join(".claude")).unwrap();
    symlink("../dotfiles/claude.json", user_settings(&sandbox)).unwrap();

    let wrapper = installed(&sandbox, "bin/sdc-shell");
    let expected = json!({
        "CLAUDE_CODE_SHELL_PREFIX": wrapper, "A": "café", "SDC_WITNESS": "1", "SDC_CONFINE": "1",
        "SDC_SHELL_PREFIX": "/opt/log it",
    });
    for args in [&["install", "--confine"][..], &["install", "--confine"], &["install"]] {
        sandbox.sdc(args).ok().says("is on");
        assert_eq!(env(&sandbox), expected);
    }
    assert_eq!(wrapper.canonicalize().unwrap(), installed(&sandbox, "bin/sdc-hook"));

    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read(&real), HAND_WRITTEN);
    assert!(user_settings(&sandbox).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(tree(&sandbox.home.join(".claude")), ["settings.json"]);
}

#[test]
fn a_settings_file_made_for_it_goes_again() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.sdc(&["install", "--confine", "--json"]).ok().json()["confine"], true);
    assert_eq!(sandbox.sdc(&["install", "--no-confine", "--json"]).ok().json()["confine"], false);
    assert_eq!(env(&sandbox)["SDC_CONFINE"], Value::Null);
    sandbox.sdc(&["uninstall"]).ok();
    assert!(!user_settings(&sandbox).exists());
}

#[test]
fn a_prefix_from_the_environment_is_chained_but_not_left_in_the_settings() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    sandbox.write(user_settings(&sandbox), "{}");
    let mut install = sandbox.command(SDC);
    run(install.env("CLAUDE_CODE_SHELL_PREFIX", "/opt/log").args(["install", "--confine"]), "").ok();
    assert_eq!(env(&sandbox)["SDC_SHELL_PREFIX"], "/opt/log");
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read(user_settings(&sandbox)), "{}");
}

#[test]
fn later_edits_survive_uninstalling() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install", "--confine"]).ok();
    sandbox.write(
        user_settings(&sandbox),
        r#"{"env":{"CLAUDE_CODE_SHELL_PREFIX":"/new","SDC_CONFINE":"1"},"b":1}"#,
    );
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read(user_settings(&sandbox)), r#"{"env":{"CLAUDE_CODE_SHELL_PREFIX":"/new"},"b":1}"#);
}

#[test]
fn settings_are_mended_after_the_plugin_was_deleted_by_hand() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    sandbox.write(user_settings(&sandbox), HAND_WRITTEN);
    sandbox.sdc(&["install", "--confine"]).ok();
    fs::remove_dir_all(installed(&sandbox, "")).unwrap();
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read(user_settings(&sandbox)), HAND_WRITTEN);
}

#[test]
fn a_second_name_of_the_settings_file_sees_the_change() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    sandbox.write(user_settings(&sandbox), "{}");
    fs::hard_link(user_settings(&sandbox), sandbox.path("twin.json")).unwrap();
    sandbox.sdc(&["install", "--confine"]).ok();
    assert!(sandbox.read("twin.json").contains("SDC_CONFINE"));
}

#[test]
fn a_refusal_changes_nothing() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    for (text, cause) in
        [("{\n\"a\": 1,\n}", "line 3"), (r#"{"env": 1}"#, "`env` is not"), ("[]", "top level")]
    {
        sandbox.write(user_settings(&sandbox), text);
        sandbox.sdc(&["install", "--confine"]).exits(2).says("settings.json").says(cause);
        assert_eq!(sandbox.read(user_settings(&sandbox)), text);
    }
    let mut install = sandbox.command(SDC);
    install.env("CLAUDE_CONFIG_DIR", sandbox.home.join("a -b")).args(["install", "--confine"]);
    run(&mut install, "").exits(2).says("would split");
    assert_eq!(tree(&sandbox.home), [".claude", ".claude/settings.json"]);
}

#[test]
fn the_wrapper_stays_while_broken_settings_may_name_it() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install", "--confine"]).ok();
    sandbox.write(user_settings(&sandbox), sandbox.read(user_settings(&sandbox)) + "}");
    sandbox.sdc(&["uninstall"]).exits(2).says("not valid JSON");
    assert!(installed(&sandbox, "bin/sdc-shell").exists());
}
