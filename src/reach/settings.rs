//! What a project's or a plugin's own settings for Claude Code say.

use std::path::Path;

use anyhow::Result;

use super::repository::{Owner, OwnerKind};
use crate::contract::{Patterns, ToolRule};
use crate::hosts::claude::settings::Settings;

/// The project's settings that are committed.
pub const SHARED_FILE: &str = ".claude/settings.json";
/// Those of one person, which are not.
pub const PERSONAL_FILE: &str = ".claude/settings.local.json";
/// A later one overrides an earlier.
const PROJECT_FILES: [&str; 2] = [SHARED_FILE, PERSONAL_FILE];
const PLUGIN_FILES: [&str; 1] = ["settings.json"];

/// The agent that the settings make the session's own.
pub fn main_agent(owner: &Owner) -> Option<String> {
    let files: &[&str] = match owner.kind {
        OwnerKind::Project(_) => &PROJECT_FILES,
        OwnerKind::Plugin(_) => &PLUGIN_FILES,
        OwnerKind::Loose => &[],
    };
    files.iter().rev().find_map(|file| {
        let settings = Settings::read(&owner.folder.join(file)).ok()?.value();
        settings["agent"].as_str().map(String::from)
    })
}

/// The rules of `permissions.deny` that are about paths, as sdc's terms.
#[derive(Default)]
pub struct DeniedPaths {
    /// Patterns for `forbid`. The client takes a rule against reading for one against writing too.
    pub unreadable: Vec<String>,
    /// Rules for `deny_tools`.
    pub unwritable: Vec<String>,
    /// The rules that sdc has no pattern for.
    pub unusable: Vec<String>,
}

impl DeniedPaths {
    pub fn read(file: &Path) -> Result<Self> {
        let mut denied = Self::default();
        let settings = Settings::read(file)?.value();
        let rules = settings["permissions"]["deny"].as_array().into_iter().flatten();
        for rule in rules.filter_map(|rule| rule.as_str()) {
            denied.add(&ToolRule(rule.into()));
        }
        Ok(denied)
    }

    pub fn is_empty(&self) -> bool {
        self.unreadable.is_empty() && self.unwritable.is_empty() && self.unusable.is_empty()
    }

    fn add(&mut self, rule: &ToolRule) {
        let Some(specifier) = rule.specifier() else { return };
        let pattern = pattern_for(specifier);
        let (list, entry) = if rule.is_for_edits() {
            (&mut self.unwritable, format!("Edit({specifier})"))
        } else if rule.tool() == "Read" {
            (&mut self.unreadable, pattern.clone())
        } else {
            return;
        };
        if rule.fault().is_some() || Patterns::fault(&pattern).is_some() {
            self.unusable.push(rule.to_string());
        } else if !list.contains(&entry) {
            list.push(entry);
        }
    }
}

/// The `forbid` patterns for what any of a project's settings keep from being read.
pub fn unreadable_in(project: &Path) -> Vec<String> {
    let files = PROJECT_FILES.iter().filter_map(|file| DeniedPaths::read(&project.join(file)).ok());
    files.flat_map(|denied| denied.unreadable).collect()
}

/// The `forbid` pattern that matches what the client matches with `specifier`.
fn pattern_for(specifier: &str) -> String {
    if let Some(absolute) = specifier.strip_prefix("//") {
        return format!("/{absolute}");
    }
    if let Some(in_project) = specifier.strip_prefix('/') {
        return format!("./{in_project}");
    }
    // The client matches one name, or all beneath one, at any depth.
    let relative = specifier.strip_prefix("./").unwrap_or(specifier);
    match relative.strip_suffix("/**") {
        Some(name) if !name.contains('/') && !matches!(name, "~" | ".." | "**") => format!("**/{name}/**"),
        _ => relative.into(),
    }
}
