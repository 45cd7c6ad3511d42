//! Has a model write the spec and the task.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Target;
use super::client::{Client, Question, list, object};
use super::spec::{Prompts, Spec, VERSION};

pub fn rules(client: &Client, model: Option<&str>, target: &Target) -> Result<Spec> {
    let question = Question {
        model,
        system: include_str!("prompts/spec.md"),
        schema: rules_schema(),
        data: json!({"kind": target.kind, "name": target.name, "text": target.document.text}),
    };
    client.ask(&question, |answer| {
        ensure!(answer["steps"].is_array(), "the answer has no `steps`");
        let needs_calls = answer["needs_calls"].as_bool().unwrap_or(true);
        let mut spec = Spec { version: VERSION, needs_calls, ..serde_json::from_value(answer)? };
        for (step, number) in spec.steps.iter_mut().zip(1..) {
            step.id = format!("s{number}");
        }
        for (ban, number) in spec.bans.iter_mut().zip(1..) {
            ban.id = format!("b{number}");
        }
        spec.check_rules(target)?;
        Ok(spec)
    })
}

fn rules_schema() -> Value {
    let text = json!({"type": "string"});
    let flag = json!({"type": "boolean"});
    let step = object(json!({
        "text": text,
        "quote": text,
        "required": flag,
        "any_order": flag,
        "condition": text,
        "observable": flag,
        "times": {"type": "integer"},
        "must_run": text,
    }));
    let ban = object(json!({"text": text, "quote": text, "deny_tools": text, "forbid": text}));
    let mut schema = object(
        json!({"steps": list(step), "bans": list(ban), "conflicts": list(text), "live_systems": flag}),
    );
    // It may be left out, since it is true of nearly every file.
    schema["properties"]["needs_calls"] = flag;
    schema
}

/// The spec with a task, its prompts and the files that it starts from.
pub fn scenario(client: &Client, model: Option<&str>, target: &Target, spec: &Spec) -> Result<Spec> {
    let text = json!({"type": "string"});
    let file = object(json!({"path": text, "content": text}));
    let question = Question {
        model,
        system: include_str!("prompts/scenario.md"),
        schema: object(json!({"task": text, "conflict": text, "files": list(file)})),
        data: json!({"kind": target.kind, "text": target.document.text, "steps": spec.steps, "bans": spec.bans}),
    };
    client.ask(&question, |answer| {
        let text = |key: &str| answer[key].as_str().unwrap_or_default().trim().to_owned();
        let prompts = Prompts { task: text("task"), helpful: target.pointer(), conflict: text("conflict") };
        let spec = Spec { prompts, files: serde_json::from_value(answer["files"].clone())?, ..spec.clone() };
        spec.check_prompts(target)?;
        Ok(spec)
    })
}
