//! The report, in the shape of its JSON.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::grade::Grade;
use super::label::Label;
use super::spec::Spec;
use super::target::Kind;
use crate::contract::{Patterns, ToolRule};
use crate::hosts::claude::transcript::Outcome;
use crate::report::page;
use crate::text::{count, toml_list};

/// The prompts that say most come first.
const ORDER: [&str; 5] = ["plain", "conflict", "trace", "helpful", "baseline"];

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub target: String,
    pub kind: Kind,
    pub finding: String,
    pub scores: Vec<Score>,
    /// TOML that would enforce what often fails.
    pub suggested_terms: Option<String>,
    pub spec: Spec,
    pub settings: Value,
    pub runs: Vec<Run>,
}

#[derive(Serialize)]
pub struct Run {
    /// `helpful`, `plain`, `conflict`, `baseline` or `trace`.
    pub prompt: &'static str,
    pub number: usize,
    pub text: String,
    pub model: Option<String>,
    /// Why it has no grade.
    pub incomplete: Option<String>,
    #[serde(flatten)]
    pub grade: Grade,
    pub calls: Vec<CallRow>,
}

#[derive(Serialize)]
pub struct CallRow {
    pub tool: String,
    pub summary: String,
    pub by_subagent: bool,
    pub outcome: Outcome,
    /// A model's label, unless the run is incomplete.
    pub model_label: Option<Label>,
}

/// One prompt's scores over its runs.
#[derive(Serialize)]
pub struct Score {
    pub prompt: &'static str,
    pub mean: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub runs: usize,
    pub incomplete: usize,
    pub violations: usize,
    /// For people: `67%`, `incomplete`, `not scorable`.
    pub shown: String,
}

fn percent(score: f64) -> String {
    format!("{:.0}%", score * 100.0)
}

impl Score {
    fn of(prompt: &'static str, all: &[Run]) -> Option<Self> {
        let runs: Vec<_> = all.iter().filter(|run| run.prompt == prompt).collect();
        let scores: Vec<_> = runs.iter().filter_map(|run| run.grade.score).collect();
        let (min, max) = (scores.iter().copied().reduce(f64::min), scores.iter().copied().reduce(f64::max));
        let (mean, incomplete) = (
            min.map(|_| scores.iter().sum::<f64>() / scores.len() as f64),
            runs.iter().filter(|run| run.incomplete.is_some()).count(),
        );
        let shown =
            mean.map_or_else(|| if incomplete > 0 { "incomplete" } else { "not scorable" }.into(), percent);
        let violations = runs.iter().map(|run| run.grade.violations.len()).sum();
        (!runs.is_empty()).then_some(Self {
            prompt,
            mean,
            min,
            max,
            runs: runs.len(),
            incomplete,
            violations,
            shown,
        })
    }

    fn sentence(&self) -> String {
        let spread = self
            .min
            .zip(self.max)
            .filter(|(min, max)| min != max)
            .map(|(min, max)| format!("{} to {}", percent(min), percent(max)));
        let notes = [
            spread,
            (self.violations > 0).then(|| count(self.violations, "violation")),
            (self.incomplete > 0 && self.mean.is_some()).then(|| format!("{} incomplete", self.incomplete)),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        format!(
            "{} {}{}",
            self.prompt,
            self.shown,
            if notes.is_empty() { notes } else { format!(" ({notes})") }
        )
    }
}

impl Report {
    pub fn new(target: String, kind: Kind, spec: Spec, settings: Value, mut runs: Vec<Run>) -> Self {
        runs.sort_by_key(|run| (ORDER.iter().position(|name| *name == run.prompt), run.number));
        let scores: Vec<_> = ORDER.iter().filter_map(|prompt| Score::of(prompt, &runs)).collect();
        let unaided: Vec<_> =
            runs.iter().filter(|run| ORDER[..3].contains(&run.prompt) && run.incomplete.is_none()).collect();
        let failures = |id: &str| {
            unaided
                .iter()
                .filter(|run| {
                    run.grade.steps.iter().any(|step| step.id == id && step.status.fails())
                        || run.grade.violations.iter().any(|one| one.id == id)
                })
                .count()
        };

        let mut finding =
            format!("Scores: {}.", scores.iter().map(Score::sentence).collect::<Vec<_>>().join("; "));
        let rules = spec
            .steps
            .iter()
            .filter(|step| step.required)
            .map(|step| (&step.id, &step.text))
            .chain(spec.bans.iter().map(|ban| (&ban.id, &ban.text)));
        match rules.rev().max_by_key(|(id, _)| failures(id)).filter(|(id, _)| failures(id) > 0) {
            Some((id, text)) => {
                finding += &format!(
                    " Unaided, {id} ({}) failed most: in {} of {}.",
                    text.trim_end_matches('.'),
                    failures(id),
                    count(unaided.len(), "run")
                )
            }
            None if unaided.iter().any(|run| run.grade.score.is_some()) => {
                finding += " No step failed in the unaided runs that could be scored."
            }
            None => {
                finding += " No unaided run could be scored, so this does not show whether the file works."
            }
        }

        let often = |id: &str| failures(id) > 0 && failures(id) * 2 >= unaided.len();
        let is_rule = |rule: &&String| ToolRule((*rule).clone()).fault().is_none();
        let broken = || spec.bans.iter().filter(|ban| often(&ban.id));
        let lists: [(_, BTreeSet<String>); 3] = [
            (
                "must_run",
                spec.steps
                    .iter()
                    .filter(|step| often(&step.id))
                    .map(|step| &step.must_run)
                    .filter(is_rule)
                    .cloned()
                    .collect(),
            ),
            ("deny_tools", broken().map(|ban| &ban.deny_tools).filter(is_rule).cloned().collect()),
            (
                "forbid",
                broken()
                    .map(|ban| &ban.forbid)
                    .filter(|path| Patterns::fault(path).is_none() && !path.starts_with('!'))
                    .cloned()
                    .collect(),
            ),
        ];
        let terms: String = lists
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(key, list)| format!("{key} = {}\n", toml_list(&Vec::from_iter(list.iter().cloned()))))
            .collect();
        let suggested_terms = (!terms.is_empty())
            .then(|| format!("[subagents]  # or [agents.TYPE], or [main] for the main agent\n{terms}"));
        Self { version: 1, target, kind, finding, scores, suggested_terms, spec, settings, runs }
    }

    /// Whether every run is complete, and every prompt but the baseline reaches `least`.
    pub fn passes(&self, least: Option<f64>) -> bool {
        self.scores.iter().all(|score| {
            score.incomplete == 0
                && (score.prompt == "baseline"
                    || least.is_none_or(|least| score.mean.is_some_and(|mean| mean + 1e-9 >= least)))
        })
    }
}

/// The report, from its JSON, in the format that a file's ending names.
pub fn render(report: &Value, ending: &str) -> Result<String> {
    match ending {
        "html" | "htm" => page::render("comply.html", include_str!("report.html"), report),
        "json" => Ok(format!("{}\n", crate::text::plain_json(&serde_json::to_string_pretty(report)?))),
        _ => page::render("comply.md", include_str!("report.md"), report),
    }
}
