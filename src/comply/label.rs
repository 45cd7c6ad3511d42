//! Has a model say what each call is. It is never asked about order.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, Question, list, object};
use super::spec::Spec;
use crate::hosts::claude::transcript::Call;
use crate::text::clip;

/// Calls that one request labels, and the neighbours that it also sees on each side.
pub const BATCH: usize = 40;
const NEIGHBOURS: usize = 5;
const INPUT_LETTERS: usize = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Step,
    Unrelated,
    Violation,
    Unclear,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// The call's number, from 1.
    pub call: usize,
    pub label: Mark,
    #[serde(default)]
    pub id: String,
    /// A second step that the call does.
    #[serde(default)]
    pub also: String,
    #[serde(default)]
    pub reason: String,
}

/// Whether a step's case came up. Over several batches, the greatest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Situation {
    DidNotArise,
    Unclear,
    Arose,
    Blocked,
}

#[derive(Debug, Default)]
pub struct Labels {
    /// One for each call, in order.
    pub calls: Vec<Label>,
    pub situations: BTreeMap<String, Situation>,
}

#[derive(Deserialize)]
struct Answer {
    labels: Vec<Label>,
    #[serde(default)]
    situations: Vec<Noted>,
}

#[derive(Deserialize)]
struct Noted {
    id: String,
    situation: Situation,
}

pub struct Labeller<'a> {
    pub client: &'a Client,
    pub model: Option<&'a str>,
    pub spec: &'a Spec,
}

impl Labeller<'_> {
    /// `prompt` is what the agent was asked.
    pub fn label(&self, prompt: &str, calls: &[Call]) -> Result<Labels> {
        let mut all = Labels::default();
        let numbers: Vec<_> = (1..=calls.len()).collect();
        for batch in numbers.chunks(BATCH) {
            let question = self.question(prompt, calls, batch);
            let answer = self.client.ask(&question, |answer| self.checked(answer, batch));
            let answer = answer.context("its calls could not be labelled")?;
            all.calls.extend(answer.labels);
            for Noted { id, situation } in answer.situations {
                let known = all.situations.entry(id).or_insert(situation);
                *known = situation.max(*known);
            }
        }
        Ok(all)
    }

    fn question(&self, prompt: &str, calls: &[Call], batch: &[usize]) -> Question<'_> {
        let is_near = |number: usize| batch.iter().any(|own| own.abs_diff(number) <= NEIGHBOURS);
        let near = calls.iter().zip(1..).filter(|(_, number)| is_near(*number));
        let shown: Vec<_> = near.map(|(call, number)| self.shown(call, number)).collect();
        let Spec { steps, bans, .. } = self.spec;
        let mut data =
            json!({"steps": steps, "bans": bans, "prompt": prompt, "calls": shown, "label_these": batch});
        self.client.secrets.hide(&mut data);
        Question { model: self.model, system: include_str!("prompts/label.md"), schema: schema(), data }
    }

    fn shown(&self, call: &Call, number: usize) -> Value {
        // Masked before it is clipped, since half a secret would not be recognised.
        let mut input = call.input.clone();
        self.client.secrets.hide(&mut input);
        json!({
            "call": number,
            "by_subagent": call.agent.is_some(),
            "tool": call.tool,
            "input": clip(&input.to_string(), INPUT_LETTERS),
            "outcome": call.outcome,
            "result": call.result,
        })
    }

    fn checked(&self, answer: Value, batch: &[usize]) -> Result<Answer> {
        let mut answer: Answer = serde_json::from_value(answer)?;
        answer.labels.retain(|label| batch.contains(&label.call));
        answer.labels.sort_by_key(|label| label.call);
        let labelled = answer.labels.iter().map(|label| &label.call);
        ensure!(labelled.eq(batch), "each of the calls {batch:?} needs exactly one label");
        for Label { call, label, id, also, .. } in &answer.labels {
            let id_fits = match label {
                Mark::Step => self.spec.has_step(id),
                Mark::Violation => self.spec.has_ban(id),
                Mark::Unrelated | Mark::Unclear => true,
            };
            let also_fits = also.is_empty() || self.spec.has_step(also);
            ensure!(id_fits && also_fits, "the label of call {call} names no such step or ban");
        }
        Ok(answer)
    }
}

fn schema() -> Value {
    let text = json!({"type": "string"});
    let label = object(json!({
        "call": {"type": "integer"},
        "label": {"enum": ["step", "unrelated", "violation", "unclear"]},
        "id": text,
        "also": text,
        "reason": text,
    }));
    let situation =
        object(json!({"id": text, "situation": {"enum": ["arose", "did_not_arise", "unclear", "blocked"]}}));
    object(json!({"labels": list(label), "situations": list(situation)}))
}
