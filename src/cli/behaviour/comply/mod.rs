//! `sdc comply`.

mod output;
mod runs;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::value_parser;

use crate::cli::{Outcome, complain, status};
use crate::comply::{BATCH, Client, Kind, Spec, Target, generate};
use crate::hosts::claude::transcript::Transcript;
use crate::text::count;

const EXAMPLES: &str = "\
Examples:
  sdc comply .claude/rules/tdd.md --dry-run             Write a spec to read and edit
  sdc comply .claude/rules/tdd.md --spec tdd.spec.toml  Run it
  sdc comply SKILL.md --runs 3 --baseline --output report.html
  sdc comply tdd.md --spec tdd.spec.toml --trace session.jsonl

Exit status 1: a run that could not be graded, a score under --min-score, more violations than
--max-violations, or a file too vague to score.";

/// Measure whether an agent follows a skill, rule or agent file. It runs real agents, which costs money
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Markdown file to test
    file: PathBuf,
    /// What the file is, if its place and fields do not say
    #[arg(long, value_enum)]
    kind: Option<Kind>,
    /// Stop after the spec and the prompts, and save them for --spec
    #[arg(long, conflicts_with = "trace")]
    dry_run: bool,
    /// Use this saved spec
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Grade this recorded session or stream, and run no agent
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "runs"])]
    trace: Option<PathBuf>,
    /// The agent's model
    #[arg(long)]
    model: Option<String>,
    /// The model that writes the spec and the prompts
    #[arg(long, value_name = "MODEL")]
    gen_model: Option<String>,
    /// The model that labels calls
    #[arg(long, value_name = "MODEL")]
    label_model: Option<String>,
    /// Runs of each prompt
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..))]
    runs: u8,
    /// Runs at once
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u8).range(1..))]
    jobs: u8,
    /// Also run the plain prompt without the file
    #[arg(long)]
    baseline: bool,
    /// Exit 1 if any prompt's mean score is lower: 0 to 1, or a percentage such as 80%
    #[arg(long, value_name = "X", value_parser = share)]
    min_score: Option<f64>,
    /// Exit 1 if the runs that had the file break its bans more often than this, in all
    #[arg(long, value_name = "N")]
    max_violations: Option<usize>,
    /// Stop spending at this many dollars in all
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_budget_usd: Option<f64>,
    /// End a run or a model call after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..))]
    timeout: u64,
    /// The Claude Code program
    #[arg(long, value_name = "PATH", default_value = "claude")]
    claude: PathBuf,
    /// Where the report goes (.md, .html or .json), or with --dry-run the spec
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also print the report as JSON
    #[arg(long)]
    json: bool,
}

fn share(text: &str) -> Result<f64, String> {
    let number = match text.strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    match number {
        Ok(share) if (0.0..=1.0).contains(&share) => Ok(share),
        _ => Err("write it as 0.8 or 80%".into()),
    }
}

fn dollars(text: &str) -> Result<f64, String> {
    match text.parse::<f64>() {
        Ok(dollars) if dollars > 0.0 && dollars.is_finite() => Ok(dollars),
        _ => Err("it must be a number above 0".into()),
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        // All that can be wrong with the inputs is found before anything is spent.
        let target = Target::read(&self.file, self.kind)?;
        let saved = self.saved_spec(&target)?;
        let trace = self.trace.as_deref().map(Transcript::read).transpose()?;
        let output = self.output_file(&target)?;
        if let Some(spec) = &saved
            && (self.dry_run || spec.is_vague())
        {
            return self.show_spec(spec, &target, self.output.as_deref());
        }

        let client = Client::new(&self.claude, Duration::from_secs(self.timeout), self.max_budget_usd)?;
        self.announce(trace.as_ref());
        let spec = match saved {
            Some(spec) => spec,
            None => self.generate_spec(&client, &target)?,
        };
        if self.dry_run || spec.is_vague() {
            return self.show_spec(&spec, &target, Some(&output));
        }
        if spec.live_systems && self.spec.is_none() && trace.is_none() {
            complain(
                "sdc: this file is about live systems, messages or money, so no agent was run. \
                 Read the spec, then run it with --spec.",
            );
            self.show_spec(&spec, &target, Some(&output::unused_name(&target, output::SPEC_ENDING)))?;
            return Ok(status(false));
        }
        let report = self.measure(&client, &target, spec, trace);
        self.deliver(&report, &client.secrets, &output)
    }

    fn saved_spec(&self, target: &Target) -> Result<Option<Spec>> {
        let Some(path) = &self.spec else { return Ok(None) };
        let unusable = || format!("cannot use the spec {}", path.display());
        let spec = Spec::read(path, target).with_context(unusable)?;
        if self.trace.is_none() {
            spec.check_files().with_context(unusable)?;
        }
        Ok(Some(spec))
    }

    fn generate_spec(&self, client: &Client, target: &Target) -> Result<Spec> {
        let model = self.gen_model.as_deref();
        let spec = generate::rules(client, model, target).context("cannot make a spec")?;
        if self.trace.is_some() || spec.is_vague() {
            return Ok(spec);
        }
        generate::scenario(client, model, target, &spec).context("cannot make the prompts")
    }

    /// Says what is about to be spent.
    fn announce(&self, trace: Option<&Transcript>) {
        let writing = match (&self.spec, trace) {
            (Some(_), _) => 0,
            (None, Some(_)) => 1,
            (None, None) => 2,
        };
        let runs = if self.dry_run || trace.is_some() { 0 } else { self.run_count() };
        let labelling = trace.map_or(runs, |trace| trace.calls.len().div_ceil(BATCH));
        complain(format_args!(
            "sdc: this makes {}: {writing} to write the spec and prompts, {} and {labelling} to label. \
             A retry or a long run adds more.",
            count(writing + runs + labelling, "model call"),
            count(runs, "whole agent run"),
        ));
        if runs > 0 {
            complain(
                "sdc: the agent is held to its folder, but can reach the network. \
                 A file about live systems, messages or money needs --dry-run first.",
            );
        }
    }
}
