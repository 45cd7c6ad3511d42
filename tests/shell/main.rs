//! Shell commands, through the hook and against real bash.

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod kinds;
mod property;
