//! The files that an agent's prompt tells it to write.

use super::{denies, is_among};
use crate::hosts::claude::definition::Document;

const WRITES: &[&str] = &["write", "save", "append", "store", "create", "output", "record", "put"];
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
        for sentence in line.text.split(". ") {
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

/// The files in "npm audit > audit.json".
fn redirected_to<'a>(words: &[&'a str]) -> Vec<&'a str> {
    // A `>` that starts a line is a quotation.
    let pairs = words.windows(2).skip(1).filter(|pair| REDIRECTS.contains(&pair[0]));
    pairs.map(|pair| unquoted(pair[1])).filter(|word| is_path(word)).collect()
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
        if is_named || is_unnamed {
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
