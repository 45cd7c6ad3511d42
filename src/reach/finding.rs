//! What a check finds.

use serde::Serialize;

use super::catalogue::{Check, Severity};
use super::repository::File;
use crate::text::clip;

const EXCERPT_LETTERS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub check: &'static Check,
    pub severity: Severity,
    pub path: String,
    pub line: usize,
    /// The offending line.
    pub excerpt: String,
    /// The part of the line to point at, if not all of it.
    #[serde(skip)]
    pub marked: Option<String>,
    /// The agent or skill.
    pub subject: String,
    pub message: String,
    pub hint: String,
    pub doc: &'static str,
}

impl Finding {
    pub fn graded(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn fix(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn marking(self, part: &str) -> Self {
        Self { marked: Some(part.into()), ..self }
    }
}

/// A file that findings are about.
pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub subject: &'a str,
}

impl Source<'_> {
    pub fn finding(&self, check: &'static Check, line: usize, message: impl Into<String>) -> Finding {
        let line = line.max(1);
        let excerpt = self.text.lines().nth(line - 1).unwrap_or_default().trim_end();
        Finding {
            check,
            severity: check.severity,
            path: self.path.into(),
            line,
            excerpt: clip(excerpt, EXCERPT_LETTERS).into(),
            marked: None,
            subject: self.subject.into(),
            message: message.into(),
            hint: check.fix.into(),
            doc: check.page,
        }
    }
}

impl File {
    pub fn at_line(&self, check: &'static Check, line: usize, message: impl Into<String>) -> Finding {
        let source = Source { path: &self.path, text: &self.document.text, subject: &self.name };
        source.finding(check, line, message)
    }

    pub fn at_field(&self, check: &'static Check, key: &str, message: impl Into<String>) -> Finding {
        self.at_line(check, self.document.line_of(key, None), message)
    }

    /// A finding at one entry of a field's list.
    pub fn at_entry(
        &self,
        check: &'static Check,
        key: &str,
        entry: &str,
        message: impl Into<String>,
    ) -> Finding {
        self.at_line(check, self.document.line_of(key, Some(entry)), message).marking(entry)
    }
}

/// How many findings there are of each severity.
#[derive(Default, Serialize)]
pub struct Counts {
    pub error: usize,
    pub warning: usize,
    pub note: usize,
}

impl Counts {
    pub fn of(findings: &[Finding]) -> Self {
        let mut counts = Self::default();
        for finding in findings {
            match finding.severity {
                Severity::Error => counts.error += 1,
                Severity::Warning => counts.warning += 1,
                Severity::Note => counts.note += 1,
            }
        }
        counts
    }
}
