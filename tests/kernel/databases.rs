//! Reading a SQLite database outside the scope is neither refused nor a breach. Writing it is.

use crate::shell::{CONFINE, Shell, WITNESS, listed};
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
