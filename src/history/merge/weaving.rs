//! Adds a step to a weave: where its lines go among those that are gone, and what each hunk rests on.

use std::collections::HashSet;
use std::ops::Range;

use super::align::{Alignment, Edit, Hints, Widened};
use super::pieces::{PieceId, Version};
use super::weave::{Cell, CellId, Choice, Hunk, HunkId, Weave};

impl Weave {
    /// Records that `step` left the file as `version`.
    pub fn add(&mut self, step: usize, version: &Version) {
        let new = self.pieces.split(version);
        let before = Before::of(self);
        let alignment = self.last.next(self.row(&before.effect), new, &before);
        let Alignment { new, edits, .. } = &alignment;
        let placed: Vec<_> = edits.iter().map(|edit| before.place(edit, &new[edit.new.clone()])).collect();

        let earlier_order = std::mem::take(&mut self.order);
        let mut copied = 0;
        for (edit, Placed { at, mut hunk }) in edits.iter().zip(placed) {
            let id = self.hunks.len();
            for cell in &hunk.removed {
                self.cells[*cell].removed_by.push(id);
            }
            for piece in &new[edit.new.clone()] {
                hunk.added.push(self.cells.len());
                self.cells.push(Cell { piece: *piece, added_by: Some(id), removed_by: Vec::new() });
            }
            self.order.extend(&earlier_order[copied..at]);
            self.order.extend(&hunk.added);
            copied = at;
            self.hunks.push(Hunk { step, ..hunk });
            self.now.push(true);
        }
        self.order.extend(&earlier_order[copied..]);
        self.last = alignment;
    }
}

/// A hunk that has no cells of its own yet, and the position in the weave's order where they go.
struct Placed {
    at: usize,
    hunk: Hunk,
}

/// The cells that are gone from between two lines of the file.
struct Gap {
    /// The position at which new lines go.
    at: usize,
    /// The cells that could belong on either side of them.
    loose: Vec<CellId>,
}

/// The weave as a step found it.
struct Before<'a> {
    weave: &'a Weave,
    effect: Choice,
    /// The positions, in the weave's order, of the cells that the file showed.
    shown: Vec<usize>,
    /// The position of each cell.
    position: Vec<usize>,
}

impl<'a> Before<'a> {
    fn of(weave: &'a Weave) -> Self {
        let effect = weave.in_effect(&weave.now);
        let mut shown = Vec::new();
        let mut position = vec![0; weave.cells.len()];
        for (at, cell) in weave.order.iter().enumerate() {
            position[*cell] = at;
            if weave.shows(*cell, &effect) {
                shown.push(at);
            }
        }
        Self { weave, effect, shown, position }
    }

    fn place(&self, edit: &Edit, added: &[PieceId]) -> Placed {
        let mut placed = if edit.old.is_empty() {
            self.place_insertion(edit.old.start, added)
        } else {
            self.place_replacement(&edit.old)
        };
        for (id, other) in self.weave.hunks.iter().enumerate() {
            if self.surround(&other.added, placed.at) || self.surround(&other.removed, placed.at) {
                let list = if self.effect[id] { &mut placed.hunk.needs } else { &mut placed.hunk.excludes };
                list.push(id);
            }
        }
        placed.hunk.widened = edit.widened;
        match edit.widened {
            None => placed.hunk.takes_back = self.reversed_by(&placed.hunk, added),
            Some(Widened::Deletion) => {}
            // It could have been made in the gap at either end.
            Some(Widened::Insertion) => {
                for line in [edit.old.start, edit.old.end] {
                    placed.hunk.hidden.extend(self.gap_before(line).loose);
                    placed.hunk.hidden.extend(self.hidden_beside(&(line..line)));
                }
            }
        }
        placed.hunk.hidden.extend(self.hidden_beside(&edit.old));
        for list in [&mut placed.hunk.needs, &mut placed.hunk.excludes, &mut placed.hunk.hidden] {
            list.sort_unstable();
            list.dedup();
        }
        placed
    }

