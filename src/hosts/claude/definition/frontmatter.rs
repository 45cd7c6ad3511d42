//! Splits a Markdown file into its frontmatter and its body.

use std::io::Read;
use std::path::Path;

use serde_json::{Map, Value};

use super::facts::FILE_BYTES;
use super::yaml;

/// Why the client gets no fields from a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The client does not read the file at all.
    Unread(String),
    /// It does not start with frontmatter.
    Absent(&'static str),
    /// With its line.
    Syntax(usize, String),
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub text: String,
    pub fields: Map<String, Value>,
    pub fault: Option<Fault>,
    /// Where the body starts in `text`.
    body: usize,
    /// The line of a `---` that ends the frontmatter in the middle of a line.
    pub cut_at: Option<usize>,
}

impl Document {
    /// The client takes every file for UTF-8.
    pub fn read(path: &Path) -> Self {
        let mut bytes = Vec::with_capacity(16 << 10);
        let unread = |why: String| Self { fault: Some(Fault::Unread(why)), ..Self::default() };
        match std::fs::File::open(path)
            .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        {
            Err(error) => unread(format!("it cannot be read: {error}")),
            Ok(length) if length > FILE_BYTES => {
                unread(format!("it is larger than the limit of {FILE_BYTES} bytes"))
            }
            Ok(_) if bytes.iter().take(4).any(|byte| matches!(byte, 0 | 0xFE | 0xFF)) => Self {
                fault: Some(Fault::Absent(
                    "it is saved as UTF-16 or UTF-32, and the client reads only UTF-8",
                )),
                ..Self::default()
            },
            Ok(_) => {
                let text =
                    str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
                Self::parse(text.trim_start_matches('\u{FEFF}').into())
            }
        }
    }

    pub fn parse(text: String) -> Self {
        let opening = text.split_once('\n').map(|(first, _)| first).filter(|first| first.trim_end() == "---");
        let Some(start) = opening.map(|first| first.len() + 1) else {
            let why = match text.trim_start().starts_with("---") {
                true if text.starts_with("---\r") => "its lines end in a bare carriage return",
                true => "its frontmatter does not start with `---` alone on the first line",
                false => "it has no frontmatter",
            };
            return Self { text, fault: Some(Fault::Absent(why)), ..Self::default() };
        };
        // The client stops at the next three dashes, wherever they are.
        let Some(end) = text[start..].find("---").map(|at| start + at) else {
            return Self {
                text,
                fault: Some(Fault::Absent("its frontmatter is never closed with `---`")),
                ..Self::default()
            };
        };
        let source = text[start..end].replace("\r\n", "\n");
        let parsed = match yaml::parse(&source) {
            Err(first @ yaml::Error::Syntax(..)) => yaml::parse(&requoted(&source))
                .map_err(|second| if source.contains('\t') { first } else { second }),
            parsed => parsed,
        };
        let (fields, fault) = match parsed {
            Ok(Value::Object(fields)) => (fields, None),
            Ok(Value::Null) => (Map::new(), None),
            Ok(_) => (Map::new(), Some(Fault::Syntax(2, "it is not a map of fields".into()))),
            Err(yaml::Error::Syntax(line, cause)) => {
                (Map::new(), Some(Fault::Syntax(line.min(source.lines().count()) + 1, cause)))
            }
            Err(yaml::Error::TooLarge) => (
                Map::new(),
                Some(Fault::Unread(
                    "its frontmatter is nested too deeply, or its aliases expand too far".into(),
                )),
            ),
        };
        let cut_at = (!text[..end].ends_with('\n')).then(|| text[..end].lines().count());
        Self { text, fields, fault, body: end + 3, cut_at }
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.fields.get(key).and_then(|value| value.as_bool().or_else(|| value.as_str()?.parse().ok()))
    }

    /// The entries of a list, or of a string split at commas and spaces outside brackets.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let value = self.fields.get(key)?;
        let texts = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .filter_map(Value::as_str);
        let entries = texts.flat_map(|text| {
            let mut inside = false;
            text.split(move |letter: char| {
                inside = (inside || letter == '(') && letter != ')';
                !inside && (letter == ',' || letter.is_whitespace())
            })
        });
        Some(entries.filter(|entry| !entry.is_empty()).map(String::from).collect())
    }

    /// The line of a field, or of the place in its value where `entry` stands.
    pub fn line_of(&self, key: &str, entry: Option<&str>) -> usize {
        let lines = || self.text[..self.body].lines();
        let is_key = |line: &str| {
            line.trim_start_matches(['"', '\''])
                .strip_prefix(key)
                .is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
        };
        let start = lines().enumerate().filter(|(_, line)| is_key(line)).last().map_or(0, |(at, _)| at);
        1 + start
            + entry.and_then(|entry| lines().skip(start).position(|line| line.contains(entry))).unwrap_or(0)
    }

    /// The body's lines outside fenced code, each with its number.
    pub fn prose(&self) -> impl Iterator<Item = (usize, &str)> {
        let (first, mut fenced) = (1 + self.text[..self.body].matches('\n').count(), false);
        (first..).zip(self.text[self.body..].lines()).filter(move |(_, line)| {
            let is_fence = line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
            fenced ^= is_fence;
            !fenced && !is_fence
        })
    }
}

/// The client's second try: values with YAML's own characters in them are quoted, and tabs that indent become spaces.
fn requoted(source: &str) -> String {
    let mend = |line: &str| {
        let is_key = |key: &str| {
            !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphabetic() || "_-".contains(letter))
        };
        let Some((key, value)) =
            line.split_once(':').filter(|(key, value)| is_key(key) && value.starts_with([' ', '\t']))
        else {
            let rest = line.trim_start_matches('\t');
            return format!("{}{rest}\n", "  ".repeat(line.len() - rest.len()));
        };
        let value = value.trim_start();
        let is_quoted = ['"', '\''].iter().any(|quote| value.starts_with(*quote) && value.ends_with(*quote));
        let is_list = || {
            value.starts_with('[')
                && value.ends_with(']')
                && matches!(yaml::parse(value), Ok(Value::Array(_)))
        };
        let is_special = value.contains(": ")
            || value.contains(['{', '}', '[', ']', '*', '&', '#', '!', '|', '>', '%', '@', '`']);
        if is_special && !is_quoted && !is_list() {
            format!("{key}: {}\n", Value::from(value))
        } else {
            format!("{key}: {value}\n")
        }
    };
    source.lines().map(mend).collect()
}
