//! Who changed each file: one history per file, shared by all sessions of a project.
//!
//! Whoever is about to change a file, or comes upon a change, brings that file's history up to date
//! under its own lock. A change then has its author in one of three ways: a tool proves it (`named`),
//! the witness saw it (`witnessed`), or it is inferred from the commands that were running (`compare`,
//! `commands`, `inference`). [`History::conclude`] hands settled steps to the sessions' logs.

mod asked;
mod baseline;
mod blobs;
mod carried;
mod chunks;
mod commands;
mod compare;
mod diff;
mod doubt;
mod file_log;
mod head;
mod ignoring;
mod inference;
mod kept;
mod merge;
mod myers;
mod named;
mod news;
mod objects;
mod prune;
pub mod refs;
mod revert;
mod scope;
mod snapshot;
mod spelt;
mod step;
mod store;
mod survey;
mod tree;
mod withheld;
#[cfg(target_os = "linux")]
mod witnessed;
mod work;

pub use crate::journal::entry::{FileState, Source, StepId};
pub use asked::{Asked, Replacement};
pub use chunks::Chunk;
pub use commands::{Announced, Closing, Lifetime, Returned, Running, Watching};
pub use diff::Diff;
#[cfg(target_os = "linux")]
pub use ignoring::TrustedRules;
pub use kept::Kept;
pub use named::{Deed, Finished, Writer};
pub use news::News;
pub use prune::Pruning;
pub use revert::{Action, Choice, FileOutcome, Reverted, revert, unfinished_reverts};
pub use scope::Scope;
pub use spelt::Spelling;
pub use step::{Author, FileId, Moment, Step};
pub use store::History;
pub use work::{Commit, Made, Refused, Timelines, Work, top_of_session};
