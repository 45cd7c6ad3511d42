//! A change as lines added and removed.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::Kept;
use super::merge::Version;
use crate::journal::entry::FileState;
use crate::text::plain;

/// After this long, a diff settles for one that is right but longer than it need be.
const PATIENCE: Duration = Duration::from_millis(200);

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
        let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
        let count = |tag| lines.iter_all_changes().filter(|line| line.tag() == tag).count();
        let mut diff =
            Self { added: count(ChangeTag::Insert), removed: count(ChangeTag::Delete), ..Self::default() };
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
            diff.diff =
                Some(lines.unified_diff().header(&header("a", before), &header("b", after)).to_string());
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

/// Bytes that are not UTF-8 are spelt out, so that lines which differ only in them still differ.
fn readable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}