    /// A line that has no certain place beside a hunk has none beside what is inserted next to that
    /// hunk, or replaces it.
    fn hidden_beside(&self, old: &Range<usize>) -> Vec<CellId> {
        let lines = if old.is_empty() { old.start.saturating_sub(1)..old.end + 1 } else { old.clone() };
        let mut hunks: Vec<HunkId> = lines.filter_map(|line| self.adder(line)).collect();
        hunks.dedup();
        let hidden = hunks.into_iter().flat_map(|hunk| &self.weave.hunks[hunk].hidden);
        hidden.copied().filter(|cell| !self.weave.shows(*cell, &self.effect)).collect()
    }

    /// New lines go straight after those that they replace.
    fn place_replacement(&self, old: &Range<usize>) -> Placed {
        let span = self.shown[old.start]..self.shown[old.end - 1] + 1;
        let mut hunk = Hunk::default();
        for id in &self.weave.order[span.clone()] {
            if self.weave.shows(*id, &self.effect) {
                let cell = &self.weave.cells[*id];
                hunk.removed.push(*id);
                hunk.needs.extend(cell.added_by);
                hunk.excludes.extend(&cell.removed_by);
            } else {
                hunk.hidden.push(*id);
            }
        }
        hunk.hidden.extend(self.reverted_beside(&hunk.removed));
        Placed { at: span.end, hunk }
    }

    fn place_insertion(&self, line: usize, added: &[PieceId]) -> Placed {
        let Gap { at, loose } = self.gap_before(line);
        let needs = self.block_continued(line, added).into_iter().collect();
        Placed { at, hunk: Hunk { hidden: loose, needs, ..Hunk::default() } }
    }

    /// An earlier form of the line below belongs after an insertion, and a reverted form of the line
    /// above before it. The rest of a gap has no side.
    fn gap_before(&self, line: usize) -> Gap {
        let start = line.checked_sub(1).map_or(0, |above| self.shown[above] + 1);
        let end = self.shown.get(line).copied().unwrap_or(self.weave.order.len());
        let gap = &self.weave.order[start..end];
        let below = self.forms_of_line_below(gap, end);
        let above = self.forms_of_line_above(gap, start);
        let at = below.iter().map(|cell| self.position[*cell]).min().unwrap_or(end);
        let has_a_side =
            |cell: &CellId| below.contains(cell) || (above.contains(cell) && self.position[*cell] < at);
        let mut loose: Vec<CellId> = gap.iter().copied().filter(|cell| !has_a_side(cell)).collect();
        loose.extend(self.gone_from_a_run_beside(line));
        let neighbours: Vec<CellId> =
            (line.saturating_sub(1)..=line).filter_map(|at| self.cell(at)).collect();
        loose.extend(self.reverted_beside(&neighbours));
        Gap { at, loose }
    }

    /// The cells of reverted hunks that could stand on either side of one of `neighbours`.
    fn reverted_beside(&self, neighbours: &[CellId]) -> Vec<CellId> {
        let mut cells = Vec::new();
        for (id, hunk) in self.weave.hunks.iter().enumerate() {
            if !self.effect[id] && neighbours.iter().any(|cell| hunk.hidden.contains(cell)) {
                cells.extend(&hunk.added);
            }
        }
        cells
    }

    /// A line that is gone from a run of repeated lines could have stood at either end of the run. The
    /// weave has it at one end, so these are the cells that the gap at the other end must mind.
    fn gone_from_a_run_beside(&self, line: usize) -> Vec<CellId> {
        let Weave { cells, hunks, .. } = self.weave;
        let mut gone = Vec::new();
        let mut above = line.checked_sub(1).and_then(|above| self.adder(above));
        while let Some(hunk) = above.map(|id| &hunks[id])
            && let Some(widened) = hunk.widened
        {
            if widened == Widened::Deletion {
                gone.extend(&hunk.removed);
            }
            above = hunk.removed.last().and_then(|cell| cells[*cell].added_by);
        }
        for reverted in self.cell(line).iter().flat_map(|below| &cells[*below].removed_by) {
            if hunks[*reverted].widened == Some(Widened::Insertion) {
                gone.extend(&hunks[*reverted].added);
            }
        }
        gone
    }

