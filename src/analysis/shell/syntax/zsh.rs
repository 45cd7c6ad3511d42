//! Respells zsh's own operators as bash's, which the parser knows.

use super::tokens::{Kind, Token, tokens};

/// A pattern whose matches are unknown.
const UNKNOWN_PATTERN: &str = "@(number)";

pub fn as_bash(text: &str) -> String {
    let tokens = tokens(text);
    let mut rest = &tokens[..];
    let mut respelt = String::with_capacity(text.len());
    while let Some((token, later)) = rest.split_first() {
        rest = later;
        match (token.kind, token.text) {
            (Kind::Redirect, ">!") => respelt.push_str(">|"),
            (Kind::Redirect, ">>!" | ">>|") => respelt.push_str(">>"),
            (Kind::Redirect, "&>!" | "&>|" | ">&!" | ">&|") => respelt.push_str("&>"),
            (Kind::Redirect, "&>>!" | "&>>|" | ">>&" | ">>&!" | ">>&|") => respelt.push_str("&>>"),
            (Kind::Redirect, "<") if is_number_range(later) => {
                respelt.push_str(UNKNOWN_PATTERN);
                rest = &later[2..];
            }
            (Kind::Operator, "&!" | "&|") => respelt.push('&'),
            // Like `<(…)`, but through a temporary file.
            (Kind::Word, word) if word.starts_with("=(") => respelt.extend(["<", &word[1..]]),
            (_, text) => respelt.push_str(text),
        }
    }
    respelt
}

/// Whether the tokens after a `<` make it the pattern `<1-9>`.
fn is_number_range(tokens: &[Token]) -> bool {
    let [range, end, ..] = tokens else { return false };
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    end.text == ">" && range.text.split_once('-').is_some_and(|(from, to)| is_number(from) && is_number(to))
}
