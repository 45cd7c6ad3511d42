//! Brace expansion, file name patterns, and patterns in `${name%…}`.

use super::expand::{Piece, joined};
use super::state::State;
use super::{ANY, Shell, is_known};
use crate::analysis::tree::WALKED;
use crate::contract::name_matches;

/// Words that one word's braces may stand for. More are unknown.
pub const ALTERNATIVES: usize = 256;
/// Characters in a word with braces, or in a value that a pattern edits.
const LENGTH: usize = 1024;

/// The words that braces stand for, unless they are more than `most`.
pub fn braces(pieces: &[Piece], most: usize) -> Option<Vec<Vec<Piece>>> {
    let (mut open, mut done, mut work) = (vec![pieces.to_vec()], Vec::new(), 0);
    while let Some(word) = open.pop() {
        let mut starts = (0..word.len()).filter(|at| word[*at] == Piece::Bare('{')).peekable();
        work += word.len() * starts.clone().count();
        if starts.peek().is_some()
            && (word.len() > LENGTH || work > most * 100 || open.len() + done.len() > most)
        {
            return None;
        }
        match starts.find_map(|start| Some((start, choices(&word[start + 1..])?))) {
            Some((start, (length, choices))) => {
                let rest = &word[start + length + 2..];
                open.extend(choices.iter().rev().map(|choice| [&word[..start], choice, rest].concat()));
            }
            None => done.push(word),
        }
    }
    Some(done).filter(|done| done.len() <= most)
}

/// For what follows a `{`: the length up to its `}`, and the choices, if it expands.
fn choices(pieces: &[Piece]) -> Option<(usize, Vec<Vec<Piece>>)> {
    let (mut depth, mut choices) = (0, vec![Vec::new()]);
    for (at, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Bare('}') if depth == 0 && choices.len() > 1 => return Some((at, choices)),
            Piece::Bare('}') if depth == 0 => {
                let written = pieces[..at].iter().all(|piece| matches!(piece, Piece::Bare(_)));
                let items = sequence(&joined(&pieces[..at])).filter(|_| written)?;
                return Some((
                    at,
                    items.iter().map(|item| item.chars().map(Piece::Bare).collect()).collect(),
                ));
            }
            Piece::Bare(',') if depth == 0 => choices.push(Vec::new()),
            _ => {
                depth += i32::from(*piece == Piece::Bare('{')) - i32::from(*piece == Piece::Bare('}'));
                choices.last_mut()?.push(*piece);
            }
        }
    }
    None
}

/// `1..3` or `a..c`. A long or stepped range is one unknown name.
fn sequence(range: &str) -> Option<Vec<String>> {
    let (from, to) = range.split_once("..")?;
    let span = |a: i64, b: i64| (0..=a.abs_diff(b) as i64).map(move |step| a + step * (b - a).signum());
    match (from.parse::<i32>(), to.parse::<i32>(), from.as_bytes(), to.as_bytes()) {
        (Ok(a), Ok(b), ..) if (a.abs_diff(b) as usize) < ALTERNATIVES => {
            let padded = [from, to].iter().any(|end| end.len() > 1 && end.starts_with('0'));
            let width = if padded { from.len().max(to.len()) } else { 0 };
            Some(span(a.into(), b.into()).map(|number| format!("{number:0width$}")).collect())
        }
        (.., [a], [b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
            Some(span((*a).into(), (*b).into()).map(|code| char::from(code as u8).into()).collect())
        }
        (Ok(_), ..) if to.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
            Some(vec![super::NAME.into()])
        }
        _ if to.contains("..") && from.len() == 1 => Some(vec![super::NAME.into()]),
        _ => None,
    }
}

/// Like `fnmatch`, where a `*` also crosses `/`.
pub fn text_matches(pattern: &str, text: &str) -> bool {
    name_matches(&pattern.replace('/', "\u{1}"), &text.replace('/', "\u{1}"))
}

/// `${value#pattern}` and its kin.
pub fn edit(value: &str, operator: &str, operand: &str) -> Option<String> {
    let cuts: Vec<_> = (0..=value.len()).filter(|at| value.is_char_boundary(*at)).collect();
    let prefix = |at: &&usize| text_matches(operand, &value[..**at]);
    let suffix = |at: &&usize| text_matches(operand, &value[**at..]);
    let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
    Some(match operator {
        _ if value.len() > LENGTH / 4 || operand.len() > 32 => return None,
        "#" => cuts.iter().find(prefix).map_or(value, |at| &value[*at..]).into(),
        "##" => cuts.iter().rfind(prefix).map_or(value, |at| &value[*at..]).into(),
        "%" => cuts.iter().rfind(suffix).map_or(value, |at| &value[..*at]).into(),
        "%%" => cuts.iter().find(suffix).map_or(value, |at| &value[..*at]).into(),
        _ if old.is_empty() || old.contains(['*', '?', '[', '#', '%']) || new.contains('&') => return None,
        "/" => value.replacen(old, new, 1),
        "//" => value.replace(old, new),
        _ => return None,
    })
}

fn is_special(piece: &Piece) -> bool {
    matches!(piece, Piece::Bare('*' | '?' | '[') | Piece::Loose('*' | '?' | '['))
}

impl Shell<'_> {
    /// The paths that a field matches, or the field itself.
    pub fn matching(&mut self, field: &[Piece], state: &State) -> Vec<String> {
        let text = joined(field);
        let extended = field
            .windows(2)
            .any(|pair| matches!(pair, [Piece::Bare('*' | '?' | '+' | '@' | '!'), Piece::Bare('(')]));
        if (!extended && !field.iter().any(is_special)) || !is_known(&text) || text == "[" {
            return vec![text];
        }
        if extended
            || state.odd_globs
            || text.contains("[:")
            || (state.cwd.is_none() && !text.starts_with('/'))
        {
            return vec![format!("./{ANY}")];
        }
        let (mut found, mut looked_at) = (vec![String::new()], 0);
        let components: Vec<_> = field.split(|piece| piece.letter() == Some('/')).collect();
        for (index, component) in components.iter().enumerate() {
            let slash = if index + 1 < components.len() { "/" } else { "" };
            if !component.iter().any(is_special) {
                found.iter_mut().for_each(|path| path.extend([&joined(component), slash]));
                continue;
            }
            let pattern: String = component.iter().map(escaped).collect();
            let shown = |name: &String| !name.starts_with('.') || pattern.starts_with('.');
            let mut next = Vec::new();
            for folder in &found {
                let names = self.names_in(folder, state);
                looked_at += 1 + names.len();
                if looked_at > WALKED {
                    return vec![format!("./{ANY}")];
                }
                let fitting = names.into_iter().filter(|name| shown(name) && name_matches(&pattern, name));
                next.extend(fitting.map(|name| format!("{folder}{name}{slash}")));
            }
            found = next;
        }
        if components.last().is_some_and(|last| !last.iter().any(is_special)) {
            found.retain(|path| {
                if path.ends_with('/') { self.is_folder(path, state) } else { self.exists(path, state) }
            });
        }
        found.sort();
        if found.is_empty() { vec![text] } else { found }
    }
}

fn escaped(piece: &Piece) -> String {
    match piece {
        Piece::Quoted(letter @ ('*' | '?' | '[' | '\\')) => format!("\\{letter}"),
        piece => piece.letter().into_iter().collect(),
    }
}
