//! Agents of two sessions and a person work on the same files in a seeded random order.
//!
//! Every change adds one line that names its maker, so the truth can be read off any version of a file.
//! `SDC_MODEL_SEEDS=0..200` tries more orders.

mod worker;
mod world;

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::record::{text, who};
use crate::support::Sandbox;
#[cfg(target_os = "linux")]
use crate::support::supervisor::needs_a_supervisor;
use world::{FILES, Prefix, World, may_write};

const STEPS: usize = 70;

fn seeds() -> std::ops::Range<u64> {
    let Ok(given) = std::env::var("SDC_MODEL_SEEDS") else { return 0..3 };
    let (first, end) = given.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn with_no_prefix() {
    seeds().for_each(|seed| play(seed, Prefix::None));
}

#[test]
fn with_a_prefix_that_only_times() {
    seeds().for_each(|seed| play(seed + 1000, Prefix::Times));
}

#[test]
#[cfg(target_os = "linux")]
fn with_the_witness() {
    needs_a_supervisor!();
    seeds().for_each(|seed| play(seed + 2000, Prefix::Witnesses));
}

fn play(seed: u64, prefix: Prefix) {
    let sandbox = Sandbox::new();
    let mut world = World::new(&sandbox, seed, prefix);
    for _ in 0..STEPS {
        world.step();
    }
    world.finish();
    let logged = logged(&world);
    no_proven_change_is_misattributed(&world, &logged);
    every_breach_fails_strict(&world, &logged);
    no_unasked_revert_loses_anothers_line(&world);
}

/// A change in either session's log.
struct Logged {
    who: String,
    path: String,
    source: String,
    is_breach: bool,
    change: Value,
}

fn logged(world: &World) -> Vec<Logged> {
    let mut all = Vec::new();
    for record in world.sessions.iter().flat_map(|session| session.records()) {
        for change in record["changes"].as_array().into_iter().flatten() {
            all.push(Logged {
                who: who(&record),
                path: text(&change["path"]).into(),
                source: text(&change["source"]).into(),
                is_breach: !change["breach"].is_null(),
                change: change.clone(),
            });
        }
    }
    all
}

/// The lines of a file before and after a change. A write in place empties the file first, and either
/// half of it stands for the whole.
fn ends<'w>(world: &'w World, path: &str, change: &Value) -> [BTreeSet<&'w str>; 2] {
    let versions = &world.versions[path];
    let [before, after] = ["before", "after"].map(|side| {
        let is_it = |content: &str| hex::encode(Sha256::digest(content)) == text(&change[side]["sha256"]);
        let found = versions.iter().position(|content| is_it(content));
        assert!(found.is_some() || is_it(""), "{path} never was as in {change}");
        found
    });
    let before = before.unwrap_or_else(|| after.unwrap() - 1);
    [before, after.unwrap_or(before + 1)].map(|at| versions[at].lines().collect())
}

fn no_proven_change_is_misattributed(world: &World, logged: &[Logged]) {
    let mut proven = BTreeSet::new();
    for Logged { who, path, change, is_breach, .. } in
        logged.iter().filter(|it| ["tool", "kernel"].contains(&&*it.source))
    {
        let [before, after] = ends(world, path, change);
        assert!(before.is_subset(&after), "{who} is said to have removed a line of {path}");
        for line in after.difference(&before) {
            assert_eq!(maker(line), who, "`{line}` in {path}");
            proven.insert(*line);
        }
        assert_eq!(*is_breach, !may_write(who, path), "{who} in {path}");
    }
    // Proving nothing would pass the checks above.
    for line in &world.provable {
        assert!(proven.contains(line.as_str()), "`{line}` is not proven to be its maker's");
    }
    assert!(!world.provable.is_empty());
}

fn every_breach_fails_strict(world: &World, logged: &[Logged]) {
    for line in &world.unallowed {
        let adds_it = |logged: &&Logged| {
            let [before, after] = ends(world, &logged.path, &logged.change);
            after.contains(line.as_str()) && !before.contains(line.as_str())
        };
        let flagged = logged.iter().filter(|logged| logged.is_breach).find(adds_it);
        let suspects = &flagged.unwrap_or_else(|| panic!("`{line}` is no breach")).who;
        let mut names = suspects.split('|').map(|name| name.rsplit('/').next().unwrap());
        assert!(names.any(|name| name == maker(line)), "`{line}` is put down to {suspects}");
    }
    if !world.unallowed.is_empty() {
        world.sandbox.sdc(&["audit", "--all", "--strict"]).exits(1);
    }
}

fn no_unasked_revert_loses_anothers_line(world: &World) {
    let lines = || -> BTreeSet<String> {
        FILES
            .iter()
            .flat_map(|path| world.sandbox.read(path).lines().map(String::from).collect::<Vec<_>>())
            .collect()
    };
    for agent in &world.all_agents {
        let reply = world.sessions[0].bash("main", &format!("sdc revert {agent}"));
        if reply.specific("permissionDecision") == "ask" {
            continue;
        }
        let before = lines();
        let ran = world.sandbox.sdc(&["revert", agent]);
        let after = lines();
        assert!(ran.code < 2 && after.is_subset(&before), "{ran:?}");
        for line in before.difference(&after) {
            assert_eq!(maker(line), agent, "reverting {agent} lost `{line}`");
        }
        if ran.code == 0 {
            let is_left = |line: &&String| maker(line) == agent && after.contains(*line);
            assert_eq!(world.provable.iter().find(is_left), None, "after reverting {agent}");
        }
    }
}

fn maker(line: &str) -> &str {
    line.split(' ').next().unwrap()
}
