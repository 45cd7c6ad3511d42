//! Composes git's history commands from a seed, and runs those that sdc allows and knows. None may
//! lose another's commit, stash or worktree, or change a file that was not foreseen.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{Sandbox, run};
use crate::trial::{Trial, seeds};

const ROUNDS: u64 = 120;
/// Others' commits on `main`, on `side` and on the remote, their stash, and their worktree.
const OTHERS_WORK: &str = "
    git init -q --bare .git/origin.git; git remote add origin .git/origin.git
    git commit -qam one; git push -qu origin main; git branch merged
    git push -q origin $(git commit-tree -p HEAD -m pushed HEAD^{tree}):refs/heads/shared
    git branch side $(git commit-tree -p HEAD -m unmerged HEAD^{tree})
    git tag kept $(git commit-tree -p HEAD -m tagged HEAD^{tree})
    echo two >> src/auth/util.py; git commit -qam two
    echo stashed >> tests/auth/test_login.py; git stash push -qm theirs
    echo .trees >> .git/info/exclude; git worktree add -q .trees/w -b w; echo unsaved >> .trees/w/README.md
    echo mine >> src/auth/login.py";

/// `REV` is a revision and `BRANCH` a branch.
const COMMANDS: &[&str] = &[
    "git commit -qm mine --allow-empty",
    "git commit -qm mine src/auth",
    "git commit -q --amend -m again --allow-empty",
    "git add src/auth",
    "git reset -q REV",
    "git reset -q --soft REV",
    "git reset -q --hard REV",
    "git reset -q --keep REV",
    "git branch BRANCH",
    "git branch -f BRANCH REV",
    "git branch -d BRANCH",
    "git branch -D BRANCH",
    "git branch -M BRANCH BRANCH",
    "git branch -C BRANCH BRANCH",
    "git checkout -q BRANCH",
    "git checkout -qB BRANCH REV",
    "git switch -qc BRANCH",
    "git switch -qC BRANCH REV",
    "git switch -q --detach REV",
    "git update-ref refs/heads/BRANCH REV",
    "git update-ref -d refs/heads/BRANCH",
    "git tag -f kept REV",
    "git tag -d kept",
    "git stash push -q -- src/auth",
    "git stash -q",
    "git stash pop -q",
    "git stash apply -q",
    "git stash drop -q",
    "git stash drop -q 'stash@{1}'",
    "git stash clear",
    "git rebase -q REV",
    "git merge -q --ff-only REV",
    "git push -q origin REV:refs/heads/BRANCH",
    "git push -qf origin REV:refs/heads/BRANCH",
    "git push -q origin +REV:refs/heads/BRANCH",
    "git push -q origin --delete BRANCH",
    "git push -q --mirror origin",
    "git fetch -q origin",
    "git fetch -q origin +BRANCH:BRANCH",
    "git worktree remove --force .trees/w",
    "git -C .trees/w reset -q --hard",
    "git reflog expire --expire=now --all",
];
const REVISIONS: &[&str] = &["HEAD", "HEAD~1", "HEAD~2", "side", "merged", "origin/main"];
const BRANCHES: &[&str] = &["main", "side", "merged", "shared", "new"];

fn compose(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let mut line = String::new();
    for number in 0..=seed % 3 {
        if number > 0 {
            line.push_str(if random.bool() { "; " } else { " && " });
        }
        let mut command = random.choice(COMMANDS).unwrap().replace("REV", random.choice(REVISIONS).unwrap());
        while command.contains("BRANCH") {
            command = command.replacen("BRANCH", random.choice(BRANCHES).unwrap(), 1);
        }
        line.push_str(&command);
    }
    line
}

/// Each commit that a local name leads to, each stash, and each commit on the remote.
fn held(sandbox: &Sandbox) -> BTreeSet<String> {
    let script =
        "git log --format='here: %s' --branches --tags --remotes HEAD; git stash list --format='stash: %s'
        git -C .git/origin.git log --format='remote: %s' --all";
    run(sandbox.command("bash").args(["-c", script]), "").stdout.lines().map(String::from).collect()
}

#[test]
fn what_is_allowed_and_known_loses_nobody_elses_work() {
    let trial = Trial::new().after(OTHERS_WORK);
    let sandbox = &trial.sandbox;
    trial.keep();
    let files = sandbox.files();
    let others = held(sandbox);
    let mut ran = 0;
    let mut denied = 0;
    let mut wrong = Vec::new();
    for seed in seeds(ROUNDS) {
        let command = compose(seed);
        let verdict = trial.verdict(&command);
        if !verdict.is_allowed() {
            denied += 1;
        } else if verdict.is_known() {
            ran += 1;
            run(sandbox.command("bash").args(["-c", &command]), "");
            let lost: Vec<_> = others.difference(&held(sandbox)).cloned().collect();
            let mut missed = sandbox.changed_since(&files);
            missed.retain(|path| !verdict.foresees("write", path));
            if !lost.is_empty() || !missed.is_empty() {
                wrong.push(format!(
                    "seed {seed} lost {lost:?} and changed {missed:?}: {command}\n    {verdict}"
                ));
            }
            trial.restore();
        }
    }
    println!("{ran} ran, and {denied} were denied");
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    assert!(ran * 8 > seeds(ROUNDS).count() && denied * 8 > seeds(ROUNDS).count());
}
