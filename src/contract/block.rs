//! Finds and reads the `contract` block of a prompt or a message.

use serde_json::Value;

use super::keys::strings;
use super::terms::check_patterns;
use super::written::{Table, table};
use super::{Patterns, Terms, TermsError};
use crate::text;

/// The right form of a block, shown with every mistake in one.
pub const FORM: &str =
    "```contract\nwrite = [\"src/auth/**\", \"tests/auth/**\"]\nmust_run = [\"Bash(pytest *)\"]\n```";

const OWN_KEYS: [&str; 3] = ["use", "add_write", "add_read"];

/// A block whose keys and values have been checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The terms that it sets.
    pub terms: Terms,
    /// The id or path of a contract made by `sdc encode`.
    pub uses: Option<String>,
    pub add_write: Patterns,
    pub add_read: Patterns,
    table: Table,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BlockError {
    #[error("there are two contract blocks; put all the terms in one")]
    Two,
    #[error("the contract block is never closed")]
    Unclosed,
    #[error("the contract block is empty")]
    Empty,
    #[error("the terms of a contract block start on the line after its fence")]
    OneLine,
    #[error(
        "a block of terms opens with {0} and so would not be enforced; fence it, and label it `contract`"
    )]
    Label(String),
    #[error("in the contract block, {0}")]
    Terms(#[from] TermsError),
}

impl Block {
    /// The block of an Agent call's prompt, if it has one.
    pub fn of_task(prompt: &str) -> Result<Option<Self>, BlockError> {
        match Self::find(prompt)? {
            Some(block) if !block.add_write.is_empty() || !block.add_read.is_empty() => Err(TermsError::at(
                "add_write` or `add_read",
                "only for a SendMessage; use `write` or `read`",
            )
            .into()),
            found => Ok(found),
        }
    }

    /// The block of a SendMessage, if it has one.
    pub fn of_message(message: &str) -> Result<Option<Self>, BlockError> {
        match Self::find(message)? {
            Some(Self { uses: Some(_), .. }) => Err(TermsError::at("use", "only for an Agent call").into()),
            found => Ok(found),
        }
    }

    /// A block that only adds to the scopes.
    pub fn adding(write: &[String], read: &[String]) -> Result<Self, TermsError> {
        let checked = |key, patterns: &[String]| {
            let patterns = Patterns(patterns.into());
            check_patterns(&patterns).map_err(|message| TermsError::at(key, message))?;
            Ok(patterns)
        };
        Ok(Self { add_write: checked("write", write)?, add_read: checked("read", read)?, ..Self::default() })
    }

    /// `terms` with this block's keys replaced and its paths added.
    pub fn amend(&self, terms: &Terms) -> Result<Terms, TermsError> {
        Ok(self.extend(terms.clone().with(self.table.clone())?))
    }

    /// The body of one block that says what this one does once `later` has amended it.
    pub fn amended_by(&self, later: &Self) -> Result<String, TermsError> {
        let terms = later.amend(&self.terms)?;
        let mut table = self.table.clone();
        table.extend(later.table.clone());
        for (key, list) in [("write", terms.write), ("read", terms.read)] {
            if let Some(list) = list {
                table.insert(key.into(), list.0.into());
            }
        }
        if let Some(name) = later.uses.as_ref().or(self.uses.as_ref()) {
            table.insert("use".into(), name.as_str().into());
        }
        Ok(Value::Object(table).to_string())
    }

    /// `terms` without the keys that this block sets elsewhere, and with its paths added.
    pub fn supersede(&self, terms: &Terms) -> Terms {
        self.extend(terms.without(&self.table.keys().map(String::as_str).collect::<Vec<_>>()))
    }

    /// A list that is left out already takes in everything.
    fn extend(&self, mut terms: Terms) -> Terms {
        for (list, more) in [(&mut terms.write, &self.add_write), (&mut terms.read, &self.add_read)] {
            if let Some(list) = list {
                list.0.retain(|pattern| !more.0.contains(pattern));
                list.0.extend(more.0.iter().cloned());
            }
        }
        terms
    }

