//! The change that a file tool was asked to make, so that it can be told from what others did meanwhile.

use memchr::memmem;

use super::chunks::{self, Chunk};

/// One piece of text put in the place of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    /// Empty to make a new file.
    pub old: String,
    pub new: String,
    pub everywhere: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Asked {
    /// The file's whole content.
    Content(String),
    Replacements(Vec<Replacement>),
    /// A patch's update of the file.
    Chunks(Vec<Chunk>),
}

impl Asked {
    /// What the tool can have made of `before`, the likeliest first. Tools differ in whether they keep
    /// a file's line ends, and in whether a line that is emptied goes.
    pub fn results(&self, before: &[u8]) -> Vec<Vec<u8>> {
        let replacements = match self {
            Self::Content(text) => {
                let marked = marked_like(text.as_bytes(), before);
                return vec![
                    text.clone().into_bytes(),
                    with_crlf(text.as_bytes()),
                    with_crlf(&marked),
                    marked,
                ];
            }
            Self::Chunks(chunks) => return chunks::results(chunks, before),
            Self::Replacements(replacements) => replacements,
        };
        let apply = |start: Vec<u8>, emptied| {
            replacements.iter().try_fold(start, |text, replacement| replacement.applied(&text, emptied))
        };
        let mut results = Vec::new();
        for emptied in [EmptiedLine::Goes, EmptiedLine::Stays] {
            if has_crlf(before) {
                let edited = apply(with_lf(before), emptied);
                results.extend(edited.as_deref().map(with_crlf));
                results.extend(edited);
            }
            results.extend(apply(before.to_vec(), emptied));
        }
        results
    }

    /// Whether all the text that the tool puts in came into the file between `start` and `end`.
    pub(super) fn appears(&self, start: &[u8], end: &[u8]) -> bool {
        let Some(replacements) = self.replacements() else { return false };
        replacements.iter().all(|Replacement { new, .. }| {
            !new.is_empty() && memmem::find_iter(end, new).count() > memmem::find_iter(start, new).count()
        })
    }

    /// The one text that the tool would have made `after` from, if there is only one.
    pub(super) fn origin(&self, after: &[u8]) -> Option<Vec<u8>> {
        let replacements = self.replacements()?;
        let mut text = after.to_vec();
        for Replacement { old, new, .. } in replacements.iter().rev() {
            if new.is_empty() || memmem::find_iter(&text, new).count() != 1 {
                return None;
            }
            text = replaced(&text, new.as_bytes(), old.as_bytes(), 1);
        }
        self.results(&text).iter().any(|result| result == after).then_some(text)
    }

    /// The pieces of text that it changes, unless it gives the whole file.
    fn replacements(&self) -> Option<Vec<&Replacement>> {
        match self {
            Self::Content(_) => None,
            Self::Replacements(replacements) => Some(replacements.iter().collect()),
            Self::Chunks(chunks) => Some(chunks.iter().map(|chunk| &chunk.lines).collect()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EmptiedLine {
    Goes,
    Stays,
}

impl Replacement {
    fn applied(&self, text: &[u8], emptied: EmptiedLine) -> Option<Vec<u8>> {
        if self.old.is_empty() {
            return text.trim_ascii().is_empty().then(|| self.new.clone().into_bytes());
        }
        let mut old = self.old.clone();
        if emptied == EmptiedLine::Goes && self.new.is_empty() && !old.ends_with('\n') {
            let whole_line = format!("{old}\n");
            if memmem::find(text, whole_line.as_bytes()).is_some() {
                old = whole_line;
            }
        }
        memmem::find(text, old.as_bytes())?;
        let times = if self.everywhere { usize::MAX } else { 1 };
        Some(replaced(text, old.as_bytes(), self.new.as_bytes(), times))
    }
}

fn replaced(text: &[u8], old: &[u8], new: &[u8], times: usize) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    let mut done = 0;
    for at in memmem::find_iter(text, old).take(times) {
        result.extend(&text[done..at]);
        result.extend(new);
        done = at + old.len();
    }
    result.extend(&text[done..]);
    result
}

/// `text` with a byte order mark before it, if `other` has one.
pub(super) fn marked_like(text: &[u8], other: &[u8]) -> Vec<u8> {
    const MARK: &[u8] = "\u{FEFF}".as_bytes();
    if other.starts_with(MARK) && !text.starts_with(MARK) { [MARK, text].concat() } else { text.to_vec() }
}

pub(super) fn has_crlf(text: &[u8]) -> bool {
    memmem::find(text, b"\r\n").is_some()
}

pub(super) fn with_lf(text: &[u8]) -> Vec<u8> {
    replaced(text, b"\r\n", b"\n", usize::MAX)
}

pub(super) fn with_crlf(text: &[u8]) -> Vec<u8> {
    replaced(&with_lf(text), b"\n", b"\r\n", usize::MAX)
}
