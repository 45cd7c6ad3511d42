//! The keys of a table that people write, and what each takes. Both are read from the JSON Schema
//! of the type that declares them, so the parser and the schema for editors cannot drift apart.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::written::{Table, TermsError};
use crate::limits::LIST_ENTRIES;
use crate::text;

/// In a schema, a list of strings. A lone string stands for a list of one.
pub struct Strings;

impl JsonSchema for Strings {
    fn schema_name() -> Cow<'static, str> {
        "strings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["array", "string"], "items": { "type": "string" } })
    }
}

/// Each key of a table, with the schema of its value.
pub struct Keys(Table);

impl Keys {
    pub fn of<T: JsonSchema>() -> Self {
        let mut schema = T::json_schema(&mut SchemaGenerator::default());
        match schema.remove("properties") {
            Some(Value::Object(properties)) => Self(properties),
            _ => Self(Table::new()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Checks a written key and value, and gives the value as the declaring type reads it.
    pub fn conform(&self, key: &str, value: Value) -> Result<Value, TermsError> {
        match self.0.get(key) {
            Some(schema) => conform(schema, value).map_err(|message| TermsError::at(key, message)),
            None => Err(self.unknown(key)),
        }
    }

    fn unknown(&self, key: &str) -> TermsError {
        let help = match text::nearest(key, self.names()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the keys are {}", self.names().collect::<Vec<_>>().join(", ")),
        };
        TermsError::at(key, format!("unknown key; {help}"))
    }
}

fn conform(schema: &Value, value: Value) -> Result<Value, String> {
    if schema["$ref"] == "#/$defs/strings" {
        return strings(value).map(Value::from);
    }
    if let Some(choices) = schema["enum"].as_array() {
        return if choices.contains(&value) {
            Ok(value)
        } else {
            Err(format!("must be {}", either(choices)))
        };
    }
    let wanted = match schema["type"].as_str() {
        Some("integer") if !value.is_u64() => "a whole number, 0 or more",
        Some("number") if value.as_f64() <= Some(0.0) => "a number above 0; leave it out for no limit",
        Some("boolean") if !value.is_boolean() => "true or false",
        Some("string") if !value.is_string() => "a string",
        _ if value.is_null() => "given a value, or left out",
        _ => return Ok(value),
    };
    Err(format!("must be {wanted}"))
}

/// `"a", "b" or "c"`.
fn either(choices: &[Value]) -> String {
    let mut quoted: Vec<String> = choices.iter().map(Value::to_string).collect();
    let last = quoted.pop().unwrap_or_default();
    format!("{} or {last}", quoted.join(", "))
}

/// Reads what [`Strings`] describes.
pub fn strings(value: Value) -> Result<Vec<String>, String> {
    let entries = match value {
        Value::String(one) => vec![one],
        other => serde_json::from_value(other).or(Err("must be a string or a list of strings"))?,
    };
    if entries.len() > LIST_ENTRIES {
        return Err(format!("has more than {LIST_ENTRIES} entries"));
    }
    Ok(entries)
}
