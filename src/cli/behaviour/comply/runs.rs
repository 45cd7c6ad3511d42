//! Runs the agents, or takes a recorded session, and makes the report.

use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::Args;
use crate::cli::complain;
use crate::comply::report::Report;
use crate::comply::{Client, Grader, Prompt, Run, Spec, Stage, Target, Trial};
use crate::hosts::claude::transcript::Transcript;
use crate::text::count;

/// The part of the budget that the agents' runs share. The rest is for writing and labelling.
const RUNS_SHARE: f64 = 0.75;

impl Args {
    pub(super) fn run_count(&self) -> usize {
        let prompts = if self.baseline { 4 } else { 3 };
        prompts * usize::from(self.runs)
    }

    pub(super) fn measure(
        &self,
        client: &Client,
        target: &Target,
        spec: Spec,
        trace: Option<Transcript>,
    ) -> Report {
        let grader = Grader { client, target, spec: &spec, model: self.label_model.as_deref() };
        let mut held_by = None;
        let runs = if let Some(trace) = trace {
            let trial = Trial { prompt: Prompt::Trace, number: 1, text: trace.prompts.join("\n\n") };
            vec![grader.assess(trial, Ok(trace))]
        } else {
            let kernel = crate::kernel::layers().seccomp.is_ok();
            held_by = Some(if kernel { "sdc's hook and the kernel layer" } else { "sdc's hook" });
            let share = RUNS_SHARE / self.run_count() as f64;
            let stage = Stage { client, target, spec: &spec, model: self.model.as_deref(), share, kernel };
            self.run_agents(&grader, &stage)
        };
        let settings = self.settings(client, &runs, held_by);
        Report::new(target, spec, settings, runs)
    }

    fn run_agents(&self, grader: &Grader, stage: &Stage) -> Vec<Run> {
        let mut round = stage.spec.trials(stage.target).to_vec();
        if self.baseline {
            round.push(stage.spec.baseline());
        }
        let mut trials = Vec::new();
        for number in 1..=usize::from(self.runs) {
            trials.extend(round.iter().map(|trial| Trial { number, ..trial.clone() }));
        }

        let bar = ProgressBar::new(trials.len() as u64);
        bar.tick();
        let runs = grader.run_all(stage, &trials, self.jobs.into(), &|run| {
            bar.inc(1);
            let ending = match &run.incomplete {
                Some(cause) => format!("incomplete: {}", stage.client.secrets.masked(cause)),
                None => count(run.calls.len(), "call"),
            };
            let Trial { prompt, number, .. } = &run.trial;
            let line = format!("[{}/{}] {prompt} {number}: {ending}", bar.position(), trials.len());
            bar.suspend(|| complain(line));
        });
        bar.finish_and_clear();
        runs
    }

    fn settings(&self, client: &Client, runs: &[Run], held_by: Option<&str>) -> Value {
        const DEFAULT: &str = "the client's default";
        let generator = match self.spec {
            Some(_) => None,
            None => Some(self.gen_model.as_deref().unwrap_or(DEFAULT)),
        };
        json!({
            "agent_model": runs.iter().find_map(|run| run.model.as_ref()).or(self.model.as_ref()),
            "generator_model": generator,
            "label_model": self.label_model.as_deref().unwrap_or(DEFAULT),
            "runs_per_prompt": self.runs,
            "held_by": held_by,
            "timeout_seconds": self.timeout,
            "min_score": self.min_score,
            "max_violations": self.max_violations,
            "max_budget_usd": self.max_budget_usd,
            "cost_usd": client.spent(),
        })
    }
}
