//! The bytes that are signed: JSON as Python's `json.dumps` writes it with sorted keys, no
//! whitespace and no ASCII escaping.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Error, Result};

use crate::limits::CONTRACT_DEPTH;

/// An object's keys, in order, each with its value in canonical form.
pub type Members = BTreeMap<String, String>;

/// Reads a JSON object. A key that is given twice, at any depth, is refused.
pub fn members(json: &str) -> Result<Members> {
    members_within(json, CONTRACT_DEPTH)
}

/// Writes the object.
pub fn object(members: &Members) -> String {
    let mut json = String::with_capacity(1024);
    json.push('{');
    for (key, value) in members {
        json.extend([if json.len() > 1 { "," } else { "" }, &string(key), ":", value]);
    }
    json + "}"
}

pub fn string(text: &str) -> String {
    // Only a map with keys that are no strings can fail to be written.
    serde_json::to_string(text).unwrap_or_default()
}

fn members_within(json: &str, depth: usize) -> Result<Members> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let raw = reader.deserialize_map(DistinctKeys)?;
    reader.end()?;
    let mut members = Members::new();
    for (key, raw) in raw {
        members.insert(key, value(raw.get(), depth)?);
    }
    Ok(members)
}

fn value(json: &str, depth: usize) -> Result<String> {
    let deeper = || {
        depth
            .checked_sub(1)
            .ok_or_else(|| Error::custom(format!("nested deeper than {CONTRACT_DEPTH} levels")))
    };
    Ok(match json.as_bytes().first() {
        Some(b'{') => object(&members_within(json, deeper()?)?),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            let items: Result<Vec<_>> = items.into_iter().map(|item| value(item.get(), deeper()?)).collect();
            format!("[{}]", items?.join(","))
        }
        Some(b'"') if json.contains('\\') => string(&serde_json::from_str::<String>(json)?),
        Some(b'-' | b'0'..=b'9') if json.contains(['.', 'e', 'E']) => float(serde_json::from_str(json)?),
        _ if json == "-0" => "0".into(),
        _ => json.into(),
    })
}

/// Python's `repr`: the shortest digits, with an exponent of two digits or more outside 1e-4..1e16.
fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse().unwrap_or(0) {
        -4..16 if number.fract() == 0.0 => format!("{number}.0"),
        -4..16 => number.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

struct DistinctKeys;

impl<'de> Visitor<'de> for DistinctKeys {
    type Value = BTreeMap<String, &'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        let mut members = BTreeMap::new();
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            if members.contains_key(&key) {
                return Err(A::Error::custom(format!("duplicate key {:?}", crate::text::clip(&key, 60))));
            }
            members.insert(key, value);
        }
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_spelt_as_python_spells_them() {
        for (json, expected) in [
            (
                "[1.00, 1E16, 1e15, 0.00001, 0.0001, -0.0, -0, 1.5e300]",
                "[1.0,1e+16,1000000000000000.0,1e-05,0.0001,-0.0,0,1.5e+300]",
            ),
            ("123456789012345678901234567890", "123456789012345678901234567890"),
            (r#""\u00e9\/\u001F\u007f\n""#, "\"é/\\u001f\u{7f}\\n\""),
            (r#"{"😀": 1, "～": [true, null], "a": {}}"#, r#"{"a":{},"～":[true,null],"😀":1}"#),
        ] {
            assert_eq!(value(json, 9).unwrap(), expected);
        }
    }

    #[test]
    fn duplicates_and_depth_are_refused() {
        assert!(
            members(r#"{"a": [{"b": 1, "\u0062": 2}]}"#).unwrap_err().to_string().contains("duplicate key")
        );
        let deep = format!("{{\"a\": {}{}}}", "[".repeat(9000), "]".repeat(9000));
        assert!(members(&deep).unwrap_err().to_string().contains("nested deeper"));
    }
}
