//! A hook event, with its large fields left unparsed, and the reply to it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, Deserialize)]
pub struct Event<'a> {
    pub hook_event_name: String,
    pub session_id: Option<String>,
    pub transcript_path: Option<String>,
    pub cwd: Option<String>,
    /// Present only inside a subagent.
    pub agent_id: Option<String>,
    pub agent_type: Option<String>,
    /// Why a session starts: `startup`, `resume`, `clear` or `compact`.
    pub source: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    pub prompt: Option<&'a RawValue>,
    #[serde(borrow)]
    pub last_assistant_message: Option<&'a RawValue>,
    #[serde(borrow)]
    pub background_tasks: Option<&'a RawValue>,
}

impl Event<'_> {
    pub fn subagent(&self) -> Option<&str> {
        self.agent_id.as_deref().filter(|id| !id.is_empty())
    }

    pub fn tool(&self) -> &str {
        self.tool_name.as_deref().unwrap_or_default()
    }
}

/// The string in a field, or an empty one.
pub fn text_of(field: Option<&RawValue>) -> String {
    field.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// An event's bytes as JSON that serde reads. JavaScript writes half a surrogate pair as an escape,
/// and as U+FFFD when it goes into a file name or a command.
pub fn mended(bytes: Vec<u8>) -> String {
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    let mut bytes = text.into_bytes();
    let unit = |bytes: &[u8], at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(next) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += next;
        at += match (unit(&bytes, at), unit(&bytes, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                bytes[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            _ => 2,
        };
    }
    String::from_utf8(bytes).unwrap_or_default()
}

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

/// What the hook may decide. There is no `allow`, which would skip the user's own prompts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Ask,
    Deny,
}

/// The hook's answer. The default prints nothing.
#[derive(Debug, Default)]
pub struct Reply {
    /// For a call, with the reason.
    pub decision: Option<(Decision, String)>,
    /// Why an agent may not stop yet.
    pub block: Option<String>,
    /// Lines for the model.
    pub context: Vec<String>,
    /// A line for the user.
    pub warning: Option<String>,
    pub input: Option<Value>,
    pub output: Option<Value>,
}

impl Reply {
    pub fn deny(reason: impl ToString) -> Self {
        Self { decision: Some((Decision::Deny, reason.to_string())), ..Self::default() }
    }

    pub fn telling(context: Vec<String>) -> Self {
        Self { context, ..Self::default() }
    }

    /// The JSON for the client, if there is anything to say.
    pub fn json(self, event: &str) -> Option<String> {
        let object = |members: Vec<(&str, Option<Value>)>| -> serde_json::Map<_, _> {
            members.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
        };
        let (decision, reason) = self.decision.unzip();
        let mut specific = object(vec![
            ("permissionDecision", decision.and_then(|decision| serde_json::to_value(decision).ok())),
            ("permissionDecisionReason", reason.map(Value::from)),
            ("additionalContext", (!self.context.is_empty()).then(|| self.context.join("\n").into())),
            ("updatedInput", self.input),
            ("updatedToolOutput", self.output),
        ]);
        if !specific.is_empty() {
            specific.shift_insert(0, "hookEventName".into(), event.into());
        }
        let whole = object(vec![
            ("decision", self.block.as_ref().map(|_| "block".into())),
            ("reason", self.block.map(Value::from)),
            ("systemMessage", self.warning.map(Value::from)),
            ("hookSpecificOutput", (!specific.is_empty()).then_some(Value::Object(specific))),
        ]);
        (!whole.is_empty()).then(|| Value::Object(whole).to_string())
    }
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
