//! A change as lines added and removed.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::Kept;
use crate::journal::entry::FileState;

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
        let noted = |note: String| Self { note: Some(note), ..Self::default() };
        let [old, new] =
            match [before, after].map(|state| state.map_or(Ok(Vec::new()), |state| kept.get(state))) {
                [Ok(old), Ok(new)] => [old, new],
                _ => return noted("content not kept".into()),
            };
        if old.contains(&0) || new.contains(&0) {
            return noted(format!("binary, {} to {} bytes", old.len(), new.len()));
        }
        let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
        let lines = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(&*old, &*new);
        let count = |tag| lines.iter_all_changes().filter(|line| line.tag() == tag).count();
        let header = |side, state: Option<_>| {
            state.map_or("/dev/null".into(), |_| {
                format!("{side}/{}", crate::text::plain(path.trim_start_matches('/')))
            })
        };
        let modes = before.zip(after).map(|(old, new)| (old.mode, new.mode)).filter(|(old, new)| old != new);
        Self {
            added: count(ChangeTag::Insert),
            removed: count(ChangeTag::Delete),
            note: modes.map(|(old, new)| format!("mode {old:o} to {new:o}")),
            diff: with_text
                .then(|| lines.unified_diff().header(&header("a", before), &header("b", after)).to_string()),
        }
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
