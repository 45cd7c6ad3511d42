//! What reaches a subagent before it runs: `check`, `list`, `explain` and `init`.

mod agents;
mod config;
mod definition;
mod discover;
mod finding;
mod init;
mod memory;
mod mentions;
pub mod output;
mod policy;
mod skills;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use config::Config;
pub use definition::Definition;
pub use finding::{CHECKS, Finding, Severity};
pub use init::starter_policy;
use memory::Memory;

use crate::contract::{Link, Policy};
use crate::hosts::claude::definition::{Document, Fault, facts};

/// A project's `.claude` folder, or a plugin.
#[derive(Debug)]
struct Owner {
    folder: PathBuf,
    /// The plugin's name, if it is one.
    plugin: Option<String>,
    /// A project's policy, if it has one that is enforced.
    policy: Option<Policy>,
}

/// An agent file, a skill or a command.
#[derive(Debug)]
struct File {
    /// From the repository's top.
    path: String,
    owner: usize,
    /// What it is called, without its plugin.
    name: String,
    /// What the client calls it.
    full_name: String,
    document: Document,
}

/// Everything in a repository that the client would load.
#[derive(Default)]
pub struct Repository {
    pub root: PathBuf,
    owners: Vec<Owner>,
    agents: Vec<File>,
    skills: Vec<File>,
    pub memory: Vec<Memory>,
    /// What was found wrong while looking.
    found: Vec<Finding>,
    /// For each name, the skills that answer to it.
    skills_by_name: HashMap<String, Vec<usize>>,
    agents_by_name: HashMap<String, Vec<usize>>,
}

impl Repository {
    pub fn read(root: &Path) -> Result<Self> {
        let mut repository = discover::discover(root)?;
        for (at, skill) in repository.skills.iter().enumerate() {
            let mut names =
                vec![&*skill.name, &skill.full_name, skill.document.text_of("name").unwrap_or(&skill.name)];
            names.sort_unstable();
            names.dedup();
            names
                .into_iter()
                .for_each(|name| repository.skills_by_name.entry(name.into()).or_default().push(at));
        }
        for at in 0..repository.agents.len() {
            if repository.why_not_loaded(&repository.agents[at]).is_none() {
                repository
                    .agents_by_name
                    .entry(repository.agents[at].full_name.clone())
                    .or_default()
                    .push(at);
            }
        }
        Ok(repository)
    }

    /// Every finding, in the order of the files, each once.
    pub fn check(&self) -> Vec<Finding> {
        let mut findings = self.found.clone();
        self.agents.iter().for_each(|agent| agents::check(self, agent, &mut findings));
        self.skills.iter().for_each(|skill| skills::check(self, skill, &mut findings));
        policy::check(self, &mut findings);
        findings.sort_by(|a, b| {
            (&a.path, a.line, a.check, &a.message).cmp(&(&b.path, b.line, b.check, &b.message))
        });
        findings.dedup();
        findings
    }

    fn in_plugin(&self, file: &File) -> bool {
        self.owners[file.owner].plugin.is_some()
    }

    /// The links that its own project's policy holds an agent to.
    fn standing(&self, agent: &File) -> Vec<Link> {
        let Owner { folder, policy, .. } = &self.owners[agent.owner];
        policy.iter().flat_map(|policy| policy.links_for(&agent.full_name, folder)).collect()
    }

    /// Why the client does not load an agent file, and on which line. A plugin's loads whatever it says.
    fn why_not_loaded(&self, agent: &File) -> Option<(usize, String)> {
        let document = &agent.document;
        let lacks = |key: &str| {
            let why = if document.fields.get(key).is_some_and(|value| !value.is_null() && value != "") {
                "is not text"
            } else {
                "is missing"
            };
            document
                .text_of(key)
                .is_none()
                .then(|| (document.line_of(key, None), format!("its `{key}` {why}")))
        };
        match &document.fault {
            Some(Fault::Unread(why)) => Some((1, why.clone())),
            _ if self.in_plugin(agent) => None,
            Some(Fault::Absent(why)) => Some((1, (*why).into())),
            Some(Fault::Syntax(line, cause)) => {
                Some((*line, format!("its frontmatter is not YAML ({cause})")))
            }
            None if document
                .text_of("name")
                .is_some_and(|name| name.contains(':') || name.starts_with('-')) =>
            {
                Some((document.line_of("name", None), "its `name` has a colon or a leading hyphen".into()))
            }
            None => lacks("name").or_else(|| lacks("description")),
        }
    }

    /// Whether a session that loads `from` can also have `file`. Two projects side by side share nothing.
    fn sees(&self, from: &File, file: &File) -> bool {
        self.in_plugin(from)
            || self.in_plugin(file)
            || self.owners[from.owner].folder.starts_with(&self.owners[file.owner].folder)
    }

    /// The skill that `name` means in `from`: its own plugin's or project's first.
    fn skill(&self, name: &str, from: &File) -> Option<&File> {
        let named = self.skills_by_name.get(name)?;
        // They are in the order of their owners.
        let own = named
            .binary_search_by_key(&from.owner, |at| self.skills[*at].owner)
            .ok()
            .map(|at| &self.skills[named[at]]);
        own.or_else(|| named.iter().map(|at| &self.skills[*at]).find(|skill| self.sees(from, skill)))
    }

    fn agent(&self, name: &str, from: &File) -> Option<&File> {
        self.agents_by_name.get(name)?.iter().map(|at| &self.agents[*at]).find(|agent| self.sees(from, agent))
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }
}

/// Whether `name` is a built-in agent, and if so whether it is read-only and starts without CLAUDE.md.
fn built_in(name: &str) -> Option<bool> {
    facts::BUILT_IN_AGENTS.iter().find(|(known, _)| *known == name).map(|(_, lean)| *lean)
}

/// The folder to read for a path that a user gave, which may be one file or a part of `.claude`.
pub fn root_for(path: &Path) -> Result<PathBuf> {
    let path =
        anyhow::Context::with_context(path.canonicalize(), || format!("cannot read {}", path.display()))?;
    let inside = path
        .ancestors()
        .take(if path.is_file() { 8 } else { 3 })
        .take_while(|folder| !folder.ends_with("worktrees"));
    let project = inside.clone().find(|folder| folder.ends_with(".claude")).and_then(Path::parent);
    let is_part = path.is_file() || path.ends_with("agents") || path.ends_with("skills");
    let plugin = inside
        .skip(1)
        .filter(|_| is_part)
        .find(|folder| folder.join(".claude-plugin").is_dir() || folder.join("agents").is_dir());
    let own = if path.is_file() { path.parent() } else { None };
    Ok(project
        .filter(|_| !path.join(".claude-plugin").exists())
        .or(plugin.filter(|_| !path.join(".git").exists()))
        .or(own)
        .unwrap_or(&path)
        .into())
}
