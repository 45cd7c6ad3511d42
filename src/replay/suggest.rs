//! The narrowest terms, still short enough to read, that take in what agents did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::effect::{Action, Class, Effect, Role};
use crate::judge::counted_files;
use crate::text::{toml_key, toml_list};

/// Files in one folder that are named one by one.
const NAMED: usize = 3;
/// Patterns in one list.
const PATTERNS: usize = 8;

/// What the agents of one type did.
#[derive(Default)]
pub struct Needs {
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    tools: BTreeSet<String>,
    changes_repository: bool,
    unknown: usize,
}

impl Needs {
    pub fn add(&mut self, action: &Action) {
        if action.role != Role::Report {
            self.tools.insert(action.tool.clone());
        }
        self.files.extend(counted_files(action).map(|target| target.placed.clone()));
        self.unknown += usize::from(action.unknown().is_some());
        for effect in &action.effects {
            match effect {
                Effect::MakeDir(target) if target.class == Class::Ordinary => {
                    _ = self.folders.insert(target.placed.clone())
                }
                Effect::Repository(_) => self.changes_repository = true,
                _ => {}
            }
        }
    }

    fn patterns(&self, root: &Path) -> Vec<String> {
        // Each path, and whether all beneath it is meant.
        let mut entries: BTreeMap<PathBuf, bool> =
            self.files.iter().map(|file| (file.clone(), false)).collect();
        entries.extend(
            self.folders
                .iter()
                .filter(|folder| !self.files.iter().any(|file| file.starts_with(folder)))
                .map(|folder| (folder.clone(), true)),
        );
        loop {
            let mut under: BTreeMap<&Path, usize> = BTreeMap::new();
            let above = entries
                .keys()
                .flat_map(|path| path.ancestors().skip(1))
                .filter(|folder| !root.starts_with(folder));
            above.for_each(|folder| *under.entry(folder).or_default() += 1);
            let crowded =
                |folder: &Path| entries.keys().filter(|path| path.parent() == Some(folder)).count() > NAMED;
            let worth_joining = under
                .into_iter()
                .filter(|(folder, count)| *count > 1 && (entries.len() > PATTERNS || crowded(folder)));
            let Some(folder) = worth_joining
                .max_by_key(|(folder, count)| (folder.iter().count(), *count))
                .map(|(folder, _)| folder.to_owned())
            else {
                break;
            };
            entries.retain(|path, _| !path.starts_with(&folder));
            entries.insert(folder, true);
        }
        let pattern = |(path, all): (&PathBuf, &bool)| {
            let text = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            let escaped: String = text
                .chars()
                .map(|c| {
                    if "[]{},!".contains(c) {
                        format!("\\{c}")
                    } else if c.is_control() || c == '\\' {
                        "?".into()
                    } else {
                        c.into()
                    }
                })
                .collect();
            format!("{}{}", if escaped.is_empty() { "." } else { &escaped }, if *all { "/**" } else { "" })
        };
        entries.iter().map(pattern).collect()
    }
}

pub fn policy(needs: &BTreeMap<String, Needs>, root: &Path) -> String {
    let mut text = String::from(
        "# Terms that would have let this session's subagents through. Read them before you use them.\n",
    );
    for (agent_type, needs) in needs {
        let mut write = needs.patterns(root);
        // Under `write = []`, git may not commit or fetch.
        write.extend((write.is_empty() && needs.changes_repository).then(|| ".git/**".into()));
        text += &format!(
            "\n[agents.{}]\nwrite = {}\ntools = {}\n",
            toml_key(agent_type),
            toml_list(&write),
            toml_list(&Vec::from_iter(needs.tools.iter().cloned()))
        );
        if needs.unknown > 0 {
            text += &format!(
                "# It also ran {}, which may have written more.\n",
                crate::text::count(needs.unknown, "unknown command")
            );
        }
    }
    text
}
