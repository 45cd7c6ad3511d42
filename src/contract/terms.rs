//! The terms that people write, checked as they are read.

use std::borrow::Cow;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{OutputSchema, Patterns, ToolRule, canonical};
use crate::limits::{LIST_ENTRIES, PATTERN_BYTES, REGEX_BYTES, TERMS_BYTES};
use crate::text;

/// What an agent may and must do. The default restricts nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) read: Option<Patterns>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) write: Option<Patterns>,
    #[serde(skip_serializing_if = "Patterns::is_empty")]
    pub(crate) forbid: Patterns,
    /// The signed file's `scope.forbid`, whose entries name paths, tools and words alike.
    #[serde(skip_serializing_if = "Patterns::is_empty")]
    pub(crate) forbid_any: Patterns,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tools: Option<Vec<ToolRule>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) deny_tools: Vec<ToolRule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) forbid_text: Vec<TextRule>,
    #[serde(skip_serializing_if = "Opaque::is_allow")]
    pub(crate) opaque: Opaque,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_minutes: Option<serde_json::Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_calls: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_files: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<OutputSchema>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) must_write: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) must_run: Vec<ToolRule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) constraints: Vec<String>,
}

/// What a shell command with unknowable effects gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Opaque {
    #[default]
    Allow,
    Ask,
    Deny,
}

impl Opaque {
    fn is_allow(&self) -> bool {
        *self == Self::Allow
    }
}

/// A regular expression of `forbid_text`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TextRule(pub String);

impl TextRule {
    pub fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&self.0).size_limit(REGEX_BYTES).build()
    }
}

/// Terms that cannot be used, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct TermsError {
    /// The key at fault, if one is.
    pub(crate) key: Option<String>,
    pub(crate) message: String,
}

impl TermsError {
    pub(super) fn at(key: &str, message: impl std::fmt::Display) -> Self {
        Self { key: Some(key.into()), message: format!("`{}`: {message}", text::clip(key, 60)) }
    }

    pub(super) fn unknown(key: &str, known: &[&str]) -> Self {
        match text::nearest(key, known.iter().copied()) {
            Some(meant) => Self::at(key, format!("unknown key; did you mean `{meant}`?")),
            None => Self::at(key, format!("unknown key; the keys are {}", known.join(", "))),
        }
    }

    fn whole(message: String) -> Self {
        Self { key: None, message }
    }
}

impl Terms {
    /// The keys that people may write.
    pub(crate) const KEYS: &[&str] = &[
        "read",
        "write",
        "forbid",
        "tools",
        "deny_tools",
        "forbid_text",
        "opaque",
        "max_minutes",
        "max_calls",
        "max_files",
        "output",
        "must_write",
        "must_run",
        "constraints",
    ];

    /// Reads terms written as TOML or as a JSON object.
    pub fn parse(text: &str) -> Result<Self, TermsError> {
        Self::default().with(table(text)?)
    }

    /// These terms with each key of `table` replaced.
    pub(crate) fn with(mut self, table: Map<String, Value>) -> Result<Self, TermsError> {
        for (key, value) in table {
            if !Self::KEYS.contains(&key.as_str()) {
                return Err(TermsError::unknown(&key, Self::KEYS));
            }
            self.set(&key, value).map_err(|message| TermsError::at(&key, message))?;
        }
        Ok(self)
    }

