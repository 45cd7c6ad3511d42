//! The checks, and what one finds.

use serde::Serialize;

use super::File;
use crate::hosts::claude::definition::facts::page;
use Severity::{Error, Note, Warning};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The definition cannot do what it says.
    Error,
    /// It silently gets something other than it promises.
    Warning,
    Note,
}

/// Each check's id, usual severity, page and summary.
#[rustfmt::skip]
pub const CHECKS: &[(&str, Severity, &str, &str)] = &[
    ("not-loaded", Error, page::SKIPPED, "The client skips the agent file"),
    ("unknown-field", Note, page::FIELDS, "A key is no agent field"),
    ("tools-removed", Warning, page::TOOLS, "No subagent gets the tool"),
    ("tools-background-removed", Warning, page::TOOLS, "A background agent does not keep the tool"),
    ("tools-zero", Error, page::ZERO_TOOLS, "Nothing in `tools` survives, so the agent cannot start"),
    ("tools-denied-conflict", Note, page::TOOLS, "A tool is in both `tools` and `disallowedTools`"),
    ("skill-missing", Warning, page::PRELOAD, "`skills` names no skill in the repository"),
    ("skill-not-preloadable", Error, page::PRELOAD, "A preloaded skill has `disable-model-invocation: true`"),
    ("skill-unreachable", Error, page::PRELOAD, "The prompt names a skill that is not preloaded, and there is no Skill tool"),
    ("skill-not-preloaded", Note, page::PRELOAD, "The prompt names a skill that the agent must load itself"),
    ("fork-agent-unresolved", Error, page::FORKS, "A forking skill's `agent` resolves to nothing"),
    ("fork-skips-memory", Warning, page::STARTUP, "A fork starts without CLAUDE.md"),
    ("fork-background-tools", Warning, page::FORKS, "`allowed-tools` names a tool that a background fork lacks"),
    ("model-unknown", Note, page::FIELDS, "`model` is neither an alias nor a model id"),
    ("tools-unknown", Warning, page::TOOLS, "The client has no tool of that name"),
    ("tools-widened", Warning, page::TOOLS, "A specifier or `memory` gives more than `tools` says"),
    ("tools-denied-specifier", Warning, page::TOOLS, "A specifier in `disallowedTools` removes the whole tool"),
    ("skills-too-many", Warning, page::PRELOAD, "Skills after the 32nd are not preloaded"),
    ("duplicate-name", Warning, page::AGENTS, "Two agents have one name"),
    ("plugin-field-ignored", Warning, page::FIELDS, "A plugin's agent loses `hooks`, `mcpServers` and `permissionMode`"),
    ("agent-without-fork", Warning, page::FORKS, "A skill has `agent` without `context: fork`"),
    ("frontmatter-ignored", Warning, page::FIELDS, "The file loads without some or all of its fields"),
    ("agent-unlisted", Warning, page::AGENTS, "A plugin's manifest leaves an agent out"),
    ("manifest-invalid", Error, page::AGENTS, "A manifest is not JSON, or lists as an agent what is no agent file"),
    ("policy-invalid", Error, page::AGENTS, "`.claude/sdc.toml` cannot be used"),
    ("policy-agent-unknown", Warning, page::AGENTS, "The policy names an agent type that does not exist"),
    ("policy-pattern-unmatched", Note, page::AGENTS, "A pattern of the policy matches nothing"),
    ("policy-write-forbidden", Error, page::AGENTS, "A write scope is wholly forbidden"),
    ("policy-tool-missing", Error, page::TOOLS, "A term needs a tool that the agent lacks"),
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub severity: Severity,
    pub path: String,
    pub line: usize,
    /// The offending line.
    pub excerpt: String,
    /// The agent or skill.
    pub subject: String,
    pub message: String,
    pub hint: String,
    pub doc: &'static str,
}

impl Finding {
    pub fn new(
        check: &'static str,
        path: &str,
        text: &str,
        line: usize,
        subject: &str,
        message: String,
        hint: &str,
    ) -> Self {
        let (severity, doc) =
            CHECKS.iter().find(|row| row.0 == check).map_or((Error, ""), |row| (row.1, row.2));
        let line = line.max(1);
        let excerpt =
            crate::text::clip(text.lines().nth(line - 1).unwrap_or_default().trim_end(), 200).into();
        Self {
            check,
            severity,
            path: path.into(),
            line,
            excerpt,
            subject: subject.into(),
            message,
            hint: hint.into(),
            doc,
        }
    }

    pub fn graded(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

impl File {
    pub(super) fn finding(&self, check: &'static str, line: usize, message: String, hint: &str) -> Finding {
        Finding::new(check, &self.path, &self.document.text, line, &self.name, message, hint)
    }

    /// A finding at a field, or at one entry of its list.
    pub(super) fn at(
        &self,
        check: &'static str,
        key: &str,
        entry: Option<&str>,
        message: String,
        hint: &str,
    ) -> Finding {
        self.finding(check, self.document.line_of(key, entry), message, hint)
    }
}
