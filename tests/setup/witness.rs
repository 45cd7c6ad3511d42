//! What a plain `install` does to the user's settings, and what it and `doctor` say about evidence.

use serde_json::{Value, json};

use crate::support::Sandbox;
#[cfg(target_os = "linux")]
use crate::support::supervisor::needs_a_supervisor;
use crate::{installed, user_settings};

fn env(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read(user_settings(sandbox))).unwrap()["env"].take()
}

#[test]
fn it_sets_the_shell_prefix_says_so_once_and_takes_it_out_again() {
    let sandbox = Sandbox::new();
    let settings = "{\n  \"model\": \"opus\"\n}\n";
    sandbox.write(user_settings(&sandbox), settings);
    sandbox.sdc(&["install"]).ok().says("settings.json").says("set CLAUDE_CODE_SHELL_PREFIX=");
    assert_eq!(env(&sandbox)["CLAUDE_CODE_SHELL_PREFIX"], json!(installed(&sandbox, "bin/sdc-shell")));
    assert!(!sandbox.sdc(&["install"]).ok().stdout.contains("Changed"));
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(sandbox.read(user_settings(&sandbox)), settings);
}

#[test]
#[cfg(target_os = "linux")]
fn the_witness_is_on_until_it_is_turned_off_and_an_update_keeps_the_choice() {
    needs_a_supervisor!();
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install"]).ok().says("set SDC_WITNESS=1").says("The witness is on");
    sandbox.sdc(&["doctor"]).says("the witness: the kernel shows");

    sandbox.sdc(&["install", "--no-witness"]).ok().says("set SDC_WITNESS=0").says("inferred");
    assert_eq!(sandbox.sdc(&["install", "--json"]).ok().json()["witness"], false);
    sandbox.sdc(&["doctor"]).says("inferred from when each command ran");

    assert_eq!(sandbox.sdc(&["install", "--witness", "--json"]).ok().json()["witness"], true);
}

#[test]
fn the_prefix_can_be_declined_for_good() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install"]).ok();
    sandbox.sdc(&["install", "--no-shell-prefix"]).ok().says("removed CLAUDE_CODE_SHELL_PREFIX");
    sandbox.sdc(&["install"]).ok();
    assert!(!user_settings(&sandbox).exists());
    assert!(installed(&sandbox, "bin/sdc-shell").exists(), "running sessions still use the wrapper");
    sandbox.sdc(&["doctor"]).says("inferred from when each call was made");
}

#[test]
fn settings_that_cannot_be_edited_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(user_settings(&sandbox), r#"{"env": 1}"#);
    sandbox.sdc(&["install"]).ok().says("left alone").says("`env` is not");
    assert_eq!(sandbox.read(user_settings(&sandbox)), r#"{"env": 1}"#);
}

#[test]
fn doctor_fails_on_a_prefix_that_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install"]).ok();
    std::fs::remove_file(installed(&sandbox, "bin/sdc-shell")).unwrap();
    sandbox.sdc(&["doctor"]).exits(1).says("no shell command can run");
}
