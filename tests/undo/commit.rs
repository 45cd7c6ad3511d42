use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::{changed_lines, edit, launch, repository, session_of};

fn hook(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write(format!(".git/hooks/{name}"), format!("#!/bin/sh\n{body}\n"));
    sandbox.sh(&format!("chmod +x .git/hooks/{name}"));
}

/// All that a commit which was not made must leave as it was.
fn git_state(sandbox: &Sandbox) -> String {
    sandbox.sh("git for-each-ref; git symbolic-ref HEAD; git ls-files -s; git worktree list; ls .git | grep -E 'lock|sdc' || true")
}

#[test]
fn only_its_lines_are_committed_and_what_was_staged_stays_staged() {
    let sandbox = repository("seq 9 > shared; echo 1 > mine");
    sandbox.sh("echo staged >> shared; echo 2 > mine; git add -A; echo unstaged >> shared");
    let session = session_of(&sandbox, &["b"]);
    launch(&session, "a", "# Spell $(two) out", "write = '*'");
    edit(&session, "a", "shared", "2", "two");
    edit(&session, "b", "shared", "3", "three");
    session.write("a", "new", "new\n");
    let files = sandbox.files();

    sandbox.sdc(&["commit", "a", "--dry-run"]).ok().says("changed  shared  +1 -1");
    sandbox.sdc(&["commit", "a"]).ok().says("Committed 2 files");
    assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["+new", "-2", "+two"]);
    assert_eq!(changed_lines(&sandbox.sh("git diff --cached")), ["-1", "+2", "+staged"]);
    assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-3", "+three", "+unstaged"]);
    assert_eq!(sandbox.files(), files);
    let contract = sandbox.audited("a")["contract_id"].as_str().unwrap().to_owned();
    assert_eq!(
        sandbox.sh("git log -2 --format='%s|%(trailers:key=Sdc-Contract,valueonly,separator=)'"),
        format!("# Spell $(two) out|{contract}\nstart|\n")
    );
    sandbox.sdc(&["commit", "a"]).exits(1).says("no lines that HEAD lacks");
}

#[test]
fn lines_that_need_anothers_are_not_committed_before_those() {
    let sandbox = repository("echo 1 > untouched");
    sandbox.write("untracked", "mine\n");
    let session = session_of(&sandbox, &["a", "b", "c"]);
    session.write("a", "file", "1\n");
    session.write("b", "file", "1\n2\n");
    session.write("b", "own", "1\n");
    session.write("c", "untracked", "mine\nc's\n");
    let before = git_state(&sandbox);
    sandbox.sdc(&["commit", "b"]).exits(1).says("cannot stand without those of agent a (task of a)");
    sandbox.sdc(&["commit", "c"]).exits(1).says("lines that HEAD does not have");
    assert_eq!(git_state(&sandbox), before);
    sandbox.sdc(&["commit", "a", "-m", "-first"]).ok();
    sandbox.sdc(&["commit", "b"]).ok();
    assert_eq!(
        sandbox.sh("git status --short; git log --format=%s"),
        "?? untracked\ntask of b\n-first\nstart\n"
    );
}

#[test]
fn hooks_and_signing_apply_on_head_and_on_a_new_branch() {
    for (flags, target) in [(&[][..], "main"), (&["--branch", "topic"], "topic")] {
        let sandbox = repository("echo 1 > file");
        session_of(&sandbox, &["a"]).write("a", "file", "2\n");
        let commit = || sandbox.sdc(&[&["commit", "a"], flags].concat());
        let before = git_state(&sandbox);
        hook(&sandbox, "pre-commit", "git diff --cached; echo not today; exit 1");
        commit().exits(1).says("+2\nnot today");
        assert_eq!(git_state(&sandbox), before);

        hook(&sandbox, "pre-commit", "test -f file");
        hook(&sandbox, "commit-msg", "echo \"Branch: $(git branch --show-current)\" >> \"$1\"");
        hook(
            &sandbox,
            "signer",
            "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo made-up-signature",
        );
        sandbox.sh("git config commit.gpgSign true; git config gpg.program \"$PWD/.git/hooks/signer\"");
        commit().ok();
        let made = sandbox.sh(&format!("git cat-file commit {target}"));
        assert!(
            made.contains("gpgsig made-up-signature") && made.contains(&format!("Branch: {target}")),
            "{made}"
        );
        assert_eq!(sandbox.sh(&format!("git show {target}:file")), "2\n");
        if target == "topic" {
            commit().exits(2).says("already exists");
            sandbox.sh("git branch -qD topic");
            assert_eq!(git_state(&sandbox), before);
        }
    }
}

