use std::fs;

use serde_json::{Value, json};

use crate::support::{SDC, Sandbox, run};
use crate::{installed, tree, user_settings};

#[test]
fn hooks_run_the_installed_copy_without_a_shell_and_block_on_failure() {
    let sandbox = Sandbox::new();
    let report = sandbox.sdc(&["install", "--json"]).ok().json();
    assert_eq!(report["binary"], json!(installed(&sandbox, "bin/sdc")));
    assert_eq!(report["confine"], false);
    run(sandbox.command(installed(&sandbox, "bin/sdc")).arg("--version"), "").ok().says("sdc");

    let hooks: Value = serde_json::from_str(&sandbox.read(installed(&sandbox, "hooks/hooks.json"))).unwrap();
    let guarding = ["PreToolUse", "PreSkillShellCommand", "PostToolUse", "PostToolUseFailure"];
    let others = ["SessionStart", "SessionEnd", "SubagentStart", "SubagentStop", "UserPromptSubmit"];
    for event in guarding.iter().chain(&others) {
        let hook = &hooks["hooks"][event][0]["hooks"][0];
        assert_eq!(hook["command"], "${CLAUDE_PLUGIN_ROOT}/bin/sdc", "{event}");
        assert_eq!(hook["args"], json!(["hook"]), "{event}");
        assert_eq!(hook["onFailure"] == "block", guarding.contains(event), "{event}");
    }
    assert!(!user_settings(&sandbox).exists());
}

#[test]
fn installing_again_mends_and_uninstalling_undoes() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install"]).ok().says("Installed");
    let whole = tree(&sandbox.home);
    fs::remove_file(installed(&sandbox, "hooks/hooks.json")).unwrap();
    // The installed copy can replace itself.
    run(sandbox.command(installed(&sandbox, "bin/sdc")).arg("install"), "").ok().says("Updated");
    assert_eq!(tree(&sandbox.home), whole);

    assert_eq!(sandbox.sdc(&["uninstall", "--json"]).ok().json()["removed"], true);
    assert_eq!(tree(&sandbox.home), [".claude"]);
    sandbox.sdc(&["uninstall"]).ok().says("not installed");
}

#[test]
fn the_configuration_folder_can_be_moved() {
    let sandbox = Sandbox::new();
    let folder = sandbox.root.join("a b/$c");
    run(sandbox.command(SDC).env("CLAUDE_CONFIG_DIR", &folder).arg("install"), "").ok();
    assert!(folder.join("skills/sdc/.claude-plugin/plugin.json").is_file());
    assert!(tree(&sandbox.home).is_empty());
    run(sandbox.command(SDC).env_remove("HOME").arg("install"), "").exits(2).says("CLAUDE_CONFIG_DIR");
}

#[test]
fn a_skill_of_the_same_name_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(installed(&sandbox, "hooks/hooks.json"), "mine");
    sandbox.sdc(&["install"]).exits(2).says("did not install");
    sandbox.sdc(&["uninstall"]).ok().says("not installed");
    assert_eq!(sandbox.read(installed(&sandbox, "hooks/hooks.json")), "mine");
}

#[test]
fn only_files_that_sdc_wrote_are_removed() {
    let sandbox = Sandbox::new();
    let outside = sandbox.home.join(".claude/skills/other.md");
    let receipt = json!({"files": ["old/gone.md", "../other.md", outside]});
    sandbox.write(installed(&sandbox, ".installed.json"), receipt.to_string());
    for path in [installed(&sandbox, "old/gone.md"), installed(&sandbox, "notes.md"), outside] {
        sandbox.write(path, "text");
    }
    sandbox.sdc(&["install"]).ok();
    assert!(!installed(&sandbox, "old").exists());
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(tree(&sandbox.home.join(".claude/skills")), ["other.md", "sdc", "sdc/notes.md"]);
    sandbox.sdc(&["install"]).ok();
}

#[test]
fn a_broken_receipt_or_settings_file_stops_neither_command() {
    let sandbox = Sandbox::new();
    sandbox.write(user_settings(&sandbox), "{ broken");
    sandbox.sdc(&["install"]).ok();
    sandbox.write(installed(&sandbox, ".installed.json"), "{ broken");
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(tree(&sandbox.home), [".claude", ".claude/settings.json"]);
}
