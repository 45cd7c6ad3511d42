use std::fs;

use serde_json::{Value, json};

use crate::support::{SDC, SDC_HOOK, Sandbox, run};
use crate::{copy_program, installed, is_the_hook, tree, user_settings};

#[test]
fn hooks_run_the_installed_copy_without_a_shell_and_block_on_failure() {
    let sandbox = Sandbox::new();
    let report = sandbox.sdc(&["install", "--json"]).ok().json();
    assert_eq!(report["binary"], json!(installed(&sandbox, "bin/sdc")));
    assert_eq!(report["confine"], false);
    run(sandbox.command(installed(&sandbox, "bin/sdc")).arg("--version"), "").ok().says("sdc");

    assert!(fs::read(installed(&sandbox, "bin/sdc-hook")).unwrap() == fs::read(SDC_HOOK).unwrap());

    let read = |path| serde_json::from_str::<Value>(&sandbox.read(installed(&sandbox, path))).unwrap();
    let mut hooks = read("hooks/hooks.json");
    let newer = "PreSkillShellCommand";
    assert!(hooks["hooks"].get(newer).is_none(), "an old client would drop the whole file");
    assert_eq!(read(".claude-plugin/plugin.json")["hooks"][0], "./hooks/since-2.1.332.json");
    hooks["hooks"][newer] = read("hooks/since-2.1.332.json")["hooks"][newer].take();
    let guarding = ["PreToolUse", "PreSkillShellCommand", "PostToolUse", "PostToolUseFailure"];
    let others = ["SessionStart", "SessionEnd", "SubagentStart", "SubagentStop", "UserPromptSubmit"];
    for event in guarding.iter().chain(&others) {
        let hook = &hooks["hooks"][event][0]["hooks"][0];
        assert_eq!(hook["command"], "${CLAUDE_PLUGIN_ROOT}/bin/sdc-hook", "{event}");
        assert_eq!(hook["args"], json!(["hook"]), "{event}");
        assert_eq!(hook["onFailure"] == "block", guarding.contains(event), "{event}");
    }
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
    let inventory = json!({"files": ["old/gone.md", "../other.md", outside]});
    sandbox.write(installed(&sandbox, ".installed.json"), inventory.to_string());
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
fn a_broken_inventory_or_settings_file_stops_neither_command() {
    let sandbox = Sandbox::new();
    sandbox.write(user_settings(&sandbox), "{ broken");
    sandbox.sdc(&["install"]).ok();
    sandbox.write(installed(&sandbox, ".installed.json"), "{ broken");
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(tree(&sandbox.home), [".claude", ".claude/settings.json"]);
}

#[test]
fn without_a_hook_of_its_own_build_sdc_stands_in() {
    for neighbour in [None, Some("/bin/cat")] {
        let sandbox = Sandbox::new();
        let alone = sandbox.root.join("download/sdc");
        copy_program(SDC, &alone);
        if let Some(program) = neighbour {
            copy_program(program, &alone.with_file_name("sdc-hook"));
        }
        run(sandbox.command(&alone).arg("install"), "").ok().says("sdc is the hook");
        fs::remove_dir_all(sandbox.root.join("download")).unwrap();
        for args in [&[][..], &["hook"]] {
            is_the_hook(sandbox.command(installed(&sandbox, "bin/sdc-hook")).args(args));
        }
    }
}

#[test]
fn the_hook_needs_no_arguments_and_sdc_hook_still_works() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install", "--host", "claude"]).ok();
    is_the_hook(&mut sandbox.command(installed(&sandbox, "bin/sdc-hook")));
    is_the_hook(sandbox.command(installed(&sandbox, "bin/sdc")).arg("hook"));
}

#[test]
fn the_link_on_the_path_follows_a_home_that_has_moved() {
    let mut sandbox = Sandbox::new();
    let packaged = sandbox.root.join("node_modules/sdc");
    copy_program(SDC, &packaged);
    run(sandbox.command(&packaged).arg("install"), "").ok();
    let earlier = std::mem::replace(&mut sandbox.home, sandbox.root.join("moved"));
    fs::rename(&earlier, &sandbox.home).unwrap();

    sandbox.sdc(&["install"]).ok();
    assert_eq!(sandbox.home.join(".local/bin/sdc").read_link().unwrap(), installed(&sandbox, "bin/sdc"));
    assert!(!earlier.exists());
    sandbox.sdc(&["uninstall"]).ok();
    assert_eq!(tree(&sandbox.home), [".claude"]);
}

#[test]
fn an_empty_env_comes_back_as_it_was() {
    for before in [r#"{"env": {}, "a": 1}"#, "{\n  \"a\": [1, 2],\n  \"env\": { }\n}\n", r#"{"a": 1}"#] {
        let sandbox = Sandbox::new();
        sandbox.write(user_settings(&sandbox), before);
        for command in ["install", "install", "uninstall"] {
            sandbox.sdc(&[command]).ok();
        }
        assert_eq!(sandbox.read(user_settings(&sandbox)), before);
    }
}

#[test]
fn uninstalling_names_the_other_hosts_that_have_sdc() {
    for host in ["codex", "opencode"] {
        let sandbox = Sandbox::new();
        sandbox.sdc(&["install", "--host", host]).ok();
        sandbox
            .sdc(&["uninstall"])
            .ok()
            .says("not installed")
            .says(&format!("`sdc uninstall --host {host}`"));
        assert!(!sandbox.sdc(&["uninstall", "--host", host]).ok().stdout.contains("--host"));
    }
}
