//! `sdc check`.

use std::io::{BufWriter, Write};

use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::json;

use super::Scope;
use crate::cli::{Outcome, print_json, status, stdout};
use crate::reach::{CHECKS, output};
use crate::text::count;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For code scanning
    Sarif,
    /// Annotations in GitHub Actions
    Github,
}

/// Find what Claude Code silently drops or widens in agent files, forking skills and the policy
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdc check\n  sdc check --strict --format github\n  sdc check --check tools-widened --exclude 'vendor/**'"
)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Exit 1 on any finding, not only on an error
    #[arg(long, overrides_with = "no_strict")]
    strict: bool,
    /// Exit 1 only on an error, whatever is configured
    #[arg(long)]
    no_strict: bool,
    /// Only this check (repeatable)
    #[arg(long = "check", value_name = "ID", value_parser = PossibleValuesParser::new(CHECKS.iter().map(|row| PossibleValue::new(row.0).help(row.3))))]
    checks: Vec<String>,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (repository, config, takes) = self.scope.read()?;
        let mut findings = repository.check();
        findings.retain(|finding| {
            takes(&finding.path)
                && (self.checks.is_empty() || self.checks.iter().any(|id| id == finding.check))
        });
        let [errors, warnings, notes] = output::counts(&findings);
        let below_here = std::env::current_dir()
            .ok()
            .and_then(|cwd| Some(repository.root.strip_prefix(cwd).ok()?.join("")));
        let (prefix, mut out) =
            (below_here.unwrap_or_default().to_string_lossy().into_owned(), BufWriter::new(stdout()));
        match if self.json { Format::Json } else { self.format } {
            Format::Json => print_json(
                &json!({"counts": {"error": errors, "warning": warnings, "note": notes}, "findings": findings}),
            )?,
            Format::Sarif => print_json(&output::sarif(&findings, &prefix))?,
            Format::Github => output::github(&findings, &prefix, &mut out)?,
            Format::Text => {
                output::text(&findings, &mut out)?;
                let checked =
                    repository.definitions().iter().filter(|definition| takes(&definition.path)).count();
                writeln!(
                    out,
                    "{} checked: {}, {}, {}.",
                    count(checked, "definition"),
                    count(errors, "error"),
                    count(warnings, "warning"),
                    count(notes, "note")
                )?;
            }
        }
        out.flush()?;
        let strict = self.strict || (config.strict && !self.no_strict);
        Ok(status(if strict { findings.is_empty() } else { errors == 0 }))
    }
}
