//! Wildcard matching that compiles nothing, because building a regex would cost the hook more
//! than all else that it does. Time is at most the pattern's length times the text's.

use std::borrow::Cow;

use crate::limits::PATTERN_ALTERNATIVES;

/// The brace-free patterns that `pattern` stands for, or `None` if there are too many.
///
/// A `**` that shares its component (`src/**.py`) crosses folders too, so it is spelt out here.
pub fn alternatives(pattern: &str) -> Option<Vec<Cow<'_, str>>> {
    let mut done = Vec::new();
    let mut pending = vec![Cow::Borrowed(pattern)];
    while let Some(next) = pending.pop() {
        match first_braces(&next).or_else(|| first_shared_stars(&next)) {
            Some(Choice { head, options, tail }) => {
                pending.extend(options.iter().rev().map(|option| format!("{head}{option}{tail}").into()));
            }
            None => done.push(next),
        }
        if done.len() + pending.len() > PATTERN_ALTERNATIVES {
            return None;
        }
    }
    Some(done)
}

/// False for most patterns that stand only for themselves, and much quicker than [`alternatives`].
pub fn may_have_alternatives(pattern: &str) -> bool {
    let shares_stars = |part: &[u8]| part.len() > 2 && part.windows(2).any(|pair| pair == b"**");
    pattern.contains('{') || pattern.as_bytes().split(|byte| *byte == b'/').any(shares_stars)
}

/// A pattern, cut where it can go more than one way.
struct Choice<'a> {
    head: &'a str,
    options: Vec<&'a str>,
    tail: &'a str,
}

fn first_braces(pattern: &str) -> Option<Choice<'_>> {
    let mut depth = 0;
    let mut head = "";
    let mut option_start = 0;
    let mut options = Vec::new();
    for (at, letter) in specials(pattern) {
        match (letter, depth) {
            ('{', 0) => {
                depth = 1;
                head = &pattern[..at];
                option_start = at + 1;
            }
            ('{', _) => depth += 1,
            (',', 1) => {
                options.push(&pattern[option_start..at]);
                option_start = at + 1;
            }
            ('}', 1) => {
                options.push(&pattern[option_start..at]);
                return Some(Choice { head, options, tail: &pattern[at + 1..] });
            }
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

fn first_shared_stars(pattern: &str) -> Option<Choice<'_>> {
    for (at, _) in specials(pattern) {
        let (head, rest) = pattern.split_at(at);
        let Some(tail) = rest.strip_prefix("**") else { continue };
        let starts_component = head.is_empty() || head.ends_with('/');
        let ends_component = tail.is_empty() || tail.starts_with('/');
        if !(starts_component && ends_component) {
            return Some(Choice { head, options: vec!["*", "*/**/*"], tail: tail.trim_start_matches('*') });
        }
    }
    None
}

/// The characters that are neither escaped nor inside a class. An unclosed `[` is among them.
pub fn specials(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let mut rest = pattern.chars();
    std::iter::from_fn(move || {
        loop {
            let at = pattern.len() - rest.as_str().len();
            let letter = rest.next()?;
            if letter == '\\' {
                rest.next();
            } else if letter == '['
                && let Some((_, after)) = class(rest.as_str())
            {
                rest = after.chars();
            } else {
                return Some((at, letter));
            }
        }
    })
}

/// Splits what follows a `[` into the class's members and the rest of the pattern.
fn class(text: &str) -> Option<(&str, &str)> {
    // The first member is taken as it is, so `[]]` holds a bracket.
    let mut after_first = text.strip_prefix(['!', '^']).unwrap_or(text).chars();
    after_first.next()?;
    let (_, rest) = after_first.as_str().split_once(']')?;
    let members = &text[..text.len() - rest.len() - 1];
    if members.contains('/') { None } else { Some((members, rest)) }
}

fn in_class(members: &str, letter: char) -> bool {
    match members.strip_prefix(['!', '^']) {
        Some(excluded) => !is_listed(excluded, letter),
        None => is_listed(members, letter),
    }
}

/// Whether `letter` is one of `members`, or in a range such as `a-z` among them.
fn is_listed(members: &str, letter: char) -> bool {
    let mut rest = members.chars();
    while let Some(low) = rest.next() {
        let mut high = low;
        let mut ahead = rest.clone();
        if ahead.next() == Some('-')
            && let Some(end) = ahead.next()
        {
            high = end;
            rest = ahead;
        }
        if (low..=high).contains(&letter) {
            return true;
        }
    }
    false
}

/// Whether one component matches a pattern of `*`, `?`, classes and escapes.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    with_stars(pattern, name, after_letter)
}

