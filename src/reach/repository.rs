//! Everything in a repository that the client would load, and what each name in it means.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::memory::Memory;
use super::{Finding, Selection, discover, role};
use crate::contract::{Link, Policy};
use crate::hosts::claude::definition::{Document, Fault, Origin, Role, Tools, facts};
use crate::text::nearest;

/// What holds a set of definitions.
#[derive(Debug)]
pub struct Owner {
    pub folder: PathBuf,
    pub kind: OwnerKind,
}

#[derive(Debug)]
pub enum OwnerKind {
    /// A folder with `.claude` in it, and its policy if it has one that is enforced.
    Project(Option<Box<Policy>>),
    /// A plugin, by its name.
    Plugin(String),
    /// Files that the user named, which lie nowhere that the client looks. They are judged as a project's.
    Loose,
}

/// An agent file, a skill or a command.
#[derive(Debug)]
pub struct File {
    /// From the repository's top.
    pub path: String,
    /// Its place in [`Repository::owners`].
    pub owner: usize,
    pub origin: Origin,
    /// What it is called, without its plugin.
    pub name: String,
    /// What the client calls it.
    pub full_name: String,
    /// How an agent is meant to be run.
    pub role: Role,
    pub document: Document,
}

/// Why the client does not load an agent file.
pub struct Skipped {
    pub line: usize,
    pub why: String,
}

#[derive(Default)]
pub struct Repository {
    pub root: PathBuf,
    pub memory: Vec<Memory>,
    pub(super) owners: Vec<Owner>,
    pub(super) agents: Vec<File>,
    pub(super) skills: Vec<File>,
    /// The manifests and policies, from the repository's top.
    pub(super) other_files: Vec<String>,
    /// What was found wrong while looking.
    pub(super) found: Vec<Finding>,
    /// For each name, the places of those that answer to it, in the order of their owners.
    skills_by_name: HashMap<String, Vec<usize>>,
    agents_by_name: HashMap<String, Vec<usize>>,
}

impl File {
    pub fn forks(&self) -> bool {
        self.document.text_of("context") == Some("fork")
    }

    pub fn is_users_only(&self) -> bool {
        self.document.flag("disable-model-invocation") == Some(true)
    }

    pub fn tools(&self, role: Role) -> Tools {
        Tools::of(&self.document, self.origin, role)
    }

    pub fn loads(&self) -> bool {
        self.skipped().is_none()
    }

    /// Why the client does not load this agent. A plugin's loads whatever it says.
    pub fn skipped(&self) -> Option<Skipped> {
        match &self.document.fault {
            Some(Fault::Unread(why)) => Some(Skipped { line: 1, why: why.clone() }),
            _ if self.origin == Origin::Plugin => None,
            Some(Fault::Absent(why)) => Some(Skipped { line: 1, why: (*why).into() }),
            Some(Fault::Syntax { line, cause }) => {
                Some(Skipped { line: *line, why: format!("its frontmatter is not YAML ({cause})") })
            }
            None => self.unusable("name").or_else(|| self.unusable("description")),
        }
    }

    fn unusable(&self, key: &str) -> Option<Skipped> {
        let value = self.document.fields.get(key).unwrap_or_default();
        let fault = match value.as_str() {
            Some("") => "is missing",
            Some(name) if key == "name" && (name.contains(':') || name.starts_with('-')) => {
                "has a colon or a leading hyphen"
            }
            Some(_) => return None,
            None if value.is_null() => "is missing",
            None => "is not text",
        };
        Some(Skipped { line: self.document.line_of(key, None), why: format!("its `{key}` {fault}") })
    }
}

impl Repository {
    pub fn read(selection: &Selection) -> Result<Self> {
        let mut repository = discover::discover(selection)?;
        repository.index();
        for at in role::main_agents(&repository) {
            repository.agents[at].role = Role::Main;
        }
        Ok(repository)
    }

    fn index(&mut self) {
        for (at, skill) in self.skills.iter().enumerate() {
            let own_name = skill.document.text_of("name").unwrap_or(&skill.name);
            for name in [&skill.name, &skill.full_name, own_name] {
                let named = self.skills_by_name.entry(name.into()).or_default();
                if named.last() != Some(&at) {
                    named.push(at);
                }
            }
        }
        for (at, agent) in self.agents.iter().enumerate() {
            if agent.loads() {
                self.agents_by_name.entry(agent.full_name.clone()).or_default().push(at);
            }
        }
    }

    /// The paths of the agent files and forking skills.
    pub fn definition_paths(&self) -> impl Iterator<Item = &str> {
        let forks = self.skills.iter().filter(|skill| skill.forks());
        self.agents.iter().chain(forks).map(|file| file.path.as_str())
    }

    /// The paths of all the files that `check` looks at.
    pub fn checked_paths(&self) -> impl Iterator<Item = &str> {
        let definitions = self.agents.iter().chain(&self.skills).map(|file| &file.path);
        definitions.chain(&self.other_files).map(String::as_str)
    }

    pub(super) fn owner(&self, file: &File) -> &Owner {
        &self.owners[file.owner]
    }

    /// The links that its own project's policy holds an agent to.
    pub(super) fn standing(&self, agent: &File) -> Vec<Link> {
        let Owner { folder, kind: OwnerKind::Project(Some(policy)) } = self.owner(agent) else {
            return Vec::new();
        };
        match agent.role {
            Role::Main => policy.main_links(folder),
            Role::Background | Role::Foreground => policy.links_for(&agent.full_name, folder),
        }
    }

    /// Whether a session that loads `from` can also have `file`. Two projects side by side share nothing.
    fn sees(&self, from: &File, file: &File) -> bool {
        from.origin == Origin::Plugin
            || file.origin == Origin::Plugin
            || self.owner(from).folder.starts_with(&self.owner(file).folder)
    }

    /// The skill that `name` means in `from`: its own plugin's or project's first.
    pub(super) fn skill(&self, name: &str, from: &File) -> Option<&File> {
        let named = self.skills_by_name.get(name)?;
        if let Ok(own) = named.binary_search_by_key(&from.owner, |at| self.skills[*at].owner) {
            return Some(&self.skills[named[own]]);
        }
        named.iter().map(|at| &self.skills[*at]).find(|skill| self.sees(from, skill))
    }

    pub(super) fn agent(&self, name: &str, from: &File) -> Option<&File> {
        self.agents_named(name).find(|agent| self.sees(from, agent))
    }

    /// The agents that load under this full name.
    pub(super) fn agents_named(&self, name: &str) -> impl Iterator<Item = &File> + use<'_> {
        self.agents_by_name.get(name).into_iter().flatten().map(|at| &self.agents[*at])
    }

    /// The agent type that an unknown `name` most likely stands for.
    pub(super) fn agent_meant(&self, name: &str) -> Option<&str> {
        let lacks_its_plugin = |agent: &&File| agent.name == name && agent.full_name != name;
        if let Some(agent) = self.agents.iter().find(lacks_its_plugin) {
            return Some(&agent.full_name);
        }
        let built_in = facts::BUILT_IN_AGENTS.iter().map(|agent| agent.name);
        let own = self.agents.iter().filter(|agent| agent.loads()).map(|agent| agent.full_name.as_str());
        nearest(name, built_in.chain(own))
    }

    /// The instruction files of a session that loads `file`.
    pub(super) fn memory_for(&self, file: &File) -> impl Iterator<Item = &Memory> {
        let folder = &self.owner(file).folder;
        self.memory.iter().filter(move |memory| folder.starts_with(&memory.folder))
    }

    pub(super) fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }
}
