//! Reads the text of terms or of a policy, and says what is wrong with it.

use std::fmt::Display;

use serde_json::{Map, Value};

use super::canonical;
use crate::limits::TERMS_BYTES;
use crate::text;

/// Keys and their values, as someone wrote them.
pub type Table = Map<String, Value>;

/// Terms that cannot be used, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct TermsError {
    /// The key at fault, if one is.
    pub(crate) key: Option<String>,
    pub(crate) message: String,
}

impl TermsError {
    pub(super) fn at(key: &str, message: impl Display) -> Self {
        Self { key: Some(key.into()), message: format!("`{}`: {message}", text::clip(key, 60)) }
    }

    fn whole(message: String) -> Self {
        Self { key: None, message }
    }
}

/// A fault at one line of a file. It is shown after the file's path and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct LineError {
    pub line: usize,
    pub message: String,
}

/// Reads TOML or a JSON object.
pub fn table(text: &str) -> Result<Table, TermsError> {
    let text = text.trim_start_matches('\u{FEFF}');
    if text.len() > TERMS_BYTES {
        return Err(TermsError::whole(format!("larger than the limit of {TERMS_BYTES} bytes")));
    }
    if text.trim_start().starts_with('{') {
        return json_table(text).map_err(|error| TermsError::whole(format!("not JSON: {error}")));
    }
    toml_table(text).map_err(|LineError { line, message }| {
        TermsError::whole(format!("line {line} is not TOML: {message}"))
    })
}

fn json_table(text: &str) -> serde_json::Result<Table> {
    // This refuses a key that is given twice, where serde_json would keep the last.
    canonical::members(text)?;
    serde_json::from_str(text)
}

pub fn toml_table(text: &str) -> Result<Table, LineError> {
    toml::from_str(text).map_err(|error| {
        let line = line_of(text, error.span().map_or(0, |span| span.start));
        let hint = hint_for(text.lines().nth(line - 1).unwrap_or_default());
        LineError { line, message: format!("{}{hint}", error.message()) }
    })
}

fn hint_for(broken_line: &str) -> &'static str {
    if broken_line.contains(['“', '”', '‘', '’']) {
        " (use straight quotes)"
    } else if broken_line.contains('\\') {
        " (write / in paths, and put a regular expression in 'single quotes')"
    } else {
        ""
    }
}

/// The number, from 1, of the line that holds a byte.
pub fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
