//! Reading a SQLite database outside the scope is neither refused nor a breach. Writing it is.

use crate::shell::{CONFINE, PAUSE, Shell, TIMES_ONLY, WITNESS, listed};
use crate::support::Sandbox;

const TERMS: &str = "write = 'src/auth'";

/// A shell line that runs `sql` on the database at the URI `file:place`, and prints the rows.
fn query(place: &str, sql: &str) -> String {
    format!(
        "python3 -I -c \"import sqlite3; c = sqlite3.connect('file:{place}', uri=True, isolation_level=None); \
         print([c.execute(s).fetchall() for s in '{sql}'.split(';')][-1]); c.close()\"\n"
    )
}

fn with_databases() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    for mode in ["delete", "wal"] {
        let sql = format!("pragma journal_mode={mode}; create table t(a); insert into t values (7)");
        sandbox.sh(&query(&format!("{mode}.db"), &sql));
    }
    sandbox
}

#[test]
#[ignore = "needs python3"]
fn a_database_outside_the_scope_can_be_read() {
    for settings in [CONFINE, WITNESS] {
        let sandbox = with_databases();
        let shell = Shell::new(&sandbox, settings).with_agent("a", TERMS);
        for place in ["delete.db", "wal.db", "wal.db?mode=ro", "wal.db?mode=ro"] {
            let (ran, reply) = shell.script("a", &query(place, "select * from t")).run();
            assert_eq!(ran.ok().says("[(7,)]").stderr, "", "{settings:?} {place}");
            assert!(reply.0.is_null(), "{settings:?} {place}: {reply:?}");
        }
        shell.session.stop("a", "done");
        sandbox.sdc(&["audit", "--strict"]).ok();
        assert_eq!(sandbox.audit()["totals"]["denials"], 0);
    }
}

#[test]
#[ignore = "needs python3"]
fn it_still_cannot_be_written_or_read_against_the_terms() {
    for database in ["delete.db", "wal.db"] {
        let insert = query(database, "insert into t values (8)");
        let sandbox = with_databases();
        let shell = Shell::new(&sandbox, CONFINE).with_agent("a", TERMS).with_agent("b", "forbid = '*.db'");
        shell.script("a", &insert).run().0.exits(1).says("readonly database");
        for path in [database, "wal.db-wal", "wal.db-shm"] {
            shell.script("a", &format!("echo x >> {path}")).run().0.exits(1).says("OUT_OF_SCOPE_WRITE");
        }
        shell.script("b", &query(database, "select * from t")).run().0.exits(1).says("FORBID_ARG");
        assert_eq!(sandbox.sh(&query(database, "select * from t")), "[(7,)]\n");

        let sandbox = with_databases();
        Shell::new(&sandbox, WITNESS).with_agent("a", TERMS).script("a", &insert).quietly();
        assert_eq!(listed(&sandbox, "a"), [format!("{database} kernel breach")]);
    }
}

#[test]
#[ignore = "needs python3"]
fn a_log_that_is_left_with_something_in_it_is_a_breach() {
    for settings in [CONFINE, WITNESS] {
        let sandbox = with_databases();
        Shell::new(&sandbox, settings).with_agent("a", TERMS).script("a", "echo x 1<> wal.db-wal").run();
        assert_eq!(listed(&sandbox, "a"), ["wal.db-wal kernel breach"]);
    }
}

#[test]
#[ignore = "needs python3"]
fn a_confined_command_cannot_remove_what_a_connection_may_be_using() {
    let sandbox = with_databases();
    let shell = Shell::new(&sandbox, CONFINE).with_agent("a", "write = []");
    shell.script("a", &query("wal.db", "select * from t")).quietly();
    for path in ["wal.db-wal", "wal.db-shm"] {
        shell.script("a", &format!("rm -f {path}")).run().0.exits(1).says("Permission denied");
        assert!(sandbox.path(path).exists());
    }
}

#[test]
#[ignore = "needs python3"]
fn no_revert_puts_an_old_log_beside_a_newer_database() {
    for settings in [WITNESS, TIMES_ONLY] {
        let sandbox = with_databases();
        let killed =
            query("wal.db", "insert into t values (8)").replace("c.close()", "import os; os._exit(0)");
        sandbox.sh(&killed);
        let shell = Shell::new(&sandbox, settings).with_agent("a", TERMS);
        shell.script("a", &query("wal.db", "select * from t")).quietly();
        sandbox.sh(&query("wal.db", "insert into t values (9)"));
        sandbox.sdc(&["revert", "a", "--out-of-scope"]).exits(1);
        assert_eq!(sandbox.sh(&query("wal.db", "select * from t")), "[(7,), (8,), (9,)]\n", "{settings:?}");
    }
}

#[test]
#[ignore = "needs python3"]
fn no_revert_drops_the_rows_that_a_person_adds_while_the_agent_reads() {
    for settings in [CONFINE, WITNESS, TIMES_ONLY] {
        for database in ["delete.db", "wal.db"] {
            let sandbox = with_databases();
            let shell = Shell::new(&sandbox, settings).with_agent("a", TERMS);
            let waits = format!("import os; os.system('{}'); c.close()", PAUSE.replace('$', "\\$"));
            let call = shell.script("a", &query(database, "select * from t").replace("c.close()", &waits));
            let reader = call.until_paused();
            sandbox.sh(&query(database, "insert into t values (8)"));
            call.resume(reader);
            sandbox.sdc(&["revert", "a", "--out-of-scope"]);
            sandbox.sdc(&["revert", "a"]);
            let rows = sandbox.sh(&query(database, "select * from t"));
            assert_eq!(rows, "[(7,), (8,)]\n", "{settings:?} {database}");
        }
    }
}

#[test]
#[ignore = "needs python3"]
fn a_write_is_reverted_by_the_databases_name_which_an_agent_must_ask_for() {
    for database in ["delete.db", "wal.db"] {
        let sandbox = with_databases();
        let shell = Shell::new(&sandbox, WITNESS).with_agent("a", TERMS);
        shell.script("a", &query(database, "insert into t values (8)")).quietly();
        let reply = shell.session.bash("main", &format!("sdc revert a {database}"));
        assert_eq!(reply.specific("permissionDecision"), "ask");
        sandbox.sdc(&["revert", "a", database]).ok();
        assert_eq!(sandbox.sh(&query(database, "select * from t")), "[(7,)]\n");
    }
}
