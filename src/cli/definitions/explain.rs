//! `sdc explain`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;

use crate::analysis::Workspace;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::contract::Holder;
use crate::journal::store::Standing;
use crate::reach::{self, Definition, Repository, output};
use crate::text::{nearest, plain};

/// Show what reaches one agent or forking skill when it starts, and its standing contract
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc explain code-reviewer\n  sdc explain .claude/skills/research/SKILL.md --json"
)]
pub struct Args {
    /// Its name or its file
    name_or_path: String,
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    path: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn find(&self, repository: &Repository) -> Result<Definition> {
        let (wanted, all) = (&self.name_or_path, repository.definitions());
        let files = [Path::new(wanted).canonicalize().ok(), repository.root.join(wanted).canonicalize().ok()];
        let by_path = |one: &Definition| {
            files.iter().flatten().any(|file| {
                repository
                    .root
                    .join(&one.path)
                    .canonicalize()
                    .is_ok_and(|own| own == *file || own == file.join("SKILL.md"))
            })
        };
        let by_type = |one: &Definition| one.kind == "agent" && one.agent_type == *wanted;
        let by_stem =
            |one: &Definition| Path::new(&one.path).file_stem().is_some_and(|stem| stem == &**wanted);
        for test in [&by_path as &dyn Fn(&Definition) -> bool, &by_type, &|one| one.name == *wanted, &by_stem]
        {
            match &all.iter().filter(|one| test(one)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok((*only).clone()),
                several => bail!(
                    "{wanted} could be any of these; give its path:\n  {}",
                    several.iter().map(|one| &*one.path).collect::<Vec<_>>().join("\n  ")
                ),
            }
        }
        let hint = nearest(wanted, all.iter().map(|one| &*one.name))
            .map_or("`sdc list` shows them".into(), |meant| format!("did you mean {meant}?"));
        bail!("there is no agent or forking skill {wanted} in {}; {hint}", repository.root.display())
    }

    pub fn run(self) -> Outcome {
        let (given, file) = (reach::root_for(&self.path)?, Path::new(&self.name_or_path));
        let outside = file.is_file() && file.canonicalize().is_ok_and(|file| !file.starts_with(&given));
        let repository = Repository::read(&if outside { reach::root_for(file)? } else { given })?;
        let one = self.find(&repository)?;
        let findings: Vec<_> =
            repository.check().into_iter().filter(|finding| finding.path == one.path).collect();
        let workspace = Workspace::new(&repository.root);
        let runs_as =
            if one.agent_resolves || one.kind == "agent" { &one.agent_type } else { "general-purpose" };
        let contract = Standing::read(&workspace)
            .map(|standing| workspace.chain(Holder::Subagent, standing.links_for(runs_as)).describe());
        let contract = contract.unwrap_or_else(|error| vec![format!("the policy is broken: {error:#}")]);
        if self.json {
            return print_json(&json!({"definition": one, "contract": contract, "findings": findings}))
                .map(|()| status(true));
        }
        let mut out = stdout();
        writeln!(out, "{} ({} {}, {})\n", plain(&one.name), one.scope, one.kind, plain(&one.path))?;
        for (label, value) in rows(&one, contract).into_iter().filter(|(_, value)| !value.is_empty()) {
            writeln!(out, "  {label:18}{}", plain(&value))?;
        }
        writeln!(out)?;
        output::text(&findings, &mut out)?;
        Ok(status(true))
    }
}

fn rows(one: &Definition, contract: Vec<String>) -> Vec<(&'static str, String)> {
    if !one.launches {
        return vec![(
            "Runs",
            if one.loads { "never: it would have no tools" } else { "never: the client does not load it" }
                .into(),
        )];
    }
    let tools = one.tools.clone().unwrap_or_default();
    let runs_as = if one.agent_resolves { &one.agent_type } else { "general-purpose" };
    let memory =
        if one.memory.is_empty() { "CLAUDE.md (there is none here)".into() } else { one.memory.join(", ") };
    let (reaches, misses) = if one.loads_claude_md {
        (format!(", {memory}"), String::new())
    } else {
        (String::new(), format!(", {memory}"))
    };
    let foreground: Vec<_> =
        one.foreground_tools.iter().filter(|tool| !one.effective_tools.contains(tool)).cloned().collect();
    let mut rows = vec![
        (
            "Runs",
            format!(
                "as {runs_as}, in the {}",
                if one.background { "background by default" } else { "foreground" }
            ),
        ),
        ("Model", one.model.clone().unwrap_or("the parent's, unless a default for subagents is set".into())),
        ("Reaches it", format!("its own prompt, the task{reaches}")),
        ("Preloaded skills", one.preloaded_skills.join(", ")),
        ("Does not", format!("the conversation, skills and files that the parent has loaded{misses}")),
        (
            "Tools",
            if one.effective_tools.is_empty() {
                "none".into()
            } else {
                one.effective_tools.join(", ")
                    + if one.inherits_tools { ", and the session's MCP tools" } else { "" }
            },
        ),
        ("Foreground only", foreground.join(", ")),
        ("In some setups", tools.conditional.join(", ")),
        ("Never gets", [tools.dropped_always, tools.denied, tools.unknown].concat().join(", ")),
        (
            "Contract",
            if contract.is_empty() {
                "no standing terms; `sdc init` writes some".into()
            } else {
                String::new()
            },
        ),
    ];
    rows.extend(contract.into_iter().map(|line| ("Contract", line)));
    rows
}
