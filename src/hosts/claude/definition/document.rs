//! A Markdown file with frontmatter: its fields, where they stand, and its body.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::{Map, Value};

use super::facts::FILE_BYTES;
use super::frontmatter::{Fault, Frontmatter};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub text: String,
    pub fields: Map<String, Value>,
    pub fault: Option<Fault>,
    /// The line of a `---` that ends the frontmatter in the middle of a line.
    pub cut_at: Option<usize>,
    /// Where the body starts in `text`.
    body_start: usize,
}

/// One line of a document's body.
pub struct Line<'a> {
    /// In the file, from 1.
    pub number: usize,
    pub text: &'a str,
    /// Whether it is in a fenced block, or is a fence.
    pub is_code: bool,
}

impl Document {
    pub fn read(path: &Path) -> Self {
        let why = match text::read_as_utf8(path, FILE_BYTES) {
            Ok(text) => return Self::parse(text),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => format!("it is {error}"),
            Err(error) => format!("it cannot be read: {error}"),
        };
        Self { fault: Some(Fault::Unread(why)), ..Self::default() }
    }

    pub fn parse(text: String) -> Self {
        let frontmatter = match Frontmatter::find(&text) {
            Ok(frontmatter) => frontmatter,
            Err(fault) => return Self { text, fault: Some(fault), ..Self::default() },
        };
        let mut document =
            Self { body_start: frontmatter.body_start, cut_at: frontmatter.cut_at, ..Self::default() };
        match frontmatter.fields() {
            Ok(fields) => document.fields = fields,
            Err(fault) => document.fault = Some(fault),
        }
        document.text = text;
        document
    }

    pub fn has(&self, key: &str) -> bool {
        self.fields.contains_key(key)
    }

    /// A field's value, if it is text and not empty.
    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        match self.fields.get(key)? {
            Value::Bool(flag) => Some(*flag),
            Value::String(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// The entries of a list, or of a string split at commas and spaces outside brackets.
    pub fn list(&self, key: &str) -> Vec<String> {
        match self.fields.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).flat_map(entries).collect(),
            Some(Value::String(text)) => entries(text),
            _ => Vec::new(),
        }
    }

    /// The line of a field, or of the place in its value where `entry` stands.
    pub fn line_of(&self, key: &str, entry: Option<&str>) -> usize {
        let lines: Vec<_> = self.text[..self.body_start].lines().collect();
        // Of two lines with one key, the last counts.
        let start = lines.iter().rposition(|line| starts_field(line, key)).unwrap_or(0);
        let further = entry.and_then(|entry| lines[start..].iter().position(|line| line.contains(entry)));
        1 + start + further.unwrap_or(0)
    }

    /// All that follows the frontmatter.
    pub fn body(&self) -> &str {
        &self.text[self.body_start..]
    }

    pub fn body_lines(&self) -> Vec<Line<'_>> {
        let first = 1 + self.text[..self.body_start].matches('\n').count();
        let mut lines = Vec::new();
        let mut in_fence = false;
        for (number, text) in (first..).zip(self.body().lines()) {
            let start = text.trim_ascii_start();
            let is_fence = start.starts_with("```") || start.starts_with("~~~");
            if is_fence {
                in_fence = !in_fence;
            }
            lines.push(Line { number, text, is_code: in_fence || is_fence });
        }
        lines
    }

    /// The body's lines outside fenced code.
    pub fn prose(&self) -> impl Iterator<Item = Line<'_>> {
        self.body_lines().into_iter().filter(|line| !line.is_code)
    }
}

fn starts_field(line: &str, key: &str) -> bool {
    let after_key = line.trim_start_matches(['"', '\'']).strip_prefix(key);
    after_key.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
}

fn entries(text: &str) -> Vec<String> {
    let mut in_brackets = false;
    let separates = |letter: char| {
        match letter {
            '(' => in_brackets = true,
            ')' => in_brackets = false,
            _ => {}
        }
        !in_brackets && (letter == ',' || letter.is_whitespace())
    };
    text.split(separates).filter(|entry| !entry.is_empty()).map(String::from).collect()
}