    fn forms_of_line_below(&self, gap: &[CellId], end: usize) -> HashSet<CellId> {
        let mut forms = HashSet::new();
        for cell in gap.iter().rev() {
            let removers = self.weave.cells[*cell].removed_by.iter().filter(|hunk| self.effect[**hunk]);
            let mut successors = removers
                .map(|hunk| &self.weave.hunks[*hunk])
                .filter(|hunk| hunk.widened != Some(Widened::Deletion))
                .filter_map(|hunk| hunk.added.last());
            if successors.any(|next| self.position[*next] >= end || forms.contains(next)) {
                forms.insert(*cell);
            }
        }
        forms
    }

    fn forms_of_line_above(&self, gap: &[CellId], start: usize) -> HashSet<CellId> {
        let mut forms = HashSet::new();
        for cell in gap {
            let Some(adder) = self.weave.cells[*cell].added_by else { continue };
            let hunk = &self.weave.hunks[adder];
            let Some(replaced) = hunk.removed.first() else { continue };
            if self.effect[adder] || hunk.widened == Some(Widened::Insertion) {
                continue;
            }
            if self.position[*replaced] < start || forms.contains(replaced) {
                forms.insert(*cell);
            }
        }
        forms
    }

    /// The inserted block that ends just above `line`, if the new lines are indented under it. A statement
    /// added at the end of someone's new function makes no sense without that function.
    fn block_continued(&self, line: usize, added: &[PieceId]) -> Option<HunkId> {
        let Weave { pieces, cells, hunks, .. } = self.weave;
        let id = self.adder(line.checked_sub(1)?)?;
        if !hunks[id].removed.is_empty() {
            return None;
        }
        let block = hunks[id].added.iter().filter_map(|cell| pieces.indent(cells[*cell].piece)).min()?;
        let own = added.iter().find_map(|piece| pieces.indent(*piece))?;
        (own > block).then_some(id)
    }

    /// The hunk that `hunk`, which adds `added`, undoes exactly.
    fn reversed_by(&self, hunk: &Hunk, added: &[PieceId]) -> Option<HunkId> {
        let Weave { cells, hunks, .. } = self.weave;
        let adders = hunk.removed.first().and_then(|cell| cells[*cell].added_by);
        let removers = hunk.hidden.iter().flat_map(|cell| cells[*cell].removed_by.iter().copied());
        adders.into_iter().chain(removers).find(|id| {
            let earlier = &hunks[*id];
            let was = earlier.removed.iter().map(|cell| &cells[*cell].piece);
            self.effect[*id] && earlier.added == hunk.removed && was.eq(added)
        })
    }

    /// Whether some of `cells` come before position `at`, and some after.
    fn surround(&self, cells: &[CellId], at: usize) -> bool {
        let [first, .., last] = cells else { return false };
        self.position[*first] < at && at <= self.position[*last]
    }

    fn cell(&self, line: usize) -> Option<CellId> {
        Some(self.weave.order[*self.shown.get(line)?])
    }

    fn adder(&self, line: usize) -> Option<HunkId> {
        self.weave.cells[self.cell(line)?].added_by
    }
}

impl Hints for Before<'_> {
    fn splits_a_change(&self, at: usize) -> bool {
        let above = at.checked_sub(1).and_then(|line| self.adder(line));
        above.is_some() && above == self.adder(at)
    }

    fn is_a_whole_change(&self, old: &Range<usize>) -> bool {
        let Some(hunk) = self.adder(old.start) else { return false };
        self.weave.hunks[hunk].added.iter().copied().eq(old.clone().filter_map(|line| self.cell(line)))
    }

    fn is_blank(&self, piece: PieceId) -> bool {
        self.weave.pieces.is_blank(piece)
    }
}
