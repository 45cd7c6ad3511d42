//! Shell commands, through the hook and against real bash.

#[path = "../support/mod.rs"]
mod support;

mod kinds;
mod property;
