//! The one place that runs a diff. The library is generic, and every other type or algorithm that it is
//! called with adds a copy of it to the binary, so callers number their items first.

use std::time::Instant;

use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};

/// The operations that turn `old` into `new`. After `deadline` they are right, but longer than need be.
pub fn operations(old: &[usize], new: &[usize], deadline: Option<Instant>) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), deadline);
    found.into_inner().into_inner().into_ops()
}
