//! Finds the projects and plugins in a repository, and the files that the client loads from each.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use walkdir::WalkDir;

use super::{File, Finding, Owner, Repository, memory};
use crate::analysis::Ignores;
use crate::analysis::resolve::fold;
use crate::contract::{Mode, Policy};
use crate::hosts::claude::definition::{Document, Fault, facts};
use crate::limits::TERMS_BYTES;

/// Each plugin's folder, with its entry in a marketplace if it has one.
type Plugins = BTreeMap<PathBuf, Value>;

struct Finder {
    repository: Repository,
    /// The [`identity`] of each file that has been read.
    seen: HashSet<(u64, u64)>,
}

pub fn discover(root: &Path) -> Result<Repository> {
    anyhow::Context::with_context(std::fs::read_dir(root), || format!("cannot read {}", root.display()))?;
    let mut finder = Finder {
        repository: Repository { root: root.into(), ..Repository::default() },
        seen: HashSet::new(),
    };
    let folders = folders_of_note(root);
    let mut plugins = Plugins::new();
    for folder in &folders {
        if folder.join(".claude").is_dir() {
            let owner = finder.owner(folder, None);
            finder.agents(&folder.join(".claude/agents"), owner);
            finder.skills(&folder.join(".claude/skills"), owner);
            finder.commands(&folder.join(".claude/commands"), owner);
        }
        finder.plugins_in(folder, &mut plugins);
    }
    plugins.iter().for_each(|(folder, entry)| finder.plugin(folder, entry));
    finder.repository.memory = memory::read(&finder.repository, &folders);
    Ok(finder.repository)
}

/// The folders that may be a project or a plugin, or hold instructions, each before those in it.
///
/// Ignore rules pick the folders. What the client loads from one, it loads whether git ignores it or not.
fn folders_of_note(root: &Path) -> Vec<PathBuf> {
    const MARKS: [&str; 4] = [".claude", ".claude-plugin", "CLAUDE.md", "CLAUDE.local.md"];
    let (ignores, git) = (Ignores::default(), root.join(".git"));
    let (mut entries, mut folders) =
        (WalkDir::new(root).min_depth(1).into_iter(), BTreeSet::from([root.to_owned()]));
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let (path, name) = (entry.path(), entry.file_name());
        if MARKS.iter().any(|mark| name == *mark) {
            folders.extend(path.parent().map(PathBuf::from));
        }
        if !entry.file_type().is_dir() {
            continue;
        }
        let is_ignored =
            || path.strip_prefix(root).is_ok_and(|below| ignores.is_ignored(root, below, Some(&git)));
        if name == ".git" || name == "node_modules" || path.ends_with(".claude/worktrees") || is_ignored() {
            entries.skip_current_dir();
        } else if path.parent().is_some_and(|parent| parent.ends_with("plugins")) {
            folders.insert(path.into());
        }
    }
    folders.into_iter().collect()
}

/// What tells a file from every other, whatever links lead to it.
fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// The Markdown files at or beneath a path. Links are followed, but not round a loop.
pub fn markdown(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries =
        WalkDir::new(path).follow_links(true).max_depth(16).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
}

