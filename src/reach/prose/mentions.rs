//! The skills that an agent's prompt names, and whether it tells the agent to use them.

use super::framing::is_addressed;
use super::outline::Outline;
use super::{bare, forbids, is_among, says};
use crate::hosts::claude::definition::Origin;
use crate::reach::repository::{File, Repository};

/// Words with which a sentence points away from a skill.
const ELSEWHERE: &[&str] =
    &["instead of", "without", "not to be confused", "no need", "cannot", "can't", "not for"];
/// Verbs that take a skill as their object.
#[rustfmt::skip]
const USES: &[&str] = &[
    "use", "run", "invoke", "call", "load", "follow", "apply", "consult", "activate", "execute",
    "using", "running", "invoking", "calling", "loading", "following", "applying",
];
/// What may stand between such a verb and the skill's name.
const BETWEEN: &[&str] =
    &["the", "a", "your", "our", "this", "these", "both", "and", "or", "skill", "skills"];
/// Words before the verb that leave it to someone else, or to the agent's choice.
#[rustfmt::skip]
const NO_ORDER: &[&str] = &[
    "user", "users", "they", "parent", "caller", "orchestrator", "others", "who", "which", "that", "by",
    "suggest", "recommend", "may", "might", "can", "could", "optionally", "consider",
    "tell", "ask", "example",
];
/// What may stand before the verb of an order: "you must always first make sure to run".
#[rustfmt::skip]
const LEAD_IN: &[&str] = &[
    "you", "must", "should", "shall", "need", "have", "to", "make", "be", "sure", "remember", "please",
    "always", "first", "then", "next", "now", "finally", "also", "immediately", "proactively", "and", "or", "so",
];
/// Words that show a clause to be a statement, in which nothing is ordered.
const STATES: &[&str] = &["is", "are", "was", "were", "has", "had", "been", "did", "does", "will", "would"];
/// Words with which a statement starts, and an order does not.
const SUBJECTS: &[&str] = &["the", "a", "an", "this", "these", "it", "we", "i", "someone"];
/// Words after which "running the skill" names a time or a thing, and no way to work.
const NO_MANNER: &[&str] = &["after", "before", "when", "while", "of", "for", "from", "than", "about"];
const IF_PRESENT: &[&str] =
    &["if available", "when available", "if installed", "if it is available", "optional"];
/// An order that follows the name.
const PASSIVE_ORDERS: &[&str] =
    &["must be used", "must be invoked", "must be loaded", "must be run", "must be followed"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    /// The agent can do its work without the skill: "it is documented in the lint skill".
    Passing,
    /// "Use the lint skill."
    Order,
}

#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub skill: &'a File,
    pub line: usize,
    pub force: Force,
}

/// Each skill once, with the first line that orders its use, or else the first that names it.
pub fn mentions<'a>(repository: &'a Repository, agent: &File) -> Vec<Mention<'a>> {
    let mut found: Vec<Mention> = Vec::new();
    let mut outline = Outline::default();
    for line in agent.document.body_lines() {
        outline.advance(&line);
        let may_name_one = line.text.contains("kill") || line.text.contains(" /") || line.text.contains("`/");
        if line.is_code || !may_name_one || is_diagram(line.text) {
            continue;
        }
        let mut start = 0;
        for text in line.text.split_inclusive(". ") {
            let sentence = Sentence::new(&line.text[..start], text);
            start += text.len();
            for at in sentence.names() {
                let Some(skill) = repository.skill(bare(sentence.words[at]), agent) else { continue };
                if !is_meant(skill, agent, text) {
                    continue;
                }
                let mention = Mention { skill, line: line.number, force: sentence.force(at, &outline) };
                match found.iter_mut().find(|known| known.skill.path == skill.path) {
                    Some(known) if known.force < mention.force => *known = mention,
                    Some(_) => {}
                    None => found.push(mention),
                }
            }
        }
    }
    found
}

fn is_diagram(line: &str) -> bool {
    line.contains(['├', '└', '│'])
}

fn is_meant(skill: &File, agent: &File, sentence: &str) -> bool {
    // Another plugin's skill is meant only if it is named in full.
    let is_near =
        skill.owner == agent.owner || skill.origin == Origin::Project || sentence.contains(&skill.full_name);
    is_near && skill.path.ends_with("SKILL.md") && !forbids(sentence) && !says(sentence, ELSEWHERE)
}

fn is_skill(word: &str) -> bool {
    is_among(word, &["skill", "skills"])
}

/// Whether it is set in code, quotes or emphasis.
fn is_marked(word: &str) -> bool {
    word.trim_start_matches('(').starts_with(['`', '"', '*'])
}

struct Sentence<'a> {
    /// The sentences before it on its line.
    earlier: &'a str,
    text: &'a str,
    words: Vec<&'a str>,
}