    fn set(&mut self, key: &str, value: Value) -> Result<(), String> {
        let rules = |value| -> Result<Vec<_>, String> {
            Ok(list(value, |rule| ToolRule(rule.into()).fault())?.into_iter().map(ToolRule).collect())
        };
        let whole = |value: Value| value.as_u64().ok_or("must be a whole number, 0 or more");
        match key {
            "read" => self.read = Some(patterns(value)?),
            "write" => self.write = Some(patterns(value)?),
            "forbid" => self.forbid = patterns(value)?,
            "tools" => self.tools = Some(rules(value)?),
            "deny_tools" => self.deny_tools = rules(value)?,
            "must_run" => self.must_run = rules(value)?,
            "must_write" => {
                let negated = |pattern: &str| {
                    pattern.starts_with('!').then(|| "an exception has no meaning here".into())
                };
                self.must_write =
                    list(value, |pattern| negated(pattern).or_else(|| Patterns::fault(pattern)))?;
            }
            "forbid_text" => self.forbid_text = list(value, regex_fault)?.into_iter().map(TextRule).collect(),
            "opaque" => {
                self.opaque = Opaque::deserialize(value).or(Err(r#"must be "allow", "ask" or "deny""#))?
            }
            "max_minutes" => {
                let minutes = value.as_number().filter(|number| number.as_f64() > Some(0.0));
                self.max_minutes =
                    Some(minutes.ok_or("must be a number above 0; leave it out for no limit")?.clone());
            }
            "max_calls" => self.max_calls = Some(whole(value)?),
            "max_files" => self.max_files = Some(whole(value)?),
            "output" => self.output = Some(OutputSchema::checked(value)?),
            _ => self.constraints = strings(value)?,
        }
        Ok(())
    }

    /// These terms without the given keys.
    pub(crate) fn without(&self, keys: &[&str]) -> Self {
        let mut table = self.table();
        table.retain(|key, _| !keys.contains(&key.as_str()));
        Self::deserialize(Value::Object(table)).unwrap_or_else(|_| self.clone())
    }

    /// Whether anything is enforced. `constraints` are only told to the agent.
    pub(crate) fn restrict(&self) -> bool {
        self.limit_paths()
            || self.tools.is_some()
            || !self.deny_tools.is_empty()
            || !self.forbid_text.is_empty()
            || !self.opaque.is_allow()
            || self.have_budget()
            || self.have_duties()
    }

    fn limit_paths(&self) -> bool {
        self.read.is_some() || self.write.is_some() || self.forbid_paths()
    }

    pub(crate) fn forbid_paths(&self) -> bool {
        !self.forbid.is_empty() || !self.forbid_any.is_empty()
    }

    pub(crate) fn have_budget(&self) -> bool {
        self.max_minutes.is_some() || self.max_calls.is_some() || self.max_files.is_some()
    }

    /// Whether anything is checked when the agent ends.
    pub(crate) fn have_duties(&self) -> bool {
        self.output.is_some() || !self.must_write.is_empty() || !self.must_run.is_empty()
    }

    /// Whether `write` takes in nothing.
    pub(crate) fn are_read_only(&self) -> bool {
        self.write.as_ref().is_some_and(|write| write.0.iter().all(|pattern| pattern.starts_with('!')))
    }

    /// Every expression whose matches are denied in arguments and masked in results, with the
    /// entry that it came from. A plain word of `scope.forbid` is forbidden as a whole word.
    pub(crate) fn text_rules(&self) -> impl Iterator<Item = (&str, Cow<'_, TextRule>)> {
        let plain =
            |entry: &&String| !entry.is_empty() && !entry.contains(['/', '.', '*', '?', '[', '{', '!']);
        let words = self.forbid_any.0.iter().filter(plain).map(|word| {
            let expression = format!(r"(?i)\b{{start-half}}{}\b{{end-half}}", regex::escape(word));
            (word.as_str(), Cow::Owned(TextRule(expression)))
        });
        self.forbid_text.iter().map(|rule| (rule.0.as_str(), Cow::Borrowed(rule))).chain(words)
    }

    fn table(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(table)) => table,
            _ => Map::new(),
        }
    }

    /// One `key = value` for each term that is set.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.table().iter().map(|(key, value)| format!("{key} = {value}")).collect()
    }
}

/// Reads TOML or a JSON object.
pub(super) fn table(text: &str) -> Result<Map<String, Value>, TermsError> {
    let text = text.trim_start_matches('\u{FEFF}');
    if text.len() > TERMS_BYTES {
        return Err(TermsError::whole(format!("larger than the limit of {TERMS_BYTES} bytes")));
    }
    if !text.trim_start().starts_with('{') {
        let broken = |(line, message)| TermsError::whole(format!("line {line} is not TOML: {message}"));
        return toml_table(text).map_err(broken);
    }
    let table = canonical::members(text).and_then(|_| serde_json::from_str(text));
    table.map_err(|error| TermsError::whole(format!("not JSON: {error}")))
}

