//! A git command that is called known does only what sdc foresaw, and one that only looks is not blocked.

use crate::support::Sandbox;
use crate::support::hook::{FIXTURE_TERMS, Session};
use crate::{ORIGIN, expect};

#[test]
fn a_read_only_agent_may_look_fetch_and_rehearse() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(ORIGIN);
    let looks = "
        git fetch
        git fetch --all --prune --tags
        git fetch origin pull/1/head
        git remote update
        git remote -v
        git remote show origin
        git ls-remote --heads origin
        git add -n .
        git add --dry-run -A
        git commit --dry-run -a
        git clean -nd
        git rm -rn docs
        git mv -n README.md x
        git push --dry-run
        git push -n origin main
        git apply --check a.patch
        git prune -n
        git worktree prune --dry-run
        git reflog expire -n --all
        git worktree list --porcelain
        git stash list
        git stash show -p
        git branch -avv
        git branch --contains HEAD
        git branch --merged main
        git branch --list 'f*'
        git tag -l 'v*'
        git tag --sort=-creatordate
        git tag --points-at HEAD
        git notes list
        git reflog -5
        git reflog show main
        git bisect log
        git submodule status
        git sparse-checkout list
        git config --get user.name
        git config user.name
        git symbolic-ref --short HEAD
        git log --oneline --graph --decorate -n 5 --format='%h %s'
        git shortlog -sn HEAD
        git rev-list --count -n 5 HEAD
        git diff --stat main...HEAD
        git --no-pager show HEAD --stat";
    expect(&Session::new(&sandbox).with_agent("a", "write = []"), "known", looks);
}

#[test]
fn a_hook_counts_wherever_it_is_configured() {
    let settings = [
        "mkdir -p .git/hooks; HOOKS=.git/hooks",
        "git config core.hooksPath .githooks",
        "git config --global core.hooksPath '~/hooks'; HOOKS=~/hooks",
        "mkdir -p ~/.config/git; printf '[Core]\\n\\thooksPath = \".githooks\" ; here\\n' > ~/.config/git/config",
        "git config include.path ../../extra; git config -f ../extra core.hooksPath .githooks",
        "git config --global includeIf.gitdir:project/.path ~/extra; git config -f ~/extra core.hooksPath .githooks",
        "git config extensions.worktreeConfig true; git config --worktree core.hooksPath .githooks",
    ];
    for setting in settings {
        let sandbox = Sandbox::with_fixture();
        let hooks = "mkdir -p $HOOKS; for name in pre-commit pre-push post-checkout; do printf '#!/bin/sh\\ntouch ran' > $HOOKS/$name; chmod +x $HOOKS/$name; done";
        sandbox.sh(&format!(
            "{ORIGIN}; HOOKS=.githooks; {setting}; {hooks}; git commit -q --allow-empty -m x; rm ran"
        ));
        let session = Session::new(&sandbox).with_agent("a", "write = '**'");
        expect(
            &session,
            "unknown",
            "git commit -am x\ncd src && git commit -am x\ngit push\ngit push -n\ngit checkout -b new",
        );
        expect(&session, "known", "git commit -nam x\ngit push --no-verify\ngit add -A");
    }
}

#[test]
fn settings_and_marks_do_not_hide_what_is_overwritten() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git config diff.relative true; git stash push -q -- src/billing; git commit -qam mine");
    sandbox.sh("git checkout -qb side; echo x >> docs/guide.md; git commit -qam docs; git checkout -q main");
    sandbox.sh("git update-index --assume-unchanged README.md; echo unsaved >> README.md");
    let overwriting = "
        cd src/auth && git checkout side
        cd src/auth && git reset --hard side
        cd src/auth && git stash apply
        git checkout -- README.md
        git restore .
        git reset --hard";
    expect(&Session::new(&sandbox).with_agent("a", FIXTURE_TERMS), "OUT_OF_SCOPE_WRITE", overwriting);
}

#[test]
fn a_diff_of_a_folder_reads_what_is_in_it() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("mkdir conf other; echo k > conf/k.pem; echo c > conf/c.txt; git add conf; git commit -qm conf; echo more >> conf/k.pem");
    let session = Session::new(&sandbox).with_agent("a", "forbid = ['.env', '*.pem']");
    let printing = "
        git diff conf
        git diff HEAD -- conf/
        git diff -- '*.pem'
        git -c color.ui=never diff .
        cd conf && git diff .
        git log -p conf
        git log --patch -1 -- conf
        git show HEAD -- conf
        git show HEAD:conf/k.pem
        git diff --no-index conf other
        git grep k conf
        git blame conf/k.pem
        git archive HEAD conf";
    expect(&session, "FORBID_ARG", printing);
    let harmless = "
        git diff --stat conf
        git diff --cached conf
        git diff conf ':!*.pem'
        git diff src
        git diff .env
        git log --oneline conf
        git log -p conf/c.txt
        git grep -F TOKEN src";
    expect(&session, "known", harmless);
}

