//! What reaches a subagent before it runs: `check`, `list`, `explain` and `init`.

pub mod catalogue;
mod checks;
mod config;
mod definition;
mod discover;
mod finding;
mod init;
mod memory;
pub mod output;
mod prose;
mod repository;
mod role;
mod selection;
mod settings;

pub use config::Config;
pub use definition::{Definition, Kind};
pub use finding::{Counts, Finding};
pub use init::{projects_left_out, starter_policy};
pub use repository::Repository;
pub use selection::Selection;
