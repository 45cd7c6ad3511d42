//! Carries steps to a version from outside the history, such as HEAD's or the index's.
//!
//! Such a version usually holds some of the history's changes and not others. Working out which comes
//! first, so that only what is left over has to be woven in as a change of nobody's. That is a search for
//! the nearest match, which is exact if the history explains the version, and else a best guess.

use super::align::distance;
use super::pieces::{PieceId, Version};
use super::weave::{Choice, Conflict, HunkId, OTHER, Steps, Weave};

/// Some steps, as a change from one version to another.
#[derive(Debug, PartialEq, Eq)]
pub struct Alone {
    pub without: Version,
    pub with: Version,
    /// Other steps that are part of the change, since they rest on one of the steps and bear another.
    pub entangled: Steps,
}

/// The change from one version to another, apart from any history.
pub struct Change(Weave);

impl Change {
    const STEP: usize = 0;

    pub fn between(from: &Version, to: &Version) -> Self {
        let mut weave = Weave::new(from);
        weave.add(Self::STEP, to);
        Self(weave)
    }

    /// `base` with the change.
    pub fn onto(&self, base: &Version) -> Result<Version, Conflict> {
        self.0.onto(base, &[Self::STEP].into())
    }

    /// What the change leads to, without the parts that were undone in `later`. A part that was changed
    /// further there is not undone.
    pub fn unless_undone_in(&self, later: &Version) -> Result<Version, Conflict> {
        let at_later = self.0.moved_to(later);
        let mut choice = self.0.now.clone();
        for id in (0..choice.len()).filter(|id| !at_later.now[*id]) {
            let mut with_it = at_later.now.clone();
            with_it[id] = true;
            choice[id] = !at_later.clashes(&at_later.in_effect(&with_it)).is_empty();
        }
        self.0.version(&choice)
    }
}

impl Weave {
    /// `base` with what `steps` changed. What it holds of them already stays as it is.
    pub fn onto(&self, base: &Version, steps: &Steps) -> Result<Version, Conflict> {
        let at_base = self.moved_to(base);
        let mut choice = at_base.now.clone();
        for id in self.hunks_of(steps).filter(|id| self.now[*id]) {
            choice[id] = true;
        }
        at_base.version_beside_other(&choice)
    }

    /// Whether some choice of the history's changes gives exactly `base`.
    pub fn explains(&self, base: &Version) -> bool {
        !self.moved_to(base).has(&[OTHER].into())
    }

    /// Whether `base` has lines of its own in the place of some that `steps` wrote. [`Self::onto`] takes
    /// that for a later change, and leaves it.
    pub fn is_overwritten_in(&self, base: &Version, steps: &Steps) -> bool {
        let at_base = self.moved_to(base);
        let others = at_base.hunks.iter().filter(|hunk| hunk.step == OTHER);
        let mut replaced =
            others.flat_map(|hunk| &hunk.removed).filter_map(|cell| at_base.cells[*cell].added_by);
        replaced.any(|id| steps.contains(&at_base.hunks[id].step))
    }

    /// `base` without what `steps` changed.
    pub fn off(&self, base: &Version, steps: &Steps) -> Result<Version, Conflict> {
        self.moved_to(base).version_without(self.hunks_of(steps))
    }

    /// Like [`Self::off`], but the changes that `kept` holds too stay.
    pub fn off_unless_in(&self, base: &Version, steps: &Steps, kept: &Version) -> Result<Version, Conflict> {
        let in_kept = self.moved_to(kept).now;
        self.moved_to(base).version_without(self.hunks_of(steps).filter(|id| !in_kept[*id]))
    }

    /// The file without and with `steps`, holding as little else as they can stand with.
    pub fn alone(&self, steps: &Steps) -> Result<Alone, Conflict> {
        let own: Vec<HunkId> = self.hunks_of(steps).filter(|id| self.now[*id]).collect();
        let mut with = vec![false; self.hunks.len()];
        let mut due = own.clone();
        while !due.is_empty() {
            for id in &due {
                with[*id] = true;
            }
            let taken_back = due.iter().filter_map(|id| self.hunks[*id].takes_back);
            let causes = self.clashes(&self.in_effect(&with)).into_iter().map(|(_, cause)| cause);
            due = taken_back.chain(causes).filter(|id| !with[*id]).collect();
        }
        let without = self.dropping(&with, &own);
        let dropped = (0..self.hunks.len()).filter(|id| with[*id] && !without[*id]);
        let entangled = dropped.map(|id| self.hunks[id].step).filter(|step| !steps.contains(step)).collect();
        Ok(Alone { without: self.version(&without)?, with: self.version(&with)?, entangled })
    }

    /// `choice` without `hunks` and all that cannot stand without them.
    fn dropping(&self, choice: &Choice, hunks: &[HunkId]) -> Choice {
        let mut choice = choice.clone();
        let mut due = hunks.to_vec();
        while !due.is_empty() {
            for id in due {
                choice[id] = false;
            }
            due = self.clashes(&self.in_effect(&choice)).into_iter().map(|(hunk, _)| hunk).collect();
        }
        choice
    }

    fn version_without(&self, hunks: impl Iterator<Item = HunkId>) -> Result<Version, Conflict> {
        let mut choice = self.now.clone();
        for id in hunks {
            choice[id] = false;
        }
        self.version_beside_other(&choice)
    }

    /// A copy that shows `base`.
    fn moved_to(&self, base: &Version) -> Self {
        let mut moved = self.clone();
        let target = moved.pieces.split(base);
        moved.now = Search::nearest(&moved, &target);
        moved.add(OTHER, base);
        moved
    }

    fn version_beside_other(&self, choice: &Choice) -> Result<Version, Conflict> {
        self.version(choice).map_err(|mut conflict| {
            conflict.steps.remove(&OTHER);
            conflict
        })
    }
}

/// Looks for the choice of hunks that comes nearest to a row.
struct Search<'a> {
    weave: &'a Weave,
    target: &'a [PieceId],
    best: Trial,
}

struct Trial {
    choice: Choice,
    row: Vec<PieceId>,
    distance: usize,
}

impl<'a> Search<'a> {
    /// Goes back through the steps, and drops each that the target does not hold.
    fn nearest(weave: &'a Weave, target: &'a [PieceId]) -> Choice {
        let best = Trial::of(weave, weave.now.clone(), target);
        let mut search = Self { weave, target, best };
        let ids: Vec<HunkId> = (0..weave.hunks.len()).collect();
        for step in ids.chunk_by(|one, next| weave.hunks[*one].step == weave.hunks[*next].step).rev() {
            search.decide(step);
        }
        weave.in_effect(&search.best.choice)
    }

    /// Keeps or drops `hunks` together if the target has all or none of them, and else looks at each half.
    fn decide(&mut self, hunks: &[HunkId]) {
        if !hunks.iter().any(|id| self.best.choice[*id]) {
            return;
        }
        let trial = Trial::of(self.weave, self.weave.dropping(&self.best.choice, hunks), self.target);
        let size = distance(&trial.row, &self.best.row);
        let is_all_or_none = trial.distance.abs_diff(self.best.distance) >= size;
        if hunks.len() > 1 && !is_all_or_none {
            let (upper, lower) = hunks.split_at(hunks.len() / 2);
            self.decide(lower);
            self.decide(upper);
        } else if trial.distance <= self.best.distance {
            self.best = trial;
        }
    }
}

impl Trial {
    fn of(weave: &Weave, choice: Choice, target: &[PieceId]) -> Self {
        let row = weave.row(&weave.in_effect(&choice));
        Self { choice, distance: distance(&row, target), row }
    }
}
