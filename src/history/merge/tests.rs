use super::*;

const FILE: u32 = 0o100_644;

/// A text file whose lines are written with `|` after each.
fn text(lines: &str) -> Version {
    Version::file(FILE, lines.replace('|', "\n").into_bytes())
}

/// The first version, and then step 1, step 2 and so on.
fn woven(versions: &[Version]) -> Weave {
    let mut weave = Weave::new(&versions[0]);
    for (step, version) in versions.iter().enumerate().skip(1) {
        weave.add(step, version);
    }
    weave
}

fn history(texts: &[&str]) -> Weave {
    woven(&texts.iter().map(|lines| text(lines)).collect::<Vec<_>>())
}

fn without(mut weave: Weave, step: usize) -> Result<Version, Conflict> {
    weave.switch(&Steps::from([step]), &Steps::new())
}

fn conflict<T>(steps: &[usize]) -> Result<T, Conflict> {
    Err(Conflict { steps: steps.iter().copied().collect() })
}

#[test]
fn neighbouring_edits_come_apart() {
    for (versions, second_alone) in [
        (["a|b|", "A|b|", "A|B|"], "a|B|"),
        (["a|b|", "a|B|", "a|new|B|"], "a|new|b|"),
        (["a|b|", "A|b|", "A|new|b|"], "a|new|b|"),
        (["a|", "a|1|", "a|1|2|"], "a|2|"),
        (["a|", "a|1|", "a|2|1|"], "a|2|"),
        (["a|b|c|", "a|c|", "a|C|"], "a|b|C|"),
        (["a|b|c|", "a|c|", "a|"], "a|b|"),
        (["a", "a|1", "a|1|2"], "a|2"),
        (["a|b", "a|b|", "A|b|"], "A|b"),
        (["", "1|", "1|2|"], "2|"),
        (["a\r|b\r|", "A\r|b\r|", "A\r|B\r|"], "a\r|B\r|"),
        (["f{|}|", "f{|}||g{|}|", "f{|}||g{|}||h{|}|"], "f{|}||h{|}|"),
        (["f{|}|", "f{|}||@|g{|}|", "f{|}||@|h{|}||@|g{|}|"], "f{|}||@|h{|}|"),
    ] {
        assert_eq!(without(history(&versions), 1), Ok(text(second_alone)), "{versions:?}");
    }
}

#[test]
fn edits_that_rest_on_each_other_conflict() {
    for versions in [
        ["a|", "b|", "c|"],
        ["a|", "a|1|2|", "a|1|new|2|"],
        ["a|", "a|1|2|", "a|1|"],
        ["a|b|c|", "a|B|c|", "a|c|"],
        ["a|b|c|", "a|c|", "a|new|c|"],
        ["a|b|c|", "a|c|", ""],
        ["a|", "a|def f():| one|", "a|def f():| one| two|"],
        ["x|x|x|", "x|x|", "x|new|x|"],
        ["x|x|", "x|x|x|", "x|new|x|"],
    ] {
        assert_eq!(without(history(&versions), 1), conflict(&[1, 2]), "{versions:?}");
    }
}

#[test]
fn what_was_already_taken_back_is_no_conflict() {
    assert_eq!(without(history(&["a|b|", "A|b|", "a|B|b|"]), 1), conflict(&[1, 2]));
    assert_eq!(without(history(&["a|b|c|", "A|b|c|", "a|b|C|"]), 1), Ok(text("a|b|C|")));
    assert_eq!(without(history(&["a|b|", "a|", "a|b|"]), 1), Ok(text("a|b|")));
    // A stash, and its pop.
    assert_eq!(without(history(&["a|", "a|1|", "a|", "a|1|"]), 1), Ok(text("a|")));
}

#[test]
fn a_file_is_made_removed_and_given_a_mode_as_a_whole() {
    let binary = |bytes: &[u8]| Version::file(FILE, bytes);
    let script = |lines: &str| Version::file(0o100_755, lines.as_bytes());
    assert_eq!(without(woven(&[Version::Absent, text("a|")]), 1), Ok(Version::Absent));
    assert_eq!(without(woven(&[text(""), Version::Absent]), 1), Ok(text("")));
    assert_eq!(without(woven(&[text("a|"), script("a\n"), script("b\n")]), 1), Ok(text("b|")));
    for versions in [
        [Version::Absent, text("a|"), text("a|b|")],
        [text("a|"), text("a|b|"), Version::Absent],
        [text("a|"), Version::Absent, text("b|")],
        [binary(b"\0\na\nb\n"), binary(b"\0\nA\nb\n"), binary(b"\0\nA\nB\n")],
        [binary(b"\0"), text("a|"), text("a|b|")],
    ] {
        assert_eq!(without(woven(&versions), 1), conflict(&[1, 2]), "{versions:?}");
    }
}

