//! Which files are compared, how much is kept of them, and how it is pruned.

use std::collections::BTreeSet;

use serde_json::json;

use crate::record::{changes, script};
use crate::support::Sandbox;
use crate::support::hook::Session;

fn kept_bytes(sandbox: &Sandbox) -> u64 {
    let files = walkdir::WalkDir::new(&sandbox.state).into_iter().flatten();
    files.filter(|file| file.file_type().is_file()).map(|file| file.metadata().unwrap().len()).sum()
}

/// Bytes that do not compress.
fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[test]
fn exactly_the_files_that_git_does_not_ignore_are_breaches() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write(
        ".gitignore",
        "*.{o,tmp}\n*.log\n!keep.log\n/top\ngen/\ncache/*\n!cache/in\n\\#odd\n**/deep/x\ntrail  \r\nbuild/\n",
    );
    sandbox.write("docs/.gitignore", "!*.log\n*.txt\n");
    sandbox.write("../mine", "*.mine\n");
    sandbox.sh("echo '*.local' >> .git/info/exclude; git config core.excludesFile $PWD/../mine");
    sandbox
        .sh("mkdir gen build; touch tracked.log gen/tracked build/tracked; git add -f tracked.log gen build");
    let names = "a.o a.tmp a.{o,tmp} a.log keep.log top docs/top gen/new gen/tracked docs/gen/a cache/a cache/in \
        #odd a/deep/x a/deep/y trail docs/a.log docs/a.txt a.txt a.mine a.local tracked.log build/new \
        build/tracked own-cache/a own-cache/b/c .mypy_cache/3/a.json";
    let session = Session::new(&sandbox).with_agent("a", "write = []");
    let status = || -> BTreeSet<String> {
        sandbox.sh("git status --porcelain -z -uall").split_terminator('\0').map(String::from).collect()
    };

    let before = status();
    let call = script(&session, "a");
    sandbox.write("own-cache/.gitignore", "*\n");
    sandbox.write(".mypy_cache/.gitignore", "*\n");
    for name in names.split(' ') {
        sandbox.write(name, "new\n");
    }
    call.finish(json!({}));

    let mut expected: Vec<_> =
        status().difference(&before).map(|line| format!("a {} observed breach", &line[3..])).collect();
    expected.sort();
    assert!(expected.len() > 10 && expected.contains(&"a tracked.log observed breach".into()));
    assert_eq!(changes(&session), expected);
}

#[test]
fn what_a_commit_holds_is_not_copied_and_can_still_be_restored() {
    let sandbox = Sandbox::with_fixture();
    for number in 0..8 {
        sandbox.write(format!("assets/{number}"), noise(number, 300_000));
    }
    sandbox.write("crlf.txt", "a\r\nb\r\n");
    sandbox.sh(
        "echo '*.txt text' > .gitattributes; git add assets crlf.txt .gitattributes; git commit -qm assets",
    );
    sandbox.write("staged", "in the index alone\n");
    sandbox.sh("git add staged");
    sandbox.write("untracked", "the same line\n".repeat(50_000));
    let before = sandbox.files();

    let session = Session::new(&sandbox).with_agent("a", "");
    let call = script(&session, "a");
    sandbox.sh("git rm -qf staged; git gc -q --prune=now; rm -r assets untracked crlf.txt");
    call.finish(json!({}));
    assert!(kept_bytes(&sandbox) < 100_000, "{} bytes", kept_bytes(&sandbox));
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.changed_since(&before), [""; 0]);
}

#[test]
fn many_edits_of_a_large_file_keep_little_more_than_the_file() {
    let sandbox = Sandbox::with_fixture();
    let original: String = noise(1, 50_000).chunks(25).map(|line| hex::encode(line) + "\n").collect();
    sandbox.write("large", &original);
    let session = Session::new(&sandbox).with_agent("a", "");
    for old in original.lines().step_by(50) {
        let input = json!({"file_path": sandbox.path("large"), "old_string": old, "new_string": &old[2..]});
        let call = session.start("a", "Edit", input);
        sandbox.write("large", sandbox.read("large").replace(old, &old[2..]));
        call.finish(json!({}));
    }
    // Whole copies of the 41 versions would be 4 MB.
    assert!(kept_bytes(&sandbox) < 400_000, "{} bytes", kept_bytes(&sandbox));
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("large"), original);
}

#[test]
fn a_secret_that_one_session_withheld_is_not_copied_by_another() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("token", "made-up-first");
    Session::new(&sandbox).with_agent("a", "forbid = 'token'").run("a", "make build");
    let mut other = Session::new(&sandbox);
    other.id = "s2".into();
    let call = script(&other, "main");
    sandbox.write("token", "made-up-second");
    call.finish(json!({}));
    assert_eq!(changes(&other), ["main token observed"]);
    assert_eq!(sandbox.sh("grep -rl 'made-up-[fs]' $SDC_HOME || true"), "");
}

#[test]
fn pruning_drops_the_old_sessions_content_and_leaves_the_rest_revertible() {
    let sandbox = Sandbox::with_fixture();
    let first = hex::encode(noise(1, 5000)) + "\n";
    let old = Session::new(&sandbox).with_agent("a", "");
    old.write("a", "shared", &first);
    old.write("a", "brief", "only the old session had this");
    old.write("a", "brief", "then this");
    old.send("SessionEnd", "main", json!({}));
    sandbox.sh(&format!("touch -t 202001010000 {}/audit.jsonl", old.folder().display()));

    let mut recent = Session::new(&sandbox);
    recent.id = "s2".into();
    let recent = recent.with_agent("b", "");
    // This is stored as a change to the old session's version, and the next as a change to this.
    recent.write("b", "shared", &format!("{first}second\n"));
    recent.write("b", "shared", &format!("{first}second\nthird\n"));
    recent.run("b", "./scripts/gen.sh");
    let holds = |text: &str| !sandbox.sh(&format!("grep -rl '{text}' $SDC_HOME || true")).is_empty();

    // While a session runs, a hook may be about to refer to anything that was used lately.
    let before = kept_bytes(&sandbox);
    sandbox.sdc(&["prune", "--older-than", "0s", "--dry-run"]).ok().says("Would remove 1 session");
    assert_eq!(kept_bytes(&sandbox), before);
    sandbox.sdc(&["prune", "--older-than", "0s"]).ok().says("Removed 1 session");
    assert!(holds("only the old session"));
    sandbox.sh("touch -t 202001010000 $SDC_HOME/projects/*/history/kept/*");
    sandbox.sdc(&["prune", "--older-than", "0s"]).ok();
    assert!(!holds("only the old session"));

    sandbox.sdc(&["revert", "b"]).ok();
    assert_eq!([sandbox.read("shared"), sandbox.read("docs/guide.md")], [first, "# Guide\n".into()]);
    recent.send("SessionEnd", "main", json!({}));
    sandbox.sdc(&["prune", "--older-than", "0s"]).ok();
    assert_eq!(sandbox.sh("find $SDC_HOME/projects/*/history -type f -size +0"), "");
}
