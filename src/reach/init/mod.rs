//! A first policy, from what is in the repository.

mod agents;
mod read_only;
mod secrets;
mod team;

use std::path::Path;

pub use secrets::is_usual_secret;

use super::Repository;
use super::settings::DeniedPaths;
use crate::text::{plain, toml_key, toml_list};

const HEAD: &str = "\
# Standing terms for this repository's subagents. A task's contract block can only narrow them.
# `sdc check` lints this file, and `sdc try TYPE TOOL ARG` shows what a call would get.

mode = \"enforce\"   # \"observe\" records what it would deny, and denies nothing
";

/// The lines of one table.
#[derive(Default)]
struct Table(String);

impl Table {
    /// A comment, which stays on its one line whatever it holds.
    fn note(&mut self, text: &str) {
        self.0 += &format!("# {}\n", plain(text));
    }

    fn set(&mut self, key: &str, list: &[String]) {
        self.0 += &format!("{key} = {}\n", toml_list(list));
    }
}

pub fn starter_policy(repository: &Repository) -> String {
    let mut text = format!("{HEAD}\n[subagents]\n{}", common_terms(&repository.root).0);
    for (name, Table(lines)) in agents::tables(repository) {
        if !lines.is_empty() {
            text += &format!("\n[agents.{}]\n{lines}", toml_key(name));
        }
    }
    text
}

fn common_terms(root: &Path) -> Table {
    let mut table = Table::default();
    let denied = DeniedPaths::read(root).unwrap_or_else(|error| {
        table.note(&format!("No rule of `permissions.deny` was carried over: {error:#}"));
        DeniedPaths::default()
    });
    table.note(
        "Neither read nor written: .env files, present or not, and what else here looks like a secret.",
    );
    if !denied.unreadable.is_empty() {
        table.note(
            "So are the paths that `permissions.deny` keeps from Read. Here that holds for the shell too.",
        );
    }
    table.set("forbid", &secrets::forbidden(root, &denied.unreadable));
    if !denied.unwritable.is_empty() {
        table.note("The paths that `permissions.deny` keeps from being edited, by the shell too.");
        table.set("deny_tools", &denied.unwritable);
    }
    for rule in &denied.unusable {
        table
            .note(&format!("{rule} of `permissions.deny` is no pattern that sdc can use, and was left out."));
    }
    table.note("You are asked before one pushes, publishes or deploys. \"deny\" and \"allow\" do not ask.");
    table.0 += "remote = \"ask\"\n";
    table
}
