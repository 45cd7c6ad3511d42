//! The term `history`: an agent drops or rewrites only what it made.

use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::{ADD_WORKTREE, ORIGIN, WORKTREE, expect, in_worktree};

const ALL: &str = "write = '**'";

/// A clean checkout with others' commits, a branch, a tag, a stash, a worktree and a remote.
fn shared_repository() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox
        .sh("git stash push -qm theirs -- src/billing/pay.py; git add -A; git commit -qm second; git tag v1");
    sandbox.sh(&format!("{ORIGIN}; {ADD_WORKTREE}; git commit -q --allow-empty -m third"));
    sandbox.sh("git branch side $(git commit-tree -p HEAD~2 -m unmerged HEAD^{tree}); git config alias.undo 'reset HEAD~'");
    sandbox
}

const DESTRUCTIVE: &str = "
    git reset HEAD~
    git reset --soft @^
    git -C src reset --hard origin/main
    git --git-dir=.git reset --keep v1
    git undo
    git commit --amend --no-edit
    git commit --allow-empty -m mine && git reset HEAD~2
    git rebase -i HEAD~2
    git rebase side
    git filter-branch -f HEAD
    git branch -D side
    git branch --delete --force side
    git branch -f side HEAD
    git branch -M side other
    git checkout -B side
    git switch -C side
    git update-ref -d refs/heads/side
    git update-ref refs/heads/main HEAD~
    git fetch . +main:side
    git tag -d v1
    git tag -f v1
    git fetch --prune --prune-tags
    git stash drop
    git stash pop
    git stash clear
    git stash drop 'stash@{0}'
    git stash; git stash pop
    git update-ref -d refs/stash
    git reflog expire --expire=now --all
    git reflog delete 'HEAD@{1}'
    git gc --prune=now
    git push -f origin side:main
    git push origin +side:shared
    git push --force-with-lease origin HEAD~2:main
    git push origin :shared
    git push --delete origin shared
    git push --mirror
    git worktree remove --force .claude/worktrees/w1
    git worktree remove w1
    git reset $(git rev-parse HEAD~)
    git reset --soft \"$(git merge-base HEAD side)\"
    git branch | grep side | xargs git branch -D
    git for-each-ref --format='%(refname:short)' refs/heads/side | xargs git branch -D
    git tag -d $(git tag)
    git push -f origin side:$(git branch --show-current)
    bash -c 'cd src && git branch -D side'";

#[test]
fn the_work_of_others_is_not_dropped() {
    let sandbox = shared_repository();
    expect(&Session::new(&sandbox).with_agent("a", ALL), "HISTORY", DESTRUCTIVE);
}

#[test]
fn the_rule_is_lifted_by_any_and_needs_a_write_term() {
    for terms in ["write = '**'\nhistory = 'any'", "forbid = '.env'"] {
        let sandbox = shared_repository();
        expect(&Session::new(&sandbox).with_agent("a", terms), "passes", DESTRUCTIVE);
    }
}

#[test]
fn a_child_cannot_lift_it_for_its_parent() {
    let sandbox = shared_repository();
    let session = Session::new(&sandbox).with_agent("parent", ALL);
    session.launch("parent", "a", "write = '**'\nhistory = 'any'").reply.passed();
    session.bash("a", "git reset HEAD~").denied("third").denied("inherited from a parent");
}

#[test]
fn what_drops_nothing_passes() {
    let sandbox = shared_repository();
    let harmless = "
        git reset
        git reset --hard HEAD
        git reset HEAD~ -- README.md
        git commit --allow-empty -m a && git commit --amend --allow-empty -m b && git reset --soft HEAD~
        git branch mine && git branch -D mine
        git checkout -b mine && git checkout main && git branch -d mine
        echo x >> README.md && git stash && git stash pop
        git stash apply
        git rebase origin/main
        git revert --no-edit HEAD
        git merge side
        git push origin main
        git push --force-with-lease origin main
        git push -u origin HEAD:topic
        git gc
        git tag v2";
    expect(&Session::new(&sandbox).with_agent("a", ALL), "passes", harmless);
}

#[test]
fn an_agent_drops_its_own_work_and_its_childrens() {
    let sandbox = shared_repository();
    let session = Session::new(&sandbox).with_agent("a", ALL).with_agent("b", ALL);
    session.launch("a", "child", "").reply.passed();
    session.run("a", "git commit -q --allow-empty -m 'mine,  spaced' && git branch scratch && git tag t");
    session.run("child", "git commit -q --allow-empty -F - <<'END'\nthe child's\n\nbody\nEND");
    session.run("a", "git push -q origin HEAD:topic");
    session.run("a", "git worktree add -q ../tmp/extra");
    session.run("a", "echo x >> README.md; git stash -q");
    let own = "
        git reset HEAD~2
        git commit --amend -m better
        git rebase -i HEAD~2
        git branch -D scratch
        git tag -d t
        git stash pop
        git push -f origin HEAD~:topic
        git push origin :topic
        git worktree remove ../tmp/extra
        git branch -D extra";
    expect(&session, "passes", own);
    expect(&session, "HISTORY", "git reset HEAD~3\ngit stash drop 'stash@{1}'\ngit stash clear");
    session.bash("child", "git reset HEAD~").passed();
    session.bash("child", "git reset HEAD~2").denied("mine,");
    session.bash("b", "git reset HEAD~").denied("the child's");
    session.bash("b", "git branch -D scratch").denied("the branch scratch");
}

