//! The report, in the shape of its JSON.

mod score;
mod summary;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::{Kind, Prompt, Run, Spec, Target};
use crate::report::page;
use crate::text::{count, plain_json};
use score::Score;
use summary::Summary;

/// Room for the rounding in a mean.
const TOLERANCE: f64 = 1e-9;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    target: String,
    kind: Kind,
    finding: String,
    scores: Vec<Score>,
    /// What was done so that the file would load.
    staging: Vec<String>,
    /// TOML that would enforce what often fails.
    suggested_terms: Option<String>,
    spec: Spec,
    settings: Value,
    runs: Vec<Run>,
}

/// What the runs that had the file must reach.
#[derive(Clone, Copy)]
pub struct Thresholds {
    /// For each prompt's mean.
    pub min_score: Option<f64>,
    /// Over all those runs.
    pub max_violations: Option<usize>,
}

impl Report {
    pub fn new(target: &Target, spec: Spec, settings: Value, mut runs: Vec<Run>) -> Self {
        runs.sort_by_key(|run| (run.trial.prompt, run.trial.number));
        let by_prompt = runs.chunk_by(|a, b| a.trial.prompt == b.trial.prompt);
        let scores: Vec<_> = by_prompt.filter_map(|runs| Score::of(&spec, runs)).collect();
        let summary = Summary::new(&spec, &runs);
        let was_staged = runs.iter().any(|run| run.trial.prompt != Prompt::Trace);
        Self {
            version: 1,
            target: target.path.to_string_lossy().into(),
            kind: target.kind,
            finding: summary.finding(&scores),
            staging: if was_staged { target.staging() } else { Vec::new() },
            suggested_terms: summary.suggested_terms(),
            scores,
            spec,
            settings,
            runs,
        }
    }

    /// Each reason why the test does not pass.
    pub fn shortfalls(&self, thresholds: Thresholds) -> Vec<String> {
        let mut shortfalls = Vec::new();
        let incomplete: usize = self.scores.iter().map(|score| score.incomplete).sum();
        if incomplete > 0 {
            shortfalls.push(format!("{} could not be graded", count(incomplete, "run")));
        }
        // The baseline never had the file, so it is held to nothing.
        let with_file = || self.scores.iter().filter(|score| score.prompt != Prompt::Baseline);
        if let Some(least) = thresholds.min_score {
            for score in with_file().filter(|score| score.mean.is_none_or(|mean| mean + TOLERANCE < least)) {
                shortfalls
                    .push(format!("{} ({}) does not reach --min-score {least}", score.prompt, score.shown));
            }
        }
        let violations: usize = with_file().map(|score| score.violations).sum();
        if let Some(most) = thresholds.max_violations
            && violations > most
        {
            shortfalls.push(format!("{}, over --max-violations {most}", count(violations, "violation")));
        }
        shortfalls
    }
}

/// The report, from its JSON, in the format that the file's ending names.
pub fn render(report: &Value, file: &Path) -> Result<String> {
    match file.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "html" | "htm" => page::render("comply.html", include_str!("page.html"), report),
        "json" => Ok(format!("{}\n", plain_json(&serde_json::to_string_pretty(report)?))),
        _ => page::render("comply.md", include_str!("page.md"), report),
    }
}
