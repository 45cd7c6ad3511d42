//! Whether a call's own text accounts for all of a change: `echo`, a here-document, a patch, a
//! substitution, `cp`, `mv` or `rm`.
//!
//! That a call named a file and was over quickly proves nothing, since a person can save in any moment.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use memchr::memmem;

use super::FileState;
use super::kept::{self, Kept};
use super::step::Step;

/// What a call that is no exact edit says of its changes.
#[derive(Clone, Copy, Debug)]
pub struct Spelling<'a> {
    /// Its shell line, or all the text in its arguments.
    pub text: &'a str,
    /// The files that it named, as they were before it. It may have moved one.
    pub named: &'a [FileState],
    /// The files that it only read. It may have copied one.
    pub read: &'a [PathBuf],
}

impl Spelling<'_> {
    pub(super) fn accounts_for(&self, step: &Step, kept: &Kept) -> bool {
        let Some(after) = &step.after else { return true };
        let has_its_content = |other: &FileState| other.sha256 == after.sha256 && other.stamp == after.stamp;
        if step.before.iter().chain(self.named).any(has_its_content) {
            return true;
        }
        let before = step.before.as_ref().map_or(Ok(Vec::new()), |before| kept.get(before));
        match (before, kept.get(after)) {
            (Ok(before), Ok(after)) => {
                self.spells_out(&before, &after)
                    || self.substitutes(&before, &after)
                    || self.read.iter().any(|source| kept::has_content(source, &after))
            }
            _ => false,
        }
    }

    /// Whether the text has every line of `after`, or every line that came or went.
    fn spells_out(&self, before: &[u8], after: &[u8]) -> bool {
        let has = |line: &[u8], times: usize| {
            let line = line.trim_ascii();
            line.is_empty() || memmem::find_iter(self.text.as_bytes(), line).nth(times - 1).is_some()
        };
        let has_all = |wanted: &Tally| wanted.iter().all(|(line, times)| has(line, *times));
        if has_all(&differing(std::iter::empty(), lines(after))) {
            return true;
        }
        let changed = differing(lines(before), lines(after));
        // With no line gained or lost, they were put in another order.
        !changed.is_empty() && has_all(&changed)
    }

    /// Whether no line came or went, and the text has every word that did, as with `sed s/old/new/`.
    fn substitutes(&self, before: &[u8], after: &[u8]) -> bool {
        let spelt: HashSet<_> = words(self.text.as_bytes()).collect();
        let is_spelt = |old: &[u8], new: &[u8]| {
            let changed = differing(words(old), words(new));
            // Every command has spaces in it, so a change of those alone is not shown to be its own.
            let is_more_than_spaces = changed.keys().any(|word| !word.trim_ascii().is_empty());
            is_more_than_spaces && changed.keys().all(|word| spelt.contains(word))
        };
        lines(before).count() == lines(after).count()
            && std::iter::zip(lines(before), lines(after)).all(|(old, new)| old == new || is_spelt(old, new))
    }
}

/// Lines or words, each with a number of times.
type Tally<'a> = HashMap<&'a [u8], usize>;

/// How many times each piece came or went between `old` and `new`, whatever their order.
fn differing<'a>(old: impl Iterator<Item = &'a [u8]>, new: impl Iterator<Item = &'a [u8]>) -> Tally<'a> {
    let mut gained: HashMap<&[u8], isize> = HashMap::new();
    for piece in new {
        *gained.entry(piece).or_default() += 1;
    }
    for piece in old {
        *gained.entry(piece).or_default() -= 1;
    }
    gained.retain(|_, times| *times != 0);
    gained.into_iter().map(|(piece, times)| (piece, times.unsigned_abs())).collect()
}

/// Each run of letters and digits, and each other character.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.chunk_by(move |one, next| is_letter(one) && is_letter(next))
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| *byte == b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_the_text_lacks_is_somebody_elses() {
        let spells = |text, before: &str, after: &str| {
            Spelling { text, named: &[], read: &[] }.spells_out(before.as_bytes(), after.as_bytes())
        };
        assert!(spells("echo new >> f", "old\n", "old\nnew\n"));
        assert!(spells("printf 'one\\ntwo' > f", "old\n", "one\ntwo"));
        assert!(spells("@@\n-old\n+new\n", "kept\r\nold\r\n", "kept\r\nnew\r\n"));
        assert!(!spells("echo new >> f", "old\n", "old\nnew\nsaved\n"));
        assert!(!spells("echo new >> f", "old\n", "old\nnew\nnew\n"));
        assert!(!spells("echo new >> f", "old\ncut\n", "old\nnew\n"));
        assert!(!spells("sed -i s/1/2/ f", "x = 1\n", "x = 2\n"));
        assert!(!spells("sort -o f f", "beta\nalpha\n", "alpha\nbeta\n"));
    }

    #[test]
    fn a_word_that_a_substitution_lacks_is_somebody_elses() {
        let spelling = Spelling { text: "sed -i s/old/new/g f", named: &[], read: &[] };
        let before = "a = old_name(old)\nb = 1\n";
        for (after, expected) in [
            ("a = new_name(new)\nb = 1\n", true),
            ("a = new_name(new)\nb = 2\n", false),
            ("a = new_name(new) + 1\nb = 1\n", false),
            ("a = new_name(new)\nb = 1\nnew\n", false),
            ("a = new_name(new)\n1 = b\n", false),
            ("a = new_name(new)\n  b = 1\n", false),
        ] {
            assert_eq!(spelling.substitutes(before.as_bytes(), after.as_bytes()), expected, "{after}");
        }
    }
}
