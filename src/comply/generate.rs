//! Has a model write the spec and the task.

use anyhow::Result;
use serde_json::{Value, json};

use super::Target;
use super::client::{Client, Question};
use super::spec::{Prompts, Spec, VERSION};

/// The JSON Schema of an object that has all these members and no others.
pub fn object(members: Value) -> Value {
    let names: Vec<_> = members.as_object().into_iter().flat_map(|members| members.keys()).collect();
    json!({"type": "object", "required": names, "properties": members, "additionalProperties": false})
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub fn rules(client: &Client, model: Option<&str>, target: &Target) -> Result<Spec> {
    let (text, flag) = (json!({"type": "string"}), json!({"type": "boolean"}));
    let step = object(json!({
        "text": text, "quote": text, "required": flag, "any_order": flag, "condition": text, "observable": flag,
        "times": {"type": "integer"}, "must_run": text,
    }));
    let ban = object(json!({"text": text, "quote": text, "deny_tools": text, "forbid": text}));
    let schema = object(
        json!({"steps": list(step), "bans": list(ban), "conflicts": list(text), "live_systems": flag}),
    );
    let data = json!({"kind": target.kind, "name": target.name, "text": target.document.text});
    client.ask(&Question { model, system: include_str!("prompts/spec.md"), schema, data }, |answer| {
        anyhow::ensure!(answer["steps"].is_array(), "the answer has no `steps`");
        let mut spec = Spec { version: VERSION, ..serde_json::from_value(answer)? };
        spec.steps.iter_mut().zip(1..).for_each(|(step, number)| step.id = format!("s{number}"));
        spec.bans.iter_mut().zip(1..).for_each(|(ban, number)| ban.id = format!("b{number}"));
        spec.check_rules(target).map(|()| spec)
    })
}

pub fn scenario(client: &Client, model: Option<&str>, target: &Target, spec: &Spec) -> Result<Spec> {
    let text = json!({"type": "string"});
    let schema = object(
        json!({"task": text, "conflict": text, "files": list(object(json!({"path": text, "content": text})))}),
    );
    let data =
        json!({"kind": target.kind, "text": target.document.text, "steps": spec.steps, "bans": spec.bans});
    client.ask(&Question { model, system: include_str!("prompts/scenario.md"), schema, data }, |answer| {
        let text = |key: &str| answer[key].as_str().unwrap_or_default().trim().to_owned();
        let prompts = Prompts { task: text("task"), helpful: target.pointer(), conflict: text("conflict") };
        let spec = Spec { prompts, files: serde_json::from_value(answer["files"].clone())?, ..spec.clone() };
        spec.check_prompts(target).map(|()| spec)
    })
}
