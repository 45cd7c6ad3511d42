//! `check`, `list`, `explain` and `init`.

#[path = "../support/mod.rs"]
mod support;

mod checks;
mod client;
