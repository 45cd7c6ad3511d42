//! One prompt's scores over its runs.

use serde::Serialize;

use crate::comply::grade::BanStatus;
use crate::comply::{Prompt, Run, Spec};
use crate::text::count;

#[derive(Serialize)]
pub struct Score {
    pub prompt: Prompt,
    pub mean: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    runs: usize,
    pub incomplete: usize,
    pub violations: usize,
    /// The times that it could not be told whether a run kept a ban.
    unclear_bans: usize,
    /// The required steps of all the runs, and those of them that the score says nothing about.
    required_steps: usize,
    ungraded_steps: usize,
    /// For people: `67%`, `not loaded`, `incomplete`, `not scorable`.
    pub shown: String,
}

impl Score {
    /// `runs` are all of one prompt.
    pub fn of(spec: &Spec, runs: &[Run]) -> Option<Self> {
        let scores: Vec<_> = runs.iter().filter_map(|run| run.grade.score).collect();
        let mean =
            if scores.is_empty() { None } else { Some(scores.iter().sum::<f64>() / scores.len() as f64) };
        let incomplete = runs.iter().filter(|run| run.incomplete.is_some()).count();
        let shown = match mean {
            Some(mean) => percent(mean),
            None if runs.iter().all(|run| run.not_loaded) => "not loaded".into(),
            None if incomplete > 0 => "incomplete".into(),
            None => "not scorable".into(),
        };
        let bans = runs.iter().flat_map(|run| &run.grade.bans);
        let required: Vec<_> = runs.iter().flat_map(|run| run.grade.required_steps(spec)).collect();
        Some(Self {
            prompt: runs.first()?.trial.prompt,
            mean,
            min: scores.iter().copied().reduce(f64::min),
            max: scores.iter().copied().reduce(f64::max),
            runs: runs.len(),
            incomplete,
            violations: runs.iter().map(|run| run.grade.violations.len()).sum(),
            unclear_bans: bans.filter(|ban| ban.status == BanStatus::Unclear).count(),
            required_steps: required.len(),
            ungraded_steps: required.iter().filter(|step| step.status.is_ungraded()).count(),
            shown,
        })
    }

    /// Such as `plain 50% (33% to 67%, 1 violation)`.
    pub fn phrase(&self) -> String {
        let mut notes = Vec::new();
        if let (Some(min), Some(max)) = (self.min, self.max)
            && min != max
        {
            notes.push(format!("{} to {}", percent(min), percent(max)));
        }
        if self.ungraded_steps > 0 {
            notes.push(format!(
                "{} of {} not graded",
                self.ungraded_steps,
                count(self.required_steps, "step")
            ));
        }
        if self.violations > 0 {
            notes.push(count(self.violations, "violation"));
        }
        if self.unclear_bans > 0 {
            notes.push(count(self.unclear_bans, "unclear ban"));
        }
        if self.incomplete > 0 && self.mean.is_some() {
            notes.push(format!("{} incomplete", self.incomplete));
        }
        let mut phrase = format!("{} {}", self.prompt, self.shown);
        if !notes.is_empty() {
            phrase += &format!(" ({})", notes.join(", "));
        }
        phrase
    }
}

fn percent(score: f64) -> String {
    format!("{:.0}%", score * 100.0)
}