#[test]
fn steps_go_onto_a_version_that_holds_some_of_the_others() {
    let weave = history(&["a|", "a|1|", "a|1|2|", "a|1|2|3|"]);
    let second = Steps::from([2]);
    for (base, merged) in [("a|", "a|2|"), ("a|3|", "a|2|3|"), ("z|a|1|", "z|a|1|2|"), ("a|2|", "a|2|")] {
        assert_eq!(weave.onto(&text(base), &second), Ok(text(merged)), "{base}");
    }
    assert_eq!(weave.off(&text("a|1|2|"), &second), Ok(text("a|1|")));
    assert_eq!(weave.off_unless_in(&text("a|1|2|"), &second, &text("a|")), Ok(text("a|1|")));
    assert_eq!(weave.off_unless_in(&text("a|1|2|"), &second, &text("a|2|")), Ok(text("a|1|2|")));

    let weave = history(&["a|b|c|", "A|b|c|", "A|b|C|", "AA|b|C|"]);
    let third = Steps::from([3]);
    assert_eq!(weave.onto(&text("a|b|c|"), &third), conflict(&[1, 3]));
    let alone = Alone { without: text("A|b|c|"), with: text("AA|b|c|"), entangled: Steps::new() };
    assert_eq!(weave.alone(&third), Ok(alone));
    let entangled = history(&["a|", "b|", "c|", "d|"]).alone(&Steps::from([1, 3]));
    assert_eq!(entangled, Ok(Alone { without: text("a|"), with: text("d|"), entangled: [2].into() }));
}

#[test]
fn the_rest_of_a_step_goes_onto_a_version_that_holds_part_of_it() {
    let weave = history(&["a|b|c|d|e|", "A|b|C|d|E|"]);
    assert_eq!(weave.onto(&text("A|b|c|d|E|"), &Steps::from([1])), Ok(text("A|b|C|d|E|")));
}

/// A file whose lines have identities, so that it knows without any diff what a set of steps makes.
struct Model {
    /// The places of the file in order, each with what was written there.
    places: Vec<Vec<Writing>>,
    /// The author of each step. Step 0 is the first version.
    authors: Vec<usize>,
    standing: Steps,
    /// Lines that occur many times.
    fillers: &'static [&'static str],
    random: fastrand::Rng,
}

struct Writing {
    step: usize,
    /// The step whose writing it replaced.
    over: Option<usize>,
    text: String,
}

impl Model {
    fn new(seed: u64, fillers: &'static [&'static str]) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        let mut model = Self { places: Vec::new(), authors: vec![0], standing: [0].into(), fillers, random };
        for _ in 0..model.random.usize(5..40) {
            let text = model.line();
            model.places.push(vec![Writing { step: 0, over: None, text }]);
        }
        model
    }

    fn unique_line(&mut self) -> String {
        format!("{}|", self.random.u64(..))
    }

    fn line(&mut self) -> String {
        match self.fillers.get(self.random.usize(0..4)) {
            Some(filler) => (*filler).into(),
            None => self.unique_line(),
        }
    }

    /// `author` inserts, replaces or deletes somewhere. Returns the step.
    fn edit(&mut self, author: usize) -> usize {
        let step = self.authors.len();
        let at = self.random.usize(0..=self.places.len());
        let last =
            self.places.get(at).and_then(|place| place.iter().rfind(|one| self.standing.contains(&one.step)));
        let over = last.filter(|writing| !writing.text.is_empty()).map(|writing| writing.step);
        match (over, self.random.u8(0..4)) {
            (Some(_), 0) => self.places[at].push(Writing { step, over, text: String::new() }),
            (Some(_), 1 | 2) => {
                let text = self.unique_line();
                self.places[at].push(Writing { step, over, text });
            }
            _ => {
                let text = self.line();
                self.places.insert(at, vec![Writing { step, over: None, text }]);
            }
        }
        self.authors.push(author);
        self.standing.insert(step);
        step
    }

    /// What `steps` make, unless one of them replaces a line that the others do not leave there.
    fn made_by(&self, steps: &Steps) -> Option<Version> {
        let mut lines = String::new();
        for place in &self.places {
            let mut last: Option<&Writing> = None;
            for writing in place.iter().filter(|writing| steps.contains(&writing.step)) {
                let removes_what_is_not_there = writing.text.is_empty() && last.is_none();
                if writing.over != last.map(|last| last.step) && !removes_what_is_not_there {
                    return None;
                }
                last = Some(writing);
            }
            lines.extend(last.map(|last| last.text.as_str()));
        }
        Some(text(&lines))
    }

    /// Whether one step removed a line and another added its twin close by. No text can tell that from
    /// the second taking the first back, which is what the weave takes it for.
    fn has_swapped_twins(&self) -> bool {
        let added = |place: &[Writing], text: &str| place[0].step > 0 && place[0].text == text;
        self.places.iter().enumerate().any(|(at, place)| {
            let near = at.saturating_sub(3)..self.places.len().min(at + 4);
            let mut others = near.filter(|other| *other != at);
            place.len() > 1 && others.any(|other| added(&self.places[other], &place[0].text))
        })
    }

    fn steps_of(&self, author: usize) -> Steps {
        (1..self.authors.len()).filter(|step| self.authors[*step] == author).collect()
    }
}

