//! Clients of other versions than the one that the rest is tested with.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::client::{Client, agent, call, claude, write};
use crate::support::{Ran, SDC, SDC_HOOK, Sandbox, run};
use crate::{copy_program, installed, source, tree};

const OLDEST: &str = "2.1.250";
/// A client that drops a whole settings file for one event that it does not know.
const TOO_OLD: &str = "2.1.100";

/// The copy of that version which `.ci/run` puts beside the usual one.
fn client_of(version: &str) -> PathBuf {
    claude().with_file_name(format!("claude-{version}"))
}

/// Runs sdc with a `claude` on its PATH that is this shell script.
fn with_stand_in(sandbox: &Sandbox, script: &str, args: &[&str]) -> Ran {
    sandbox.write("../script", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(sandbox.root.join("script"), Permissions::from_mode(0o755)).unwrap();
    copy_program(sandbox.root.join("script"), &sandbox.root.join("bin/claude"));
    let path = format!("{}/bin:{}", sandbox.root.display(), sandbox.search_path("/usr/bin:/bin").display());
    run(sandbox.command(SDC).env("PATH", path).args(args), "")
}

fn fragment() -> Value {
    serde_json::from_slice(&fs::read(source("hooks/settings.json")).unwrap()).unwrap()
}

#[test]
fn a_client_that_is_too_old_fails_install_and_doctor() {
    let sandbox = Sandbox::new();
    let old = "echo 'using node 22.1.0'; echo '2.1.99 (Claude Code)'";
    for args in [&["install"][..], &["install", "--print-hooks"]] {
        with_stand_in(&sandbox, old, args).exits(2).says("Claude Code 2.1.99").says(OLDEST);
    }
    assert!(tree(&sandbox.home).is_empty());

    with_stand_in(&sandbox, "echo '2.2.0 (Claude Code)'", &["install"]).ok();
    with_stand_in(&sandbox, "echo '2.2.0 (Claude Code)'", &["doctor"]).ok();
    with_stand_in(&sandbox, old, &["doctor"]).exits(1).says("cannot carry sdc");
    sandbox.sdc(&["doctor", "--claude", "../bin/claude"]).exits(1).says("cannot carry sdc");
    with_stand_in(&sandbox, old, &["uninstall"]).ok().says("Removed");
}

#[test]
fn a_client_that_cannot_be_asked_is_noted() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["install"]).ok().says("`claude` is not on PATH");
    with_stand_in(&sandbox, "exit 1", &["install"]).ok().says("gave no version");
}

#[test]
fn printed_hooks_name_only_events_that_the_client_has() {
    let sandbox = Sandbox::new();
    let printed = |version: &str| {
        let script = format!("echo '{version} (Claude Code)'");
        with_stand_in(&sandbox, &script, &["install", "--print-hooks"]).ok().json()
    };
    assert_eq!(printed("2.1.250"), fragment());
    let between = printed("2.1.331");
    assert!(
        between["hooks"]["PostToolBatch"].is_array() && between["hooks"]["PreSkillShellCommand"].is_null()
    );
    assert!(printed("2.1.332")["hooks"]["PreSkillShellCommand"].is_array());
    assert!(tree(&sandbox.home).is_empty());

    sandbox.write(crate::user_settings(&sandbox), fragment().to_string());
    with_stand_in(&sandbox, "echo '2.1.332 (Claude Code)'", &["doctor"])
        .ok()
        .says("not see PreSkillShellCommand");
}

#[derive(Clone, Copy, Debug)]
enum Way {
    Install,
    Marketplace,
    Fragment,
    PrintedHooks,
}

/// The client `program`, with sdc installed in it that way.
fn installed_by(way: Way, sandbox: &Sandbox, program: PathBuf) -> Client<'_> {
    let bin = sandbox.root.join("bin");
    fs::create_dir(&bin).unwrap();
    symlink(&program, bin.join("claude")).unwrap();
    symlink(SDC_HOOK, bin.join("sdc-hook")).unwrap();
    let path = format!("{}:{}", bin.display(), sandbox.search_path("/usr/bin:/bin").display());
    let client = Client::new(sandbox).program(program).env("PATH", path);
    let sdc = |args: &[&str]| {
        let mut command = client.command(SDC);
        command.args(args);
        client.finish(command, |_| "ok".into())
    };
    match way {
        Way::Install => {
            sdc(&["install"]).ok();
            sdc(&["doctor"]).ok();
            client
        }
        Way::Marketplace => {
            client.run(&["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")]).ok();
            client.run(&["plugin", "install", "sdc@sdc"]).ok();
            client
        }
        Way::Fragment => client.settings(&fragment()),
        Way::PrintedHooks => {
            let printed = sdc(&["install", "--print-hooks"]).ok().json();
            client.settings(&printed)
        }
    }
}

#[test]
#[ignore = "needs the real client, version 2.1.250"]
fn every_way_of_installing_holds_in_the_oldest_client() {
    for way in [Way::Install, Way::Marketplace, Way::Fragment, Way::PrintedHooks] {
        let sandbox = Sandbox::new();
        let played = installed_by(way, &sandbox, client_of(OLDEST)).allow("Write").play(json!({
            "main": [[agent("child", r#"write = ["in.txt"]"#, json!({}))]],
            "child": [[write("$CWD/in.txt")], [write("$CWD/out.txt")]],
        }));
        assert!(!sandbox.path("out.txt").exists(), "{way:?}");
        played.seen("child").ran(0).refused(1, "OUT_OF_SCOPE_WRITE");
    }
}

#[test]
#[ignore = "needs the real client"]
fn a_client_that_has_the_event_has_its_skills_inline_commands_checked() {
    for way in [Way::Install, Way::Marketplace, Way::PrintedHooks] {
        let sandbox = Sandbox::new();
        for name in ["in", "out"] {
            let skill =
                format!("---\nname: {name}\ndescription: d\nallowed-tools: Bash\n---\n!`touch {name}.txt`\n");
            sandbox.write(format!(".claude/skills/{name}/SKILL.md"), skill);
        }
        installed_by(way, &sandbox, claude()).allow("Skill,Bash").play(json!({
            "main": [[agent("child", r#"write = ["in.txt"]"#, json!({}))]],
            "child": [[call("Skill", json!({"skill": "in"}))], [call("Skill", json!({"skill": "out"}))]],
        }));
        assert!(sandbox.path("in.txt").exists(), "{way:?}");
        assert!(!sandbox.path("out.txt").exists(), "{way:?}");
    }
}

#[test]
#[ignore = "needs the real client, version 2.1.100, and Node"]
fn an_older_client_is_refused_and_keeps_the_users_rules_beside_the_fragment() {
    let sandbox = Sandbox::new();
    let client = installed_by(Way::Fragment, &sandbox, client_of(TOO_OLD));
    let node = PathBuf::from(sandbox.sh("command -v node").trim());
    symlink(node, sandbox.root.join("bin/node")).unwrap();
    let mut install = client.command(SDC);
    install.arg("install");
    client.finish(install, |_| "ok".into()).exits(2).says(TOO_OLD);
    assert!(!installed(&sandbox, "").exists());

    let mut settings = fragment();
    settings["permissions"] = json!({"deny": ["Edit(denied.txt)"]});
    let client = client.settings(&settings).allow("Write");
    client.play(json!({"main": [[write("$CWD/allowed.txt")], [write("$CWD/denied.txt")]]}));
    assert!(sandbox.path("allowed.txt").exists());
    assert!(!sandbox.path("denied.txt").exists());
}
