//! The same read or write, put in other ways.

use crate::expect;
use crate::support::Sandbox;
use crate::support::hook::{FIXTURE_TERMS, Session};

#[test]
fn the_names_that_git_prints_are_followed() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let outside = "
        git grep -l TODO | xargs sed -i s/a/b/
        git diff --name-only | xargs sed -i s/a/b/
        rm $(git ls-files --others --exclude-standard)";
    expect(&session, "OUT_OF_SCOPE_WRITE", outside);
    expect(&session, "known", "git grep -l mine | xargs sed -i s/a/b/");
    expect(&session, "unknown", "make; git diff --name-only | xargs sed -i s/a/b/");
}

#[test]
fn asking_git_what_it_would_print_makes_no_ref() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let calls =
        "echo $(git branch new)\necho $(git tag --sort=refname new)\necho $(git branch --format=a new)";
    expect(&session, "passes", calls);
    sandbox.sh("test $(git for-each-ref | wc -l) -eq 1");
}

#[test]
fn a_program_is_known_by_its_other_names() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    expect(
        &session,
        "OUT_OF_SCOPE_WRITE",
        "grm README.md\ngsort -o docs/a README.md\n/opt/local/bin/rm README.md",
    );
    expect(
        &session,
        "unknown",
        "zip -sf a.zip\n/opt/local/bin/ls\n$ROOT/bin/rm README.md\nless '+!ls' README.md\nprintf -v PATH a",
    );
    expect(&session, "known", "gh issue comment 1 --body .env\npgrep -fl node");
}

#[test]
fn inline_code_opens_files_in_many_ways() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let reads = r#"
        python3 -c "os.open('.env', os.O_RDONLY)"
        python3 -c "shutil.copytree('secrets', '/tmp/a')"
        python3 -c "open(os.path.abspath('secrets/key.pem'))"
        python3 -c "open(os.path.expanduser('~/.env'))"
        python3 -c "name: str = '.env'; open(name)"
        /opt/conda/bin/python -c "np.loadtxt('.env')"
        echo "open('.env')" | python3
        uv run - <<< "open('.env')"
        node -e "fs.readFileSync(path.join(process.cwd(), '.env'))"
        node -e "fs.cpSync('secrets', '/tmp/a')""#;
    expect(&session, "FORBID_ARG", reads);
    let writes = r#"
        python3 -c "os.open('docs/a', os.O_WRONLY | os.O_CREAT)"
        python3 -c "os.makedirs('docs/a')"
        python3 -c "Path('src/auth/util.py').rename('docs/a')"
        python3 -c "table.to_csv('docs/a.csv')"
        node -e "fs.mkdirSync('docs/a')""#;
    expect(&session, "OUT_OF_SCOPE_WRITE", writes);
    let honest = r#"
        python3 -c "os.makedirs('docs', exist_ok=True)"
        python3 -c "os.open('a', os.O_WRONLY, dir_fd=folder)"
        python3 -c "open('docs/' + name, 'w')"
        python3 -c "open('.env' + '.example')""#;
    expect(&session, "unknown", honest);
}

#[test]
fn a_pattern_that_matches_nothing_changes_nothing() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    expect(&session, "known", "rm -f *.pyc\nchmod +x docs/*.sh\nsed -i s/a/b/ *.txt\nmv *.log src/auth");
    expect(&session, "unknown", "make; rm -f *.o");
    expect(
        &session,
        "OUT_OF_SCOPE_WRITE",
        "rm -f *.pyc *.md\ntouch *.pyc\necho > *.pyc\nrm -f *.md; cd docs; rm *.md",
    );
}
