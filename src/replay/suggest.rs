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

#[derive(Default)]
struct Needs {
    /// Patterns for files whose folder is too much to grant: those at the project's top, or outside it.
    files: BTreeSet<String>,
    /// From the project's top.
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
            needs.add_file(&file.placed, root, &self.home);
        }
        for effect in &action.effects {
            match effect {
                Effect::MakeDir(folder) if folder.class == Class::Ordinary => {
                    needs.folders.extend(beneath(root, &folder.placed));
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
        text += "# Merge each table into the policy's table of that name. A policy with one table twice is broken.\n";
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
    fn add_file(&mut self, file: &Path, root: &Path, home: &Path) {
        match file.parent().and_then(|folder| beneath(root, folder)) {
            Some(folder) => self.folders.insert(folder),
            None => self.files.insert(pattern_for_file(file, root, home)),
        };
    }

    fn write(&self) -> Vec<String> {
        let mut patterns: Vec<String> = self.files.iter().cloned().collect();
        patterns
            .extend(fewest_folders(self.folders.clone()).iter().map(|folder| pattern_for(folder) + "/**"));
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

/// The way from `root` to `folder`, if that lies inside it and is not `root` itself.
fn beneath(root: &Path, folder: &Path) -> Option<PathBuf> {
    let relative = folder.strip_prefix(root).ok()?;
    if is_project_top(relative) { None } else { Some(relative.into()) }
}

fn is_project_top(relative: &Path) -> bool {
    relative.as_os_str().is_empty()
}

/// The folders without those that lie in another, and with many siblings replaced by their parent.
fn fewest_folders(mut folders: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    loop {
        let all = folders.clone();
        folders.retain(|folder| !folder.ancestors().skip(1).any(|above| all.contains(above)));
        let is_crowded = |parent: &&Path| {
            let children = folders.iter().filter(|folder| folder.parent() == Some(parent));
            !is_project_top(parent) && children.count() > SIBLINGS
        };
        let Some(crowded) = folders.iter().filter_map(|folder| folder.parent()).find(is_crowded) else {
            return folders;
        };
        folders.insert(crowded.to_owned());
    }
}

/// A pattern for an absolute path: from the project, from `~`, or from the top of the disk.
fn pattern_for_file(file: &Path, root: &Path, home: &Path) -> String {
    if let Ok(in_project) = file.strip_prefix(root) {
        return pattern_for(in_project);
    }
    match file.strip_prefix(home) {
        Ok(in_home) => format!("~/{}", pattern_for(in_home)),
        Err(_) => pattern_for(file),
    }
}

/// A path as a pattern that matches it, with any other stamp too.
fn pattern_for(path: &Path) -> String {
    let path = path.to_string_lossy();
    // These would be read as the home, or as a variable.
    let mut pattern = if path.starts_with(['~', '$']) { String::from("./") } else { String::new() };
    for (at, letter) in path.char_indices() {
        let is_at_an_end = at == 0 || at + letter.len_utf8() == path.len();
        // A pattern is refused for a space there, since that is most often a slip.
        let is_stray_space = letter.is_whitespace() && (is_at_an_end || path[..at].ends_with(','));
        if letter.is_control() || "\\*".contains(letter) || is_stray_space {
            pattern.push('?');
        } else if "[]{},!".contains(letter) {
            pattern.extend(['\\', letter]);
        } else {
            pattern.push(letter);
        }
    }
    STAMP.replace_all(&pattern, "[0-9]*").into_owned()
}
