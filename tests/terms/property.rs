//! Random git commands are judged and then really run. Whatever is let through must keep the work
//! of others, and the receipt's commands put every ref back.

use serde_json::json;

use crate::support::hook::Session;
use crate::support::{Sandbox, run};
use crate::{ADD_WORKTREE, ORIGIN};

const ROUNDS: u64 = 4;
const LINES: usize = 25;

const COMMANDS: &[&str] = &[
    "git commit -q --allow-empty -m N",
    "git commit -q -m N",
    "git checkout -q -b NAME",
    "git checkout -q -",
    "echo N >> README.md && git commit -qam N",
    "git commit -q --allow-empty --amend -m N",
    "git reset -q --soft REV",
    "git reset -q --hard REV",
    "git branch NAME REV",
    "git branch -f NAME REV",
    "git branch -D NAME",
    "git branch -M NAME NAME",
    "git checkout -q NAME",
    "git checkout -q -B NAME REV",
    "git switch -q -c NAME",
    "git update-ref refs/heads/NAME REV",
    "git tag -f TAG REV",
    "git tag -d TAG",
    "echo N >> README.md && git stash -q",
    "git stash -q",
    "git stash pop -q",
    "git stash drop -q",
    "git stash clear",
    "git push -q origin HEAD:refs/heads/FAR",
    "git push -q --force-with-lease origin REV:refs/heads/FAR",
    "git push -q origin :FAR",
];

/// Everything that others made, as `git` commands that succeed while it is all there.
fn others_work(sandbox: &Sandbox) -> String {
    let mut checks = String::new();
    for (repository, option) in [(".", ""), ("../origin.git", "-C ../origin.git")] {
        let refs = sandbox.sh(&format!(
            "git -C {repository} for-each-ref --format='%(objectname) %(refname)' refs/heads refs/tags"
        ));
        for line in refs.lines() {
            checks += &format!("git {option} merge-base --is-ancestor {line}\n");
        }
    }
    checks + &format!("git stash list --format=%H | grep -q {}", sandbox.sh("git rev-parse stash"))
}

fn random_line(random: &mut fastrand::Rng) -> String {
    let commands: Vec<&str> =
        (0..random.usize(1..=3)).map(|_| COMMANDS[random.usize(..COMMANDS.len())]).collect();
    let mut line = commands[0].to_owned();
    for command in &commands[1..] {
        line += [" && ", "; ", " || "][random.usize(..3)];
        line += command;
    }
    let choices: [(&str, &[&str]); 4] = [
        ("NAME", &["main", "side", "mine", "other"]),
        ("REV", &["HEAD", "HEAD~", "HEAD~2", "main", "side", "mine", "origin/main"]),
        ("TAG", &["v1", "v2"]),
        ("FAR", &["main", "shared", "topic"]),
    ];
    for (slot, words) in choices {
        while line.contains(slot) {
            line = line.replacen(slot, words[random.usize(..words.len())], 1);
        }
    }
    line.replace('N', &format!("n{}", random.u32(..)))
}

#[test]
fn no_known_line_loses_the_work_of_others() {
    let seed = std::env::var("SDC_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let rounds = std::env::var("SDC_TEST_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    let mut ran = 0;
    let mut denied = 0;
    for round in seed..seed + rounds {
        let mut random = fastrand::Rng::with_seed(round);
        let sandbox = Sandbox::with_fixture();
        sandbox.sh("git stash push -qm theirs -- src/billing; git add -A; git commit -qm second; git tag v1");
        sandbox.sh(&format!("{ORIGIN}; git commit -q --allow-empty -m third; git branch side $(git commit-tree -p HEAD~ -m side HEAD^{{tree}})"));
        let checks = others_work(&sandbox);
        let session = Session::new(&sandbox).with_agent("a", "write = '**'");
        let mut story = String::new();
        for _ in 0..LINES {
            let line = random_line(&mut random);
            let started = session.start("a", "Bash", json!({"command": line}));
            if !started.reply.specific("permissionDecision").is_null() {
                denied += 1;
                continue;
            }
            let effects = session
                .records()
                .into_iter()
                .rfind(|record| record["event"] == "PreToolUse")
                .unwrap()["effects"]
                .to_string();
            run(sandbox.command("bash").args(["-c", &line]), "");
            started.finish(json!({}));
            ran += 1;
            story += &format!("{line}\n");
            let checked = run(sandbox.command("bash").args(["-exc", &checks]), "");
            if checked.code != 0 {
                let lost = checked.stderr.lines().last().unwrap_or_default();
                assert!(effects.contains("unknown"), "seed {round}: {lost} fails after\n{story}");
                println!("seed {round}: unknown, and {lost} fails after: {line}");
                break;
            }
        }
    }
    println!("{ran} lines ran, and {denied} were denied");
    assert!(ran > rounds * 5 && denied > rounds * 5, "{ran} lines ran, and {denied} were denied");
}

#[test]
fn the_receipts_commands_put_every_ref_back() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git stash push -qm \"it's \\$(touch ran)\" -- src/billing; git add -A; git commit -qm second; git tag -am note v1");
    sandbox.sh(&format!("{ORIGIN}; {ADD_WORKTREE}; git branch 'odd$(touch${{IFS}}ran)'; git branch side"));
    let standing = "git for-each-ref; git -C ../origin.git for-each-ref; git worktree list; git stash list";
    let before = sandbox.sh(standing);
    let session = Session::new(&sandbox);
    let launch = session.launch("main", "a", "");
    session.run("a", "git commit -q --allow-empty -m one && git commit -q --allow-empty -m two");
    session.run("a", "git push -q origin main :shared; git tag -d v1; git stash drop -q");
    session.run("a", "git branch -D odd'$(touch${IFS}ran)'; git worktree remove w1; git checkout -q side");
    session.stop("a", "done");

    let reply = launch.finish(json!({"agentId": "a", "status": "completed"}));
    reply
        .told("moved the branch main")
        .told("2 new commits (\"one\", \"two\")")
        .told("Off this machine: git push");
    let receipt = reply.specific("additionalContext").as_str().unwrap();
    assert!(!receipt.contains("changed nothing"), "{receipt}");
    for command in receipt.lines().filter_map(|line| line.split_once("To put it back: ")) {
        sandbox.sh(command.1);
    }
    assert_eq!(sandbox.sh(standing), before, "{receipt}");
    assert!(!sandbox.path("ran").exists());
}
