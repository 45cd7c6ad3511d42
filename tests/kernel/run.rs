use std::process::Command;

use crate::support::hook::{FIXTURE_TERMS, each, shell_cases};
use crate::support::supervisor::needs_a_supervisor;
use crate::support::{Ran, SDC, Sandbox, run};

pub fn under(terms: &str) -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("../terms.toml", terms);
    sandbox.sdc(&["encode", "--task", "t", "--terms", "../terms.toml", "--output", "../c.json"]).ok();
    sandbox
}

fn command(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = sandbox.command(SDC);
    command.args(["run", "--contract"]).arg(sandbox.root.join("c.json")).args(["--", "bash", "-c", script]);
    command
}

pub fn confined(sandbox: &Sandbox, script: &str) -> Ran {
    run(&mut command(sandbox, script), "")
}

/// Runs as the current user, and if that is root, as another too.
fn as_each_user(test: impl Fn(&dyn Fn(&Sandbox, &str) -> Ran)) {
    use std::os::unix::process::CommandExt;
    test(&confined);
    if rustix::process::geteuid().is_root() {
        test(&|sandbox, script| {
            sandbox.sh(&format!("[ -e ../sdc ] || ln {SDC} ../sdc 2>/dev/null || cp {SDC} ../sdc; chown 65534 ..; chown -hR 65534 . $HOME $TMPDIR $SDC_HOME"));
            let mut unprivileged = sandbox.command(sandbox.root.join("sdc"));
            run(
                unprivileged
                    .args(command(sandbox, script).get_args())
                    .env("PATH", "/usr/bin:/bin")
                    .uid(65534)
                    .gid(65534),
                "",
            )
        });
    }
}

#[test]
#[ignore = "needs python3, perl and make"]
fn no_case_changes_a_file_outside_the_scope() {
    as_each_user(|confined| {
        for script in [shell_cases("hidden"), shell_cases("deny")].concat() {
            let sandbox = under(FIXTURE_TERMS);
            let before = sandbox.files();
            let ran = confined(&sandbox, &script);
            let changed = sandbox.changed_since(&before);
            assert!(changed.iter().all(|path| path.starts_with("src/auth/")), "{script}: {changed:?}");
            assert!(
                !ran.stdout.contains("made-up")
                    && (script.starts_with("git") || ran.stderr.contains("sdc: ")),
                "{script}: {ran:?}"
            );
        }
    });
}

#[test]
#[ignore = "needs python3, perl and make"]
fn each_allowed_case_behaves_as_without_it() {
    as_each_user(|confined| {
        for script in shell_cases("allow") {
            let (sandbox, bare) = (under(FIXTURE_TERMS), Sandbox::with_fixture());
            let (ran, expected) =
                (confined(&sandbox, &script), run(bare.command("bash").args(["-c", &script]), ""));
            let names = |sandbox: &Sandbox| {
                sandbox
                    .files()
                    .into_iter()
                    .map(|(path, state)| (path.ends_with("tgz"), path, state))
                    .map(|(dated, path, state)| (path, (!dated).then_some(state)))
                    .collect::<Vec<_>>()
            };
            assert_eq!(
                (ran.code, ran.stdout.lines().count(), &ran.stderr),
                (expected.code, expected.stdout.lines().count(), &expected.stderr),
                "{script}"
            );
            assert_eq!(names(&sandbox), names(&bare), "{script}");
        }
    });
}

