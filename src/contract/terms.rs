//! The terms that people write, checked as they are read.
//!
//! A term is declared once, as a field of [`Terms`]. Its key, the values that it takes and its
//! entry in the schema for editors all follow from that field.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::keys::{Keys, Strings};
use super::written::{self, Table, TermsError};
use super::{OutputSchema, Patterns, ToolRule};
use crate::limits::{PATTERN_BYTES, REGEX_BYTES};
use crate::text;

/// What an agent may and must do. The default restricts nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "terms")]
pub struct Terms {
    /// Path patterns that may be read. What `write` names may be read too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Strings")]
    pub(crate) read: Option<Patterns>,
    /// Path patterns that may be written. An empty list is read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Strings")]
    pub(crate) write: Option<Patterns>,
    /// Paths neither read nor written. Without a slash, a pattern matches at any depth.
    #[serde(skip_serializing_if = "Patterns::is_empty")]
    #[schemars(with = "Strings")]
    pub(crate) forbid: Patterns,
    /// The signed file's `scope.forbid`, whose entries name paths, tools and words alike.
    #[serde(skip_serializing_if = "Patterns::is_empty")]
    #[schemars(skip)]
    pub(crate) forbid_any: Patterns,
    /// The only tools allowed, as permission rules such as `Bash(git diff *)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Strings")]
    pub(crate) tools: Option<Vec<ToolRule>>,
    /// Tools that are denied, as permission rules such as `Bash(git push *)`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Strings")]
    pub(crate) deny_tools: Vec<ToolRule>,
    /// Regular expressions, denied in arguments and masked in results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Strings")]
    pub(crate) forbid_text: Vec<TextRule>,
    /// What a call with unknown effects gets.
    #[serde(skip_serializing_if = "Ruling::is_allow")]
    #[schemars(extend("default" = "allow"))]
    pub(crate) opaque: Ruling,
    /// Whose commits, branches, stashes and worktrees an agent under `write` may drop or rewrite.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "History", extend("default" = "own"))]
    pub(crate) history: Option<History>,
    /// What a call that changes something off this machine gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Ruling", extend("default" = "allow"))]
    pub(crate) remote: Option<Ruling>,
    /// Whether a read or write outside the scope is put to the user, or denied.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "OutOfScope", extend("default" = "deny"))]
    pub(crate) out_of_scope: Option<OutOfScope>,
    /// Minutes from the agent's start or resume.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "f64", extend("exclusiveMinimum" = 0))]
    pub(crate) max_minutes: Option<serde_json::Number>,
    /// Tool calls that are let through.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u64")]
    pub(crate) max_calls: Option<u64>,
    /// Distinct files written.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u64")]
    pub(crate) max_files: Option<u64>,
    /// The final answer's fields and their types, such as `{ summary = "string" }`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "OutputSchema", extend("type" = ["object", "array"]))]
    pub(crate) output: Option<OutputSchema>,
    /// Patterns that must each match a written file at the end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Strings")]
    pub(crate) must_write: Vec<String>,
    /// Rules that must each match a successful call after the last write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Strings")]
    pub(crate) must_run: Vec<ToolRule>,
    /// Sentences told to the agent. They are not enforced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Strings")]
    pub(crate) constraints: Vec<String>,
}

/// What a kind of call gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Ruling {
    #[default]
    Allow,
    Ask,
    Deny,
}

impl Ruling {
    fn is_allow(&self) -> bool {
        *self == Self::Allow
    }
}

/// Whose work in git may be dropped or rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum History {
    Own,
    Any,
}

/// What a read or write outside the scope gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum OutOfScope {
    Ask,
    Deny,
}

/// A regular expression of `forbid_text`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TextRule(pub String);

impl TextRule {
    pub fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&self.0).size_limit(REGEX_BYTES).build()
    }

    fn fault(&self) -> Option<String> {
        match self.compile() {
            Ok(regex) if regex.is_match("") => Some("it matches every text".into()),
            Ok(_) => None,
            Err(error) => Some(error.to_string().lines().last().unwrap_or_default().replace("error: ", "")),
        }
    }
}

