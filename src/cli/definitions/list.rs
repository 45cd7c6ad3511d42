//! `sdc list`.

use std::io::{BufWriter, Write};

use serde_json::json;

use super::Scope;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::text::{clip, count, plain};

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
        let (repository, _, takes) = self.scope.read()?;
        let (loaded, skipped): (Vec<_>, Vec<_>) =
            repository.definitions().into_iter().filter(|one| takes(&one.path)).partition(|one| one.loads);
        let memory: Vec<_> = repository.memory.iter().filter(|file| takes(&file.path)).collect();
        if self.json {
            let skipped: Vec<_> = skipped.iter().map(|one| &one.path).collect();
            return print_json(&json!({"definitions": loaded, "memory": memory, "not_loaded": skipped}))
                .map(|()| status(true));
        }
        let (mut out, width) = (
            BufWriter::new(stdout()),
            loaded.iter().map(|one| one.name.chars().count()).max().unwrap_or(0).min(40),
        );
        writeln!(out, "{}", count(loaded.len(), "definition"))?;
        for one in &loaded {
            let tools = if one.inherits_tools {
                "all tools".into()
            } else {
                count(one.effective_tools.len(), "tool")
            };
            writeln!(
                out,
                "  {:width$}  {:13}  {tools:9}  {}",
                plain(&clip(&one.name, 80)),
                one.kind,
                plain(&one.path)
            )?;
        }
        skipped
            .iter()
            .try_for_each(|one| writeln!(out, "  not loaded: {} (`sdc check` says why)", plain(&one.path)))?;
        writeln!(out, "{}", count(memory.len(), "instruction file"))?;
        for file in memory {
            writeln!(
                out,
                "  {}: {}, {}",
                plain(&file.path),
                count(file.directives, "instruction line"),
                count(file.prohibitions, "prohibition")
            )?;
        }
        out.flush()?;
        Ok(status(true))
    }
}
