//! Finds and parses frontmatter, with the client's own leniencies and slips.

use serde_json::{Map, Value};

use super::yaml;

const DASHES: &str = "---";
/// The characters for which the client quotes a value on its second try.
const SPECIAL: [char; 13] = ['{', '}', '[', ']', '*', '&', '#', '!', '|', '>', '%', '@', '`'];

/// Why the client gets no fields from a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The client does not read the file at all.
    Unread(String),
    /// It does not start with frontmatter.
    Absent(&'static str),
    /// Its frontmatter is not YAML.
    Syntax { line: usize, cause: String },
}

pub struct Frontmatter {
    source: String,
    /// Where the body starts in the file's text.
    pub body_start: usize,
    /// The line of a `---` that ends the frontmatter in the middle of a line.
    pub cut_at: Option<usize>,
}

impl Frontmatter {
    pub fn find(text: &str) -> Result<Self, Fault> {
        let start = match text.split_once('\n') {
            Some((first, _)) if first.trim_end() == DASHES => first.len() + 1,
            _ => return Err(Fault::Absent(why_absent(text))),
        };
        // The client stops at the next three dashes, wherever they are.
        let Some(length) = text[start..].find(DASHES) else {
            return Err(Fault::Absent("its frontmatter is never closed with `---`"));
        };
        let end = start + length;
        let cut_at = if text[..end].ends_with('\n') { None } else { Some(text[..end].lines().count()) };
        Ok(Self { source: text[start..end].replace("\r\n", "\n"), body_start: end + DASHES.len(), cut_at })
    }

    pub fn fields(&self) -> Result<Map<String, Value>, Fault> {
        match self.parse() {
            Ok(Value::Object(fields)) => Ok(fields),
            Ok(Value::Null) => Ok(Map::new()),
            Ok(_) => Err(Fault::Syntax { line: 2, cause: "it is not a map of fields".into() }),
            Err(yaml::Error::Syntax(line, cause)) => {
                Err(Fault::Syntax { line: 1 + line.min(self.source.lines().count()), cause })
            }
            Err(yaml::Error::TooLarge) => Err(Fault::Unread(
                "its frontmatter is nested too deeply, or its aliases expand too far".into(),
            )),
        }
    }

    /// The client tries twice, the second time with each line mended.
    fn parse(&self) -> Result<Value, yaml::Error> {
        let first_error = match yaml::parse(&self.source) {
            Err(error @ yaml::Error::Syntax(..)) => error,
            settled => return settled,
        };
        let second_try: String = self.source.lines().map(mended).collect();
        match yaml::parse(&second_try) {
            // Mending hides a tab, which is the likelier cause.
            Err(_) if self.source.contains('\t') => Err(first_error),
            settled => settled,
        }
    }
}

fn why_absent(text: &str) -> &'static str {
    if text.contains('\0') {
        "it is not saved as UTF-8, which is all that the client reads"
    } else if text.starts_with("---\r") {
        "its lines end in a bare carriage return"
    } else if text.trim_start().starts_with(DASHES) {
        "its frontmatter does not start with `---` alone on the first line"
    } else {
        "it has no frontmatter"
    }
}

/// A value with YAML's own characters in it is quoted, and tabs that indent become spaces.
fn mended(line: &str) -> String {
    match key_and_value(line) {
        Some((key, value)) if needs_quotes(value) => format!("{key}: {}\n", Value::from(value)),
        Some((key, value)) => format!("{key}: {value}\n"),
        None => {
            let rest = line.trim_start_matches('\t');
            let tabs = line.len() - rest.len();
            format!("{}{rest}\n", "  ".repeat(tabs))
        }
    }
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_key_letter = |letter: char| letter.is_ascii_alphabetic() || matches!(letter, '_' | '-');
    if key.is_empty() || !key.chars().all(is_key_letter) || !value.starts_with([' ', '\t']) {
        return None;
    }
    Some((key, value.trim_start()))
}

fn needs_quotes(value: &str) -> bool {
    let is_between = |open: char, close: char| value.starts_with(open) && value.ends_with(close);
    if is_between('"', '"') || is_between('\'', '\'') {
        return false;
    }
    if is_between('[', ']') && matches!(yaml::parse(value), Ok(Value::Array(_))) {
        return false;
    }
    value.contains(": ") || value.contains(SPECIAL)
}