#[test]
fn a_hook_that_changes_the_commit_is_reported() {
    let sandbox = repository("echo 1 > file");
    session_of(&sandbox, &["a"]).write("a", "file", "2\n");
    hook(&sandbox, "pre-commit", "echo 1 > stamp; git add stamp");
    sandbox.sdc(&["commit", "a"]).ok().says("A hook changed stamp");
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn breaches_and_inferred_changes_come_first_and_ignored_files_stay_out() {
    let sandbox =
        repository("mkdir src; echo 'echo 1 > z; echo 1 > src/y' > work.sh; echo '*.log' > .gitignore");
    let session = Session::new(&sandbox).with_agent("a", "write = 'src'");
    session.write("a", "src/a", "1\n");
    session.write("a", "src/a.log", "1\n");
    session.run("a", "sh work.sh");
    let printed = sandbox.sdc(&["commit", "a"]).ok().stdout;
    let plan = "BREACH   z  +1 -0, inferred\ninferred src/y  +1 -0\nchanged  src/a  +1 -0\nleft out src/a.log: git ignores it\n";
    assert!(printed.starts_with(plan), "{printed}");
}

#[test]
fn it_makes_a_first_commit_and_never_concludes_a_merge() {
    let sandbox = repository("");
    sandbox.sh("git checkout -q --orphan fresh");
    let session = session_of(&sandbox, &["a", "b"]);
    session.write("a", "one", "1\n");
    session.write("b", "two", "1\n");
    sandbox.sdc(&["commit", "a"]).ok();
    assert_eq!(sandbox.sh("git ls-tree --name-only HEAD; git status --short"), "one\n?? two\n");
    sandbox.sh("touch .git/index.lock");
    sandbox.sdc(&["commit", "b"]).exits(2).says("another git command");
    sandbox.sh("rm .git/index.lock; git merge -q --no-commit --allow-unrelated-histories main");
    sandbox.sdc(&["commit", "b"]).exits(2).says("a merge is under way");
}

#[test]
fn what_the_user_threw_away_is_committed_only_on_a_new_branch() {
    let sandbox = repository("seq 20 > partly; seq 3 > discarded");
    let session = session_of(&sandbox, &["a"]);
    session.write("a", "scratch", "1\n");
    session.write("a", "scratch", "2\n");
    edit(&session, "a", "discarded", "2", "two");
    for (old, new) in [("2\n", "two\n"), ("5\n", "fvie\n"), ("9\n", "nine\n")] {
        edit(&session, "a", "partly", old, new);
    }
    sandbox.sh("rm scratch; git checkout -q discarded");
    sandbox.write("partly", sandbox.read("partly").replace("two", "2").replace("fvie", "five") + "staged\n");
    sandbox.sh("git show :partly > ../staged; echo staged >> ../staged");
    sandbox.sh("git update-index --cacheinfo 100644,$(git hash-object -w ../staged),partly");

    sandbox.sdc(&["commit", "a", "--branch", "all"]).ok().says("Committed 3 files");
    let made =
        sandbox.sdc(&["commit", "a"]).ok().says("left out scratch: its change is no longer in the file");
    made.says("left out discarded").says("left out partly: a part of its change");
    assert_eq!(changed_lines(&sandbox.sh("git show --format=")), ["-5", "+fvie", "-9", "+nine"]);
    assert_eq!(changed_lines(&sandbox.sh("git diff --cached")), ["+staged"]);
    assert_eq!(changed_lines(&sandbox.sh("git diff")), ["-fvie", "+five"]);
}

#[test]
fn a_hooks_change_neither_replaces_what_was_staged_nor_is_staged_in_reverse() {
    let sandbox = repository("seq 9 > file; echo 1 > mine");
    sandbox.sh("echo staged >> file; echo staged > mine; git add -A; echo unstaged > mine");
    edit(&session_of(&sandbox, &["a"]), "a", "file", "2", "two");
    hook(&sandbox, "pre-commit", "sed -i.bak s/two/TWO/ file; rm file.bak; git add -u");
    sandbox.sdc(&["commit", "a"]).ok().says("A hook changed mine");
    assert_eq!(changed_lines(&sandbox.sh("git diff --cached")), ["-unstaged", "+staged"]);
}

#[test]
fn a_deletion_by_someone_else_is_not_committed_to_make_room() {
    for (deleted, written) in [("rm -r folder", "folder"), ("rm file", "file/new")] {
        let sandbox = repository("mkdir folder; echo 1 > folder/mine; echo 1 > folder.txt; echo 1 > file");
        sandbox.sh(deleted);
        session_of(&sandbox, &["a"]).write("a", written, "new\n");
        sandbox.sdc(&["commit", "a"]).exits(1).says("in its way, which someone else deleted");
        sandbox.sh("git commit -qam deleted");
        sandbox.sdc(&["commit", "a"]).ok();
    }
}

#[test]
fn trailers_in_the_users_message_stay_trailers() {
    let sandbox = repository("");
    session_of(&sandbox, &["a"]).write("a", "file", "1\n");
    sandbox.sdc(&["commit", "a", "-m", "fix: a file\n\nRefs: #1"]).ok();
    assert!(
        sandbox
            .sh("git log -1 --format='%s|%(trailers)'")
            .starts_with("fix: a file|Refs: #1\nSdc-Agent: a\n")
    );
}
