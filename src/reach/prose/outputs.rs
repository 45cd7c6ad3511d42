//! The files that an agent's prompt tells it to write.

use super::{denies, is_among};
use crate::hosts::claude::definition::Document;

#[rustfmt::skip]
const WRITES: &[&str] = &[
    "write", "save", "append", "store", "create", "output", "record", "put",
    "generate", "produce", "update", "export", "dump",
];
/// Words after which a sentence says how, and the ways that mean a file: "write it through Bash".
const BY_MEANS_OF: &[&str] = &["with", "through", "via", "using"];
const SHELL_MEANS: &[&str] = &["bash", "shell", "heredoc", "cat", "tee", "echo", "printf"];
/// Words after which a sentence says where.
const INTO: &[&str] = &["to", "into", "in", "as", "at", "under", "file"];
/// Words after which a command names the file that it writes.
const REDIRECTS: &[&str] = &[">", ">>", "tee", "-o", "--output"];
/// Places that no term closes.
const SCRATCH: &[&str] = &["/tmp/", "/dev/", "$TMPDIR", "${TMPDIR"];

/// Where a prompt first asks for a file, and all the files that it names.
pub struct Outputs {
    pub line: usize,
    pub paths: Vec<String>,
}

pub fn outputs(document: &Document) -> Option<Outputs> {
    let mut found: Option<Outputs> = None;
    for line in document.body_lines() {
        // In "do not edit code; save your findings", the ban ends with its clause.
        let sentences = line.text.split(". ").flat_map(|sentence| sentence.split("; "));
        for sentence in sentences.flat_map(|sentence| sentence.split(", but ")) {
            let words: Vec<_> = sentence.split_whitespace().collect();
            let mut places = redirected_to(&words);
            if !line.is_code {
                places.extend(told_to_write(&words));
            }
            places.retain(|place| !SCRATCH.iter().any(|scratch| place.starts_with(scratch)));
            if places.is_empty() || (!line.is_code && denies(sentence)) {
                continue;
            }
            let outputs = found.get_or_insert(Outputs { line: line.number, paths: Vec::new() });
            for place in places {
                if is_path(place) && !outputs.paths.iter().any(|known| known == place) {
                    outputs.paths.push(place.into());
                }
            }
        }
    }
    found
}

/// The files in "npm audit > audit.json" and "make >build.log".
fn redirected_to<'a>(words: &[&'a str]) -> Vec<&'a str> {
    // A `>` that starts a line is a quotation.
    let pairs = words.windows(2).skip(1).filter(|pair| REDIRECTS.contains(&pair[0]));
    let attached =
        words.iter().skip(1).filter_map(|word| word.strip_prefix(">>").or_else(|| word.strip_prefix('>')));
    pairs.map(|pair| pair[1]).chain(attached).map(unquoted).filter(|word| is_path(word)).collect()
}

/// The places in "save the report to review.md", or in "write it to a file".
fn told_to_write<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let Some(verb) = words.iter().position(|word| is_among(word, WRITES)) else { return Vec::new() };
    let mut places = Vec::new();
    for at in verb + 1..words.len() {
        let word = unquoted(words[at]);
        let previous = words[at - 1];
        let says_where = is_among(previous, INTO);
        let is_named = is_path(word) && (says_where || at == verb + 1);
        let is_unnamed = (word == "disk" && says_where) || (word == "file" && previous == "a");
        let mut earlier = words[..at].iter().rev().filter(|word| !is_among(word, &["a", "the"]));
        let is_by_shell =
            is_among(word, SHELL_MEANS) && earlier.next().is_some_and(|word| is_among(word, BY_MEANS_OF));
        if is_named || is_unnamed || is_by_shell {
            places.push(word);
        }
    }
    places
}

fn unquoted(word: &str) -> &str {
    const QUOTES: [char; 6] = ['`', '"', '\'', '*', '(', ')'];
    word.trim_start_matches(QUOTES)
        .trim_end_matches(|letter| QUOTES.contains(&letter) || ".,;:".contains(letter))
}

/// Whether it is a folder with its closing slash, or a file with an ending.
fn is_path(word: &str) -> bool {
    if word.contains("://") {
        return false;
    }
    let has_ending = word.rsplit_once('.').is_some_and(|(stem, ending)| {
        !stem.is_empty()
            && (2..=5).contains(&ending.len())
            && ending.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    has_ending || (word.len() > 1 && word.ends_with('/'))
}
