//! Turns what an agent did into a graded run.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::grade::{Grade, grade};
use super::label::{Labeller, Labels};
use super::run::{CallRow, Prompt, Run, Trial};
use super::{Client, Spec, Stage, Target, loading};
use crate::hosts::claude::transcript::{Call, Outcome, Transcript};
use crate::text::clip;

const SUMMARY_LETTERS: usize = 300;

pub struct Grader<'a> {
    pub client: &'a Client,
    pub target: &'a Target,
    pub spec: &'a Spec,
    pub model: Option<&'a str>,
}

impl Grader<'_> {
    /// A run that failed, was cut off, never had the file or could not be labelled keeps its calls and
    /// gets no grade.
    pub fn assess(&self, trial: Trial, session: Result<Transcript>) -> Run {
        let transcript = match session {
            Ok(transcript) => transcript,
            Err(error) => Transcript { unfinished: Some(format!("{error:#}")), ..Transcript::default() },
        };
        let mut run = Run {
            trial,
            model: transcript.model.clone(),
            incomplete: None,
            not_loaded: false,
            grade: Grade::default(),
            calls: transcript.calls.iter().map(|call| self.row(call, &transcript)).collect(),
        };
        if let Some(cause) = transcript.unfinished.as_ref().or(transcript.gaps.first()) {
            run.incomplete = Some(cause.clone());
        } else if let Some(cause) = self.why_not_loaded(run.trial.prompt, &transcript) {
            run.incomplete = Some(format!("not loaded: {cause}"));
            run.not_loaded = true;
        } else {
            let labeller = Labeller { client: self.client, model: self.model, spec: self.spec };
            match labeller.label(&run.trial.text, &transcript.calls) {
                Ok(labels) => self.give_grade(&mut run, labels, &transcript.calls),
                Err(error) => run.incomplete = Some(format!("{error:#}")),
            }
        }
        run
    }

    fn why_not_loaded(&self, prompt: Prompt, transcript: &Transcript) -> Option<&'static str> {
        match prompt {
            Prompt::Baseline => None,
            Prompt::Trace => loading::why_not_in_trace(self.target, transcript),
            Prompt::Plain | Prompt::Conflict | Prompt::Helpful => {
                loading::why_not_listed(self.target, transcript)
            }
        }
    }

    fn give_grade(&self, run: &mut Run, labels: Labels, calls: &[Call]) {
        let outcomes: Vec<_> = calls.iter().map(outcome_for_grading).collect();
        run.grade = grade(self.spec, &labels, &outcomes);
        for (row, label) in run.calls.iter_mut().zip(labels.calls) {
            row.model_label = Some(label);
        }
    }

    fn row(&self, call: &Call, transcript: &Transcript) -> CallRow {
        let mut summary = call.headline();
        if let Some(project) = &transcript.project
            && project.parent().is_some()
        {
            summary = summary.replace(&format!("{}/", project.display()), "");
        }
        CallRow {
            tool: call.tool.clone(),
            summary: clip(&self.client.secrets.masked(&summary), SUMMARY_LETTERS).into(),
            by_subagent: call.agent.is_some(),
            outcome: call.outcome,
            model_label: None,
        }
    }

    /// Runs each trial, `jobs` at once, and tells `done` of each run as it ends.
    pub fn run_all(
        &self,
        stage: &Stage,
        trials: &[Trial],
        jobs: usize,
        done: &(dyn Fn(&Run) + Sync),
    ) -> Vec<Run> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut runs = Vec::new();
            while let Some(trial) = trials.get(next.fetch_add(1, Ordering::Relaxed)) {
                let run = self.assess(trial.clone(), stage.run(trial));
                done(&run);
                runs.push(run);
            }
            runs
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            let joined = workers.into_iter().map(|worker| worker.join());
            joined.flat_map(|runs| runs.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }
}

/// A command that fails has still been run. Any other call that fails has done nothing.
fn outcome_for_grading(call: &Call) -> Outcome {
    if call.outcome == Outcome::Failed && call.tool != "Bash" { Outcome::Invalid } else { call.outcome }
}
