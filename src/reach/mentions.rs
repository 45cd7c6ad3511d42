//! The skills that an agent's prompt tells it to use.

use super::memory::{forbids, says};
use super::{File, Repository};

/// Words with which a sentence points away from a skill.
const ELSEWHERE: &[&str] =
    &["instead of", "without", "not to be confused", "no need", "cannot", "can't", "not for"];
const CALLS: &[&str] = &["use", "run", "invoke", "call", "load"];

/// Each skill once, with the first line that names it.
pub fn mentioned<'a>(repository: &'a Repository, agent: &File) -> Vec<(usize, &'a File)> {
    let mut found: Vec<(usize, &File)> = Vec::new();
    for (number, line) in
        agent.document.prose().filter(|(_, line)| line.contains("kill") || line.contains('/'))
    {
        for sentence in line.split(". ").filter(|_| !line.contains(['├', '└', '│'])) {
            let named = names(sentence)
                .filter_map(|name| repository.skill(name, agent))
                .filter(|skill| skill.path.ends_with("SKILL.md"));
            // Another plugin's skill is meant only if it is named in full.
            let near = |skill: &&File| {
                skill.owner == agent.owner
                    || !repository.in_plugin(skill)
                    || sentence.contains(&skill.full_name)
            };
            for skill in named.filter(near) {
                if !forbids(sentence)
                    && !says(sentence, ELSEWHERE)
                    && found.iter().all(|(_, known)| known.path != skill.path)
                {
                    found.push((number, skill));
                }
            }
        }
    }
    found
}

/// The words of a sentence that stand as the name of a skill.
fn names(sentence: &str) -> impl Iterator<Item = &str> {
    fn bare(word: &str) -> &str {
        word.trim_matches(|letter: char| !letter.is_alphanumeric())
    }
    let words: Vec<_> = sentence.split_whitespace().flat_map(|word| word.split_inclusive("Skill(")).collect();
    let is_skill =
        |word: &&str| bare(word).eq_ignore_ascii_case("skill") || bare(word).eq_ignore_ascii_case("skills");
    let about_skills = words.iter().any(is_skill);
    (0..words.len()).filter_map(move |at| {
        let (word, before, after) =
            (words[at], at.checked_sub(1).map(|at| words[at]), words.get(at + 1).copied());
        let is_called =
            word.trim_start_matches('`').starts_with('/') && before.is_some_and(|verb| says(verb, CALLS));
        let is_marked = word.trim_start_matches('(').starts_with(['`', '"', '*'])
            && !word.contains('/')
            && after.is_none_or(|next| !says(next, &["agent", "command"]));
        let is_beside = before.iter().chain(&after).any(is_skill)
            && (word.contains(['-', ':']) || before.is_some_and(|word| word.ends_with([':', '('])));
        let is_phrased =
            after.iter().any(is_skill) && before == Some("the") && at > 1 && says(words[at - 2], CALLS);
        (is_called || (about_skills && is_marked) || is_beside || is_phrased).then(|| bare(word))
    })
}