impl<'a> Sentence<'a> {
    fn new(earlier: &'a str, text: &'a str) -> Self {
        let words = text.split_whitespace().flat_map(|word| word.split_inclusive("Skill(")).collect();
        Self { earlier, text, words }
    }

    /// The word `distance` places before the one at `at`, or none.
    fn before(&self, at: usize, distance: usize) -> &'a str {
        at.checked_sub(distance).map_or("", |at| self.words[at])
    }

    /// The places of the words that stand as the name of a skill.
    fn names(&self) -> Vec<usize> {
        let is_about_skills = self.words.iter().any(|word| is_skill(word));
        let mut places = Vec::new();
        for (at, word) in self.words.iter().enumerate() {
            let before = self.before(at, 1);
            let after = self.words.get(at + 1).copied().unwrap_or_default();
            // "Run /lint"
            let is_command = word.trim_start_matches('`').starts_with('/') && is_among(before, USES);
            // "Skills such as `lint`"
            let is_set_off = is_about_skills
                && is_marked(word)
                && !word.contains('/')
                && !is_among(after, &["agent", "command"]);
            // "the code-review skill", "Skill: lint"
            let is_beside = (is_skill(before) || is_skill(after))
                && (word.contains(['-', ':']) || before.ends_with([':', '(']));
            // "Use the lint skill"
            let is_object = is_skill(after) && before == "the" && is_among(self.before(at, 2), USES);
            if is_command || is_set_off || is_beside || is_object {
                places.push(at);
            }
        }
        places
    }

    fn force(&self, name: usize, outline: &Outline) -> Force {
        if says(self.text, IF_PRESENT) {
            return Force::Passing;
        }
        let verb = self.verb_for(name);
        let reads_as_order = match verb {
            Some(verb) => self.is_for_the_agent(verb),
            None => says(&self.words[name..].join(" "), PASSIVE_ORDERS),
        };
        let before = format!("{}{} ", self.earlier, self.words[..verb.unwrap_or(name)].join(" "));
        if reads_as_order && is_addressed(outline, &before) { Force::Order } else { Force::Passing }
    }

    /// The place of the verb whose object is the skill. In "use the script from the lint skill" there is none.
    fn verb_for(&self, name: usize) -> Option<usize> {
        for at in (0..name).rev() {
            let word = self.words[at];
            // "The following skills" orders nothing.
            let is_adjective = is_among(word, &["following"]) && is_among(self.before(at, 1), &["the"]);
            if word.ends_with("Skill(") || (is_among(word, USES) && !is_adjective) {
                return Some(at);
            }
            let is_in_skill_tool = (is_among(word, &["tool"]) && is_skill(self.before(at, 1)))
                || (is_among(word, &["with", "for"]) && is_among(self.before(at, 1), &["tool"]));
            // Other names of a list may stand between too.
            if !is_among(word, BETWEEN) && !is_marked(word) && !is_adjective && !is_in_skill_tool {
                return None;
            }
        }
        None
    }

    /// Whether the verb orders the agent itself, and leaves it no choice.
    ///
    /// An error fails a build, so only the known forms of an order count. All else is a passing mention.
    fn is_for_the_agent(&self, verb: usize) -> bool {
        let clause = since_last(&self.words[..verb], |word| word.ends_with([',', ';']));
        let is_quoted = self.words[verb].starts_with(['"', '“']);
        if is_quoted || clause.iter().any(|word| is_among(word, NO_ORDER)) {
            return false;
        }
        let clause = since_last(clause, ends_a_label);
        let is_lead_in = |word: &&str| is_among(word, LEAD_IN) || is_among(word, USES);
        let Some(opening) = clause.iter().copied().find(|word| !is_lead_in(word)) else {
            // "To use the lint skill, …" only says how.
            return !clause.first().is_some_and(|word| is_among(word, &["to"]));
        };
        // The verb may go on from an order: "read it and run /lint", "write it using the lint skill".
        let previous = self.before(verb, 1);
        let is_manner = bare(self.words[verb]).ends_with("ing") && !is_among(previous, NO_MANNER);
        let is_statement = is_among(opening, SUBJECTS) || clause.iter().any(|word| is_among(word, STATES));
        !is_statement && (is_manner || is_among(previous, &["and", "then"]))
    }
}

/// The words after the last one that `ends_a_part` picks.
fn since_last<'a, 'b>(words: &'a [&'b str], ends_a_part: impl Fn(&str) -> bool) -> &'a [&'b str] {
    words.rsplit(|word| ends_a_part(word)).next().unwrap_or_default()
}

/// Whether a new clause starts after it, as after `**Note:**`, `2)`, a bullet or a dash.
fn ends_a_label(word: &str) -> bool {
    word.trim_end_matches('*').ends_with(':') || !word.contains(char::is_alphabetic)
}
