//! Cuts Python or JavaScript into names, strings and signs. Comments are dropped.

use super::super::super::is_known;
use super::super::sed::after_pattern;
use super::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A string that means just what it spells, without its quotes.
    Text(&'a str),
    /// A string with an escape or a substitution in it, or a regular expression.
    Computed,
    Sign(char),
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '$'
}

/// The tokens, as far as the first string that never ends.
pub fn tokens(code: &str, language: Language) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut rest = code;
    while let Some((token, later)) = first_token(rest, found.last(), language) {
        found.extend(token);
        rest = later;
    }
    found
}

fn first_token<'a>(
    code: &'a str,
    previous: Option<&Token>,
    language: Language,
) -> Option<(Option<Token<'a>>, &'a str)> {
    let first = code.chars().next()?;
    let after_name = code.trim_start_matches(is_name_letter);
    let name = &code[..code.len() - after_name.len()];
    let is_python = language == Language::Python;
    let is_prefix = is_python && name.len() <= 2 && name.chars().all(|letter| "rbfuRBFU".contains(letter));
    let comment = if is_python { "#" } else { "//" };
    // After a value, a slash divides.
    let wants_value =
        matches!(previous, None | Some(Token::Sign('(' | ',' | '=' | ':' | '[' | '!' | '&' | '|')));
    Some(match first {
        ' ' | '\t' | '\r' => (None, &code[1..]),
        _ if code.starts_with(comment) => (None, code.trim_start_matches(|letter| letter != '\n')),
        '/' if !is_python && code.starts_with("/*") => (None, code.split_once("*/")?.1),
        '/' if !is_python && wants_value => (Some(Token::Computed), after_pattern(&code[1..], '/')?),
        '\'' | '"' | '`' => string(code, "", language)?,
        _ if is_prefix && after_name.starts_with(['\'', '"']) => string(after_name, name, language)?,
        _ if !name.is_empty() => (Some(Token::Name(name)), after_name),
        _ => (Some(Token::Sign(first)), &code[first.len_utf8()..]),
    })
}

/// Reads the string that `code` starts with, which has Python's `prefix` before it.
fn string<'a>(code: &'a str, prefix: &str, language: Language) -> Option<(Option<Token<'a>>, &'a str)> {
    let is_long = language == Language::Python && (code.starts_with("'''") || code.starts_with("\"\"\""));
    let (quote, inside) = code.split_at(if is_long { 3 } else { 1 });
    let mut letters = inside.char_indices();
    let end = loop {
        match letters.next()? {
            (_, '\\') => drop(letters.next()),
            (at, _) if inside[at..].starts_with(quote) => break at,
            _ => {}
        }
    };
    let text = &inside[..end];
    let substitutes =
        (prefix.contains(['f', 'F']) && text.contains('{')) || (quote == "`" && text.contains("${"));
    let is_plain = !substitutes && !text.contains('\\') && is_known(text);
    Some((Some(if is_plain { Token::Text(text) } else { Token::Computed }), &inside[end + quote.len()..]))
}