    fn find(text: &str) -> Result<Option<Self>, BlockError> {
        let mut tagged = text.split("<contract>").skip(1).filter_map(|rest| rest.split_once("</contract>"));
        if tagged.any(|(body, _)| holds_only_terms(body)) {
            return Err(BlockError::Label("<contract>".into()));
        }
        let mut found = None;
        for fence in fences(text) {
            if is_contract_label(fence.label) {
                if fence.label.contains(['=', '{']) {
                    return Err(BlockError::OneLine);
                }
                if !fence.closed {
                    return Err(BlockError::Unclosed);
                }
                let block = Self::parse(&fence.body)?;
                if found.is_some() {
                    return Err(BlockError::Two);
                }
                found = Some(block);
            } else if holds_only_terms(&fence.body) || text::nearest(fence.label, ["contract"]).is_some() {
                return Err(BlockError::Label(format!("{}{}", fence.mark, text::clip(fence.label, 30))));
            }
        }
        Ok(found)
    }

    fn parse(body: &str) -> Result<Self, BlockError> {
        let mut table = table(body)?;
        if table.is_empty() {
            return Err(BlockError::Empty);
        }
        let uses = match table.shift_remove("use") {
            Some(Value::String(name)) => Some(name),
            Some(_) => return Err(TermsError::at("use", "must be an id or a path").into()),
            None => None,
        };
        let add_write = take_patterns(&mut table, "add_write")?;
        let add_read = take_patterns(&mut table, "add_read")?;
        let terms = Terms::default().with(table.clone())?;
        Ok(Self { terms, uses, add_write, add_read, table })
    }
}

fn take_patterns(table: &mut Table, key: &str) -> Result<Patterns, TermsError> {
    let Some(value) = table.shift_remove(key) else { return Ok(Patterns::default()) };
    let at_key = |message| TermsError::at(key, message);
    let patterns = Patterns(strings(value).map_err(at_key)?);
    check_patterns(&patterns).map_err(at_key)?;
    Ok(patterns)
}

struct Fence<'a> {
    mark: &'a str,
    label: &'a str,
    body: String,
    closed: bool,
}

fn is_contract_label(label: &str) -> bool {
    label.split([' ', '\t', ':', '{']).take(2).any(|word| word.eq_ignore_ascii_case("contract"))
}

/// A line's run of backticks or tildes, and what follows it. A contract's fence also counts after
/// prose or a list marker, where Markdown would overlook it.
fn marker(line: &str) -> Option<(&str, &str)> {
    let at = line.find("```").or_else(|| line.find("~~~"))?;
    let rest = line[at..].trim_start_matches(&line[at..=at]);
    let mark = &line[at..line.len() - rest.len()];
    let label = rest.trim();
    let terms_follow =
        is_contract_label(label) && (label.len() == "contract".len() || label.contains(['=', '{']));
    let is_markdown = line[..at].trim().is_empty() && !label.contains('`');
    (terms_follow || is_markdown).then_some((mark, label))
}

/// The fenced blocks of `text`. What a longer or different fence closes around is quoted, but an
/// unclosed fence hides nothing.
fn fences(text: &str) -> Vec<Fence<'_>> {
    let mut found = Vec::new();
    let mut lines = text.lines();
    let mut quoting = true;
    while let Some(line) = lines.next() {
        let Some((mark, label)) = marker(line) else { continue };
        let mut fence = Fence { mark, label, body: String::new(), closed: false };
        let start = lines.clone();
        while let Some(line) = lines.clone().next() {
            match marker(line) {
                Some((inner, label)) if is_contract_label(label) && (!quoting || inner.starts_with(mark)) => {
                    break;
                }
                Some((inner, "")) if inner.starts_with(mark) => fence.closed = true,
                _ => fence.body.extend([line, "\n"]),
            }
            lines.next();
            if fence.closed {
                break;
            }
        }
        let may_hide_contract =
            !fence.closed && !is_contract_label(label) && fence.body.to_lowercase().contains("contract");
        if quoting && may_hide_contract {
            lines = start;
            quoting = false;
        }
        found.push(fence);
    }
    found
}

/// Whether `body` sets nothing but term keys, as TOML, JSON or YAML.
fn holds_only_terms(body: &str) -> bool {
    if !Terms::keys().names().chain(OWN_KEYS).any(|key| body.contains(key)) {
        return false;
    }
    let settings = match table(body) {
        Ok(table) => table.into_iter().map(|(key, value)| (key, value.as_str().map(String::from))).collect(),
        Err(_) => yaml_settings(body).unwrap_or_default(),
    };
    !settings.is_empty() && settings.iter().all(|(key, word)| is_term(key, word.as_deref()))
}