impl Terms {
    /// The keys that people may write.
    pub(super) fn keys() -> &'static Keys {
        static KEYS: LazyLock<Keys> = LazyLock::new(Keys::of::<Terms>);
        &KEYS
    }

    /// Reads terms written as TOML or as a JSON object.
    pub fn parse(text: &str) -> Result<Self, TermsError> {
        Self::default().with(written::table(text)?)
    }

    /// These terms with each key of `table` replaced.
    pub(crate) fn with(self, table: Table) -> Result<Self, TermsError> {
        let mut terms = self;
        for (key, value) in table {
            let value = Self::keys().conform(&key, value)?;
            let at_key = |message| TermsError::at(&key, message);
            // Only what is written now is checked, so that terms which are in force stay readable.
            Self::default().replace(&key, value.clone()).and_then(|alone| alone.check()).map_err(at_key)?;
            terms = terms.replace(&key, value).map_err(at_key)?;
        }
        Ok(terms)
    }

    fn replace(&self, key: &str, value: Value) -> Result<Self, String> {
        let mut table = self.table();
        table.insert(key.into(), value);
        Self::deserialize(Value::Object(table)).map_err(|error| error.to_string())
    }

    /// Checks what a schema cannot: that each pattern, rule and expression can be used.
    fn check(&self) -> Result<(), String> {
        for patterns in self.read.iter().chain(&self.write).chain([&self.forbid]) {
            check_patterns(patterns)?;
        }
        for pattern in &self.must_write {
            check_entry(pattern, || Patterns::fault(pattern))?;
            if pattern.starts_with('!') {
                return Err(unusable(pattern, "an exception has no meaning here"));
            }
        }
        for rule in self.tools.iter().flatten().chain(&self.must_run) {
            check_entry(&rule.0, || rule.fault())?;
        }
        for rule in &self.deny_tools {
            check_entry(&rule.0, || rule.fault_as_denial())?;
        }
        for rule in &self.forbid_text {
            check_entry(&rule.0, || rule.fault())?;
        }
        self.output.as_ref().map_or(Ok(()), OutputSchema::check_types)
    }

    /// What is allowed in these terms, but is unlikely to do what was meant.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let rules = self.tools.iter().flatten().chain(&self.deny_tools).chain(&self.must_run);
        rules.filter_map(ToolRule::warning).collect()
    }

    /// These terms without the given keys.
    pub(crate) fn without(&self, keys: &[&str]) -> Self {
        let mut table = self.table();
        table.retain(|key, _| !keys.contains(&key.as_str()));
        Self::deserialize(Value::Object(table)).unwrap_or_else(|_| self.clone())
    }

    /// Whether anything is enforced. `constraints` are only told to the agent, and `history` and
    /// `out_of_scope` only shape what a scope means.
    pub(crate) fn restrict(&self) -> bool {
        self.limit_paths()
            || self.tools.is_some()
            || !self.deny_tools.is_empty()
            || !self.forbid_text.is_empty()
            || !self.opaque.is_allow()
            || !self.remote.unwrap_or_default().is_allow()
            || self.have_budget()
            || self.have_duties()
    }

    fn limit_paths(&self) -> bool {
        self.read.is_some() || self.write.is_some() || self.forbid_paths()
    }

    pub(crate) fn forbid_paths(&self) -> bool {
        !self.forbid.is_empty() || !self.forbid_any.is_empty()
    }

    /// Whether other people's commits, branches, stashes and worktrees must be left as they are.
    pub(crate) fn guard_history(&self) -> bool {
        self.write.is_some() && self.history != Some(History::Any)
    }

    pub(crate) fn ask_outside_scope(&self) -> bool {
        self.out_of_scope == Some(OutOfScope::Ask)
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
        let is_word =
            |entry: &&String| !entry.is_empty() && !entry.contains(['/', '.', '*', '?', '[', '{', '!']);
        let words = self.forbid_any.0.iter().filter(is_word).map(|word| {
            let expression = format!(r"(?i)\b{{start-half}}{}\b{{end-half}}", regex::escape(word));
            (word.as_str(), Cow::Owned(TextRule(expression)))
        });
        self.forbid_text.iter().map(|rule| (rule.0.as_str(), Cow::Borrowed(rule))).chain(words)
    }

    fn table(&self) -> Table {
        match serde_json::to_value(self) {
            Ok(Value::Object(table)) => table,
            _ => Table::new(),
        }
    }

    /// One `key = value` for each term that is set.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.table().iter().map(|(key, value)| format!("{key} = {value}")).collect()
    }
}

pub(super) fn check_patterns(patterns: &Patterns) -> Result<(), String> {
    for pattern in &patterns.0 {
        check_entry(pattern, || Patterns::fault(pattern))?;
    }
    match patterns.0.first() {
        Some(first) if first.starts_with('!') && first != "!**" => Err(format!(
            "{first:?} takes back earlier patterns, and there are none; put \"**\" or another before it"
        )),
        _ => Ok(()),
    }
}

/// `fault` is asked only about an entry of a length that it can cope with.
fn check_entry(entry: &str, fault: impl FnOnce() -> Option<String>) -> Result<(), String> {
    if entry.len() > PATTERN_BYTES {
        return Err(unusable(entry, &format!("it is longer than {PATTERN_BYTES} bytes")));
    }
    match fault() {
        Some(fault) => Err(unusable(entry, &fault)),
        None => Ok(()),
    }
}

fn unusable(entry: &str, why: &str) -> String {
    format!("cannot use {:?}: {why}", text::clip(entry, 80))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Fields;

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
    fn every_key_is_read_stored_and_dropped() {
        let samples = [
            ("read", "[]", true),
            ("write", "[]", true),
            ("forbid", "'a'", true),
            ("tools", "[]", true),
            ("deny_tools", "'Bash'", true),
            ("forbid_text", "'a'", true),
            ("opaque", "'ask'", true),
            ("history", "'any'", false),
            ("remote", "'ask'", true),
            ("out_of_scope", "'ask'", false),
            ("max_minutes", "0.5", true),
            ("max_calls", "0", true),
            ("max_files", "0", true),
            ("output", "{a='int'}", true),
            ("must_write", "'a'", true),
            ("must_run", "'Bash'", true),
            ("constraints", "'Be kind'", false),
        ];
        assert!(Terms::keys().names().eq(samples.map(|(key, ..)| key)));
        for (key, value, restricts) in samples {
            let terms = Terms::parse(&format!("{key} = {value}")).unwrap();
            assert_eq!(terms.restrict(), restricts, "{key}");
            assert!(terms.lines()[0].starts_with(key));
            assert_eq!(terms.without(&[key]), Terms::default());
            assert_eq!(Fields::default().with_terms(terms.clone()).terms(), terms, "{key}");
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
            ("history = 'all'", r#"must be "own" or "any""#),
            ("remote = true", r#"must be "allow", "ask" or "deny""#),
            ("out_of_scope = 'allow'", r#"must be "ask" or "deny""#),
            ("max_minutes = 'ten'", "above 0"),
            (r#"{"output": null}"#, "left out"),
            ("tools = 'Bash(cd a && make)'", "one simple command"),
            ("must_run = 'Bash(make | tail)'", "one simple command"),
            ("output = {a = 'strng'}", "strng"),
        ] {
            let error = Terms::parse(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
