//! Cuts shell text into words and operators. It needs no grammar, so it works on any text.

use super::scan::extent;

/// Longest first, so that the first which fits is the right one.
const REDIRECTS: &str =
    "&>>! &>>| >>&! >>&| <<< <<- &>> &>! &>| >>& >&! >&| >>! >>| &> >> >& >| >! << <& <> > <";
const OPERATORS: &str = ";;& ;; ;& && || |& &! &| ; & | ( ) \n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// What ends a command: `;`, `&&`, a bracket, a newline.
    Operator,
    /// `>`, `<<` and their kin, without the descriptor before them.
    Redirect,
    /// The lines of a heredoc, without the one that ends it.
    Body,
    /// Blanks, comments, and the line that ends a heredoc.
    Filler,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

/// The tokens, which together spell the whole text.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut found: Vec<Token> = Vec::new();
    let mut delimiters = Vec::new();
    let mut wants_delimiter = false;
    let mut rest = text;
    while !rest.is_empty() {
        let (kind, length) = first_token(rest);
        let (token, later) = rest.split_at(rest.ceil_char_boundary(length));
        found.push(Token { kind, text: token });
        rest = later;
        if kind == Kind::Word && wants_delimiter {
            delimiters.push(token.replace(['\'', '"', '\\'], ""));
        }
        if kind != Kind::Filler {
            wants_delimiter = matches!(token, "<<" | "<<-");
        }
        if token == "\n" {
            for delimiter in delimiters.drain(..) {
                let (body, end, later) = heredoc(rest, &delimiter);
                found.push(Token { kind: Kind::Body, text: body });
                found.push(Token { kind: Kind::Filler, text: end });
                rest = later;
            }
        }
    }
    found
}

/// A heredoc's body, the line that ends it, and what follows.
fn heredoc<'a>(text: &'a str, delimiter: &str) -> (&'a str, &'a str, &'a str) {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if line.trim_start_matches('\t').trim_end_matches('\n') == delimiter {
            return (&text[..start], line, &text[start + line.len()..]);
        }
        start += line.len();
    }
    (text, "", "")
}

fn first_token(text: &str) -> (Kind, usize) {
    let fitting = |list: &str| list.split(' ').find(|one| text.starts_with(one)).map(str::len);
    match text.as_bytes() {
        [b' ' | b'\t', ..] => (Kind::Filler, text.len() - text.trim_start_matches([' ', '\t']).len()),
        [b'\\', b'\n', ..] => (Kind::Filler, 2),
        [b'#', ..] => (Kind::Filler, text.find('\n').unwrap_or(text.len())),
        [b'<' | b'>', b'(', ..] => (Kind::Word, word_length(text)),
        [b'(', b'(', ..] => (Kind::Word, extent(text).unwrap_or(text.len())),
        [b'<' | b'>', ..] | [b'&', b'>', ..] => (Kind::Redirect, fitting(REDIRECTS).unwrap_or(1)),
        [b';' | b'&' | b'|' | b'(' | b')' | b'\n', ..] => (Kind::Operator, fitting(OPERATORS).unwrap_or(1)),
        _ => (Kind::Word, word_length(text)),
    }
}

/// A quote or a bracket that never closes takes in all the rest.
fn word_length(text: &str) -> usize {
    let mut at = 0;
    while at < text.len() {
        at += match &text.as_bytes()[at..] {
            [b'\\', ..] => 2,
            [b'(', b')', ..] => break,
            [b'"' | b'\'' | b'`' | b'(', ..] | [b'$', b'(' | b'{' | b'\'', ..] | [b'<' | b'>', b'(', ..] => {
                extent(&text[at..]).unwrap_or(text.len())
            }
            [b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b')' | b'<' | b'>', ..] => break,
            _ => 1,
        };
    }
    at.min(text.len())
}