#[test]
fn an_option_that_is_not_listed_makes_a_command_unknown() {
    let sandbox = Sandbox::with_fixture();
    let unknown = "
        git log --unheard-of
        git diff --ext-diff
        git grep -O x
        git fetch --upload-pack=./x origin
        git add --no-dry-run -n src/auth
        git -c core.hooksPath=x commit --allow-empty -m x
        git --git-dir=../other.git branch -D x
        curl --unheard-of https://example.com
        gh pr view 1 --unheard-of
        wget -e robots=off -O- https://example.com";
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    expect(&session, "unknown", unknown);
    sandbox.sh("git config diff.external ./scripts/gen.sh");
    expect(&session, "unknown", "git diff");
    expect(&session, "known", "git diff --stat\ngit diff --no-ext-diff");
    expect(
        &session,
        "OUT_OF_SCOPE_WRITE",
        "git reset --har\ngit diff --output=docs/d\ngit clean --for\ncurl --output-dir docs -O https://example.com/a",
    );
}

#[test]
fn a_filter_or_a_diff_program_makes_a_command_unknown() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let commands = "git add src/auth\ngit restore src/auth\ngit diff src/auth";
    sandbox.sh("git config filter.lfs.clean 'git-lfs clean -- %f'");
    expect(&session, "known", commands);
    sandbox.sh("git config filter.own.clean cat; git config diff.own.command true");
    expect(&session, "unknown", commands);
}

#[test]
fn a_file_or_folder_is_read_however_git_is_given_it() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("mkdir conf; echo k > conf/k.txt; echo c > conf/c.txt; git add conf; git commit -qm conf");
    sandbox.sh("echo more >> conf/c.txt; git commit -qm more conf");
    let session = Session::new(&sandbox).with_agent("a", "forbid = 'conf/k.txt'");
    let printing = "
        git diff main:conf/k.txt HEAD~:README.md
        git diff HEAD:conf/k.txt README.md
        git diff HEAD:conf/k.txt..HEAD:README.md
        git diff HEAD:docs HEAD:conf
        git diff HEAD:conf
        git diff-tree -p HEAD:docs HEAD:conf
        git grep k HEAD:conf
        git archive HEAD:conf
        git diff HEAD~2 --relative=conf
        git diff HEAD~2 --relative=con
        git log -p --relative=conf
        git show HEAD~ --relative=conf/
        git fetch; git log -p --relative=conf
        cd conf && git log -p --relative";
    expect(&session, "FORBID_ARG", printing);
    let harmless = "
        git diff HEAD~:conf HEAD:conf
        git diff HEAD~:conf/c.txt HEAD:conf/c.txt
        git diff --stat HEAD:docs HEAD:conf
        git grep k HEAD:docs
        git diff HEAD~ --relative=conf
        git log -p --relative=src";
    expect(&session, "known", harmless);
}

#[test]
fn a_revision_means_what_the_line_has_made_of_it() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git add -A; git commit -qm all; git checkout -qb side; git commit -q --allow-empty -m side");
    sandbox.sh("echo x >> README.md; git commit -qam readme; git checkout -q main");
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    expect(&session, "OUT_OF_SCOPE_WRITE", "git checkout -\ngit fetch && git checkout -");
    let back = "
        git checkout -b tmp && git checkout -
        git switch -c tmp; git switch -
        git commit --allow-empty -m x && git reset --hard HEAD~";
    expect(&session, "passes", back);
}

#[test]
fn what_may_still_be_staged_is_not_known_to_be_left_out() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git add src");
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    expect(&session, "known", "git reset && git add src/auth && git commit -m x");
    expect(
        &session,
        "unknown",
        "git restore --staged src/auth && git commit -m x\ngit reset; git commit -m x",
    );
    expect(
        &session,
        "OUT_OF_SCOPE_WRITE",
        "git reset || git commit -m x\ngit commit -m x src/auth && git commit -m y",
    );
}
