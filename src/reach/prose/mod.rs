//! What prompts and instruction files say, as far as their words alone can tell.

pub mod commands;
mod framing;
pub mod mentions;
mod outline;
pub mod outputs;

const BANS: &[&str] = &[
    "never",
    "do not",
    "don't",
    "don’t",
    "must not",
    "mustn't",
    "should not",
    "avoid",
    "forbidden",
    "prohibited",
];
const NEGATIONS: &[&str] = &["not", "no", "cannot", "can't", "without"];

/// Whether any of the phrases, which are in lower case, stands in the text as whole words.
pub fn says(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    let is_whole = |at: usize, phrase: &str| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + phrase.len()..].starts_with(char::is_alphanumeric)
    };
    let stands = |phrase: &&str| {
        text.contains(phrase) && text.match_indices(phrase).any(|(at, _)| is_whole(at, phrase))
    };
    phrases.iter().any(stands)
}

pub fn forbids(text: &str) -> bool {
    says(text, BANS)
}

/// Whether the text forbids something, or says that it is not so.
pub fn denies(text: &str) -> bool {
    forbids(text) || says(text, NEGATIONS)
}

/// A word without the punctuation and Markdown around it.
fn bare(word: &str) -> &str {
    word.trim_matches(|letter: char| !letter.is_alphanumeric())
}

fn is_among(word: &str, words: &[&str]) -> bool {
    let word = bare(word);
    words.iter().any(|known| word.eq_ignore_ascii_case(known))
}