#[test]
fn a_commit_of_the_users_on_an_agents_branch_keeps_it() {
    let sandbox = shared_repository();
    let session = Session::new(&sandbox).with_agent("a", ALL);
    session.run("a", "git checkout -qb mine");
    sandbox.sh("git commit -q --allow-empty -m 'by hand'; git checkout -q main");
    session.bash("a", "git branch -D mine").denied("by hand");
    session.run("a", "git branch copy mine");
    session.bash("a", "git commit --allow-empty -m x && git branch -D mine").passed();
    session.bash("a", "git branch -D mine copy").denied("by hand");
}

#[test]
fn an_agent_undoes_its_own_merge() {
    let sandbox = shared_repository();
    let session = Session::new(&sandbox).with_agent("a", ALL);
    session.run("a", "git merge -q --no-edit side");
    session.bash("a", "git reset --hard HEAD~").passed();
    sandbox.sh("git branch -q -d side");
    session.bash("a", "git reset --hard HEAD~").denied("unmerged");
}

#[test]
fn a_commit_that_a_script_may_have_made_is_asked_about() {
    let sandbox = shared_repository();
    sandbox.write("release.sh", "git commit -q --allow-empty -m release");
    let session = Session::new(&sandbox).with_agent("a", ALL);
    session.run("a", "cat release.sh | sh");
    expect(&session, "ask", "git reset HEAD~");
}

#[test]
fn the_branch_is_not_switched_under_a_running_agent() {
    let sandbox = shared_repository();
    let session = Session::new(&sandbox).with_agent("a", ALL).with_agent("b", "write = []");
    session.send("SubagentStart", "b", serde_json::json!({}));
    let switches =
        "git checkout side\ngit switch -c new\ngit checkout --detach\ngit bisect start\ngh pr checkout 1";
    expect(&session, "HISTORY", switches);
    expect(
        &session,
        "passes",
        "git checkout main\ngit checkout -- README.md\ngit checkout side -- README.md",
    );
    session.stop("b", "done");
    expect(&session, "passes", switches);

    let mut other = Session::new(&sandbox);
    other.id = "s2".into();
    other.launch("main", "c", "").reply.passed();
    other.bash("c", "ls").passed();
    session.bash("a", "git checkout side").denied("agent c");
}

#[test]
fn an_agent_in_a_worktree_has_that_branch_to_itself() {
    let sandbox = shared_repository();
    let session = in_worktree(&sandbox, ALL);
    expect(&session, "passes", "git reset --hard HEAD~\ngit checkout -b other\ngit rebase main");
    expect(&session, "HISTORY", "git branch -f main HEAD\ngit stash pop");
    expect(
        &session,
        "OUT_OF_SCOPE_WRITE",
        "git -C $ROOT checkout -b other\ngit -C $ROOT commit --allow-empty -m x",
    );
    assert!(sandbox.path(WORKTREE).is_dir());
}

#[test]
fn gits_own_files_are_no_way_around() {
    let sandbox = shared_repository();
    let direct = "rm .git/refs/heads/side\nrm -rf .git/logs\necho > .git/packed-refs\nrm -rf .git";
    let session = Session::new(&sandbox).with_agent("a", ALL);
    expect(&session, "PROTECTED", direct);
    expect(&session, "known", "rm -f .git/index.lock");
}

#[test]
fn a_command_that_failed_has_changed_nothing() {
    let sandbox = shared_repository();
    let session = Session::new(&sandbox).with_agent("a", ALL);
    let proven = "
        git commit -m x || git commit --amend -m x
        git commit --allow-empty -m x || git commit --amend -m x
        if ! git commit --allow-empty -m x; then git reset HEAD~; fi
        git commit -m x; git reset --soft HEAD~1
        git commit -am x 2>&1 | tail -1; git commit --amend -m x
        git commit -m x || true; git reset HEAD~
        git checkout -b side || git checkout -B side
        git switch -c side || git switch -C side
        git checkout -b side; git commit --allow-empty -m x && git checkout side && git reset HEAD~
        git branch mine || git branch -D side
        git worktree add .claude/worktrees/w1; git worktree remove w1
        test -f a && X=1; git commit --allow-empty -m x && git reset HEAD~2
        echo x >> README.md; git stash || git stash drop";
    expect(&session, "HISTORY", proven);
    let in_doubt = "
        git commit --allow-empty -m x; git reset --soft HEAD~1
        git add README.md; git commit -m x; git commit --amend -m y
        test -f a && git commit --allow-empty -m x; git commit --amend -m y
        git commit --allow-empty -m x | cat && git reset HEAD~
        git checkout -b mine; git reset --soft HEAD~
        touch new && git stash && git stash pop
        echo x >> README.md; git stash; make; git stash pop";
    expect(&session, "unknown", in_doubt);
    let sure = "
        git commit -m x && git commit --amend -m y
        git commit --allow-empty -m x >/dev/null && ls && git reset --soft HEAD~
        git commit --allow-empty -m x || exit 1; git commit --amend -m y
        (git commit --allow-empty -m x) && git commit --amend -m y
        git checkout -b mine; git add -A; git commit -m x; git commit --allow-empty -m y
        git checkout -b mine || git checkout -B mine";
    expect(&session, "known", sure);
}
