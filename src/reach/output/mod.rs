//! Findings for a terminal, for code scanning and for GitHub's annotations.

mod github;
mod sarif;
mod terminal;

pub use github::github;
pub use sarif::sarif;
pub use terminal::{Places, terminal};
