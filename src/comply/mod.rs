//! Measures whether an agent follows one Markdown file, by running it and grading its tool calls.

mod client;
pub mod generate;
mod grade;
mod label;
pub mod report;
mod spec;
mod stage;
mod target;

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use serde_json::Value;

pub use client::Client;
pub use label::BATCH;
use report::{CallRow, Run};
pub use spec::Spec;
pub use stage::Stage;
pub use target::{Kind, Target};

use crate::hosts::claude::transcript::{Outcome, Transcript};
use crate::text::{clip, mask_secrets};

/// Takes secrets out of every string: those known by their form, and the values in `known`.
pub fn hide(value: &mut Value, known: &[String]) {
    match value {
        Value::String(text) => {
            *text = known
                .iter()
                .fold(mask_secrets(text).into_owned(), |text, secret| text.replace(secret, "[masked]"))
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, known)),
        Value::Object(members) => members.values_mut().for_each(|member| hide(member, known)),
        _ => {}
    }
}

/// Turns what an agent did into a graded run.
pub struct Grader<'a> {
    pub client: &'a Client,
    pub spec: &'a Spec,
    pub model: Option<&'a str>,
}

impl Grader<'_> {
    /// A run that failed, was cut off or could not be labelled keeps its calls and gets no grade.
    pub fn assess(
        &self,
        prompt: &'static str,
        number: usize,
        text: String,
        session: Result<Transcript>,
    ) -> Run {
        let transcript = session.unwrap_or_else(|error| Transcript {
            unfinished: Some(format!("{error:#}")),
            ..Transcript::default()
        });
        let (calls, secrets) = (&transcript.calls, self.client.secrets());
        let labels = match transcript.unfinished.clone().or(transcript.gaps.first().cloned()) {
            Some(cause) => Err(cause),
            None => {
                label::label(self.client, self.model, self.spec, &text, calls, &|value| hide(value, &secrets))
                    .map_err(|error| format!("{error:#}"))
            }
        };
        // A command that fails has still been run. Any other call that fails has done nothing.
        let outcome = |call: &crate::hosts::claude::transcript::Call| {
            if call.outcome == Outcome::Failed && call.tool != "Bash" {
                Outcome::Invalid
            } else {
                call.outcome
            }
        };
        let grade = labels
            .as_ref()
            .map(|labels| grade::grade(self.spec, labels, &calls.iter().map(outcome).collect::<Vec<_>>()))
            .unwrap_or_default();
        let folder = transcript
            .project
            .as_ref()
            .filter(|path| path.parent().is_some())
            .map_or("\0".into(), |path| format!("{}/", path.display()));
        let rows = calls.iter().enumerate().map(|(at, call)| {
            let mut summary = Value::from(call.headline().replace(&folder, ""));
            hide(&mut summary, &secrets);
            let (summary, model_label) = (
                clip(summary.as_str().unwrap_or_default(), 300).into(),
                labels.as_ref().ok().map(|labels| labels.calls[at].clone()),
            );
            CallRow {
                tool: call.tool.clone(),
                summary,
                by_subagent: call.agent.is_some(),
                outcome: call.outcome,
                model_label,
            }
        });
        Run {
            prompt,
            number,
            text,
            model: transcript.model.clone(),
            calls: rows.collect(),
            grade,
            incomplete: labels.err(),
        }
    }

    /// Runs each prompt `repeats` times, `jobs` at once, and tells `done` of each run as it ends.
    pub fn run_all(
        &self,
        stage: &Stage,
        prompts: &[(&'static str, String)],
        repeats: usize,
        jobs: usize,
        done: &(dyn Fn(&Run) + Sync),
    ) -> Vec<Run> {
        let next = AtomicUsize::new(0);
        let work = || {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|turn| *turn < prompts.len() * repeats);
            let runs = turns.map(|turn| {
                let (name, text) = &prompts[turn % prompts.len()];
                self.assess(
                    name,
                    1 + turn / prompts.len(),
                    text.clone(),
                    stage.run(text, *name == "baseline"),
                )
            });
            runs.inspect(done).collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().unwrap_or_default()).collect()
        })
    }
}
