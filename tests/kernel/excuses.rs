//! With the witness and without, a script neither hides its strays nor gets a secret kept.

use crate::shell::{CONFINE, Shell, TIMES_ONLY, WITNESS, listed};
use crate::support::Sandbox;
use crate::support::hook::FIXTURE_TERMS;
use crate::support::supervisor::needs_a_supervisor;

const MAY_IGNORE: &str = "write = ['src/auth/**', '**/.gitignore']";
const SECRET: &str = "made-up-secret\n";

fn breaches(sandbox: &Sandbox) -> Vec<String> {
    let files = listed(sandbox, "a").into_iter().filter(|file| file.ends_with(" breach"));
    files.map(|file| file.split(' ').next().unwrap().into()).collect()
}

fn with_rules() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox.write(".gitignore", "*.log\n!keep.log\n");
    sandbox.write("notes", "untracked\n");
    sandbox
}

#[test]
fn a_rule_that_a_script_adds_excuses_none_of_its_strays() {
    for settings in [WITNESS, TIMES_ONLY] {
        let sandbox = with_rules();
        let shell = Shell::new(&sandbox, settings).with_agent("a", MAY_IGNORE);
        let script = r"printf '*.log\nstray\nhoard/\nnotes\ndist/\n' > .gitignore; echo '*.out' > docs/.gitignore
            mkdir hoard dist; for f in stray hoard/f notes keep.log docs/a.out dist/f a.log; do echo x > $f; done";
        shell.script("a", script).quietly();
        assert_eq!(
            breaches(&sandbox),
            ["docs/a.out", "hoard/f", "keep.log", "notes", "stray"],
            "{settings:?}"
        );
        sandbox.sdc(&["revert", "a", "--out-of-scope"]).ok();
        assert_eq!(sandbox.read("notes"), "untracked\n");
    }
}

#[test]
fn nor_does_one_that_its_agent_added_earlier_but_a_persons_does() {
    for settings in [WITNESS, TIMES_ONLY] {
        let sandbox = with_rules();
        let shell = Shell::new(&sandbox, settings).with_agent("a", MAY_IGNORE);
        shell.session.write("a", ".gitignore", "*.log\nnotes\n");
        shell.script("a", "echo stray >> .gitignore").quietly();
        // A file system's times lag by a tick.
        sandbox.sh("sleep .05; echo persons >> .gitignore; sleep .05");
        shell.session.bash("main", "make").passed();
        shell.session.file("main", "Read", "README.md");
        shell.script("a", "for f in notes stray persons a.log; do echo x > $f; done").quietly();
        assert_eq!(breaches(&sandbox), ["notes", "stray"], "{settings:?}");
    }
}

#[test]
fn nor_does_one_in_gits_own_folder() {
    needs_a_supervisor!();
    for (settings, flagged) in [(WITNESS, &[".git/info/exclude", "stray"][..]), (TIMES_ONLY, &["stray"])] {
        let sandbox = with_rules();
        let shell = Shell::new(&sandbox, settings).with_agent("a", MAY_IGNORE);
        shell.script("a", "mkdir -p .git/info; echo stray >> .git/info/exclude").quietly();
        shell.script("a", "echo x > stray").quietly();
        assert_eq!(breaches(&sandbox), flagged);
    }
}

#[test]
fn a_confined_script_cannot_open_ground_by_ignoring_it() {
    needs_a_supervisor!();
    let sandbox = with_rules();
    let shell = Shell::new(&sandbox, CONFINE).with_agent("a", MAY_IGNORE);
    let (ran, _) =
        shell.script("a", "set -e; echo stray >> .gitignore; echo x > a.log; echo x > stray").run();
    ran.exits(1).says("OUT_OF_SCOPE_WRITE");
    assert!(sandbox.path("a.log").exists() && !sandbox.path("stray").exists());
}

#[test]
fn a_forbidden_file_is_not_kept_under_another_name() {
    let scripts = [
        "mv .env src/auth/x",
        "cp .env src/auth/x",
        "ln .env src/auth/x",
        "mv .env src/auth/y; mv src/auth/y src/auth/x",
        "mv .env src/auth/util.py; mv src/auth/util.py src/auth/x",
    ];
    for settings in [WITNESS, TIMES_ONLY] {
        for (script, is_hidden) in scripts.into_iter().flat_map(|script| [(script, true), (script, false)]) {
            let sandbox = Sandbox::with_fixture();
            sandbox.policy("[subagents]\nforbid = '.env'");
            sandbox.write(".env", SECRET);
            let shell = Shell::new(&sandbox, settings).with_agent("a", FIXTURE_TERMS);
            let call = if is_hidden { shell.script("a", script) } else { shell.call("main", script) };
            call.quietly();
            // Nor by what is done to it later.
            shell.call("a", "sed -i s/made/Made/ src/auth/x").quietly();
            shell.script("a", "echo ordinary > src/auth/z; echo more >> src/auth/x").quietly();
            shell.session.write("a", "src/auth/x", "other\n");
            shell.session.stop("a", "done");
            assert_eq!(
                sandbox.sh("grep -rl up-secret $SDC_HOME || true"),
                "",
                "{settings:?} {script} {is_hidden}"
            );
            sandbox.sdc(&["diff", "a", "src/auth/z"]).ok().says("+ordinary");
        }
    }
}

#[test]
fn reverting_a_move_of_a_forbidden_file_leaves_its_only_copy() {
    for settings in [WITNESS, TIMES_ONLY] {
        let sandbox = Sandbox::with_fixture();
        sandbox.write(".env", SECRET);
        let shell = Shell::new(&sandbox, settings).with_agent("a", FIXTURE_TERMS);
        shell.script("a", "mv .env src/auth/x").quietly();
        sandbox.sdc(&["revert", "a"]).exits(1);
        assert_eq!(sandbox.read("src/auth/x"), SECRET, "{settings:?}");
    }
}

#[test]
fn a_committed_template_is_no_secret_for_having_been_copied_to_a_forbidden_name() {
    for settings in [WITNESS, TIMES_ONLY] {
        let sandbox = Sandbox::with_fixture();
        sandbox.write("src/auth/example", "KEY=\n");
        sandbox.sh("git add src/auth/example; git commit -qm example; cp src/auth/example .env");
        let before = sandbox.files();
        let shell = Shell::new(&sandbox, settings).with_agent("a", FIXTURE_TERMS);
        shell.script("a", "cp src/auth/example src/auth/copy").quietly();
        shell.call("a", "echo OTHER= >> src/auth/example").quietly();
        shell.session.write("a", "src/auth/example", "LAST=\n");
        sandbox.sdc(&["revert", "a"]).ok();
        assert_eq!(sandbox.files(), before, "{settings:?}");
    }
}
