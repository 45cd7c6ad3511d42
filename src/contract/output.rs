//! The shape that an agent's final answer must have.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::written::Table;
use crate::text;

/// How many `{` and `[` in an answer are tried as the start of its JSON.
const STARTS_TRIED: usize = 1000;

type Test = fn(&Value) -> bool;

/// Each type's names, and the test for it. A value is called by the first that it passes.
const TYPES: &[(&[&str], Test)] = &[
    (&["string", "str"], Value::is_string),
    (&["bool", "boolean"], Value::is_boolean),
    (&["int", "integer"], is_integer),
    (&["float", "number"], Value::is_number),
    (&["object", "dict"], Value::is_object),
    (&["list", "array"], Value::is_array),
    (&["null"], Value::is_null),
    (&["any"], |_| true),
];

/// A map from field to type name or nested map, or a list of one such map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OutputSchema(pub Value);

impl JsonSchema for OutputSchema {
    fn schema_name() -> Cow<'static, str> {
        "type".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let nested = generator.subschema_for::<Self>();
        let names = TYPES.iter().flat_map(|(names, _)| *names).copied().collect::<Vec<_>>().join("|");
        json_schema!({
            "anyOf": [
                { "type": "string", "pattern": format!(r"^({names})(\[\])*$") },
                { "type": "object", "additionalProperties": nested },
                { "type": "array", "minItems": 1, "maxItems": 1, "items": nested },
            ]
        })
    }
}

impl OutputSchema {
    /// Checks that every type in it is known.
    pub fn check_types(&self) -> Result<(), String> {
        if !self.0.is_object() && !self.0.is_array() {
            return Err(r#"must map fields to types, such as { files = "string[]" }"#.into());
        }
        match unknown_type(&self.0) {
            Some(name) => Err(format!(
                "{} is no type; use string, bool, int, float, object, list, null, any, T[], a map or a list of one",
                text::clip(&name.to_string(), 60)
            )),
            None => Ok(()),
        }
    }

    /// The warnings about `value`, or its first field of a wrong type.
    pub fn check(&self, value: &Value) -> Result<Vec<String>, String> {
        let mut warnings = Vec::new();
        check(&self.0, value, "", &mut warnings)?;
        Ok(warnings)
    }

    /// Checks the JSON in an answer, which may be wrapped in a code fence or prose.
    pub fn check_answer(&self, answer: &str) -> Result<Vec<String>, String> {
        let value = serde_json::from_str(answer).ok().or_else(|| self.likeliest(answer));
        self.check(&value.ok_or("the answer holds no JSON")?)
    }

    /// Of the JSON values in prose, the last that has the most of the schema's fields.
    fn likeliest(&self, answer: &str) -> Option<Value> {
        // Braces in prose are not an answer with every field missing.
        let alike = values_in(answer).into_iter().filter(|value| likeness(&self.0, value) > 0);
        alike.max_by_key(|value| likeness(&self.0, value))
    }
}

/// The JSON objects and lists that stand in prose.
fn values_in(prose: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut rest = prose;
    for _ in 0..STARTS_TRIED {
        let Some(start) = rest.find(['{', '[']) else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        if let Some(Ok(value)) = values.next() {
            found.push(value);
            rest = &rest[start + values.byte_offset()..];
        } else {
            rest = &rest[start + 1..];
        }
    }
    found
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
        Value::String(name) if test_for(name.trim_end_matches("[]")).is_some() => None,
        _ => Some(schema),
    }
}

fn test_for(name: &str) -> Option<Test> {
    let name = name.trim().to_ascii_lowercase();
    TYPES.iter().find(|(names, _)| names.contains(&name.as_str())).map(|(_, test)| *test)
}

/// An integer past 64 bits is read as a float.
fn is_integer(value: &Value) -> bool {
    value.is_i64() || value.is_u64() || value.as_f64().is_some_and(|number| number.abs() >= i64::MAX as f64)
}

/// `at` is the dotted name of `value` in the answer.
fn check(schema: &Value, value: &Value, at: &str, warnings: &mut Vec<String>) -> Result<(), String> {
    match schema {
        Value::Object(fields) => {
            let given = value.as_object().ok_or_else(|| wrong_type(at, "object", value))?;
            check_fields(fields, given, at, warnings)
        }
        Value::Array(inner) => {
            let items = value.as_array().ok_or_else(|| wrong_type(at, "list", value))?;
            check_items(inner.first().unwrap_or(&"any".into()), items, at, warnings)
        }
        Value::String(name) if name.ends_with("[]") => {
            let items = value.as_array().ok_or_else(|| wrong_type(at, name, value))?;
            check_items(&name[..name.len() - 2].into(), items, at, warnings)
        }
        other => {
            let name = other.as_str().unwrap_or_default();
            match test_for(name) {
                Some(test) if test(value) => {}
                Some(_) => return Err(wrong_type(at, name, value)),
                None => {
                    warnings.push(format!("{} has the unknown type {other}, and was not checked", place(at)))
                }
            }
            Ok(())
        }
    }
}

fn check_fields(fields: &Table, given: &Table, at: &str, warnings: &mut Vec<String>) -> Result<(), String> {
    let dotted = |key: &str| if at.is_empty() { key.into() } else { format!("{at}.{key}") };
    for (key, schema) in fields {
        match given.get(key) {
            Some(value) => check(schema, value, &dotted(key), warnings)?,
            None => warnings.push(format!("missing field '{}'", dotted(key))),
        }
    }
    // An empty map stands for any object.
    if !fields.is_empty() {
        let extra = given.keys().filter(|key| !fields.contains_key(*key));
        warnings.extend(extra.map(|key| format!("extra field '{}'", dotted(key))));
    }
    Ok(())
}

fn check_items(schema: &Value, items: &[Value], at: &str, warnings: &mut Vec<String>) -> Result<(), String> {
    for (index, item) in items.iter().enumerate() {
        check(schema, item, &format!("{at}[{index}]"), warnings)?;
    }
    Ok(())
}

fn wrong_type(at: &str, wanted: &str, value: &Value) -> String {
    let given = TYPES.iter().find(|(_, test)| test(value)).map_or("any", |(names, _)| names[0]);
    format!("{} must be {wanted}, not {given}", place(at))
}

fn place(at: &str) -> String {
    if at.is_empty() { "the answer".into() } else { format!("field '{at}'") }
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