/// Other programs have a `remote` or a `history` too, so these count only with a value of sdc's.
fn is_term(key: &str, word: Option<&str>) -> bool {
    if matches!(key, "remote" | "history") {
        return Terms::keys().conform(key, word.into()).is_ok();
    }
    Terms::keys().has(key) || OWN_KEYS.contains(&key)
}

/// The outermost keys of something like YAML, each with the rest of its line.
fn yaml_settings(body: &str) -> Option<Vec<(String, Option<String>)>> {
    let starts_entry = |line: &&str| !matches!(line.trim().chars().next(), None | Some('#' | '-' | ']'));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<&str> = body.lines().filter(starts_entry).collect();
    let outer = indent(lines.first()?);
    let outermost = lines.into_iter().filter(|line| indent(line) <= outer);
    outermost
        .map(|line| {
            let (key, value) = line.split_once([':', '='])?;
            Some((key.trim().into(), Some(value.trim().trim_matches(['"', '\'']).into())))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_block_is_found_as_models_write_it() {
        let expected = Terms::parse("write = ['a']").unwrap();
        for prompt in [
            "Go.\n```contract\nwrite = ['a']\n```",
            "Go.\r\n```contract\r\nwrite = 'a'\r\n```\r\nThanks",
            "1. Go.\n   ```Contract\n   write = ['a']\n   ```",
            "Go. ```contract\n{\"write\": \"a\"}\n```",
            "~~~toml contract\nwrite = 'a'\n~~~",
            "```py\nwrite = 1\nprint(write)\n```\n```contract\nwrite = 'a'\n```",
            "```py\nnever closed\n```contract\nwrite = 'a'\n```",
            "````\nnever closed\n```contract\nwrite = 'a'\n```",
            "````md\n```contract\nwrite = 'quoted'\n```\n````\n```contract\nwrite = 'a'\n```",
        ] {
            assert_eq!(Block::of_task(prompt).unwrap().unwrap().terms, expected, "{prompt}");
        }
    }

    #[test]
    fn other_fences_are_left_alone() {
        for prompt in [
            "Use a ```contract block.",
            "```json\n{\"write\": 1, \"size\": 2}\n```",
            "```\n```",
            "```yaml\nremote: origin\n```",
            "```\nremote: error: failed to push\n```",
            "```sol\ncontract A {}\n```",
        ] {
            assert_eq!(Block::of_task(prompt), Ok(None), "{prompt}");
        }
    }

    #[test]
    fn a_slip_never_drops_a_restriction() {
        for (prompt, cause) in [
            ("```contract\nwrite = []\n```\n```contract\nread = []\n```", "two contract blocks"),
            ("```contract\nwrite = []", "never closed"),
            ("```contract\n```", "empty"),
            ("Go ```contract write = []```", "line after its fence"),
            ("```contract\nwrite:\n  - a\n```", "not TOML"),
            ("```toml\nwrite = []\n```", "label it"),
            ("<contract>\nwrite = []\n</contract>", "label it"),
            ("```\n{\"write\": []}\n```", "label it"),
            ("```yaml\nwrite:\n  - a\nforbid: [b]\n```", "label it"),
            ("```yaml\nremote: deny\n```", "label it"),
            ("```contracts\nwirte = []\n```", "label it"),
            ("```contract\nadd_write = 'a'\n```", "only for a SendMessage"),
        ] {
            let error = Block::of_task(prompt).unwrap_err().to_string();
            assert!(error.contains(cause), "{prompt}: {error}");
        }
    }

    #[test]
    fn an_amendment_keeps_what_it_omits() {
        let before = Terms::parse("write = ['a']\nforbid = 'b'\nmax_calls = 1").unwrap();
        let block = Block::of_message("```contract\nadd_write = 'c'\nadd_read = 'd'\nmax_calls = 9\n```")
            .unwrap()
            .unwrap();
        assert_eq!(block.amend(&before), Terms::parse("write = ['a', 'c']\nforbid = 'b'\nmax_calls = 9"));
        assert_eq!(Ok(block.supersede(&before)), Terms::parse("write = ['a', 'c']\nforbid = 'b'"));
    }
}
