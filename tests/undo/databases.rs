//! A SQLite database and its companions are reverted together or not at all.

use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::{repository, revert, session_of};

/// sdc reads no more of a database than its header.
const DATABASE: &str = r"printf 'SQLite format 3\0' > app.db";
const WITH_LOG: &str = r"printf 'SQLite format 3\0' > app.db; printf 'rows\0' > app.db-wal";
const CHECKPOINT: &str = "cat app.db-wal >> app.db; rm app.db-wal";

/// The agent runs `commands` in a script, so that its changes are inferred.
fn run_script(session: &Session, commands: &str) {
    session.sandbox.write("../script", commands);
    session.run("a", "bash ../script");
}

#[track_caller]
fn changes_nothing(sandbox: &Sandbox, paths: &[&str], reason: &str) {
    let before = sandbox.files();
    sandbox.sdc(&[&["revert", "a"], paths].concat()).exits(1).says(reason);
    assert_eq!(sandbox.changed_since(&before), [""; 0], "{paths:?}");
}

#[test]
fn a_database_that_a_program_changed_goes_back_only_by_name_and_with_its_log() {
    let sandbox = repository(WITH_LOG);
    let start = sandbox.files();
    run_script(&session_of(&sandbox, &["a"]), CHECKPOINT);
    let changed = sandbox.files();
    changes_nothing(&sandbox, &[], "give the database's path");
    changes_nothing(&sandbox, &["app.db-wal"], "a part of the database app.db");
    let undo = sandbox.sdc(&["revert", "a", "app.db", "--json"]).ok().json()["undo"].clone();
    assert_eq!(sandbox.changed_since(&start), [""; 0]);
    revert(&sandbox, undo.as_str().unwrap());
    assert_eq!(sandbox.changed_since(&changed), [""; 0]);
}

#[test]
fn a_later_change_to_any_of_the_files_holds_all_back() {
    for later in ["app.db", "app.db-wal", "app.db-shm", "app.db-journal"] {
        let sandbox = repository(WITH_LOG);
        run_script(&session_of(&sandbox, &["a"]), CHECKPOINT);
        sandbox.sh(&format!(r"printf 'mine\0' >> {later}"));
        for paths in [&[][..], &["app.db"], &["app.db-wal"]] {
            changes_nothing(&sandbox, paths, "app.db");
        }
    }
}

#[test]
fn a_log_is_never_taken_from_its_database() {
    let sandbox = repository(DATABASE);
    run_script(&session_of(&sandbox, &["a"]), r"printf 'rows\0' > app.db-wal");
    for paths in [&[][..], &["app.db-wal"]] {
        changes_nothing(&sandbox, paths, "a part of the database app.db");
    }
}

#[test]
fn a_deleted_log_comes_back_only_to_the_database_that_it_left() {
    let sandbox = repository(WITH_LOG);
    let start = sandbox.files();
    let session = session_of(&sandbox, &["a"]);
    session.run("a", "rm app.db-wal");
    revert(&sandbox, "a");
    assert_eq!(sandbox.changed_since(&start), [""; 0]);

    session.run("a", "rm app.db-wal");
    // A file system's clock lags by a tick.
    sandbox.sh("sleep .05; echo mine >> app.db");
    changes_nothing(&sandbox, &[], "a part of the database app.db");
}

#[test]
fn a_database_that_was_made_deleted_or_moved_goes_back_whole() {
    for (setup, commands) in [
        (WITH_LOG, "rm app.db*"),
        (WITH_LOG, "mv app.db old.db; mv app.db-wal old.db-wal"),
        (WITH_LOG, "cp app.db new.db; cp app.db-wal new.db-wal"),
        (DATABASE, "echo x > app.db"),
        // Names alone make no database.
        ("echo x > trip", "echo x > trip-journal"),
    ] {
        let sandbox = repository(setup);
        let start = sandbox.files();
        run_script(&session_of(&sandbox, &["a"]), commands);
        revert(&sandbox, "a");
        assert_eq!(sandbox.changed_since(&start), [""; 0], "{commands}");
    }
}