#[derive(Debug, Default)]
struct Tally {
    merged: usize,
    /// Conflicts where the model has an answer. The text alone does not always hold it.
    cautious: usize,
}

/// Five authors edit, are reverted and are put back, in random order.
fn play(seed: u64, fillers: &'static [&'static str], tally: &mut Tally) {
    let mut model = Model::new(seed, fillers);
    let mut weave = Weave::new(&model.made_by(&model.standing).unwrap());
    for _ in 0..24 {
        let author = model.random.usize(1..=5);
        if model.random.bool() {
            let step = model.edit(author);
            weave.add(step, &model.made_by(&model.standing).unwrap());
            if model.has_swapped_twins() {
                return;
            }
            continue;
        }
        let own = model.steps_of(author);
        let (wanted, merged) = if model.random.u8(0..3) == 0 {
            (&model.standing | &own, weave.switch(&Steps::new(), &own))
        } else {
            (&model.standing - &own, weave.switch(&own, &Steps::new()))
        };
        match (merged, model.made_by(&wanted)) {
            (Ok(merged), expected) => {
                assert_eq!(Some(merged), expected, "seed {seed}");
                model.standing = wanted;
                tally.merged += 1;
            }
            (Err(conflict), expected) => {
                assert!(conflict.steps.len() > 1, "seed {seed}: {conflict:?} does not name both sides");
                tally.cautious += usize::from(expected.is_some());
            }
        }
    }
}

#[test]
fn any_order_of_reverts_gives_what_the_rest_made_or_a_conflict() {
    for fillers in [&[][..], &["}|", "|"]] {
        let mut tally = Tally::default();
        for seed in 0..1500 {
            play(seed, fillers, &mut tally);
        }
        assert!(tally.merged > 20 * tally.cautious, "{tally:?}");
    }
}

#[test]
fn a_change_is_not_taken_for_undone_because_of_other_edits_near_it() {
    let version = |lines: &[&str]| Version::file(0o100_644, (lines.join("\n") + "\n").into_bytes());
    // Every insertion and replacement of one line.
    let edited = |lines: &[&'static str], new: &'static str| {
        let mut all = Vec::new();
        for at in 0..=lines.len() {
            all.push([&lines[..at], &[new], &lines[at..]].concat());
            if at < lines.len() {
                all.push([&lines[..at], &[new], &lines[at + 1..]].concat());
            }
        }
        all
    };
    let first = ["one", "}", "", "two", "}", "}", ""];
    for changed in ["own", "}", ""].into_iter().flat_map(|line| edited(&first, line)) {
        let change = super::Change::between(&version(&first), &version(&changed));
        assert_eq!(change.unless_undone_in(&version(&first)), Ok(version(&first)));
        for later in edited(&changed, "other") {
            assert_eq!(
                change.unless_undone_in(&version(&later)),
                Ok(version(&changed)),
                "{changed:?} {later:?}"
            );
        }
    }
}

#[test]
fn a_change_that_was_undone_and_made_again_is_one_change() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        // With so few different lines, there are many ways to align two versions.
        let mut any_text = || {
            let lines = (0..random.usize(..8)).map(|_| format!("{}|", random.u8(..3)));
            text(&lines.collect::<String>())
        };
        let [earlier, found, made] = [any_text(), any_text(), any_text()];
        let versions = [&earlier, &found, &made, &found, &made, &found, &made].map(Version::clone);
        if let Ok(merged) = woven(&versions).onto(&found, &Steps::from([2, 4, 6])) {
            assert_eq!(merged, made, "{versions:?}");
        }
    }
}
