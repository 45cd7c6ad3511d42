//! Finds the projects and plugins in a repository, and the files that the client loads from each.

mod loose;
mod plugins;
mod walk;

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

pub use walk::{all_paths, markdown};

use super::repository::{File, Owner, OwnerKind, Repository};
use super::{Selection, memory};
use crate::contract::{Mode, Policy};
use crate::hosts::claude::definition::{Document, Fault, Origin, Role};
use crate::limits::TERMS_BYTES;
use crate::text;

/// What tells a file from every other, whatever links lead to it.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { device: metadata.dev(), inode: metadata.ino() })
    }
}

#[derive(Default)]
struct Finder {
    repository: Repository,
    /// The files that have been read.
    seen: HashSet<Identity>,
}

pub fn discover(selection: &Selection) -> Result<Repository> {
    let root = &selection.root;
    std::fs::read_dir(root).with_context(|| format!("cannot read {}", root.display()))?;
    let mut finder = Finder::default();
    finder.repository.root.clone_from(root);

    let folders = walk::folders_of_note(root);
    for folder in folders.iter().filter(|folder| folder.join(".claude").is_dir()) {
        finder.project(folder);
    }
    finder.plugins(&folders);
    finder.repository.memory = memory::read(&finder.repository, &folders);
    finder.loose(&selection.parts);
    Ok(finder.repository)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn enforced_policy(file: &Path) -> Option<Box<Policy>> {
    let text = text::read_file(file, TERMS_BYTES).ok()?;
    let policy = Policy::parse(&text).ok()?;
    if policy.mode == Mode::Enforce { Some(Box::new(policy)) } else { None }
}

/// Whether it is a README or its like, which the client takes for documentation in a project.
fn is_notes(path: &Path, document: &Document) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let has_a_notes_name = !stem.contains(char::is_lowercase) || stem.eq_ignore_ascii_case("readme");
    has_a_notes_name && matches!(document.fault, Some(Fault::Absent(_)))
}

impl Finder {
    fn project(&mut self, folder: &Path) {
        let policy_file = folder.join(Policy::FILE);
        if policy_file.exists() {
            self.repository.other_files.push(self.repository.relative(&policy_file));
        }
        let owner = self.add_owner(folder, OwnerKind::Project(enforced_policy(&policy_file)));
        self.agents(&folder.join(".claude/agents"), owner);
        self.skills(&folder.join(".claude/skills"), owner);
        self.commands(&folder.join(".claude/commands"), owner);
    }

    fn add_owner(&mut self, folder: &Path, kind: OwnerKind) -> usize {
        self.repository.owners.push(Owner { folder: folder.into(), kind });
        self.repository.owners.len() - 1
    }

    /// Reads a file, unless it has been read already.
    fn read_once(&mut self, path: &Path) -> Option<Document> {
        let is_new = self.seen.insert(Identity::of(path)?);
        if is_new { Some(Document::read(path)) } else { None }
    }

    fn file(&self, path: &Path, owner: usize, name: String, document: Document) -> File {
        let (origin, full_name) = match &self.repository.owners[owner].kind {
            OwnerKind::Plugin(plugin) => (Origin::Plugin, format!("{plugin}:{name}")),
            OwnerKind::Project(_) | OwnerKind::Loose => (Origin::Project, name.clone()),
        };
        let path = self.repository.relative(path);
        File { path, owner, origin, name, full_name, role: Role::Background, document }
    }

    /// The agent files at or beneath `top`.
    fn agents(&mut self, top: &Path, owner: usize) {
        let in_plugin = matches!(self.repository.owners[owner].kind, OwnerKind::Plugin(_));
        for path in markdown(top) {
            let Some(document) = self.read_once(&path) else { continue };
            if !in_plugin && is_notes(&path, &document) {
                continue;
            }
            let mut name = String::new();
            // In a plugin, subfolders are a part of the name.
            if in_plugin && let Some(folders) = path.strip_prefix(top).ok().and_then(Path::parent) {
                name.extend(folders.iter().map(|folder| format!("{}:", folder.display())));
            }
            match document.fields.get("name") {
                Some(Value::String(text)) if !text.is_empty() => name += text,
                Some(Value::Number(number)) => name += &number.to_string(),
                _ => name += &path.file_stem().unwrap_or_default().to_string_lossy(),
            }
            let agent = self.file(&path, owner, name, document);
            self.repository.agents.push(agent);
        }
    }

    /// The skill in `top`, and those in the folders directly in it.
    fn skills(&mut self, top: &Path, owner: usize) {
        let entries = std::fs::read_dir(top).into_iter().flatten().flatten();
        let mut folders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        folders.push(top.into());
        folders.sort();
        for folder in folders {
            let path = folder.join("SKILL.md");
            if path.is_file() {
                self.skill(&path, owner, name_of(&folder));
            }
        }
    }

    fn commands(&mut self, top: &Path, owner: usize) {
        let folder = if top.is_file() { top.parent().unwrap_or(top) } else { top };
        for path in markdown(top) {
            let below = path.strip_prefix(folder).unwrap_or(&path);
            let name = below.with_extension("").to_string_lossy().replace('/', ":");
            self.skill(&path, owner, name);
        }
    }

    fn skill(&mut self, path: &Path, owner: usize, name: String) {
        if let Some(document) = self.read_once(path) {
            let skill = self.file(path, owner, name, document);
            self.repository.skills.push(skill);
        }
    }
}