/// Reads TOML, or gives the line and the cause.
pub(super) fn toml_table(text: &str) -> Result<Map<String, Value>, (usize, String)> {
    toml::from_str(text).map_err(|error| {
        let line = line_of(text, error.span().map_or(0, |span| span.start));
        let shown = text.lines().nth(line - 1).unwrap_or_default();
        let hint = match shown {
            _ if shown.contains(['“', '”', '‘', '’']) => " (use straight quotes)",
            _ if shown.contains('\\') => {
                " (write / in paths, and put a regular expression in 'single quotes')"
            }
            _ => "",
        };
        (line, format!("{}{hint}", error.message()))
    })
}

pub(super) fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

pub(super) fn patterns(value: Value) -> Result<Patterns, String> {
    let patterns = list(value, Patterns::fault)?;
    match patterns.first() {
        Some(first) if first.starts_with('!') && first != "!**" => Err(format!(
            "{first:?} takes back earlier patterns, and there are none; put \"**\" or another before it"
        )),
        _ => Ok(Patterns(patterns)),
    }
}

fn regex_fault(expression: &str) -> Option<String> {
    match TextRule(expression.into()).compile() {
        Ok(regex) => regex.is_match("").then(|| "it matches every text".into()),
        Err(error) => Some(error.to_string().lines().last().unwrap_or_default().replace("error: ", "")),
    }
}

fn list(value: Value, fault: impl Fn(&str) -> Option<String>) -> Result<Vec<String>, String> {
    let entries = strings(value)?;
    for entry in &entries {
        let long = (entry.len() > PATTERN_BYTES).then(|| format!("it is longer than {PATTERN_BYTES} bytes"));
        if let Some(fault) = long.or_else(|| fault(entry)) {
            return Err(format!("cannot use {:?}: {fault}", text::clip(entry, 80)));
        }
    }
    Ok(entries)
}

/// A list of strings. A lone string stands for a list of one.
fn strings(value: Value) -> Result<Vec<String>, String> {
    let entries = match value {
        Value::String(one) => vec![one],
        other => Vec::deserialize(other).or(Err("must be a string or a list of strings"))?,
    };
    if entries.len() > LIST_ENTRIES {
        return Err(format!("has more than {LIST_ENTRIES} entries"));
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toml_and_json_give_the_same_terms() {
        let toml = Terms::parse("\u{FEFF}write = 'src'\r\nmax_calls = 3\r\n[output]\r\nn = 'int'").unwrap();
        assert_eq!(
            toml,
            Terms::parse(r#"{"write": ["src"], "max_calls": 3, "output": {"n": "int"}}"#).unwrap()
        );
        assert_eq!(toml.lines(), [r#"write = ["src"]"#, "max_calls = 3", r#"output = {"n":"int"}"#]);
    }

    #[test]
    fn every_key_but_constraints_restricts() {
        let samples = [
            "[]",
            "[]",
            "'a'",
            "[]",
            "'Bash'",
            "'a'",
            "'ask'",
            "0.5",
            "0",
            "0",
            "{a='int'}",
            "'a'",
            "'Bash'",
            "'Be kind'",
        ];
        assert_eq!(samples.len(), Terms::KEYS.len());
        for (key, value) in Terms::KEYS.iter().zip(samples) {
            let terms = Terms::parse(&format!("{key} = {value}")).unwrap();
            assert_eq!(terms.restrict(), *key != "constraints", "{key}");
            assert!(terms.lines()[0].starts_with(key));
            assert_eq!(terms.without(&[key]), Terms::default());
        }
    }

    #[test]
    fn slips_are_named() {
        for (text, cause) in [
            ("wirte = []", "did you mean `write`"),
            ("forbid_any = ['a']", "unknown key"),
            ("write = 3", "list of strings"),
            (r#"{"write": null}"#, "list of strings"),
            (r#"{"write": [], "write": ["**"]}"#, "duplicate key"),
            ("write: [a]", "line 1 is not TOML"),
            ("write = [“a”]", "straight quotes"),
            ("write = ['a[']", "never closed"),
            ("forbid = ['!a']", "there are none"),
            ("forbid_text = '('", "unclosed group"),
            ("forbid_text = 'a*'", "matches every text"),
            ("max_calls = -1", "whole number"),
            ("max_minutes = 0", "above 0"),
            ("opaque = 'no'", "\"ask\""),
            ("output = {a = 'strng'}", "strng"),
        ] {
            let error = Terms::parse(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
