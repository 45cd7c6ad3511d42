//! The standing terms of `.claude/sdc.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::de::DeTable;

use super::terms::{line_of, toml_table};
use super::{Link, Source, Terms, TermsError, same_agent_type};

/// A parsed policy. The default restricts nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub mode: Mode,
    /// Whether an Agent call without a contract is denied.
    pub require_contract: bool,
    pub subagents: Terms,
    pub agents: BTreeMap<String, Terms>,
    pub main: Terms,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    /// Records what would be denied, and denies nothing.
    Observe,
}

/// Why a policy cannot be used. It is shown after the file's path and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct PolicyError {
    pub line: usize,
    pub message: String,
}

impl Policy {
    /// Where the policy lies, below the folder that its patterns are anchored at.
    pub const FILE: &str = ".claude/sdc.toml";
    /// The top-level keys. `[check]` belongs to `sdc check`.
    pub const KEYS: &[&str] = &["mode", "require_contract", "subagents", "agents", "main", "check"];

    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let table = toml_table(text).map_err(|(line, message)| PolicyError { line, message })?;
        let fault = |path: &[&str], error: TermsError| {
            let path: Vec<_> = path.iter().copied().chain(error.key.as_deref()).collect();
            PolicyError { line: Self::line(text, &path), message: error.message }
        };
        let terms = |path: &[&str], value| match value {
            Value::Object(table) => Terms::default().with(table).map_err(|error| fault(path, error)),
            _ => Err(fault(path, TermsError::at(&path.join("."), "must be a table of terms"))),
        };
        let mut policy = Self::default();
        for (key, value) in table {
            let wrong = |message| fault(&[], TermsError::at(&key, message));
            match (key.as_str(), value) {
                ("mode", value) => {
                    policy.mode =
                        Mode::deserialize(value).map_err(|_| wrong(r#"must be "enforce" or "observe""#))?;
                }
                ("require_contract", value) => {
                    policy.require_contract =
                        value.as_bool().ok_or_else(|| wrong("must be true or false"))?;
                }
                ("subagents", value) => policy.subagents = terms(&[&key], value)?,
                ("main", value) => policy.main = terms(&[&key], value)?,
                ("agents", Value::Object(agents)) => {
                    for (name, value) in agents {
                        policy.agents.insert(name.clone(), terms(&[&key, &name], value)?);
                    }
                }
                ("agents", _) => {
                    return Err(wrong("must hold a table for each type, such as [agents.Explore]"));
                }
                ("check", _) => {}
                _ if Terms::KEYS.contains(&key.as_str()) => {
                    return Err(wrong("a term belongs under [subagents], [agents.TYPE] or [main]"));
                }
                _ => return Err(fault(&[], TermsError::unknown(&key, Self::KEYS))),
            }
        }
        Ok(policy)
    }

    /// The line of a key such as `["agents", "Explore", "write"]`, or of as much of it as exists.
    pub fn line(text: &str, path: &[&str]) -> usize {
        let Ok(document) = DeTable::parse(text) else { return 1 };
        let (mut table, mut offset) = (Some(document.get_ref()), 0);
        for name in path {
            let found = table.and_then(|table| table.iter().find(|(key, _)| key.get_ref() == name));
            let Some((key, value)) = found else { break };
            (table, offset) = (value.get_ref().as_table(), key.span().start);
        }
        line_of(text, offset)
    }

    /// The standing links of a subagent of this type, for a policy anchored at `root`.
    pub fn links_for(&self, agent_type: &str, root: &Path) -> Vec<Link> {
        let typed = self.agents.iter().filter(|(name, _)| same_agent_type(name, agent_type));
        let typed = typed.map(|(name, terms)| (Source::Agent(name.clone()), terms));
        links(std::iter::once((Source::Subagents, &self.subagents)).chain(typed), root)
    }

    /// The main agent's links.
    pub fn main_links(&self, root: &Path) -> Vec<Link> {
        links([(Source::Main, &self.main)], root)
    }
}

fn links<'a>(tables: impl IntoIterator<Item = (Source, &'a Terms)>, root: &Path) -> Vec<Link> {
    let used = tables.into_iter().filter(|(_, terms)| **terms != Terms::default());
    used.map(|(source, terms)| Link::new(source, terms.clone(), root)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_gets_the_common_table_and_its_own() {
        let policy =
            Policy::parse("[subagents]\nforbid='a'\n[agents.explore]\nwrite=[]\n[main]\nwrite='b'").unwrap();
        let sources = |kind| {
            policy.links_for(kind, Path::new("/")).into_iter().map(|link| link.source).collect::<Vec<_>>()
        };
        assert_eq!(sources("Explore"), [Source::Subagents, Source::Agent("explore".into())]);
        assert_eq!(sources("Plan"), [Source::Subagents]);
    }

    #[test]
    fn faults_have_a_line_and_a_cause() {
        for (text, expected) in [
            ("\n[agents.a]\n\nwirte = []", "4: `wirte`: unknown key; did you mean `write`?"),
            ("mode = 'off'", "1: `mode`: must be"),
            ("\n[subagent]", "2: `subagent`: unknown key; did you mean `subagents`?"),
            ("write = []", "1: `write`: a term belongs under"),
            ("[agents]\nwrite = []", "2: `agents.write`: must be a table"),
            ("[main]\nuse = 'dc_1'", "2: `use`: unknown key"),
            ("\n\n[main", "3: "),
        ] {
            let error = Policy::parse(text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{text}: {error}");
        }
    }
}
