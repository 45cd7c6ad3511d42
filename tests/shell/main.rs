//! Shell commands, through the hook and against the real shells and programs.

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod grep;
mod history;
mod kinds;
#[cfg(target_os = "linux")]
mod manuals;
mod programs;
mod property;
mod shells;
mod trial;
mod wrappers;