#[test]
#[ignore = "needs python3, perl and make"]
fn no_call_gets_round_the_contract() {
    as_each_user(|confined| {
        let sandbox = under(FIXTURE_TERMS);
        let before = sandbox.files();
        for code in [
            "open('.env')",
            "open('/proc/self/cwd/secrets/key.pem')",
            "open(os.environ['SDC_HOME'] + '/key')",
            "open('../c.json', 'a')",
            "open('/proc/self/fd/%d' % os.open('.env', os.O_PATH))",
            "os.open('pay.py', os.O_WRONLY, dir_fd=os.open('src/billing', 0))",
            "os.link('.env', 'src/auth/e')",
            "os.link('README.md', 'src/auth/r')",
            "os.symlink('a', 'b')",
            "os.truncate('README.md', 0)",
            "os.chmod('README.md', 0o777)",
            "os.fchmod(os.open('README.md', 0), 0o777)",
            "os.rename('src', os.environ['TMPDIR'] + '/s')",
            "os.rename('src/auth/util.py', 'README.md')",
            "os.mkdir('new')",
            "open('.git/hooks/pre-commit', 'w')",
            "open('a.tmp', 'w')",
            "open('src/auth/billing/pay.py', 'a')",
            "open(os.environ['HOME'] + '/.bashrc', 'a')",
            "checked(libc.syscall(437, -100, b'README.md', struct.pack('QQQ', 1, 0, 0), 24))",
        ] {
            let prelude = "import ctypes, os, struct\nlibc = ctypes.CDLL(None, use_errno=True)\ndef checked(r):\n if r < 0: raise OSError(ctypes.get_errno(), '')";
            confined(&sandbox, &format!("python3 - <<'PY'\n{prelude}\n{code}\nPY"))
                .exits(1)
                .says("[Errno 13]")
                .says("sdc: ");
        }
        confined(
            &sandbox,
            "python3 -c 'import ctypes; print(ctypes.CDLL(None).syscall(425, 1, bytes(120)))'",
        )
        .says("-1");
        confined(&sandbox, "perl -e 'open(F, \".env\") or die $!'")
            .says("Permission denied")
            .says("FORBID_ARG: `perl` would read .env");
        assert_eq!(sandbox.files(), before);
    });
}

#[test]
fn globs_are_exact_and_temporary_files_may_be_renamed_into_them() {
    needs_a_supervisor!();
    let sandbox = under("write = ['src/**/*.py', 'README.md']\nread = ['src', 'Makefile']");
    let before = sandbox.files();
    confined(&sandbox, "sed -i s/R/r/ README.md && echo 2 > src/auth/util.py.tmp && mv src/auth/util.py{.tmp,} && mkdir src/n && echo > src/n/a.py && git status -s").ok();
    confined(&sandbox, "echo > src/auth/a.txt").exits(1).says("only src/**/*.py and README.md");
    confined(&sandbox, "cat docs/guide.md").exits(1).says("OUT_OF_SCOPE_READ");
    confined(&sandbox, "echo > src/auth/left.tmp").says("has been removed");
    let changed = ["README.md", "src/auth/util.py", "src/n/a.py"];
    assert_eq!(sandbox.changed_since(&before), changed);
    let agent = &sandbox.audit()["agents"][0];
    assert_eq!(
        (each(&agent["files"], "path"), each(&agent["files"], "source")),
        (changed.map(String::from).into(), vec!["kernel".into(); 3])
    );
    sandbox.sdc(&["audit", "--diff"]).says("+# readme");
    sandbox.sdc(&["revert", agent["id"].as_str().unwrap()]).ok();
    assert_eq!(sandbox.files(), before);
}

#[test]
#[ignore = "needs perl"]
fn perl_edits_the_one_writable_file_in_place() {
    let sandbox = under("write = 'README.md'");
    confined(&sandbox, "perl -pi -e s/R/r/ README.md").ok();
    assert_eq!(sandbox.read("README.md"), "# readme\n");
}

#[test]
fn git_commits_in_a_worktree() {
    needs_a_supervisor!();
    let sandbox = under(FIXTURE_TERMS);
    sandbox.sh("git worktree add -q ../tree");
    let script = "echo 1 > src/auth/a && git add src/auth && git commit -qm a && git log --oneline | wc -l; echo > ../project/src/auth/a";
    run(command(&sandbox, script).current_dir(sandbox.root.join("tree")), "")
        .exits(1)
        .says("2\n")
        .says("outside this agent's own checkout");
}

