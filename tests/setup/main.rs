//! Installing, checking and removing sdc.

#[path = "../support/mod.rs"]
mod support;

mod client;
mod completions;
mod confine;
mod install;
mod launcher;
mod shims;

use std::path::{Path, PathBuf};

use support::Sandbox;

/// A file of this repository.
fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A file of the plugin that `sdc install` writes in the sandbox.
fn installed(sandbox: &Sandbox, relative: &str) -> PathBuf {
    sandbox.home.join(".claude/skills/sdc").join(relative)
}

fn user_settings(sandbox: &Sandbox) -> PathBuf {
    sandbox.home.join(".claude/settings.json")
}

/// Every path under `folder`, in order.
fn tree(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    entries.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.display().to_string())).collect()
}
