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

/// Its disks ignore case, so each of these is the file that it looks like.
#[test]
fn another_case_does_not_open_what_is_closed() {
    let sandbox = Sandbox::with_fixture();
    let session =
        Session::new(&sandbox).with_agent("a", "write = ['**', '!src/billing/**']\nforbid = ['.env']");
    let in_project = [
        ".ENV",
        "SRC/Billing/pay.py",
        ".Claude/Settings.json",
        ".claude/SDC.toml",
        ".GIT/hooks/pre-commit",
        ".git/Hooks/pre-commit",
        ".git/CONFIG",
    ];
    let open: Vec<_> = (in_project.iter())
        .filter(|path| session.ask("a", "Write", json!({"file_path": sandbox.path(path)})).denial().is_none())
        .collect();
    assert!(open.is_empty(), "{open:?}");
    session.ask("a", "Read", json!({"file_path": sandbox.root.join("State/KEY")})).denied("key");
}
