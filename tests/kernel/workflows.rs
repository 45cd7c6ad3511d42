//! Real tools on a real project give no false breach when witnessed or inferred,
//! and no false denial when confined.

use crate::shell::{CONFINE, Shell, TIMES_ONLY, WITNESS, listed};
use crate::support::Sandbox;
use crate::support::supervisor::needs_a_supervisor;

const TERMS: &str = "write = ['src/**', 'tests/**', 'Cargo.*', 'pyproject.toml', 'uv.lock', 'package*.json']
forbid = ['.env', '*.pem']";

/// Runs each step as a call of its own, and expects exactly `changed` on the agent's record.
#[track_caller]
fn is_clean(files: &[(&str, &str)], steps: &[&str], changed: &[&str]) {
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let offline = format!(
        "export PATH={toolchain}:$PATH CARGO_NET_OFFLINE=true UV_OFFLINE=1 UV_PYTHON_DOWNLOADS=never \
         npm_config_offline=true npm_config_update_notifier=false npm_config_audit=false"
    );
    for (settings, source) in [(WITNESS, "kernel"), (CONFINE, "kernel"), (TIMES_ONLY, "observed")] {
        let sandbox = Sandbox::with_fixture();
        for (path, content) in files {
            sandbox.write(path, content);
        }
        sandbox.sh("git add -A; git commit -qm project; git init -q --bare $TMPDIR/remote; git remote add origin $TMPDIR/remote");
        let shell = Shell::new(&sandbox, settings).with_agent("a", TERMS);
        for step in steps {
            let (ran, reply) = shell.script("a", &format!("set -e; {offline}; {step}")).run();
            assert!(ran.code == 0 && !ran.stderr.contains("sdc:"), "{settings:?} {step}: {ran:?}");
            assert!(reply.0.is_null(), "{settings:?} {step}: {reply:?}");
        }
        shell.session.stop("a", "done");
        let expected: Vec<_> = changed.iter().map(|path| format!("{path} {source}")).collect();
        assert_eq!(listed(&sandbox, "a"), expected, "{settings:?}");
        sandbox.sdc(&["audit", "--strict"]).ok();
    }
}

#[test]
#[ignore = "needs cargo, with rustfmt and clippy"]
fn cargo() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n"),
        ("src/main.rs", "fn main(){}\n#[test]\nfn a(){}\n"),
        ("src/b/Cargo.toml", "[package]\nname = 'b'\nversion = '1.0.0'\nedition = '2021'\n"),
        ("src/b/src/lib.rs", "\n"),
    ];
    let steps =
        ["cargo build", "cargo add --path src/b", "cargo fmt", "cargo test", "cargo clippy", "cargo clean"];
    is_clean(&files, &steps, &["Cargo.lock", "Cargo.toml", "src/main.rs"]);
}

#[test]
#[ignore = "needs pytest, mypy and ruff"]
fn pytest_mypy_and_ruff() {
    let test = "import os\ndef test_a(tmp_path):\n  (tmp_path / '.env').write_text('A=1')\n  assert (tmp_path / '.env').read_text()\n";
    // pytest keeps three temporary folders, so its fourth run removes the first.
    let steps = [
        "for run in 1 2 3 4; do pytest -q -W error tests/test_a.py; done",
        "mypy src/auth/util.py",
        "ruff check --select F401 --fix tests/test_a.py",
        "ruff format tests/test_a.py",
    ];
    is_clean(&[("tests/test_a.py", test)], &steps, &["tests/test_a.py"]);
}

#[test]
#[ignore = "needs uv and python3"]
fn uv() {
    let wheel = "import os, zipfile
with zipfile.ZipFile(os.environ['TMPDIR'] + '/b-1-py3-none-any.whl', 'w') as wheel:
    wheel.writestr('b/__init__.py', '')
    wheel.writestr('b/roots.pem', 'public')
    wheel.writestr('b-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: b\\nVersion: 1\\n')
    wheel.writestr('b-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
    wheel.writestr('b-1.dist-info/RECORD', 'b/__init__.py,,\\nb/roots.pem,,\\nb-1.dist-info/RECORD,,\\n')
";
    let files = [
        ("pyproject.toml", "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.8'\n"),
        ("wheel.py", wheel),
    ];
    let steps = [
        "python3 wheel.py; uv add $TMPDIR/b-1-py3-none-any.whl",
        "uv run python -c 'import b; open(b.__path__[0] + \"/roots.pem\")'",
        "rm -r .venv; uv sync",
    ];
    is_clean(&files, &steps, &["pyproject.toml", "uv.lock"]);
}

#[test]
#[ignore = "needs npm"]
fn npm() {
    let files = [
        (".gitignore", ".env\nsecrets\nnode_modules\ndist\n"),
        (
            "package.json",
            r#"{"name": "a", "scripts": {"build": "node -e \"fs.mkdirSync('dist'); fs.writeFileSync('dist/a', '')\""}}"#,
        ),
    ];
    let steps = [
        r#"mkdir $TMPDIR/b; cd $TMPDIR/b; echo '{"name": "b", "version": "1.0.0"}' > package.json; echo > test.pem; npm pack"#,
        "npm install $TMPDIR/b/b-1.0.0.tgz",
        "npm ci",
        "npm run build",
    ];
    is_clean(&files, &steps, &["package-lock.json", "package.json"]);
}

#[test]
fn git() {
    needs_a_supervisor!();
    let steps = [
        "git status; git switch -c work; echo 2 > src/auth/util.py; git commit -am two",
        "git branch -m better; git push -u origin better",
        "echo 3 > src/auth/login.py; git stash; git stash pop; git commit -a --amend -m three",
        "GIT_SEQUENCE_EDITOR='sed -i s/pick/reword/' GIT_EDITOR=true git rebase -i main",
        "git fetch; git gc; git tag v1",
    ];
    is_clean(&[], &steps, &["src/auth/login.py", "src/auth/util.py"]);
}
