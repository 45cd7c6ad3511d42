//! awk, whose programs can read, write and run things besides their input.

use super::super::options::among;
use super::super::state::State;
use super::super::{ANY, Shell};
use super::sed::{InPlace, after_pattern, after_text};
use super::{Invocation, Output};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    Name(&'a str),
    /// A string, without its quotes.
    Text(&'a str),
    Pattern,
    Sign(&'a str),
}

pub fn awk(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    for program in options.values("script -e --source") {
        match tokens(program) {
            Some(tokens) if !program.contains(ANY) => follow(shell, &tokens, state),
            _ => shell.lost(),
        }
    }
    let files: Vec<_> = options.operands.iter().copied().filter(|word| !is_assignment(word)).collect();
    let libraries: Vec<_> = options.values("-i --include").collect();
    if libraries.iter().any(|name| *name != "inplace")
        || call.arguments.iter().any(|word| word.contains("inplace::"))
    {
        shell.lost();
    }
    if libraries.contains(&"inplace") {
        InPlace { program: call.name, backup: None, follows_links: false }.rewrite(shell, &files, state);
    } else {
        files.iter().for_each(|file| shell.read(file, state));
    }
    None
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn is_assignment(operand: &str) -> bool {
    operand.split_once('=').is_some_and(|(name, _)| !name.is_empty() && name.chars().all(is_name_letter))
}

/// The program's tokens, unless a string or a pattern never ends.
fn tokens(program: &str) -> Option<Vec<Token<'_>>> {
    let mut found = Vec::new();
    let mut rest = program;
    while let Some(first) = rest.chars().next() {
        // After a value, a slash divides.
        let divides = match found.last() {
            Some(Token::Name(name)) => !among("print printf return", name),
            Some(Token::Sign(sign)) => among(") ] ++ --", sign),
            other => other.is_some(),
        };
        let (token, later) = match first {
            ' ' | '\t' => (None, &rest[1..]),
            '\\' if rest.starts_with("\\\n") => (None, &rest[2..]),
            '#' => (None, rest.trim_start_matches(|letter| letter != '\n')),
            '"' => {
                let later = after_text(&rest[1..], '"')?;
                (Some(Token::Text(&rest[1..rest.len() - later.len() - 1])), later)
            }
            '/' if !divides => (Some(Token::Pattern), after_pattern(&rest[1..], '/')?),
            _ if is_name_letter(first) => {
                let later = rest.trim_start_matches(is_name_letter);
                (Some(Token::Name(&rest[..rest.len() - later.len()])), later)
            }
            _ => {
                let is_pair = rest.get(..2).is_some_and(|pair| among("|| && >> >= <= ++ --", pair));
                let (sign, later) = rest.split_at(if is_pair { 2 } else { first.len_utf8() });
                (Some(Token::Sign(sign)), later)
            }
        };
        found.extend(token);
        rest = later;
    }
    Some(found)
}

fn follow(shell: &mut Shell, tokens: &[Token], state: &State) {
    // The brackets that are open within the `print` in hand. Inside them, `>` compares.
    let mut printing: Option<usize> = None;
    let mut gets_line = false;
    for (at, token) in tokens.iter().enumerate() {
        let continues = at > 0 && matches!(tokens[at - 1], Token::Sign("," | "&&" | "||" | "?" | ":"));
        match (*token, printing) {
            (Token::Name("system" | "ARGV" | "SYMTAB") | Token::Sign("|" | "@"), _) => shell.lost(),
            (Token::Name("print" | "printf"), _) => printing = Some(0),
            (Token::Name("getline"), _) => gets_line = true,
            (Token::Sign("("), Some(open)) => printing = Some(open + 1),
            (Token::Sign(")"), Some(open)) => printing = open.checked_sub(1),
            (Token::Sign(">" | ">>"), Some(0)) => match literal(&tokens[at + 1..]) {
                Some(file) => shell.write(file, state),
                None => shell.lost(),
            },
            (Token::Sign("<"), _) if gets_line => match literal(&tokens[at + 1..]) {
                Some(file) => shell.read(file, state),
                None => shell.lost_read(),
            },
            (Token::Sign("\n"), _) if continues => {}
            (Token::Sign(";" | "}" | "\n"), _) => {
                printing = None;
                gets_line = false;
            }
            _ => {}
        }
    }
}

/// The file that a redirect names, if it is one plain string.
fn literal<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    match tokens {
        [Token::Text(file), Token::Sign(";" | "}" | ")" | "\n"), ..] if !file.contains('\\') => Some(file),
        _ => None,
    }
}
