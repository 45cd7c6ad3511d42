//! A first policy, from what is in the repository.

mod agents;
mod read_only;
mod secrets;
mod team;

use std::collections::BTreeSet;
use std::path::Path;

pub use secrets::is_usual_secret;

use super::Repository;
use super::repository::OwnerKind;
use super::settings::{DeniedPaths, PERSONAL_FILE, SHARED_FILE};
use crate::contract::Policy;
use crate::text::{plain, shell_word, toml_key, toml_list};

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

/// A sentence for each project beneath the top whose agents get no table, and that has no policy of its own.
pub fn projects_left_out(repository: &Repository) -> Vec<String> {
    let mut folders = BTreeSet::new();
    for agent in &repository.agents {
        let owner = repository.owner(agent);
        let is_beneath = matches!(owner.kind, OwnerKind::Project(_)) && owner.folder != repository.root;
        if is_beneath && !owner.folder.join(Policy::FILE).exists() {
            folders.insert(repository.relative(&owner.folder));
        }
    }
    let sentence = |folder: String| {
        let whole_path = repository.root.join(&folder);
        format!(
            "The agents in {folder}/.claude/agents get no terms of their own here. `sdc init {}` writes those.",
            shell_word(&whole_path.to_string_lossy())
        )
    };
    folders.into_iter().map(sentence).collect()
}

fn common_terms(root: &Path) -> Table {
    let mut table = Table::default();
    let denied = DeniedPaths::read(&root.join(SHARED_FILE)).unwrap_or_else(|error| {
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
    if DeniedPaths::read(&root.join(PERSONAL_FILE)).is_ok_and(|personal| !personal.is_empty()) {
        table.note(&format!("The path rules of {PERSONAL_FILE} are personal, and were left out."));
    }
    table.note("You are asked before one pushes, publishes or deploys. \"deny\" and \"allow\" do not ask.");
    table.0 += "remote = \"ask\"\n";
    table
}
