//! A JSON file of the user's that sdc adds to, and can leave as it was.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstObjectProp, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{files, text};

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// A file that holds a JSON object. An edit leaves the other members as they were written.
pub struct JsonFile {
    /// The byte-order mark that the file starts with, or nothing.
    mark: &'static str,
    root: CstRootNode,
    /// All of the file, if it was read blank.
    blank: Option<String>,
}

impl JsonFile {
    /// A file that is missing or blank holds an empty object.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = files::read(path)?.unwrap_or_default();
        Self::parse(bytes).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        // Other files may be UTF-16. This one is written back, and the client reads it too.
        ensure!(!bytes.contains(&0), "not UTF-8; save the file as UTF-8");
        let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
        let mut json = text::decode(bytes)?;
        let mut blank = None;
        if json.trim().is_empty() {
            blank = Some(format!("{mark}{json}"));
            json = "{}\n".into();
        }
        // The editor would take comments and trailing commas. The client does not.
        let value: Value = serde_json::from_str(&json).context("not valid JSON")?;
        ensure!(value.is_object(), "the top level is not a JSON object");
        Ok(Self { mark, blank, root: CstRootNode::parse(&json, &ParseOptions::default())? })
    }

    /// The whole file.
    pub fn text(&self) -> String {
        format!("{}{}", self.mark, self.root)
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The whole file, spaced as in `layout` if that is all that differs.
    pub fn text_as(&self, layout: Option<&Layout>) -> String {
        let text = self.text();
        let Some(layout) = layout else { return text };
        if self.value() == Value::Object(Default::default())
            && let Some(blank) = layout.restore(self.mark)
        {
            return blank;
        }
        layout.restore(&text).unwrap_or(text)
    }

    /// The object, to edit.
    pub fn top(&mut self) -> CstObject {
        self.root.object_value_or_set()
    }

    /// How it is spaced. Ask before any edit.
    pub fn layout(&self) -> Layout {
        let text = self.blank.clone().unwrap_or_else(|| self.text());
        let gaps = text.split(|letter: char| !letter.is_ascii_whitespace()).enumerate();
        let gaps = gaps.filter(|(_, gap)| !gap.is_empty()).map(|(at, gap)| (at, gap.to_owned()));
        Layout { gaps: gaps.collect(), digest: files::digest(text.as_bytes()) }
    }
}

/// Of two members with one key, the client takes the last.
pub fn member(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(key))
}

/// The white space of a file, without its content, which may hold secrets. Adding a member spreads an
/// object over several lines, and taking it out again does not undo that.
#[derive(Clone, Deserialize, Serialize)]
pub struct Layout {
    /// Each run of white space, by the number of other characters before it.
    gaps: Vec<(usize, String)>,
    digest: String,
}

impl Layout {
    /// The file as it was, if `text` differs from it in white space alone.
    pub fn restore(&self, text: &str) -> Option<String> {
        let mut letters = text.chars().filter(|letter| !letter.is_ascii_whitespace());
        let mut restored = String::new();
        let mut written = 0;
        for (at, gap) in &self.gaps {
            restored.extend(letters.by_ref().take(at.saturating_sub(written)));
            restored.push_str(gap);
            written = *at;
        }
        restored.extend(letters);
        (files::digest(restored.as_bytes()) == self.digest).then_some(restored)
    }
}
