//! Putting sdc into Claude Code, taking it out, and showing that it works.

pub mod doctor;
mod install;
mod plugin;
mod shell_prefix;

pub use install::{Confinement, Installation};
pub use plugin::hook_entries;
