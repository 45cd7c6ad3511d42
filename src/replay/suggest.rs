//! Terms that take in what agents did, and the like of it: their next task will name other files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::contract::same_agent_type;
use crate::effect::{Action, Class, Effect, Role, Target};
use crate::judge::counted_files;
use crate::text::{count, toml_key, toml_list};

/// Folders side by side that are named one by one. More are taken for all of their parent.
const SIBLINGS: usize = 3;
/// Every agent gets these, whichever of them it happened to use.
const LOOKING: [&str; 3] = ["Glob", "Grep", "Read"];
/// An agent that used one of these gets them all.
const EDITING: [&str; 2] = ["Edit", "Write"];
/// A date, a time or a long number in a name. The next file will have another.
#[expect(clippy::expect_used, reason = "the pattern is fixed")]
static STAMP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9][0-9T_-]{4,}[0-9]").expect("a valid pattern"));

/// What the agents of each type did, over any number of sessions.
pub struct Suggestion {
    home: PathBuf,
    needs: BTreeMap<String, Needs>,
}

/// Paths are as a pattern spells them: from the project, from `~`, or absolute.
#[derive(Default)]
struct Needs {
    /// Files at the top of the project, the home or the disk, whose folder is too much to grant.
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    tools: BTreeSet<String>,
    changes_repository: bool,
    unknown: usize,
}

impl Suggestion {
    pub fn new(home: &Path) -> Self {
        Self { home: home.into(), needs: BTreeMap::new() }
    }

    /// Takes in a call. `root` is where patterns start from in its session.
    pub fn add(&mut self, agent_type: &str, action: &Action, root: &Path) {
        let known = self.needs.keys().find(|known| same_agent_type(known, agent_type));
        let spelling = known.map_or(agent_type, String::as_str).to_owned();
        let needs = self.needs.entry(spelling).or_default();

        if action.role != Role::Report {
            needs.tools.insert(action.tool.clone());
        }
        if action.unknown().is_some() {
            needs.unknown += 1;
        }
        // No term opens a protected path, and its folder would open the files beside it.
        let can_be_granted =
            |file: &&Target| !matches!(file.class, Class::Key | Class::Protected | Class::Plugin);
        for file in counted_files(action).filter(can_be_granted) {
            let path = spelt(&file.placed, root, &self.home);
            match path.parent() {
                Some(folder) if !is_top(folder) && !root.starts_with(file.placed.with_file_name("")) => {
                    needs.folders.insert(folder.into())
                }
                _ => needs.files.insert(path),
            };
        }
        for effect in &action.effects {
            match effect {
                Effect::MakeDir(folder)
                    if folder.class == Class::Ordinary && !root.starts_with(&folder.placed) =>
                {
                    needs.folders.insert(spelt(&folder.placed, root, &self.home));
                }
                Effect::Repository(_) => needs.changes_repository = true,
                _ => {}
            }
        }
    }

    /// TOML for the policy.
    pub fn policy(&self, sessions: usize) -> String {
        let source = count(sessions, "session");
        if self.needs.is_empty() {
            return format!("# No subagent made a call in {source}, so there is nothing to suggest.\n");
        }
        let mut text =
            format!("# Terms that fit what subagents did in {source}. Read them before you use them.\n");
        for (agent_type, needs) in &self.needs {
            text += &format!("\n[agents.{}]\n", toml_key(agent_type));
            text += &format!("write = {}\n", toml_list(&needs.write()));
            text += &format!("tools = {}\n", toml_list(&needs.tools()));
            if needs.unknown > 0 {
                let commands = count(needs.unknown, "unknown command");
                text += &format!("# It also ran {commands}, which may have written more.\n");
            }
        }
        text
    }
}

impl Needs {
    fn write(&self) -> Vec<String> {
        let mut patterns: Vec<String> = self.files.iter().map(|file| pattern_for(file)).collect();
        patterns.extend(joined(self.folders.clone()).iter().map(|folder| pattern_for(folder) + "/**"));
        // Under `write = []`, git may not commit.
        if patterns.is_empty() && self.changes_repository {
            patterns.push(".git/**".into());
        }
        patterns.sort();
        patterns.dedup();
        patterns
    }

    fn tools(&self) -> Vec<String> {
        let mut tools = self.tools.clone();
        tools.extend(LOOKING.map(String::from));
        if EDITING.iter().any(|tool| tools.contains(*tool)) {
            tools.extend(EDITING.map(String::from));
        }
        tools.into_iter().collect()
    }
}

fn spelt(path: &Path, root: &Path, home: &Path) -> PathBuf {
    if let Ok(in_project) = path.strip_prefix(root) {
        return in_project.into();
    }
    match path.strip_prefix(home) {
        Ok(in_home) => Path::new("~").join(in_home),
        Err(_) => path.into(),
    }
}

fn is_top(folder: &Path) -> bool {
    ["", "~", "/"].iter().any(|top| folder == Path::new(top))
}

/// The folders without those that lie in another, and with many siblings replaced by their parent.
fn joined(mut folders: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    loop {
        let all = folders.clone();
        folders.retain(|folder| !folder.ancestors().skip(1).any(|above| all.contains(above)));
        let is_crowded = |parent: &&Path| {
            // Outside the project, a parent may hold all of the user's other work.
            let in_project = parent.is_relative() && !parent.starts_with("~");
            let children = folders.iter().filter(|folder| folder.parent() == Some(parent));
            in_project && !is_top(parent) && children.count() > SIBLINGS
        };
        let Some(crowded) = folders.iter().filter_map(|folder| folder.parent()).find(is_crowded) else {
            return folders;
        };
        folders.insert(crowded.to_owned());
    }
}

/// A path as a pattern that matches it, with any other stamp too.
fn pattern_for(path: &Path) -> String {
    let mut pattern = String::new();
    for letter in path.to_string_lossy().chars() {
        if letter.is_control() || letter == '\\' {
            pattern.push('?');
        } else if "[]{},!".contains(letter) {
            pattern.extend(['\\', letter]);
        } else {
            pattern.push(letter);
        }
    }
    STAMP.replace_all(&pattern, "[0-9]*").into_owned()
}
