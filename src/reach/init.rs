//! A first policy, from what is in the repository.

use std::collections::BTreeMap;
use std::path::Path;

use super::Repository;
use super::policy::paths_in;
use crate::contract::{Anchor, Patterns, Reach, ToolRule};
use crate::hosts::claude::definition::{Entry, Tools, facts};
use crate::text::{toml_key, toml_list};

/// Names that usually hold secrets.
const SECRETS: &[&str] = &[
    ".env",
    ".env.*",
    ".envrc",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "id_rsa",
    "id_ed25519",
    "credentials.json",
    "secrets.json",
    "secrets.yml",
    "secrets.yaml",
    "secrets.toml",
    "*.tfvars",
    "*.tfstate",
    ".netrc",
    ".pypirc",
];
const TEMPLATES: &[&str] = &[".env.example", ".env.sample", ".env.template", ".env.dist"];

const HEAD: &str = "\
# Standing terms for this repository's subagents. A task's contract block can only narrow them.
# `sdc check` lints this file, and `sdc try TYPE TOOL ARG` shows what a call would get.

mode = \"enforce\"   # \"observe\" records what it would deny, and denies nothing
";

pub fn starter_policy(repository: &Repository) -> String {
    let (secrets, mut text) = (secrets(&repository.root), HEAD.to_owned());
    text += &match secrets.is_empty() {
        true => "\n[subagents]\n# No secrets were found. To keep some from every subagent:\n# forbid = [\".env\", \"*.pem\"]\n".into(),
        false => format!("\n[subagents]\n# These are here and look like secrets: neither read nor written.\nforbid = {}\n", toml_list(&secrets)),
    };
    const READ_ONLY: &str =
        "# It has no editing tool; this holds its shell commands to that too.\nwrite = []\n";
    let built_in = facts::BUILT_IN_AGENTS.iter().filter(|(_, read_only)| *read_only);
    let mut tables: BTreeMap<&str, String> = built_in.map(|(name, _)| (*name, READ_ONLY.into())).collect();
    let own = |agent: &&super::File| {
        repository.in_plugin(agent) || repository.owners[agent.owner].folder == repository.root
    };
    for agent in
        repository.agents.iter().filter(own).filter(|agent| repository.why_not_loaded(agent).is_none())
    {
        let tools = Tools::of(&agent.document, repository.in_plugin(agent), false);
        let [asked, denied] =
            ["tools", "disallowedTools"].map(|key| Entry::all(&agent.document, key).unwrap_or_default());
        let is_rule =
            |entry: &&Entry| entry.has_specifier() && ToolRule(entry.written.clone()).fault().is_none();
        let edits = if tools.inherits {
            tools.has("Write") || tools.has("Edit")
        } else {
            asked
                .iter()
                .any(|entry| facts::EDITING_TOOLS.contains(&&*entry.tool) || entry.tool == "MultiEdit")
        };
        let mut table = String::new();
        let narrowed = asked.iter().any(|entry| is_rule(&entry) && tools.has(&entry.tool));
        // An agent that is given particular commands is meant to run them, whatever they write.
        if !edits
            && ((tools.has("Bash") && !asked.iter().any(|entry| is_rule(&entry) && entry.tool == "Bash"))
                || tools.has("Write"))
        {
            table += READ_ONLY;
        }
        if narrowed {
            let rules_for = |tool: &String| {
                let entries: Vec<_> = asked.iter().filter(|entry| entry.tool == *tool).collect();
                if !entries.is_empty() && entries.iter().all(is_rule) {
                    entries.iter().map(|entry| entry.written.clone()).collect()
                } else {
                    vec![tool.clone()]
                }
            };
            let rules: Vec<_> = tools.kept.iter().chain(&tools.conditional).flat_map(rules_for).collect();
            table += &format!(
                "# The client ignores the specifiers in its file. Here they hold.\ntools = {}\n",
                toml_list(&rules)
            );
        }
        let denials: Vec<_> = denied.iter().filter(is_rule).map(|entry| entry.written.clone()).collect();
        if !denials.is_empty() {
            table += &format!(
                "# Take these out of its `disallowedTools`, where each removes the whole tool.\ndeny_tools = {}\n",
                toml_list(&denials)
            );
        }
        tables.insert(&agent.full_name, table);
    }
    tables
        .iter()
        .filter(|(_, table)| !table.is_empty())
        .for_each(|(name, table)| text += &format!("\n[agents.{}]\n{table}", toml_key(name)));
    text
}

/// The patterns for secrets that match something here, and the exceptions for templates.
fn secrets(root: &Path) -> Vec<String> {
    let (paths, anchor) = (paths_in(root), Anchor { root, home: root });
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (templates, others): (Vec<_>, Vec<_>) =
        paths.iter().filter(|path| path.is_file()).partition(|path| TEMPLATES.contains(&&*name(path)));
    let is_present =
        |pattern: &&&str| others.iter().any(|path| crate::contract::name_matches(pattern, &name(path)));
    let mut found: Vec<String> = SECRETS.iter().filter(is_present).map(|pattern| (*pattern).into()).collect();
    found.extend(
        ["secrets", ".secrets"]
            .iter()
            .filter(|folder| root.join(folder).is_dir())
            .map(|folder| format!("{folder}/**")),
    );
    let caught = |template: &&&str| {
        templates.iter().any(|path| {
            name(path) == **template
                && Patterns(found.clone()).matching(path, anchor, Reach::Forbid).is_some()
        })
    };
    let exceptions: Vec<_> = TEMPLATES.iter().filter(caught).map(|template| format!("!{template}")).collect();
    [found, exceptions].concat()
}
