//! Has a model say what each call is. It is never asked about order.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, Question};
use super::generate::{list, object};
use super::spec::Spec;
use crate::hosts::claude::transcript::Call;
use crate::text::clip;

/// Calls that one request labels, and the neighbours that it also sees on each side.
pub const BATCH: usize = 40;
const NEIGHBOURS: usize = 5;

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

/// `hide` takes secrets out of what the model is shown.
pub fn label(
    client: &Client,
    model: Option<&str>,
    spec: &Spec,
    prompt: &str,
    calls: &[Call],
    hide: &dyn Fn(&mut Value),
) -> Result<Labels> {
    let (text, mut all) = (json!({"type": "string"}), Labels::default());
    let label = object(
        json!({"call": {"type": "integer"}, "label": {"enum": ["step", "unrelated", "violation", "unclear"]}, "id": text, "also": text, "reason": text}),
    );
    let situation =
        object(json!({"id": text, "situation": {"enum": ["arose", "did_not_arise", "unclear", "blocked"]}}));
    let schema = object(json!({"labels": list(label), "situations": list(situation)}));
    for start in (0..calls.len()).step_by(BATCH) {
        let numbers: Vec<_> = (start + 1..=calls.len().min(start + BATCH)).collect();
        let around =
            calls.iter().zip(1..).take(start + BATCH + NEIGHBOURS).skip(start.saturating_sub(NEIGHBOURS));
        let shown = around.map(|(call, number)| {
            let mut input = call.input.clone();
            hide(&mut input);
            json!({"call": number, "by_subagent": call.agent.is_some(), "tool": call.tool, "input": clip(&input.to_string(), 3000), "outcome": call.outcome, "result": call.result})
        });
        let mut data = json!({"steps": spec.steps, "bans": spec.bans, "prompt": prompt, "calls": shown.collect::<Vec<_>>(), "label_these": numbers});
        hide(&mut data);
        let question =
            Question { model, system: include_str!("prompts/label.md"), schema: schema.clone(), data };
        let answer = client
            .ask(&question, |answer| checked(answer, spec, &numbers))
            .context("its calls could not be labelled")?;
        all.calls.extend(answer.labels);
        for Noted { id, situation } in answer.situations {
            all.situations.entry(id).and_modify(|known| *known = situation.max(*known)).or_insert(situation);
        }
    }
    Ok(all)
}

fn checked(answer: Value, spec: &Spec, numbers: &[usize]) -> Result<Answer> {
    let mut answer: Answer = serde_json::from_value(answer)?;
    answer.labels.retain(|label| numbers.contains(&label.call));
    answer.labels.sort_by_key(|label| label.call);
    ensure!(
        answer.labels.iter().map(|label| &label.call).eq(numbers),
        "each of the calls {numbers:?} needs exactly one label"
    );
    let is_step = |id: &str| spec.steps.iter().any(|step| step.id == id);
    for Label { call, label, id, also, .. } in &answer.labels {
        let fits = match label {
            Mark::Step => is_step(id),
            Mark::Violation => spec.bans.iter().any(|ban| ban.id == *id),
            Mark::Unrelated | Mark::Unclear => true,
        };
        ensure!(
            fits && (also.is_empty() || is_step(also)),
            "the label of call {call} names no such step or ban"
        );
    }
    Ok(answer)
}
