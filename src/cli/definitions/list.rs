//! `sdc list`.

use std::io::{BufWriter, Write};

use serde_json::json;

use super::scope::Scope;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::reach::Definition;
use crate::text::{clip, count, plain};

/// The widest that the column of names gets.
const NAME_WIDTH: usize = 40;

/// List the agents, forking skills and instruction files that Claude Code would load
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdc list --json")]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let view = self.scope.read()?;
        let shown = view.repository.definitions().into_iter().filter(|one| view.shows(&one.path));
        let (loaded, skipped): (Vec<_>, Vec<_>) = shown.partition(|one| one.loads);
        let skipped: Vec<_> = skipped.iter().map(|one| &one.path).collect();
        let memory: Vec<_> = view.repository.memory.iter().filter(|file| view.shows(&file.path)).collect();
        if self.json {
            print_json(&json!({"definitions": loaded, "memory": memory, "not_loaded": skipped}))?;
            return Ok(status(true));
        }

        let mut out = BufWriter::new(stdout());
        writeln!(out, "{}", count(loaded.len(), "definition"))?;
        let longest_name = loaded.iter().map(|one| one.name.chars().count()).max().unwrap_or(0);
        for definition in &loaded {
            writeln!(out, "  {}", plain(&row(definition, longest_name.min(NAME_WIDTH))))?;
        }
        for path in skipped {
            writeln!(out, "  not loaded: {} (`sdc check` says why)", plain(path))?;
        }
        writeln!(out, "{}", count(memory.len(), "instruction file"))?;
        for file in memory {
            let lines = count(file.directives, "instruction line");
            let bans = count(file.prohibitions, "prohibition");
            writeln!(out, "  {}: {lines}, {bans}", plain(&file.path))?;
        }
        out.flush()?;
        Ok(status(true))
    }
}

fn row(definition: &Definition, width: usize) -> String {
    let name = clip(&definition.name, 2 * NAME_WIDTH);
    let kind = if definition.main_agent { "main agent" } else { definition.kind.name() };
    let tools = if definition.inherits_tools {
        "all tools".into()
    } else {
        count(definition.effective_tools.len(), "tool")
    };
    format!("{name:width$}  {kind:13}  {tools:9}  {}", definition.path)
}