/// The strings of a list, or a lone one.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Finder {
    fn owner(&mut self, folder: &Path, plugin: Option<String>) -> usize {
        let text =
            plugin.is_none().then(|| crate::text::read_file(&folder.join(Policy::FILE), TERMS_BYTES).ok());
        let policy = text
            .flatten()
            .and_then(|text| Policy::parse(&text).ok())
            .filter(|policy| policy.mode == Mode::Enforce);
        self.repository.owners.push(Owner { folder: folder.into(), plugin, policy });
        self.repository.owners.len() - 1
    }

    fn complain(&mut self, check: &'static str, file: &Path, line: usize, message: String, hint: &str) {
        let (path, text) = (
            self.repository.relative(file),
            crate::text::read_file(file, facts::FILE_BYTES).unwrap_or_default(),
        );
        self.repository.found.push(Finding::new(check, &path, &text, line, &name_of(file), message, hint));
    }

    fn manifest(&mut self, file: &Path) -> Value {
        let Some(bytes) = file.is_file().then(|| std::fs::read(file).ok()).flatten() else {
            return Value::Null;
        };
        serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}')).unwrap_or_else(
            |error: serde_json::Error| {
                self.complain(
                    "manifest-invalid",
                    file,
                    error.line(),
                    format!("It is not JSON, so nothing in it loads: {error}."),
                    "Mend the JSON.",
                );
                Value::Null
            },
        )
    }

    fn plugins_in(&mut self, folder: &Path, plugins: &mut Plugins) {
        let has_manifests = folder.join(".claude-plugin").is_dir();
        let market = if has_manifests {
            self.manifest(&folder.join(".claude-plugin/marketplace.json"))
        } else {
            Value::Null
        };
        for entry in market["plugins"].as_array().into_iter().flatten() {
            let Some(source) = entry["source"].as_str() else { continue };
            let base = market["metadata"]["pluginRoot"]
                .as_str()
                .filter(|_| !source.starts_with("./"))
                .unwrap_or_default();
            let path = fold(&folder.join(base).join(source));
            if path.starts_with(&self.repository.root) && path.is_dir() {
                let known = plugins.entry(path).or_default();
                // Several entries may share one folder, each with its own agents and skills.
                for (key, value) in entry.as_object().into_iter().flatten() {
                    match (&mut known[key], value) {
                        (Value::Array(earlier), Value::Array(more)) => earlier.extend(more.iter().cloned()),
                        (slot @ Value::Null, _) => *slot = value.clone(),
                        _ => {}
                    }
                }
            }
        }
        // With no manifest, a plugin is known by where it lies and what it holds.
        let placed = (folder == self.repository.root && market.is_null())
            || folder.parent().is_some_and(|parent| parent.ends_with("plugins"));
        let has_agents = || {
            markdown(&folder.join("agents"))
                .take(20)
                .any(|file| Document::read(&file).text_of("description").is_some())
        };
        let has_skills = || markdown(&folder.join("skills")).take(50).any(|file| file.ends_with("SKILL.md"));
        if (has_manifests && folder.join(".claude-plugin/plugin.json").is_file())
            || (placed && (has_agents() || has_skills()))
        {
            plugins.entry(folder.into()).or_default();
        }
    }

    fn plugin(&mut self, folder: &Path, entry: &Value) {
        let file = folder.join(".claude-plugin/plugin.json");
        let manifest = self.manifest(&file);
        let line_of = |written: &str| {
            let (text, quoted) =
                (std::fs::read_to_string(&file).unwrap_or_default(), format!("\"{written}\""));
            text.lines().position(|line| line.contains(&quoted)).unwrap_or(0) + 1
        };
        let is_misspelt = |written: &&str| !written.starts_with("./") || !written.ends_with(".md");
        if let Some(written) = strings(&manifest["agents"]).find(is_misspelt) {
            let message = format!(
                "`agents` takes only files, as `./NAME.md`. With {written} the plugin does not load."
            );
            let hint = "List each file, or remove `agents` to load the agents folder.";
            return self.complain("manifest-invalid", &file, line_of(written), message, hint);
        }
        let name = manifest["name"]
            .as_str()
            .or(entry["name"].as_str())
            .map_or_else(|| name_of(folder), String::from);
        let owner = self.owner(folder, Some(name));
        let listed = |key: &str| -> Option<Vec<(String, PathBuf)>> {
            let values = [&manifest[key], &entry[key]];
            let names = values.into_iter().flat_map(strings);
            values
                .iter()
                .any(|value| !value.is_null())
                .then(|| names.map(|name| (name.into(), fold(&folder.join(name)))).collect())
        };
        // A list of agents or commands replaces the usual folder, and one of skills adds to it.
        let usual = |name: &str| vec![(String::new(), folder.join(name))];
        for (written, path) in listed("agents").unwrap_or_else(|| usual("agents")) {
            if !written.is_empty() && (!path.exists() || !path.starts_with(folder)) {
                let message = format!("It lists the agent {written}, which is not in the plugin.");
                self.complain(
                    "manifest-invalid",
                    &file,
                    line_of(&written),
                    message,
                    "Mend the path, or take it out.",
                );
            } else {
                self.agents(&path, owner);
            }
        }
        let unlisted: Vec<_> = markdown(&folder.join("agents"))
            .filter(|path| identity(path).is_some_and(|file| !self.seen.contains(&file)))
            .collect();
        for path in unlisted.iter().filter(|path| Document::read(path).text_of("description").is_some()) {
            let message =
                "The plugin lists its agents, and this one is not among them, so it never loads.".into();
            self.complain(
                "agent-unlisted",
                path,
                1,
                message,
                "Add it to `agents` in the manifest, or remove that list.",
            );
        }
        [usual("skills"), listed("skills").unwrap_or_default()]
            .concat()
            .iter()
            .for_each(|(_, path)| self.skills(path, owner));
        listed("commands")
            .unwrap_or_else(|| usual("commands"))
            .iter()
            .for_each(|(_, path)| self.commands(path, owner));
    }

    /// Reads a file that has not been read. `name` gives what it is called.
    fn file(&mut self, path: &Path, owner: usize, name: impl FnOnce(&Document) -> String) -> Option<File> {
        let document = self.seen.insert(identity(path)?).then(|| Document::read(path))?;
        let name = name(&document);
        let full_name = self.repository.owners[owner]
            .plugin
            .as_ref()
            .map_or_else(|| name.clone(), |plugin| format!("{plugin}:{name}"));
        Some(File { path: self.repository.relative(path), owner, name, full_name, document })
    }

    fn agents(&mut self, top: &Path, owner: usize) {
        let in_plugin = self.repository.owners[owner].plugin.is_some();
        for path in markdown(top) {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let folders = path
                .parent()
                .and_then(|folder| folder.strip_prefix(top).ok())
                .filter(|_| in_plugin)
                .into_iter()
                .flatten();
            let prefix: String = folders.map(|folder| format!("{}:", folder.display())).collect();
            let named = |document: &Document| {
                let number =
                    document.fields.get("name").filter(|name| name.is_number()).map(Value::to_string);
                prefix + document.text_of("name").or(number.as_deref()).unwrap_or(&stem)
            };
            // In a project, the client takes a README and its like for documentation.
            let is_notes = |file: &File| {
                !in_plugin
                    && matches!(file.document.fault, Some(Fault::Absent(_)))
                    && (!stem.contains(char::is_lowercase) || stem.eq_ignore_ascii_case("readme"))
            };
            let found = self.file(&path, owner, named).filter(|file| !is_notes(file));
            self.repository.agents.extend(found);
        }
    }

    fn skills(&mut self, top: &Path, owner: usize) {
        let mut folders: Vec<_> =
            std::fs::read_dir(top).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        folders.sort();
        for folder in
            [top.to_owned()].into_iter().chain(folders).filter(|folder| folder.join("SKILL.md").is_file())
        {
            let found = self.file(&folder.join("SKILL.md"), owner, |_| name_of(&folder));
            self.repository.skills.extend(found);
        }
    }

    fn commands(&mut self, top: &Path, owner: usize) {
        for path in markdown(top) {
            let below = path
                .strip_prefix(top)
                .ok()
                .filter(|below| !below.as_os_str().is_empty())
                .map_or_else(|| name_of(&path).into(), Path::to_owned);
            let found =
                self.file(&path, owner, |_| below.with_extension("").to_string_lossy().replace('/', ":"));
            self.repository.skills.extend(found);
        }
    }
}
