//! The checks on `.claude/sdc.toml`: that it parses, and that its tables hold somebody.

use std::path::Path;

use super::policy_paths::PathCheck;
use super::policy_tools;
use crate::contract::{Policy, Terms, same_agent_type};
use crate::hosts::claude::definition::{Document, Role, Tools, facts};
use crate::limits::TERMS_BYTES;
use crate::reach::catalogue::{Check, POLICY_AGENT_UNKNOWN, POLICY_INVALID, Severity};
use crate::reach::discover::markdown;
use crate::reach::finding::Source;
use crate::reach::{Finding, Repository};
use crate::{places, text};

/// One table of terms in a policy's file.
pub struct Table<'a> {
    file: &'a Source<'a>,
    /// Such as `["agents", "Explore"]`.
    name: Vec<&'a str>,
    pub terms: &'a Terms,
}

impl Table<'_> {
    /// A finding at one of its keys, or at its heading if it has no such key.
    pub fn finding(&self, check: &'static Check, key: &str, message: impl Into<String>) -> Finding {
        let line = Policy::line(self.file.text, &[&self.name[..], &[key]].concat());
        Source { subject: &self.name.join("."), ..*self.file }.finding(check, line, message)
    }
}

pub fn check(repository: &Repository, project: &Path, findings: &mut Vec<Finding>) {
    let file = project.join(Policy::FILE);
    if !file.exists() {
        return;
    }
    let path = repository.relative(&file);
    let source = |text| Source { path: &path, text, subject: "policy" };
    let text = match text::read_file(&file, TERMS_BYTES) {
        Ok(text) => text,
        Err(error) => {
            findings.push(source("").finding(POLICY_INVALID, 1, format!("It cannot be read: {error}.")));
            return;
        }
    };
    let file = source(&text);
    let policy = match Policy::parse(&text) {
        Ok(policy) => policy,
        Err(error) => {
            let stop = if error.message.ends_with(['?', '.']) { "" } else { "." };
            findings.push(file.finding(POLICY_INVALID, error.line, format!("{}{stop}", error.message)));
            return;
        }
    };

    let paths = PathCheck::new(project);
    for (name, terms) in [("subagents", &policy.subagents), ("main", &policy.main)] {
        let table = Table { file: &file, name: vec![name], terms };
        paths.check(&table, &Terms::default(), findings);
        policy_tools::check_names(&table, &policy, findings);
    }
    for (name, terms) in &policy.agents {
        let table = Table { file: &file, name: vec!["agents", name], terms };
        paths.check(&table, &policy.subagents, findings);
        policy_tools::check_names(&table, &policy, findings);
        if let Some(tools) = tools_of(repository, name) {
            policy_tools::check_needs(&table, &tools, findings);
        } else if !is_users_own(name) {
            findings.push(unknown_agent(repository, &table, name));
        }
    }
}

/// The most that a subagent of this type can have, which is in the foreground.
fn tools_of(repository: &Repository, agent_type: &str) -> Option<Tools> {
    let mut own = repository.agents.iter().filter(|agent| agent.loads());
    if let Some(agent) = own.find(|agent| same_agent_type(&agent.full_name, agent_type)) {
        return Some(agent.tools(Role::Foreground));
    }
    let built_in = facts::BUILT_IN_AGENTS.iter().find(|agent| same_agent_type(agent.name, agent_type))?;
    Some(Tools::of_built_in(*built_in, Role::Foreground))
}

/// Whether the user's own configuration folder has an agent of this type.
fn is_users_own(agent_type: &str) -> bool {
    let Some(config) = places::claude_config() else { return false };
    markdown(&config.join("agents")).any(|file| {
        Document::read(&file).text_of("name").is_some_and(|name| same_agent_type(name, agent_type))
    })
}

fn unknown_agent(repository: &Repository, table: &Table, name: &str) -> Finding {
    let message = format!("No agent here has the type `{name}`, so these terms hold nobody.");
    let mut finding = table.finding(POLICY_AGENT_UNKNOWN, "", message).marking(name);
    if let Some(meant) = repository.agent_meant(name) {
        finding = finding.fix(format!("Did you mean `{meant}`?"));
    }
    // A plugin's agent may well be installed from elsewhere.
    if name.contains(':') { finding.graded(Severity::Note) } else { finding }
}
