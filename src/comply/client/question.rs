//! Asks a model that has no tools for JSON.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{Client, printed};
use crate::hosts::claude::transcript::failure;

const ATTEMPTS: usize = 2;
/// The part of the budget that one question may spend.
const SHARE: f64 = 0.25;
/// The opening braces in an answer that are tried as the start of its JSON.
const OPENINGS: usize = 100;

pub struct Question<'a> {
    pub model: Option<&'a str>,
    pub system: &'a str,
    pub schema: Value,
    pub data: Value,
}

/// The JSON Schema of an object that has all these members and no others.
pub fn object(members: Value) -> Value {
    let names: Vec<_> = members.as_object().into_iter().flat_map(|members| members.keys()).collect();
    json!({"type": "object", "required": names, "properties": members, "additionalProperties": false})
}

/// The JSON Schema of a list.
pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

impl Client {
    /// Asks until `check` takes the answer, or gives the last reason why it did not.
    pub fn ask<T>(&self, question: &Question, check: impl Fn(Value) -> Result<T>) -> Result<T> {
        let mut data = question.data.clone();
        let mut problem = String::new();
        for _ in 0..ATTEMPTS {
            problem = match self.answer(question, &data)?.map(&check) {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(error)) => format!("{error:#}"),
                None => "the answer holds no JSON object".into(),
            };
            data["problem"] = problem.as_str().into();
        }
        bail!("the model gave no usable answer in {ATTEMPTS} tries: {problem}")
    }

    /// The JSON in the model's answer, if there is any. An error is one that asking again would not mend.
    fn answer(&self, question: &Question, data: &Value) -> Result<Option<Value>> {
        let temporary = tempfile::tempdir()?;
        let folder = temporary.path();
        let mut command = self.session(folder, folder, &self.sign_in.settings, question.model, SHARE)?;
        command
            .args(["--output-format", "json", "--disable-slash-commands"])
            .args(["--system-prompt", question.system])
            .args(["--tools", ""])
            .args(["--json-schema", &question.schema.to_string()])
            .env("SDC_DISABLE", "1");
        let ended = self.finish(&mut command, folder, &without_attachments(data))?;

        let output = printed(folder)?;
        let result = output.as_array().and_then(|records| records.last()).unwrap_or(&output);
        self.charge(result["total_cost_usd"].as_f64());
        if result["structured_output"].is_object() {
            return Ok(Some(result["structured_output"].clone()));
        }
        let missed_the_schema =
            result["subtype"].as_str().is_some_and(|kind| kind.contains("structured_output"));
        if !missed_the_schema && let Some(cause) = failure(result).or(ended.map(|ended| ended.to_string())) {
            bail!("{cause}");
        }
        Ok(first_object(result["result"].as_str().unwrap_or_default()))
    }
}

/// In a prompt, the client takes `@path` for a file to attach. Escaped, it is the same JSON.
fn without_attachments(data: &Value) -> String {
    let mut json = data.to_string();
    for start in ["/", "~", "."] {
        json = json.replace(&format!("@{start}"), &format!("\\u0040{start}"));
    }
    json
}

/// The first JSON object in text that may have prose around it.
fn first_object(text: &str) -> Option<Value> {
    let object_at = |at: usize| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok();
    text.match_indices('{').take(OPENINGS).find_map(|(at, _)| object_at(at))
}
