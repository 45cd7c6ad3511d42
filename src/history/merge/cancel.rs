//! Forgets a change that a later one has put back, so that the lines have their first authors again.

use super::pieces::Version;
use super::weave::{CellId, FORGOTTEN, Hunk, HunkId, Weave};

impl Weave {
    /// Like [`Self::add`], but forgets each hunk that only undoes an earlier one, and that one too, if the
    /// earlier step `was_temporary`. A pair that other changes rest on stays.
    pub fn add_cancelling(&mut self, step: usize, version: &Version, was_temporary: impl Fn(usize) -> bool) {
        let first_new = self.hunks.len();
        self.add(step, version);
        for later in first_new..self.hunks.len() {
            let hunk = &self.hunks[later];
            let mut candidates = hunk.takes_back.iter().chain(&hunk.needs).copied();
            let undone = candidates.find(|earlier| {
                self.is_reverse(*earlier, later)
                    && was_temporary(self.hunks[*earlier].step)
                    && self.reads_the_same_without(*earlier, later)
            });
            if let Some(earlier) = undone {
                self.forget(earlier);
                self.forget(later);
            }
        }
    }

    /// Whether `later` removes just the lines that `earlier` added, and writes those that it removed.
    fn is_reverse(&self, earlier: HunkId, later: HunkId) -> bool {
        let text = |cell: &CellId| self.cells[*cell].piece;
        let (earlier, later) = (&self.hunks[earlier], &self.hunks[later]);
        earlier.added == later.removed && earlier.removed.iter().map(text).eq(later.added.iter().map(text))
    }

    fn reads_the_same_without(&self, earlier: HunkId, later: HunkId) -> bool {
        let mut without = self.now.clone();
        without[earlier] = false;
        without[later] = false;
        let without = self.in_effect(&without);
        self.clashes(&without).is_empty() && self.row(&without) == self.row(&self.in_effect(&self.now))
    }

    fn forget(&mut self, id: HunkId) {
        let hunk = std::mem::replace(&mut self.hunks[id], Hunk { step: FORGOTTEN, ..Hunk::default() });
        self.now[id] = false;
        for cell in hunk.removed {
            self.cells[cell].removed_by.retain(|remover| *remover != id);
        }
        self.order.retain(|cell| self.cells[*cell].added_by != Some(id));
    }
}
