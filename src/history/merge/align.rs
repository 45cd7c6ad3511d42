//! Finds the edits between two rows of pieces, and settles those that repeated lines leave in doubt.

use std::ops::Range;

use similar::DiffTag;

use super::pieces::PieceId;
use crate::history::myers;

/// The pieces `old` of one row became the pieces `new` of the next.
#[derive(Clone, Debug)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub widened: Option<Widened>,
}

/// What an edit was before it took in repeated lines, of which it cannot be told which changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widened {
    Insertion,
    Deletion,
}

/// Two rows, and the edits from one to the other.
#[derive(Clone, Default)]
pub struct Alignment {
    pub old: Vec<PieceId>,
    pub new: Vec<PieceId>,
    pub edits: Vec<Edit>,
}

impl Alignment {
    /// Aligns the rows of the step after this one. Where lines repeat, a diff of the way back need not
    /// retrace the way there, and the change would then count twice once it is made again.
    pub fn next(&self, old: Vec<PieceId>, new: Vec<PieceId>, hints: &impl Hints) -> Self {
        let is_the_way_back = old == self.new && new == self.old;
        let edits = if is_the_way_back {
            self.edits.iter().map(Edit::reversed).collect()
        } else {
            edits(&old, &new, hints)
        };
        Self { old, new, edits }
    }
}

impl Edit {
    fn reversed(&self) -> Self {
        let widened = self.widened.map(|was| match was {
            Widened::Insertion => Widened::Deletion,
            Widened::Deletion => Widened::Insertion,
        });
        Self { old: self.new.clone(), new: self.old.clone(), widened }
    }
}

/// What is known of the old row, beyond its text, that says where an edit belongs.
pub trait Hints {
    /// Whether one earlier change added the pieces on both sides of the gap before `at`.
    fn splits_a_change(&self, at: usize) -> bool;
    /// Whether `old` is all that one earlier change added.
    fn is_a_whole_change(&self, old: &Range<usize>) -> bool;
    fn is_blank(&self, piece: PieceId) -> bool;
}

/// How many pieces must be added or removed to turn one row into the other.
pub fn distance(old: &[PieceId], new: &[PieceId]) -> usize {
    differences(old, new).iter().map(|edit| edit.old.len() + edit.new.len()).sum()
}

/// The edits from `old` to `new`, in order, with at least one unchanged piece between any two.
fn edits(old: &[PieceId], new: &[PieceId], hints: &impl Hints) -> Vec<Edit> {
    let found = differences(old, new);
    let mut settled: Vec<Edit> = Vec::new();
    for (number, edit) in found.iter().enumerate() {
        let floor = settled.last().map_or(0, |previous| previous.old.end);
        let ceiling = found.get(number + 1).map_or(old.len(), |next| next.old.start);
        let places = places(edit, old, new, floor..ceiling);
        push_or_join(&mut settled, settle(edit, &places, new, hints));
    }
    settled
}

fn differences(old: &[PieceId], new: &[PieceId]) -> Vec<Edit> {
    let mut found = Vec::new();
    let mut old_at = 0;
    let mut new_at = 0;
    let numbers = |row: &[PieceId]| -> Vec<usize> { row.iter().map(|id| id.0).collect() };
    for operation in myers::operations(&numbers(old), &numbers(new), None) {
        let edit = Edit {
            old: old_at..old_at + operation.old_range().len(),
            new: new_at..new_at + operation.new_range().len(),
            widened: None,
        };
        old_at = edit.old.end;
        new_at = edit.new.end;
        if operation.tag() != DiffTag::Equal {
            push_or_join(&mut found, edit);
        }
    }
    found
}

fn push_or_join(edits: &mut Vec<Edit>, edit: Edit) {
    match edits.last_mut() {
        Some(previous) if previous.old.end == edit.old.start => {
            previous.old.end = edit.old.end;
            previous.new.end = edit.new.end;
            previous.widened = previous.widened.or(edit.widened);
        }
        _ => edits.push(edit),
    }
}

/// Every place within `room` at which an insertion or a deletion gives the same text, from the top down.
fn places(edit: &Edit, old: &[PieceId], new: &[PieceId], room: Range<usize>) -> Vec<Edit> {
    let (row, block) = if edit.old.is_empty() {
        (new, &edit.new)
    } else if edit.new.is_empty() {
        (old, &edit.old)
    } else {
        return vec![edit.clone()];
    };
    let up = (1..=edit.old.start - room.start)
        .take_while(|by| row[block.start - by] == row[block.end - by])
        .count();
    let down =
        (0..room.end - edit.old.end).take_while(|by| row[block.start + by] == row[block.end + by]).count();
    let moved = |range: &Range<usize>, by: usize| range.start - up + by..range.end - up + by;
    (0..=up + down)
        .map(|by| Edit { old: moved(&edit.old, by), new: moved(&edit.new, by), widened: None })
        .collect()
}

/// Chooses among an edit's places. Where a wrong choice could misplace someone else's edit, it takes
/// them all, so that an edit among the repeated lines is a conflict and not a guess.
fn settle(edit: &Edit, places: &[Edit], new: &[PieceId], hints: &impl Hints) -> Edit {
    let [highest, .., lowest] = places else { return edit.clone() };
    let is_a_copy_of_its_neighbour = places.len() > edit.old.len() + edit.new.len();
    let chosen = if is_a_copy_of_its_neighbour {
        None
    } else if edit.new.is_empty() {
        places.iter().find(|place| hints.is_a_whole_change(&place.old))
    } else {
        // Of equally good places this takes the lowest, as git does.
        places.iter().max_by_key(|place| {
            let ends = [new[place.new.start], new[place.new.end - 1]];
            let is_a_paragraph = ends.into_iter().any(|piece| hints.is_blank(piece));
            (!hints.splits_a_change(place.old.start), is_a_paragraph)
        })
    };
    chosen.cloned().unwrap_or(Edit {
        old: highest.old.start..lowest.old.end,
        new: highest.new.start..lowest.new.end,
        widened: Some(if edit.old.is_empty() { Widened::Insertion } else { Widened::Deletion }),
    })
}
