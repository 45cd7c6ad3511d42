//! What macOS does differently, as far as any Unix can show it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::hook::Session;
use crate::support::{SDC, Sandbox, run};
use crate::{is_the_hook, source};

/// There `/var` and `/tmp` are links into `/private`, and the state's path has a space in it.
#[test]
fn the_demo_and_install_work_in_folders_behind_a_link() {
    let sandbox = Sandbox::new();
    let var = sandbox.root.join("var");
    fs::create_dir_all(sandbox.root.join("private/var/folders/T")).unwrap();
    symlink("private/var", &var).unwrap();
    let home = var.join("My Home");
    let command = |program: &std::path::Path| {
        let mut command = sandbox.command(program);
        command.env("TMPDIR", var.join("folders/T/")).env("HOME", &home);
        command.env("SDC_HOME", home.join("Library/Application Support/sdc"));
        command
    };
    run(command(SDC.as_ref()).arg("demo"), "").ok().says("OUT_OF_SCOPE_WRITE").says("restored");
    run(command(SDC.as_ref()).arg("install"), "").ok();
    is_the_hook(&mut command(&home.join(".claude/skills/sdc/bin/sdc-hook")));
    is_the_hook(&mut command(&source("plugin/scripts/launch")));
    run(command(SDC.as_ref()).arg("doctor"), "").ok();
}

/// The client may name the project by either spelling, and a call by the other.
#[test]
fn both_spellings_of_a_linked_project_have_one_scope() {
    let sandbox = Sandbox::with_fixture();
    symlink(".", sandbox.root.join("private")).unwrap();
    let spellings = [sandbox.project.clone(), sandbox.root.join("private/project")];
    for (number, project) in spellings.iter().enumerate() {
        let agent = format!("a{number}");
        let session = Session::new(&sandbox).env("CLAUDE_PROJECT_DIR", project.to_str().unwrap());
        let session = session.with_agent(&agent, "write = 'src/auth'");
        for folder in &spellings {
            let write = |path| session.ask(&agent, "Write", json!({"file_path": folder.join(path)}));
            write("src/auth/new.py").passed();
            write("docs/new.md").denied("OUT_OF_SCOPE_WRITE");
        }
    }
}

/// Its disks ignore case. These hold on any disk, even for a file that is not there yet.
#[test]
fn another_case_opens_neither_a_forbidden_file_nor_settings_nor_the_key() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = ['**']\nforbid = ['.env']");
    let ask = |tool, path| session.ask("a", tool, json!({"file_path": sandbox.root.join(path)}));
    ask("Read", "project/.ENV").denied("FORBID_ARG");
    ask("Write", "project/.Claude/Settings.json").denied("PROTECTED");
    ask("Write", "project/.claude/SDC.toml").denied("PROTECTED");
    ask("Read", "state/KEY").denied("key");
}

/// These rest on the disk's own spelling, which only such a disk can give.
#[test]
#[cfg(target_os = "macos")]
fn another_case_of_a_folder_is_the_same_folder() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = ['src/**', '!src/billing/**']");
    let write = |path| session.ask("a", "Write", json!({"file_path": sandbox.path(path)}));
    write("SRC/Auth/new.py").passed();
    write("src/Billing/pay.py").denied("OUT_OF_SCOPE_WRITE");
    write(".GIT/Config").denied("PROTECTED");
}
