//! Agents and a person edit shared files in random order, and agents are reverted in random order.
//!
//! The model gives each line a place of its own, so it knows without any diff what a set of authors
//! would have made alone.

use std::collections::BTreeSet;

use crate::support::Sandbox;
use crate::support::hook::each;
use crate::{revert, session_of};

const AGENTS: [&str; 4] = ["a", "b", "c", "d"];
const PERSON: &str = "person";
const FILES: [&str; 3] = ["one", "two", "three"];
const EDITS: usize = 16;

/// What one author left in one place. An empty text is a deletion.
struct Writing {
    author: &'static str,
    text: String,
}

/// A file's places in order, each with what was written there, one over the other.
struct Model(Vec<Vec<Writing>>);

impl Model {
    fn new() -> Self {
        Self((0..12).map(|line| vec![Writing { author: PERSON, text: format!("line {line}\n") }]).collect())
    }

    fn edit(&mut self, author: &'static str, number: usize, random: &mut fastrand::Rng) {
        let at = random.usize(0..=self.0.len());
        let text = format!("edit {number} by {author}\n");
        let has_a_line = self.0.get(at).is_some_and(|place| !place.last().unwrap().text.is_empty());
        match random.u8(0..4) {
            0 if has_a_line => self.0[at].push(Writing { author, text: String::new() }),
            1 | 2 if has_a_line => self.0[at].push(Writing { author, text }),
            _ => self.0.insert(at, vec![Writing { author, text }]),
        }
    }

    /// What the others would have made alone. None if one of them rewrote a line that would not be there.
    fn without(&self, reverted: &BTreeSet<&str>) -> Option<String> {
        let mut text = String::new();
        for place in &self.0 {
            let standing = place.iter().take_while(|writing| !reverted.contains(writing.author)).count();
            // Deleting a line that is not there is nothing to do.
            let is_moot = |writing: &Writing| standing == 0 && writing.text.is_empty();
            if place[standing..].iter().any(|writing| !reverted.contains(writing.author) && !is_moot(writing))
            {
                return None;
            }
            text.extend(place[..standing].last().map(|writing| writing.text.as_str()));
        }
        Some(text)
    }

    fn has(&self, author: &str) -> bool {
        self.0.iter().flatten().any(|writing| writing.author == author)
    }
}

#[derive(Debug, Default)]
struct Tally {
    merged: usize,
    conflicts: usize,
    /// Conflicts for which the model has an answer. The text alone does not always hold it.
    cautious: usize,
}

fn play(seed: u64, tally: &mut Tally) {
    let mut random = fastrand::Rng::with_seed(seed);
    let sandbox = Sandbox::new();
    let mut models = FILES.map(|_| Model::new());
    let nobody = BTreeSet::new();
    for (file, model) in FILES.iter().zip(&models) {
        sandbox.write(file, model.without(&nobody).unwrap());
    }
    let session = session_of(&sandbox, &AGENTS);
    for number in 0..EDITS {
        let at = random.usize(0..FILES.len());
        let author = AGENTS.get(random.usize(0..=AGENTS.len())).copied().unwrap_or(PERSON);
        models[at].edit(author, number, &mut random);
        let text = models[at].without(&nobody).unwrap();
        if author == PERSON {
            sandbox.write(FILES[at], text);
        } else {
            session.write(author, FILES[at], &text);
        }
    }
    let first_tree = sandbox.files();

    let mut order = AGENTS.to_vec();
    random.shuffle(&mut order);
    order.truncate(random.usize(2..=AGENTS.len()));
    order.retain(|agent| models.iter().any(|model| model.has(agent)));
    let mut reverted = FILES.map(|_| BTreeSet::new());
    let mut reverts = Vec::new();
    for agent in order {
        let ran = sandbox.sdc(&["revert", agent, "--json"]);
        let result = ran.json();
        let mut left = result["files"].clone();
        left.as_array_mut().unwrap().retain(|file| file["action"] == "left");
        assert_eq!(ran.code, i32::from(left[0].is_object()), "seed {seed}: {ran:?}");
        for reason in each(&left, "reason") {
            assert!(reason.contains("in conflict with"), "seed {seed}: {reason}");
        }
        for (at, file) in FILES.iter().enumerate() {
            let wanted = &reverted[at] | &BTreeSet::from([agent]);
            if each(&left, "path").contains(&file.to_string()) {
                tally.conflicts += 1;
                tally.cautious += usize::from(models[at].without(&wanted).is_some());
            } else {
                tally.merged += usize::from(models[at].has(agent));
                reverted[at] = wanted;
            }
            assert_eq!(
                Some(sandbox.read(file)),
                models[at].without(&reverted[at]),
                "seed {seed}: {agent}, {file}"
            );
        }
        reverts.extend(result["undo"].as_str().map(String::from));
    }
    for id in reverts.iter().rev() {
        revert(&sandbox, id);
    }
    assert_eq!(sandbox.files(), first_tree, "seed {seed}");
}

/// `SDC_TEST_SEEDS=500` plays more.
#[test]
fn any_reverts_in_any_order_leave_what_the_rest_made_or_a_named_conflict() {
    let seeds = std::env::var("SDC_TEST_SEEDS").map_or(16, |seeds| seeds.parse().unwrap());
    let mut tally = Tally::default();
    for seed in 0..seeds {
        play(seed, &mut tally);
    }
    println!("{tally:?}");
    assert!(tally.conflicts > 0 && tally.merged > 5 * tally.cautious.max(1), "{tally:?}");
}
