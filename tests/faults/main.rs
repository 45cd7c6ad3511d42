//! Crashes, races, damage and limits.

#[path = "../support/mod.rs"]
mod support;

mod formats;
mod limits;
mod log;
mod state;
