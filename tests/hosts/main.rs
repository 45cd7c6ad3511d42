//! Contracts in each host: one suite against the real clients, and the adapters' edges without them.

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod codex;
mod codex_events;
mod foreign;
mod install;
mod opencode;
mod opencode_events;
mod sdk;
mod suite;

use std::path::{Path, PathBuf};

/// A file of this repository.
fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A patch with one section.
fn patch(section: &str) -> String {
    format!("*** Begin Patch\n{section}\n*** End Patch")
}
