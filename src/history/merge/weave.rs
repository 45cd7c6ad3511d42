//! The weave, and the version that a choice of its changes gives.

use std::collections::BTreeSet;

use super::align::{Alignment, Widened};
use super::pieces::{PieceId, Pieces, Version};

/// Steps of a file's history, by the numbers that the caller gave them.
pub type Steps = BTreeSet<usize>;

// Numbers for changes that are no step of the history. A caller may find them in a conflict.
/// One that the caller adds between its steps.
pub const UNLISTED: usize = usize::MAX - 2;
/// A hunk that has been forgotten.
pub(super) const FORGOTTEN: usize = usize::MAX - 1;
/// The one that leads to a version from outside the history.
pub(super) const OTHER: usize = usize::MAX;

pub(super) type CellId = usize;
pub(super) type HunkId = usize;

/// One piece that the file has had.
#[derive(Clone)]
pub(super) struct Cell {
    pub piece: PieceId,
    /// None for a piece of the first version.
    pub added_by: Option<HunkId>,
    pub removed_by: Vec<HunkId>,
}

/// What one step changed in one place, and what must hold for that to make sense.
#[derive(Clone, Default)]
pub(super) struct Hunk {
    pub step: usize,
    pub added: Vec<CellId>,
    pub removed: Vec<CellId>,
    pub widened: Option<Widened>,
    /// Earlier hunks whose lines it changes or stands among.
    pub needs: Vec<HunkId>,
    /// Earlier hunks in the same place, which were taken out when it was made.
    pub excludes: Vec<HunkId>,
    /// Lines that were gone when it was made, and have no certain place beside its own.
    pub hidden: Vec<CellId>,
    /// The earlier hunk of which it is the exact reverse. Without that one it has nothing to do.
    pub takes_back: Option<HunkId>,
}

/// For each hunk, whether it counts.
pub(super) type Choice = Vec<bool>;

/// Steps that cannot be separated, or cannot stand together.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Conflict {
    /// The steps on both sides. A side that is no step of the weave is left out.
    pub steps: Steps,
}

/// A file's history, in which any step can be taken out and put back.
#[derive(Clone)]
pub struct Weave {
    pub(super) pieces: Pieces,
    pub(super) cells: Vec<Cell>,
    /// Every cell, in the order of the file.
    pub(super) order: Vec<CellId>,
    pub(super) hunks: Vec<Hunk>,
    /// The hunks that have not been taken out.
    pub(super) now: Choice,
    /// That of the step that was added last.
    pub(super) last: Alignment,
}

impl Weave {
    pub fn new(first: &Version) -> Self {
        let mut pieces = Pieces::default();
        let row = pieces.split(first);
        let cells: Vec<_> =
            row.into_iter().map(|piece| Cell { piece, added_by: None, removed_by: Vec::new() }).collect();
        Self {
            pieces,
            order: (0..cells.len()).collect(),
            cells,
            hunks: Vec::new(),
            now: Vec::new(),
            last: Alignment::default(),
        }
    }

    /// Takes the steps `out` out, puts the steps `back` back, and returns the version that this gives.
    /// After a conflict the weave is as it was.
    pub fn switch(&mut self, out: &Steps, back: &Steps) -> Result<Version, Conflict> {
        let mut choice = self.now.clone();
        for id in self.hunks_of(out) {
            choice[id] = false;
        }
        for id in self.hunks_of(back) {
            choice[id] = true;
        }
        let version = self.version(&choice)?;
        self.now = choice;
        Ok(version)
    }

    /// Counts `steps` again, whether or not the file could then stand as it is.
    pub fn put_back(&mut self, steps: &Steps) {
        for id in Vec::from_iter(self.hunks_of(steps)) {
            self.now[id] = true;
        }
    }

    /// The steps that `steps` rest on, and those that took a change of theirs back.
    pub fn tied_to(&self, steps: &Steps) -> Steps {
        let mut tied = Steps::new();
        for hunk in &self.hunks {
            if steps.contains(&hunk.step) {
                tied.extend(hunk.needs.iter().chain(&hunk.takes_back).map(|id| self.hunks[*id].step));
            } else if hunk.takes_back.is_some_and(|id| steps.contains(&self.hunks[id].step)) {
                tied.insert(hunk.step);
            }
        }
        tied
    }

    /// Those of `steps` that changed something and have not been taken out.
    pub fn standing(&self, steps: &Steps) -> Steps {
        self.hunks_of(steps).filter(|id| self.now[*id]).map(|id| self.hunks[id].step).collect()
    }

    /// Whether any of `steps` changed something, be it taken out or not.
    pub fn has(&self, steps: &Steps) -> bool {
        self.hunks_of(steps).next().is_some()
    }

    pub(super) fn hunks_of(&self, steps: &Steps) -> impl Iterator<Item = HunkId> {
        (0..self.hunks.len()).filter(|id| steps.contains(&self.hunks[*id].step))
    }

    /// The chosen hunks, without those that have nothing left to take back.
    pub(super) fn in_effect(&self, choice: &Choice) -> Choice {
        let mut effect = choice.clone();
        for (id, hunk) in self.hunks.iter().enumerate() {
            if let Some(earlier) = hunk.takes_back {
                effect[id] &= effect[earlier];
            }
        }
        effect
    }

    pub(super) fn shows(&self, cell: CellId, effect: &Choice) -> bool {
        let cell = &self.cells[cell];
        cell.added_by.is_none_or(|hunk| effect[hunk]) && !cell.removed_by.iter().any(|hunk| effect[*hunk])
    }

    pub(super) fn row(&self, effect: &Choice) -> Vec<PieceId> {
        let shown = self.order.iter().filter(|cell| self.shows(**cell, effect));
        shown.map(|cell| self.cells[*cell].piece).collect()
    }

    pub(super) fn version(&self, choice: &Choice) -> Result<Version, Conflict> {
        let effect = self.in_effect(choice);
        let mut steps = Steps::new();
        for (hunk, other) in self.clashes(&effect) {
            steps.extend([self.hunks[hunk].step, self.hunks[other].step]);
        }
        if !steps.is_empty() {
            return Err(Conflict { steps });
        }
        self.pieces.join(&self.row(&effect)).ok_or_else(Conflict::default)
    }

    /// Each hunk in effect that does not find the file as it needs it, with the hunk that is the cause.
    pub(super) fn clashes(&self, effect: &Choice) -> Vec<(HunkId, HunkId)> {
        let mut clashes = Vec::new();
        for (id, hunk) in self.hunks.iter().enumerate().filter(|(id, _)| effect[*id]) {
            let missing = hunk.needs.iter().filter(|other| !effect[**other]);
            let in_the_way = hunk.excludes.iter().filter(|other| effect[**other]);
            clashes.extend(missing.chain(in_the_way).map(|other| (id, *other)));
            for cell in hunk.hidden.iter().filter(|cell| self.shows(**cell, effect)) {
                let cell = &self.cells[*cell];
                let cause = cell.removed_by.last().copied().or(cell.added_by);
                clashes.extend(cause.map(|other| (id, other)));
            }
        }
        clashes
    }
}
