//! JSON that may be very large, of which sdc needs little.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

/// The members of a JSON object, each parsed when it is asked for.
#[derive(Debug, Default)]
pub struct Object<'a> {
    pub raw: &'a str,
    members: BTreeMap<Cow<'a, str>, &'a RawValue>,
}

impl<'a> Object<'a> {
    /// Any other JSON has no members.
    pub fn new(json: &'a str) -> Self {
        Self { raw: json, members: serde_json::from_str(json).unwrap_or_default() }
    }

    pub fn of(field: Option<&'a RawValue>) -> Self {
        Self::new(field.map_or("null", RawValue::get))
    }

    pub fn is_object(&self) -> bool {
        self.raw.starts_with('{')
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.members.get(key)?.get()).ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }

    /// Whether the member is there, and neither null nor false.
    pub fn has(&self, key: &str) -> bool {
        self.members.get(key).is_some_and(|raw| !matches!(raw.get(), "null" | "false"))
    }

    pub fn value(&self) -> serde_json::Result<Value> {
        serde_json::from_str(self.raw)
    }
}

/// The string in a field, or an empty one.
pub fn text_of(field: Option<&RawValue>) -> String {
    field.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// Every string in `value`, at any depth.
pub fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// What a JavaScript program wrote, as JSON that serde reads.
///
/// JavaScript writes half a surrogate pair as an escape, which serde refuses. In a file name or a
/// command it becomes U+FFFD, so that is what is judged.
pub fn mended(bytes: Vec<u8>) -> String {
    const ESCAPE_BYTES: usize = r"\uD800".len();
    let mut text = match String::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => String::from_utf8_lossy(error.as_bytes()).into_owned(),
    };
    // A file's content has an escape on every line, and seldom one of these.
    if memchr::memmem::find(text.as_bytes(), br"\u").is_none() {
        return text;
    }
    let mut at = 0;
    while let Some(next) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += next;
        match (escaped_unit(&text, at), escaped_unit(&text, at + ESCAPE_BYTES)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 2 * ESCAPE_BYTES,
            (Some(0xD800..=0xDFFF), _) => {
                text.replace_range(at..at + ESCAPE_BYTES, r"\ufffd");
                at += ESCAPE_BYTES;
            }
            // The backslash and what it escapes, which may be another.
            _ => at += 2,
        }
    }
    text
}

/// The UTF-16 unit of the `\uXXXX` that starts at `at`.
fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    let digits = text.get(at..)?.strip_prefix(r"\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_pairs_are_replaced() {
        let json = mended(br#""\ud83d\ude00 \ud83d \\ud83d \ude00""#.to_vec());
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), "😀 \u{fffd} \\ud83d \u{fffd}");
    }
}
