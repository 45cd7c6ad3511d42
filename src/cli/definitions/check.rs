//! `sdc check`.

use std::io::{BufWriter, Write};

use anyhow::{Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::json;

use super::scope::{Scope, View, prefix_of};
use crate::cli::{Outcome, complain, print_json, status, stdout};
use crate::reach::output::{self, Places};
use crate::reach::{Counts, Finding, catalogue};
use crate::text::count;

const EXAMPLES: &str = "\
Examples:
  sdc check
  sdc check drafts/reviewer.md
  sdc check --strict --format github
  sdc check --check tools-widened --exclude 'vendor/**'

Exit status 1: an error, or with --strict any finding. 2: a path that holds nothing to check.";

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
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Exit 1 on any finding, not only on an error
    #[arg(long, overrides_with = "no_strict")]
    strict: bool,
    /// Exit 1 only on an error, whatever is configured
    #[arg(long)]
    no_strict: bool,
    /// Only warn if there is nothing to check
    #[arg(long)]
    allow_empty: bool,
    /// Only this check, with every place that it finds (repeatable)
    #[arg(long = "check", value_name = "ID", value_parser = check_ids())]
    checks: Vec<String>,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

fn check_ids() -> PossibleValuesParser {
    PossibleValuesParser::new(
        catalogue::ALL.iter().map(|check| PossibleValue::new(check.id).help(check.summary)),
    )
}

impl Args {
    pub fn run(self) -> Outcome {
        let view = self.scope.read()?;
        let mut findings = view.repository.check();
        findings.retain(|finding| view.shows(&finding.path) && self.wants(finding));
        self.print(&view, &findings)?;

        if let Some(path) = view.empty_parts().first() {
            let problem = format!(
                "nothing to check in {}: no agent, skill, plugin or policy was found",
                path.display()
            );
            // A pass must mean that something was looked at.
            if !self.allow_empty {
                bail!(problem);
            }
            complain(format_args!("sdc: warning: {problem}"));
        } else if !view.repository.checked_paths().any(|path| view.shows(path)) {
            complain("sdc: warning: every file is excluded, so nothing was checked");
        }
        let strict = self.strict || (view.config.strict && !self.no_strict);
        let passes = if strict { findings.is_empty() } else { Counts::of(&findings).error == 0 };
        Ok(status(passes))
    }

    fn wants(&self, finding: &Finding) -> bool {
        self.checks.is_empty() || self.checks.iter().any(|id| id == finding.check.id)
    }

    fn print(&self, view: &View, findings: &[Finding]) -> Result<()> {
        let prefix = prefix_of(&view.repository.root);
        let counts = Counts::of(findings);
        let mut out = BufWriter::new(stdout());
        let format = if self.json { Format::Json } else { self.format };
        match format {
            Format::Json => print_json(&json!({"counts": counts, "findings": findings}))?,
            Format::Sarif => print_json(&output::sarif(findings, &prefix))?,
            Format::Github => output::github(findings, &prefix, &mut out)?,
            Format::Text => {
                let places = if self.checks.is_empty() { Places::Few } else { Places::All };
                output::terminal(findings, &prefix, places, &mut out)?;
                writeln!(out, "{}", summary(view, &counts))?;
            }
        }
        Ok(out.flush()?)
    }
}

fn summary(view: &View, counts: &Counts) -> String {
    let definitions = view.repository.definition_paths().filter(|path| view.shows(path)).count();
    let mut checked = count(definitions, "definition");
    if definitions == 0 {
        let files = view.repository.checked_paths().filter(|path| view.shows(path)).count();
        checked = count(files, "file");
    }
    let errors = count(counts.error, "error");
    let warnings = count(counts.warning, "warning");
    let notes = count(counts.note, "note");
    format!("{checked} checked: {errors}, {warnings}, {notes}.")
}
