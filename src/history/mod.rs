//! What really changed on disk: kept content, comparing the tree, attribution and revert.

mod attribution;
mod diff;
mod index;
mod kept;
mod revert;
mod tree;

pub use attribution::{Finding, Watch};
pub use diff::Diff;
pub use kept::Kept;
pub use revert::Plan;
