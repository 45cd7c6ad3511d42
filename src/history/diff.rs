//! A change as lines added and removed.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, DiffTag, DiffableStr};

use super::merge::Version;
use super::{Kept, myers};
use crate::journal::entry::FileState;
use crate::text::plain;

/// After this long, a diff settles for one that is right but longer than it need be.
const PATIENCE: Duration = Duration::from_millis(200);
/// Unchanged lines that are shown on each side of a change.
const CONTEXT: usize = 3;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Diff {
    pub added: usize,
    pub removed: usize,
    /// What the counts do not show: a binary file, content that was not kept, a new mode.
    pub note: Option<String>,
    /// The unified diff, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Diff {
    pub fn between(
        path: &str,
        before: Option<&FileState>,
        after: Option<&FileState>,
        kept: &Kept,
        with_text: bool,
    ) -> Self {
        let version = |state: Option<&FileState>| match state {
            Some(state) => kept.get(state).map(|bytes| Version::file(state.mode, bytes)),
            None => Ok(Version::Absent),
        };
        match (version(before), version(after)) {
            (Ok(before), Ok(after)) => Self::of_versions(path, &before, &after, with_text),
            _ => Self::not_kept(),
        }
    }

    pub(super) fn of_versions(path: &str, before: &Version, after: &Version, with_text: bool) -> Self {
        if before.why_missing().is_some() || after.why_missing().is_some() {
            return Self::not_kept();
        }
        let old = before.bytes().unwrap_or_default();
        let new = after.bytes().unwrap_or_default();
        if old.contains(&0) || new.contains(&0) {
            return Self {
                note: Some(format!("binary, {} to {} bytes", old.len(), new.len())),
                ..Self::default()
            };
        }
        let old = readable(old);
        let new = readable(new);
        let lines = Lines::compare(&old, &new);
        let mut diff = Self::default();
        for change in lines.operations.iter().filter(|operation| operation.tag() != DiffTag::Equal) {
            diff.added += change.new_range().len();
            diff.removed += change.old_range().len();
        }
        if let (Version::File { mode: old, .. }, Version::File { mode: new, .. }) = (before, after)
            && old != new
        {
            diff.note = Some(format!("mode {old:o} to {new:o}"));
        }
        if with_text {
            let header = |side: &str, version: &Version| match version {
                Version::Absent => "/dev/null".into(),
                Version::File { .. } => format!("{side}/{}", plain(path.trim_start_matches('/'))),
            };
            diff.diff = Some(lines.unified(&header("a", before), &header("b", after)));
        }
        diff
    }

    fn not_kept() -> Self {
        Self { note: Some("content not kept".into()), ..Self::default() }
    }

    /// `+3 -1`, and the note.
    pub fn counts(&self) -> String {
        match &self.note {
            Some(note) if self.added + self.removed == 0 => note.clone(),
            Some(note) => format!("+{} -{}, {note}", self.added, self.removed),
            None => format!("+{} -{}", self.added, self.removed),
        }
    }
}

/// The lines of two texts, and how the old ones become the new.
struct Lines<'t> {
    old: Vec<&'t str>,
    new: Vec<&'t str>,
    operations: Vec<DiffOp>,
}

impl<'t> Lines<'t> {
    fn compare(old: &'t str, new: &'t str) -> Self {
        let old = old.tokenize_lines();
        let new = new.tokenize_lines();
        let mut known = HashMap::new();
        let mut numbers = Vec::with_capacity(old.len() + new.len());
        for line in old.iter().chain(&new) {
            let next = known.len();
            numbers.push(*known.entry(*line).or_insert(next));
        }
        let (old_numbers, new_numbers) = numbers.split_at(old.len());
        let operations = myers::operations(old_numbers, new_numbers, Some(Instant::now() + PATIENCE));
        Self { old, new, operations }
    }

    /// Empty if the texts are the same.
    fn unified(self, old_name: &str, new_name: &str) -> String {
        let mut text = String::new();
        for hunk in similar::group_diff_ops(self.operations, CONTEXT) {
            if text.is_empty() {
                text += &format!("--- {old_name}\n+++ {new_name}\n");
            }
            text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
            for operation in hunk {
                match operation.as_tag_tuple() {
                    (DiffTag::Equal, old, _) => push_lines(&mut text, ' ', &self.old[old]),
                    (_, old, new) => {
                        push_lines(&mut text, '-', &self.old[old]);
                        push_lines(&mut text, '+', &self.new[new]);
                    }
                }
            }
        }
        text
    }
}

fn push_lines(text: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        text.push(sign);
        text.push_str(line);
        if !line.ends_with(['\n', '\r']) {
            text.push_str("\n\\ No newline at end of file\n");
        }
    }
}

/// Bytes that are not UTF-8 are spelt out, so that lines which differ only in them still differ.
fn readable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

#[cfg(test)]
mod tests {
    use similar::TextDiff;

    use super::*;

    #[test]
    fn the_text_is_what_the_library_writes() {
        let counted =
            |last: usize, step| (1..=last).step_by(step).map(|n| format!("{n}\n")).collect::<String>();
        let mut texts = Vec::from(["", "a", "a\n", "a\r\nb\r\n", "a\nb", "b\na\na\n\nb\n"].map(String::from));
        texts.extend([counted(30, 1), counted(300, 1), counted(300, 7), counted(300, 1).replace("50", "a")]);
        for old in &texts {
            for new in &texts {
                let expected = TextDiff::from_lines(old, new).unified_diff().header("a", "b").to_string();
                assert_eq!(Lines::compare(old, new).unified("a", "b"), expected);
            }
        }
    }
}
