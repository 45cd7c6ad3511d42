//! Runs what the README, docs/ and examples/ show, and holds the schema and the docs to the code.

#[path = "../support/mod.rs"]
mod support;

mod pages;
mod reference;

use std::path::{Path, PathBuf};

fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn read(relative: &str) -> String {
    std::fs::read_to_string(source(relative)).unwrap()
}

/// The manual's Markdown files, from the repository's top.
fn manual() -> Vec<String> {
    let docs = source("docs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let docs = docs.map(|name| format!("docs/{}", name.display())).filter(|path| path.ends_with(".md"));
    let others = ["README.md", "SECURITY.md", "examples/README.md", "plugin/skills/delegation/SKILL.md"];
    docs.chain(others.map(String::from)).collect()
}
