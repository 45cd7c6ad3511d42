//! Takes some of a file's steps out, or puts them alone on another version. It does no I/O.
//!
//! This is a three-way merge that keeps every merge base. All lines that the file ever had stand in
//! one order, each with the change that added it and those that removed it (a *weave*). Any choice of
//! changes then gives one text, whatever the order in which they were taken out or put back. A merge of
//! three texts alone cannot do that: it takes neighbouring edits for a conflict, and forgets whose
//! line is whose after the first revert.

mod align;
mod cancel;
mod onto;
mod pieces;
#[cfg(test)]
mod tests;
mod weave;
mod weaving;

pub use onto::{Alone, Change};
pub use pieces::{Content, Version};
pub use weave::{Conflict, Steps, UNLISTED, Weave};
