//! `sdc explain`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;

use super::scope::{prefix_of, select};
use crate::analysis::Workspace;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::contract::Holder;
use crate::hosts::claude::definition::{Origin, facts};
use crate::journal::store::Standing;
use crate::reach::output::{self, Places};
use crate::reach::{Definition, Kind, Repository, Selection};
use crate::text::{nearest, plain};

/// Show what reaches one agent or forking skill when it starts, and its standing contract
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc explain code-reviewer\n  sdc explain .claude/skills/research/SKILL.md --json"
)]
pub struct Args {
    /// Its name or its file
    name_or_path: String,
    /// The repository, if not this one
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let repository = Repository::read(&self.selection()?)?;
        let definition = find(&repository, &self.name_or_path)?;
        let mut findings = repository.check();
        findings.retain(|finding| finding.path == definition.path);
        let contract = contract_of(&definition, &repository.root);
        if self.json {
            print_json(&json!({"definition": definition, "contract": contract, "findings": findings}))?;
            return Ok(status(true));
        }

        let mut out = stdout();
        let scope = match definition.scope {
            Origin::Project => "project",
            Origin::Plugin => "plugin",
        };
        let Definition { name, kind, path, .. } = &definition;
        writeln!(out, "{} ({scope} {}, {})\n", plain(name), kind.name(), plain(path))?;
        for (label, value) in rows(&definition, contract) {
            if !value.is_empty() {
                writeln!(out, "  {label:18}{}", plain(&value))?;
            }
        }
        writeln!(out)?;
        output::terminal(&findings, &prefix_of(&repository.root), Places::All, &mut out)?;
        Ok(status(true))
    }

    /// The repository, and the named file too if it is one, wherever that lies.
    fn selection(&self) -> Result<Selection> {
        let mut selection = select(self.path.as_slice())?;
        let file = match Path::new(&self.name_or_path).canonicalize() {
            Ok(file) if file.is_file() => file,
            _ => return Ok(selection),
        };
        match file.strip_prefix(&selection.root) {
            Ok(part) => selection.parts = vec![part.into()],
            Err(_) => selection = Selection::named(&[file])?,
        }
        Ok(selection)
    }
}

/// The one definition that `wanted` names. The closest way of naming that fits any decides.
fn find(repository: &Repository, wanted: &str) -> Result<Definition> {
    let all = repository.definitions();
    let given = [PathBuf::from(wanted), repository.root.join(wanted)];
    let files: Vec<_> = given.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let by_path = |one: &Definition| {
        let Ok(own) = repository.root.join(&one.path).canonicalize() else { return false };
        files.iter().any(|file| own == *file || own == file.join("SKILL.md"))
    };
    let by_type = |one: &Definition| one.kind == Kind::Agent && one.agent_type == wanted;
    let by_name = |one: &Definition| one.name == wanted;
    let by_stem = |one: &Definition| Path::new(&one.path).file_stem().is_some_and(|stem| stem == wanted);
    let ways: [&dyn Fn(&Definition) -> bool; 4] = [&by_path, &by_type, &by_name, &by_stem];
    for fits in ways {
        let fitting: Vec<_> = all.iter().filter(|one| fits(one)).collect();
        match fitting[..] {
            [] => {}
            [only] => return Ok(only.clone()),
            _ => {
                let paths: Vec<_> = fitting.iter().map(|one| one.path.as_str()).collect();
                bail!("{wanted} could be any of these; give its path:\n  {}", paths.join("\n  "));
            }
        }
    }
    let hint = match nearest(wanted, all.iter().map(|one| one.name.as_str())) {
        Some(meant) => format!("did you mean {meant}?"),
        None => "`sdc list` shows them".into(),
    };
    bail!("there is no agent or forking skill {wanted} in {}; {hint}", repository.root.display())
}

/// The type that really runs.
fn runs_as(definition: &Definition) -> &str {
    if definition.agent_resolves || definition.kind == Kind::Agent {
        &definition.agent_type
    } else {
        facts::GENERAL_PURPOSE.name
    }
}

/// The standing terms that hold it, a line for each table.
fn contract_of(definition: &Definition, root: &Path) -> Vec<String> {
    let workspace = Workspace::new(root);
    match Standing::read(&workspace) {
        Ok(standing) if definition.main_agent => {
            workspace.chain(Holder::Main, standing.main_links()).describe()
        }
        Ok(standing) => workspace.chain(Holder::Subagent, standing.links_for(runs_as(definition))).describe(),
        Err(error) => vec![format!("the policy is broken: {error:#}")],
    }
}

/// Each label with its value. A row with no value is not shown.
fn rows(definition: &Definition, mut contract: Vec<String>) -> Vec<(&'static str, String)> {
    if !definition.loads {
        return vec![("Runs", "never: the client does not load it".into())];
    }
    if !definition.launches {
        return vec![("Runs", "never: it can have none of the tools that it lists".into())];
    }
    let mut rows = context_rows(definition);
    rows.extend(tool_rows(definition));
    if contract.is_empty() {
        contract.push("no standing terms; `sdc init` writes some".into());
    }
    rows.extend(contract.into_iter().map(|line| ("Contract", line)));
    rows
}

fn context_rows(definition: &Definition) -> Vec<(&'static str, String)> {
    let agent = runs_as(definition);
    let memory = match &definition.memory[..] {
        [] => "CLAUDE.md (there is none here)".into(),
        files => files.join(", "),
    };
    let model_or = |usual: &str| definition.model.as_deref().unwrap_or(usual).to_owned();
    if definition.main_agent {
        return vec![
            ("Runs", format!("as the main agent, with `claude --agent {agent}`")),
            ("Model", model_or("the session's")),
            ("Reaches it", format!("its own prompt, the conversation, {memory}")),
        ];
    }
    let place = if definition.background { "background by default" } else { "foreground" };
    let mut reaches = vec!["its own prompt, the task"];
    let mut misses = vec!["the conversation, skills and files that the parent has loaded"];
    if definition.loads_claude_md {
        reaches.push(&memory);
    } else {
        misses.push(&memory);
    }
    vec![
        ("Runs", format!("as {agent}, in the {place}")),
        ("Model", model_or("the parent's, unless a default for subagents is set")),
        ("Reaches it", reaches.join(", ")),
        ("Preloaded skills", definition.preloaded_skills.join(", ")),
        ("Does not", misses.join(", ")),
    ]
}

fn tool_rows(definition: &Definition) -> Vec<(&'static str, String)> {
    let effective = &definition.effective_tools;
    let mut gets = if effective.is_empty() { "none".into() } else { effective.join(", ") };
    if definition.inherits_tools {
        gets += ", and the session's MCP tools";
    }
    let mut foreground_only = definition.foreground_tools.clone();
    foreground_only.retain(|tool| !effective.contains(tool));
    let declared = definition.tools.clone().unwrap_or_default();
    vec![
        ("Tools", gets),
        ("Foreground only", foreground_only.join(", ")),
        ("In some setups", declared.conditional.join(", ")),
        ("Never gets", [declared.dropped_always, declared.denied, declared.unknown].concat().join(", ")),
    ]
}
