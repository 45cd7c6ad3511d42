//! The shape that an agent's final answer must have.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

/// How many `{` and `[` in an answer are tried as the start of its JSON.
const STARTS_TRIED: usize = 1000;

/// A map from field to type name or nested map, or a list of one such map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OutputSchema(pub Value);

impl OutputSchema {
    /// Takes `value` if every type in it is known.
    pub fn checked(value: Value) -> Result<Self, String> {
        if !value.is_object() && !value.is_array() {
            return Err(r#"must map fields to types, such as { files = "string[]" }"#.into());
        }
        unknown_type(&value).map_or(Ok(Self(value.clone())), |name| {
            let name = name.to_string();
            Err(format!(
                "{} is no type; use string, bool, int, float, object, list, null, any, T[], a map or a list of one",
                text::clip(&name, 60)
            ))
        })
    }

    /// The warnings about `value`, or its first field of a wrong type.
    pub fn check(&self, value: &Value) -> Result<Vec<String>, String> {
        let mut warnings = Vec::new();
        check(&self.0, value, "", &mut warnings).map(|()| warnings)
    }

    /// Checks the JSON in an answer, which may be wrapped in a code fence or prose.
    pub fn check_answer(&self, answer: &str) -> Result<Vec<String>, String> {
        let value = serde_json::from_str(answer).ok().or_else(|| self.likeliest(answer));
        self.check(&value.ok_or("the answer holds no JSON")?)
    }

    /// Of the JSON values in prose, the last that has the most of the schema's fields.
    fn likeliest(&self, answer: &str) -> Option<Value> {
        let (mut rest, mut found) = (answer, Vec::new());
        for _ in 0..STARTS_TRIED {
            let Some(start) = rest.find(['{', '[']) else { break };
            let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
            let value = values.next().and_then(Result::ok);
            rest = &rest[start + if value.is_some() { values.byte_offset() } else { 1 }..];
            found.extend(value);
        }
        let best = found.into_iter().max_by_key(|value| likeness(&self.0, value));
        // Braces in prose are not an answer with every field missing.
        best.filter(|value| likeness(&self.0, value) > 0)
    }
}

fn likeness(schema: &Value, value: &Value) -> usize {
    match (schema, value) {
        (Value::Object(fields), Value::Object(given)) => {
            fields.keys().filter(|key| given.contains_key(*key)).count()
        }
        (Value::Array(inner), Value::Array(items)) => {
            1 + inner.first().zip(items.first()).map_or(0, |(schema, item)| likeness(schema, item))
        }
        _ => 0,
    }
}

fn unknown_type(schema: &Value) -> Option<&Value> {
    match schema {
        Value::Object(fields) => fields.values().find_map(unknown_type),
        Value::Array(inner) if inner.len() == 1 => inner.iter().find_map(unknown_type),
        Value::String(name) if is_a(name.trim_end_matches("[]"), &Value::Null).is_some() => None,
        _ => Some(schema),
    }
}

/// Whether `value` has the named type, or `None` for an unknown name.
fn is_a(name: &str, value: &Value) -> Option<bool> {
    Some(match name.trim().to_ascii_lowercase().as_str() {
        "string" | "str" => value.is_string(),
        "bool" | "boolean" => value.is_boolean(),
        // An integer past 64 bits is read as a float.
        "int" | "integer" => {
            value.is_i64() || value.is_u64() || value.as_f64().is_some_and(|n| n.abs() >= i64::MAX as f64)
        }
        "float" | "number" => value.is_number(),
        "object" | "dict" => value.is_object(),
        "list" | "array" => value.is_array(),
        "null" => value.is_null(),
        "any" => true,
        _ => return None,
    })
}

fn check(schema: &Value, value: &Value, at: &str, warnings: &mut Vec<String>) -> Result<(), String> {
    let place = if at.is_empty() { "the answer".into() } else { format!("field '{at}'") };
    let wrong = |wanted: &str| {
        let given = ["string", "bool", "int", "float", "object", "list"]
            .into_iter()
            .find(|name| is_a(name, value) == Some(true));
        format!("{place} must be {wanted}, not {}", given.unwrap_or("null"))
    };
    let mut each = |inner: &Value, wanted: &str| {
        let mut items = value.as_array().ok_or_else(|| wrong(wanted))?.iter().enumerate();
        items.try_for_each(|(index, item)| check(inner, item, &format!("{at}[{index}]"), warnings))
    };
    match schema {
        Value::Object(fields) => {
            let given = value.as_object().ok_or_else(|| wrong("object"))?;
            let dotted = |key: &str| if at.is_empty() { key.into() } else { format!("{at}.{key}") };
            for (key, inner) in fields {
                match given.get(key) {
                    Some(value) => check(inner, value, &dotted(key), warnings)?,
                    None => warnings.push(format!("missing field '{}'", dotted(key))),
                }
            }
            let extra = given.keys().filter(|key| !fields.is_empty() && !fields.contains_key(*key));
            warnings.extend(extra.map(|key| format!("extra field '{}'", dotted(key))));
        }
        Value::Array(inner) => each(inner.first().unwrap_or(&"any".into()), "list")?,
        Value::String(name) if name.ends_with("[]") => each(&name[..name.len() - 2].into(), name)?,
        other => match other.as_str().and_then(|name| Some((name, is_a(name, value)?))) {
            Some((_, true)) => {}
            Some((name, false)) => return Err(wrong(name)),
            None => warnings.push(format!("{place} has the unknown type {other}, and was not checked")),
        },
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcome(schema: &Value, answer: &str) -> String {
        OutputSchema(schema.clone())
            .check_answer(answer)
            .map_or_else(|error| format!("! {error}"), |all| all.join("; "))
    }

    #[test]
    fn answers_are_checked() {
        let schema = json!({"n": "int", "meta": {"tags": "str[]"}});
        for (answer, expected) in [
            (r#"{"n": 1, "meta": {"tags": []}}"#, ""),
            ("See {this} [1].\n```json\n{\"n\": 1, \"meta\": {\"tags\": [\"a\"]}}\n```\nor {}", ""),
            (r#"{"meta": {"x": 1}}"#, "missing field 'n'; missing field 'meta.tags'; extra field 'meta.x'"),
            (r#"{"n": true}"#, "! field 'n' must be int, not bool"),
            (r#"{"n": 1.5}"#, "! field 'n' must be int, not float"),
            (r#"{"meta": {"tags": ["a", 2]}}"#, "! field 'meta.tags[1]' must be str, not int"),
            ("[1]", "! the answer must be object, not list"),
            ("All done: fn main() {}", "! the answer holds no JSON"),
        ] {
            assert_eq!(outcome(&schema, answer), expected, "{answer}");
        }
    }

    #[test]
    fn a_list_of_one_map_is_an_array_of_objects() {
        let schema = json!([{"line": "number"}]);
        assert_eq!(outcome(&schema, r#"Found: [{"line": 1}, {"line": 2.5}] [3]"#), "");
        assert_eq!(outcome(&schema, r#"[{"line": null}]"#), "! field '[0].line' must be number, not null");
    }
}
