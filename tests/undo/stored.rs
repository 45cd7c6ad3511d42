//! Changes that version 0.2 kept, which are in a log and in no history.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::{changed_lines, repository, revert};

/// Makes tests/formats/v1/session the project's only session.
pub fn restore_released_session(sandbox: &Sandbox) {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/v1");
    sandbox.sh(&format!("mkdir $SDC_HOME; cp {fixture}/key $SDC_HOME"));
    let session = Session::new(sandbox);
    session.send("SessionStart", "main", json!({}));
    sandbox.sh(&format!("cd {}; rm -r ./*; cp -r {fixture}/session/. .", session.folder().display()));
}

#[test]
fn a_change_that_the_released_version_kept_still_diffs_reverts_and_commits() {
    let sandbox = repository("echo before > notes");
    sandbox.write("notes", "after\nmine\n");
    restore_released_session(&sandbox);

    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "child"]).ok().stdout), ["-before", "+after"]);
    sandbox.sdc(&["commit", "child", "--branch", "kept"]).ok().says("BREACH   notes");
    assert_eq!(sandbox.sh("git show kept:notes"), "after\n");
    let id = revert(&sandbox, "child");
    assert_eq!(sandbox.read("notes"), "before\nmine\n");
    assert_eq!(sandbox.audited("child")["files"][0]["reverted"], true);
    revert(&sandbox, &id);
    assert_eq!(sandbox.read("notes"), "after\nmine\n");
    sandbox.sdc(&["audit", "--verify"]).ok().says(", sealed");
}
