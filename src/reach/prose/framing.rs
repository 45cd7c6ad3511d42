//! Whether what reads as an order is one, given the words around it.
//!
//! "Run /deploy" orders nothing under "Never:", after "Tell the user:", or between quotation marks.

use super::outline::Outline;
use super::{denies, is_among, says};

/// Words that start a clause which only says when: "if the tests do not pass".
const CONDITIONS: &[&str] =
    &["if", "when", "whenever", "unless", "before", "after", "once", "while", "until"];
/// Verbs with which a ban insists on what follows: "never skip these steps".
const LAPSES: &[&str] = &["skip", "forget", "omit", "miss", "break", "violate", "ignore", "exceptions"];
/// Names for a list of what not to do.
#[rustfmt::skip]
const FAULTS: &[&str] = &[
    "don'ts", "don’ts", "anti-pattern", "anti-patterns", "mistakes", "bad", "wrong", "out of scope",
    "look for", "watch for", "check for",
];
/// Words that introduce what the agent is to say, or a sample.
#[rustfmt::skip]
const WORDING: &[&str] = &[
    "tell", "say", "suggest", "suggestions", "suggested", "recommend", "recommendations", "advise", "remind",
    "reply with", "respond with", "answer with", "report with", "end with", "print",
    "example", "examples", "output format", "report format", "response format",
];
/// The same, where they end the introduction.
const SAMPLE_ENDINGS: &[&str] = &["such as", "like", "e.g", "template"];
const CHOICE: &[&str] = &["may", "might", "can", "could", "optional", "optionally", "consider"];
/// Who else may act, and the words after them which show that they do: "the user should".
const OTHERS: &[&str] = &["user", "users", "they", "them", "parent", "caller", "orchestrator", "developer"];
const ACTS: &[&str] = &["should", "must", "will", "to", "then", "needs"];

/// Whether the agent itself is to do what follows `before`, the start of the outline's current line.
pub fn is_addressed(outline: &Outline, before: &str) -> bool {
    let is_quoted = outline.is_quotation() || has_open_quote(before);
    let sentence = before.rsplit(". ").next().unwrap_or(before);
    let label = sentence.rsplit_once(": ").or_else(|| sentence.rsplit_once(":*")).map(|(label, _)| label);
    let mut introductions = outline.introductions().chain(label);
    !is_quoted && !is_crossed_out(before) && !introductions.any(cancels_orders)
}

/// Whether what it introduces is forbidden, optional, someone else's to do, or only to be said.
pub fn cancels_orders(introduction: &str) -> bool {
    let introduction = introduction.trim_end_matches([':', '*', '_', '.', ' ']);
    let last_sentence = introduction.rsplit(". ").flat_map(|sentence| sentence.rsplit("; ")).next();
    let mut clauses = last_sentence.unwrap_or_default().split(", ").filter(|clause| !is_condition(clause));
    is_crossed_out(introduction) || leads_to_a_sample(introduction) || clauses.any(clause_cancels_orders)
}

fn clause_cancels_orders(clause: &str) -> bool {
    let words: Vec<_> = clause.split_whitespace().collect();
    let is_ban = (denies(clause) && !says(clause, LAPSES)) || says(clause, FAULTS);
    let is_for_another = words.windows(2).any(|pair| is_among(pair[0], OTHERS) && is_among(pair[1], ACTS));
    is_ban || is_for_another || says(clause, WORDING) || says(clause, CHOICE)
}

fn is_condition(clause: &str) -> bool {
    let opening = clause.split_whitespace().find(|word| word.contains(char::is_alphabetic));
    opening.is_some_and(|word| is_among(word, CONDITIONS))
}

fn leads_to_a_sample(introduction: &str) -> bool {
    let introduction = introduction.to_lowercase();
    SAMPLE_ENDINGS.iter().any(|ending| introduction.ends_with(ending))
}

fn is_crossed_out(text: &str) -> bool {
    text.contains(['❌', '✗', '🚫'])
}

fn has_open_quote(text: &str) -> bool {
    let is_unpaired = |mark: char| text.matches(mark).count() % 2 == 1;
    let is_unclosed = |opening: &str, closing: char| {
        text.rsplit_once(opening).is_some_and(|(_, quoted)| !quoted.contains(closing))
    };
    is_unpaired('"') || is_unpaired('`') || is_unclosed("“", '”') || is_unclosed(" '", '\'')
}
