//! Wildcard matching that compiles nothing, because building a regex would cost the hook more
//! than all else that it does. Time is at most the pattern's length times the text's.

use std::borrow::Cow;

use crate::limits::PATTERN_ALTERNATIVES;

/// The brace-free patterns that `pattern` stands for, or `None` if there are too many.
///
/// A `**` that shares its component (`src/**.py`) crosses folders too, so it is spelt out here.
pub fn alternatives(pattern: &str) -> Option<Vec<Cow<'_, str>>> {
    let (mut done, mut pending) = (Vec::new(), vec![Cow::Borrowed(pattern)]);
    while let Some(next) = pending.pop() {
        match first_braces(&next).or_else(|| first_shared_stars(&next)) {
            Some((head, options, tail)) => {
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

type Split<'a> = (&'a str, Vec<&'a str>, &'a str);

fn first_braces(pattern: &str) -> Option<Split<'_>> {
    let (mut depth, mut open, mut from, mut options) = (0, 0, 0, Vec::new());
    for (at, c) in specials(pattern) {
        match (c, depth) {
            ('{', 0) => (depth, open, from) = (1, at, at + 1),
            ('{', _) => depth += 1,
            (',' | '}', 1) => {
                options.push(&pattern[from..at]);
                from = at + 1;
                if c == '}' {
                    return Some((&pattern[..open], options, &pattern[from..]));
                }
            }
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

fn first_shared_stars(pattern: &str) -> Option<Split<'_>> {
    specials(pattern).filter(|(at, _)| pattern[*at..].starts_with("**")).find_map(|(at, _)| {
        let (head, tail) = (&pattern[..at], &pattern[at + 2..]);
        let alone = (head.is_empty() || head.ends_with('/')) && (tail.is_empty() || tail.starts_with('/'));
        (!alone).then(|| (head, vec!["*", "*/**/*"], tail.trim_start_matches('*')))
    })
}

/// The characters that are neither escaped nor inside a class. An unclosed `[` is among them.
pub fn specials(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, c) = (at, pattern[at..].chars().next()?);
            at += c.len_utf8();
            match (c, &pattern[at..]) {
                ('\\', rest) => at += rest.chars().next().map_or(0, char::len_utf8),
                ('[', rest) => match class(rest) {
                    Some((_, after)) => at = pattern.len() - after.len(),
                    None => return Some((start, c)),
                },
                _ => return Some((start, c)),
            }
        }
    })
}

/// Splits what follows a `[` into the class's members and the rest of the pattern.
fn class(text: &str) -> Option<(&str, &str)> {
    let first = usize::from(text.starts_with(['!', '^']));
    let from = first + text[first..].chars().next()?.len_utf8();
    let end = from + text[from..].find(']')?;
    (!text[..end].contains('/')).then(|| (&text[..end], &text[end + 1..]))
}

fn in_class(members: &str, c: char) -> bool {
    let listed = members.strip_prefix(['!', '^']);
    let mut chars = listed.unwrap_or(members).chars();
    while let Some(low) = chars.next() {
        let mut ahead = chars.clone();
        let high = match (ahead.next(), ahead.next()) {
            (Some('-'), Some(high)) => {
                chars = ahead;
                high
            }
            _ => low,
        };
        if (low..=high).contains(&c) {
            return listed.is_none();
        }
    }
    listed.is_some()
}

/// Whether one component matches a pattern of `*`, `?`, classes and escapes.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    stars(pattern, name, |pattern, c| {
        let mut rest = pattern.chars();
        let matched = match (rest.next()?, rest.as_str()) {
            ('?', _) => true,
            ('\\', _) => rest.next() == Some(c),
            ('[', after) => match class(after) {
                Some((members, after)) => return in_class(members, c).then_some(after),
                None => c == '[',
            },
            (literal, _) => literal == c,
        };
        matched.then_some(rest.as_str())
    })
}

/// Whether `text` matches a pattern in which only `*` is special.
pub fn text_matches(pattern: &str, text: &str) -> bool {
    stars(pattern, text, |pattern, c| pattern.strip_prefix(c))
}

/// Matches `*` by retrying from the last one only. `step` takes one character off the pattern.
fn stars<'p>(mut pattern: &'p str, mut text: &str, step: impl Fn(&'p str, char) -> Option<&'p str>) -> bool {
    let mut retry = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            if rest.is_empty() {
                return true;
            }
            (pattern, retry) = (rest, Some((rest, text.chars())));
            continue;
        }
        let Some(c) = text.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = step(pattern, c) {
            (pattern, text) = (rest, &text[c.len_utf8()..]);
        } else if let Some((rest, skipped)) = &mut retry {
            skipped.next();
            (pattern, text) = (rest, skipped.as_str());
        } else {
            return false;
        }
    }
}

/// Whether a path's components match a pattern's, where `**` stands for any number of them.
pub fn path_matches(mut parts: &[&str], mut names: &[&str], matches: impl Fn(&str, &str) -> bool) -> bool {
    let mut retry: Option<(&[&str], &[&str])> = None;
    loop {
        match (parts, names, retry) {
            (["**", rest @ ..], ..) => (parts, retry) = (rest, Some((rest, names))),
            (_, [], _) => return parts.is_empty(),
            ([part, rest @ ..], [name, below @ ..], _) if matches(part, name) => {
                (parts, names) = (rest, below)
            }
            (.., Some((rest, [_, below @ ..]))) => (parts, names, retry) = (rest, below, Some((rest, below))),
            _ => return false,
        }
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