/// The rest of `pattern`, if it starts with something that stands for `letter`.
fn after_letter(pattern: &str, letter: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let matched = match rest.next()? {
        '?' => true,
        '\\' => rest.next() == Some(letter),
        '[' => match class(rest.as_str()) {
            Some((members, after)) => {
                rest = after.chars();
                in_class(members, letter)
            }
            None => letter == '[',
        },
        literal => literal == letter,
    };
    if matched { Some(rest.as_str()) } else { None }
}

/// Whether `text` matches a pattern in which only `*` is special.
pub fn text_matches(pattern: &str, text: &str) -> bool {
    with_stars(pattern, text, |pattern, letter| pattern.strip_prefix(letter))
}

/// Matches a pattern with `*` in it. `step` takes one other character off the pattern.
///
/// On a mismatch, the last `*` takes one more character. An earlier one never needs to.
fn with_stars<'p>(
    mut pattern: &'p str,
    mut text: &str,
    step: impl Fn(&'p str, char) -> Option<&'p str>,
) -> bool {
    // The pattern after the last star, and the text after what that star has taken.
    let mut last_star = None;
    loop {
        if let Some(after_star) = pattern.strip_prefix('*') {
            if after_star.is_empty() {
                return true;
            }
            pattern = after_star;
            last_star = Some((after_star, text.chars()));
            continue;
        }
        let Some(letter) = text.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = step(pattern, letter) {
            pattern = rest;
            text = &text[letter.len_utf8()..];
            continue;
        }
        let Some((after_star, untaken)) = &mut last_star else { return false };
        untaken.next();
        pattern = after_star;
        text = untaken.as_str();
    }
}

/// Whether a path's components match a pattern's, where `**` stands for any number of them.
///
/// It works as [`with_stars`] does, with components for characters.
pub fn path_matches(mut parts: &[&str], mut names: &[&str], matches: impl Fn(&str, &str) -> bool) -> bool {
    let mut last_stars: Option<(&[&str], &[&str])> = None;
    loop {
        if let ["**", after_stars @ ..] = parts {
            parts = after_stars;
            last_stars = Some((after_stars, names));
            continue;
        }
        let [name, below @ ..] = names else { return parts.is_empty() };
        if let [part, rest @ ..] = parts
            && matches(part, name)
        {
            parts = rest;
            names = below;
            continue;
        }
        let Some((after_stars, [_, untaken @ ..])) = last_stars else { return false };
        parts = after_stars;
        names = untaken;
        last_stars = Some((after_stars, untaken));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        let names: Vec<_> = path.split('/').collect();
        let one =
            |plain: &Cow<str>| path_matches(&plain.split('/').collect::<Vec<_>>(), &names, name_matches);
        alternatives(pattern).unwrap().iter().any(one)
    }

    #[test]
    fn agrees_with_globset() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["a", "b", ".", "a*", "*b", "?", "[ab]", "[a-c]", "{a,b}", "{ab,b/a,{c,.}}", "\\["];
        let mut agreed = [0, 0];
        for _ in 0..1500 {
            let mut part = |last: bool| match random.u8(..6) {
                0 if !last => "**".to_owned(),
                1 => "*".to_owned(),
                _ => (0..random.usize(1..3))
                    .map(|_| random.choice(pieces).unwrap())
                    .collect::<String>()
                    .replace("**", "*"),
            };
            let parts = [part(false), part(false), part(true)];
            let pattern = parts[random.usize(..3)..].join("/");
            let glob = globset::GlobBuilder::new(&pattern)
                .literal_separator(true)
                .build()
                .unwrap()
                .compile_matcher();
            for _ in 0..40 {
                let names = ["a", "b", "ab", "ba", "c", ".a", "[", "aab"];
                let path = (0..random.usize(1..5))
                    .map(|_| random.choice(names).unwrap())
                    .collect::<Vec<_>>()
                    .join("/");
                let expected = glob.is_match(&path);
                assert_eq!(matches(&pattern, &path), expected, "{pattern} on {path}");
                agreed[usize::from(expected)] += 1;
            }
        }
        assert!(agreed[0] > 1000 && agreed[1] > 1000, "{agreed:?}");
    }

    #[test]
    fn stars_that_share_a_component_cross_folders() {
        assert!(matches("src/**.py", "src/a.py") && matches("src/**.py", "src/a/b/c.py"));
        assert!(!matches("src/**.py", "lib/a.py"));
    }

    #[test]
    fn classes_negate_and_take_any_character() {
        assert!(
            matches("[!a]?", "é日") && !matches("[!a]", "a") && matches("[]]", "]") && matches("[*]", "*")
        );
    }

    #[test]
    fn many_stars_and_braces_do_not_explode() {
        assert!(!name_matches(&format!("{}b", "*a".repeat(200)), &"a".repeat(4000)));
        assert!(alternatives(&"{a,b}".repeat(40)).is_none());
    }
}