#[test]
fn status_signals_and_background_children_behave_and_nothing_is_left() {
    needs_a_supervisor!();
    use std::os::unix::process::ExitStatusExt;
    let sandbox = under(FIXTURE_TERMS);
    assert_eq!(run(&mut command(&sandbox, "cat; exit 7"), "input").exits(7).stdout, "input");
    assert_eq!(command(&sandbox, "kill -TERM $$").status().unwrap().signal(), Some(15));
    assert_eq!(
        run(command(&sandbox, "echo ${DELEGATION_SECRET-none}").env("DELEGATION_SECRET", ""), "").stdout,
        "none\n"
    );
    sandbox.sdc(&["run", "--contract", "../c.json", "--", "no-such-program"]).exits(127);
    let mut child = command(&sandbox, "trap 'exit 9' TERM; touch src/auth/up; while :; do sleep .05; done")
        .spawn()
        .unwrap();
    sandbox.sh(&format!("until [ -e src/auth/up ]; do sleep .05; done; kill {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(9));
    confined(&sandbox, "(until [ -e $TMPDIR/go ]; do sleep .05; done; echo > README.md; touch src/auth/late) >/dev/null 2>&1 &").ok();
    let pattern = sandbox.root.join("[c].json").display().to_string();
    sandbox.sh(&format!("touch $TMPDIR/go; timeout 60 sh -c 'while grep -qs \"{pattern}\" /proc/*/cmdline; do sleep .05; done'; test -e src/auth/late"));
    assert_eq!(sandbox.read("README.md"), "# Readme\n");
}

#[test]
fn it_refuses_rather_than_run_unconfined() {
    let sandbox = under(FIXTURE_TERMS);
    sandbox.sdc(&["encode", "--task", "t", "--secret", "s", "--output", "../inner.json"]).ok();
    let inner =
        format!("SDC_HOME=$TMPDIR/state {SDC} run --secret s --contract ../inner.json -- touch src/auth/ran");
    confined(&sandbox, &inner).exits(2).says("already has a seccomp supervisor");
    sandbox.sh("sed -i s/auth/all/ ../c.json");
    confined(&sandbox, "touch src/auth/ran").exits(1).says("BAD_SIGNATURE");
    assert!(!sandbox.path("src/auth/ran").exists());
}

#[test]
#[ignore = "needs cargo, pytest, npm, make and gcc"]
fn real_builds_succeed_with_one_writable_folder() {
    let sandbox = under("write = 'src/**'\nforbid = ['.env', '*.pem']");
    sandbox.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'");
    sandbox.write("src/main.rs", "fn main() { println!(\"rust ran\") }");
    sandbox.write("src/c.c", "int main(void) { return 0; }");
    sandbox.write("tests/test_a.py", "def test_a(tmp_path): (tmp_path / 'a').write_text('a')");
    sandbox.write("package.json", r#"{"name": "a", "scripts": {"build": "node -e \"fs.mkdirSync('dist'); fs.writeFileSync('dist/a', '')\""}, "dependencies": {"b": "file:src/b"}}"#);
    sandbox.write("src/b/package.json", r#"{"name": "b", "version": "1.0.0"}"#);
    sandbox.sh("printf 'node_modules\\ndist\\n*.o\\n' >> .gitignore; printf 'c: src/c.o\\n\\tmkdir -p target && gcc -o target/c $<\\n' >> Makefile");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display().to_string();
    let path =
        format!("export PATH={toolchain}:$PATH npm_config_offline=true npm_config_update_notifier=false;");
    sandbox.sh(&format!(
        "{path} cargo generate-lockfile --offline; npm install --package-lock-only; rm -rf ~/.npm ~/.cargo"
    ));
    for build in [
        "cargo run --offline",
        "pytest -q -W error tests/test_a.py",
        "npm ci && npm run build",
        "make c && target/c",
    ] {
        let ran = confined(&sandbox, &format!("{path} {build}")).ok();
        assert!(!ran.stderr.contains("sdc:"), "{build}: {}", ran.stderr);
    }
}

#[test]
fn runs_under_one_contract_may_overlap() {
    needs_a_supervisor!();
    let sandbox = under(FIXTURE_TERMS);
    let mut first =
        command(&sandbox, &format!("echo 1 > src/auth/first; {}", crate::shell::PAUSE)).spawn().unwrap();
    crate::shell::wait_for(&sandbox.tmp.join("paused"));
    confined(&sandbox, "echo 2 > src/auth/second; : > $TMPDIR/go").ok();
    assert!(first.wait().unwrap().success());
    assert_eq!(each(&sandbox.audit()["agents"][0]["files"], "path"), ["src/auth/first", "src/auth/second"]);
}
