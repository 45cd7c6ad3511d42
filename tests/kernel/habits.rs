//! What ordinary programs do beside their work is not refused, and sdc destroys nothing.

use crate::run::{confined, under};
use crate::support::Sandbox;
use crate::support::hook::FIXTURE_TERMS;
use crate::support::supervisor::needs_a_supervisor;

/// The script must succeed without a word from sdc.
#[track_caller]
fn passes(sandbox: &Sandbox, script: &str) {
    let ran = confined(sandbox, &format!("set -e; {script}")).ok();
    assert!(!ran.stderr.contains("sdc:"), "{script}: {}", ran.stderr);
}

#[test]
fn a_process_may_change_its_own_settings() {
    needs_a_supervisor!();
    let sandbox = under(FIXTURE_TERMS);
    passes(
        &sandbox,
        "echo 0 > /proc/self/coredump_filter; echo a > /proc/self/task/$$/comm; echo b > /proc/$$/comm",
    );
    sandbox.sdc(&["audit", "--strict"]).ok();
    confined(&sandbox, "echo > /proc/$$/mem").exits(1).says("OUT_OF_SCOPE_WRITE");
}

#[test]
fn a_draft_may_have_any_of_the_usual_names() {
    needs_a_supervisor!();
    let sandbox = under("write = 'README.md'");
    for name in [".tmpA1b2C3", "tmpx8k2_q1z", "README.md.2871934", ".README.md.swp", "README.md.lock"] {
        passes(&sandbox, &format!("echo {name} > {name}; mv {name} README.md"));
    }
    confined(&sandbox, "echo > template.md").exits(1);
}

#[test]
fn a_forbidden_name_is_free_in_a_commands_own_temporary_files() {
    needs_a_supervisor!();
    let sandbox = under("write = 'src/auth'\nforbid = ['.env', '*.pem', 'target/keys/**']");
    passes(
        &sandbox,
        "mkdir $TMPDIR/t; cd $TMPDIR/t; echo A=1 > .env; cat .env; mv .env a.pem; cat a.pem; echo > .env",
    );
    passes(&sandbox, "echo A=2 > $TMPDIR/t/.env; cat $TMPDIR/t/.env; rm -r $TMPDIR/t");
    sandbox.sh("mkdir -p target/keys; echo made-up > target/.env");
    for script in [
        "cat target/.env",
        "mv target/.env target/a",
        "cat <> target/.env",
        ": >> target/.env; cat target/.env",
    ] {
        let ran = confined(&sandbox, script).says("FORBID_ARG");
        assert!(!ran.stdout.contains("made-up"), "{script}");
    }
    confined(&sandbox, "echo > target/keys/a").exits(1).says("FORBID_ARG");
    confined(&sandbox, "echo > src/auth/.env").exits(1).says("FORBID_ARG");
}

#[test]
#[ignore = "needs python3"]
fn a_virtual_environment_may_hold_certificates() {
    let sandbox = under("write = 'src/auth'\nforbid = '*.pem'");
    sandbox.sh("echo .venv >> .gitignore");
    // pip asks rustc for its version, and rustup would make its folder in the empty home.
    passes(&sandbox, "RUSTUP_HOME=$TMPDIR python3 -m venv .venv");
    passes(&sandbox, "cat .venv/lib/*/site-packages/pip/_vendor/certifi/cacert.pem > /dev/null; rm -r .venv");
    confined(&sandbox, "cat secrets/key.pem").exits(1);
}

#[test]
#[ignore = "needs python3"]
fn a_writable_database_may_have_its_journal() {
    let sandbox = under("write = 'docs/*.db'\nread = 'src'");
    for mode in ["delete", "wal", "persist"] {
        let code = format!(
            "import sqlite3; c = sqlite3.connect('docs/{mode}.db'); c.execute('pragma journal_mode={mode}'); \
             c.execute('create table t(a)'); c.execute('insert into t values (1)'); c.commit(); c.close()"
        );
        passes(&sandbox, &format!("python3 -I -c \"{code}\""));
    }
    assert!(sandbox.path("docs/persist.db-journal").exists());
    confined(&sandbox, "echo > docs/guide.md-journal").exits(1);
}

#[test]
fn git_may_rename_and_track_branches_but_change_no_other_setting() {
    needs_a_supervisor!();
    let sandbox = under(FIXTURE_TERMS);
    passes(
        &sandbox,
        "git switch -qc one --track main; git branch -m two; git switch -q main; git branch -qD two",
    );
    let config = sandbox.read(".git/config");
    confined(&sandbox, "git config core.hooksPath src/auth").says("PROTECTED");
    confined(&sandbox, "git config branch.main.mergeOptions '-s own'").says("PROTECTED");
    assert_eq!(sandbox.read(".git/config"), config);
}

#[test]
fn only_git_may_remove_the_repositorys_history() {
    needs_a_supervisor!();
    for terms in [FIXTURE_TERMS, "write = '**'", ""] {
        let sandbox = under(terms);
        for script in [
            "rm -rf .git/objects .git/refs",
            "mv .git/objects $TMPDIR/",
            "find .git/logs -type f -delete",
            ": > .git/refs/heads/main",
            "echo > $TMPDIR/a; cp -f $TMPDIR/a .git/index",
        ] {
            confined(&sandbox, script).says("PROTECTED");
        }
        assert_eq!(sandbox.sh("git fsck && git log -g --format=%s"), "start\n");
        passes(&sandbox, "touch .git/index.lock; rm .git/index.lock; git commit -qm two src/auth; git gc -q");
    }
}

#[test]
fn the_only_copy_of_a_file_is_never_deleted() {
    needs_a_supervisor!();
    let sandbox = under("write = 'data/*.csv'");
    sandbox.write("data/big.csv", "rows\n");
    confined(&sandbox, "gzip data/big.csv").says("would change data/big.csv.gz");
    assert_eq!(sandbox.read("data/big.csv"), "rows\n");

    confined(&sandbox, "cp data/big.csv data/big.csv.old; rm data/big.csv").says("may be the only copy");
    assert_eq!(sandbox.read("data/big.csv.old"), "rows\n");
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("data/big.csv.old");

    let ran = confined(&sandbox, "echo hours of work > data/out.tmp").says("has been removed");
    let (_, place) = ran.stderr.trim().trim_end_matches('.').rsplit_once(" is in ").unwrap();
    assert_eq!(sandbox.read(place), "hours of work\n");
    assert!(!sandbox.path("data/out.tmp").exists());
}

#[test]
#[ignore = "needs a C compiler and binutils"]
fn a_file_that_git_ignores_may_have_a_draft() {
    let sandbox = under("write = 'src/auth'");
    sandbox.write(".gitignore", "*.o\n*.a\napp\n*.log\n");
    sandbox.write("src/auth/m.c", "int main() {}\n");
    passes(&sandbox, "echo a > x.log.tmp; mv x.log.tmp x.log; sed -i s/a/b/ x.log");
    passes(&sandbox, "cc -c src/auth/m.c; cc -o app m.o; ar rcs libm.a m.o; strip app");
    sandbox.sdc(&["audit", "--strict"]).ok();

    let before = sandbox.files();
    confined(&sandbox, "sed -i s/./x/ README.md").says("would change README.md");
    confined(&sandbox, "echo > y.log.py").exits(1);
    confined(&sandbox, "echo > left.tmp").says("has been removed");
    assert_eq!(sandbox.changed_since(&before), [""; 0]);
}
