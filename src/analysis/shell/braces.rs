//! Brace expansion: `{a,b}` and `{1..3}`.

use super::NAME;
use super::expand::{Piece, joined};

/// Words that one word's braces may stand for. More are unknown.
pub const ALTERNATIVES: usize = 256;
/// Characters in a word with braces.
const LENGTH: usize = 1024;
/// Characters that may be looked at for each word that is allowed.
const WORK_PER_WORD: usize = 100;

/// The words that braces stand for, unless they are more than `most`.
pub fn expand(pieces: &[Piece], most: usize) -> Option<Vec<Vec<Piece>>> {
    let mut open = vec![pieces.to_vec()];
    let mut done = Vec::new();
    let mut work = 0;
    while let Some(word) = open.pop() {
        let starts: Vec<usize> = (0..word.len()).filter(|at| word[*at] == Piece::Bare('{')).collect();
        work += word.len() * starts.len();
        let is_too_much =
            word.len() > LENGTH || work > most * WORK_PER_WORD || open.len() + done.len() > most;
        if !starts.is_empty() && is_too_much {
            return None;
        }
        let Some(group) = starts.into_iter().find_map(|start| Group::at(&word, start)) else {
            done.push(word);
            continue;
        };
        for choice in group.choices.iter().rev() {
            open.push([&word[..group.start], choice, &word[group.end + 1..]].concat());
        }
    }
    (done.len() <= most).then_some(done)
}

/// A pair of braces that expands.
struct Group {
    /// The places of the braces in the word.
    start: usize,
    end: usize,
    choices: Vec<Vec<Piece>>,
}

impl Group {
    fn at(word: &[Piece], start: usize) -> Option<Self> {
        let mut depth = 0;
        let mut choices = vec![Vec::new()];
        for (at, piece) in word.iter().enumerate().skip(start + 1) {
            match (piece, depth) {
                (Piece::Bare('}'), 0) => {
                    let choices = if let [only] = &choices[..] { sequence(only)? } else { choices };
                    return Some(Self { start, end: at, choices });
                }
                (Piece::Bare(','), 0) => {
                    choices.push(Vec::new());
                    continue;
                }
                (Piece::Bare('{'), _) => depth += 1,
                (Piece::Bare('}'), _) => depth -= 1,
                _ => {}
            }
            choices.last_mut()?.push(*piece);
        }
        None
    }
}

fn sequence(range: &[Piece]) -> Option<Vec<Vec<Piece>>> {
    if !range.iter().all(|piece| matches!(piece, Piece::Bare(_))) {
        return None;
    }
    let range = joined(range);
    let (from, to) = range.split_once("..")?;
    Some(items(from, to)?.iter().map(|item| item.chars().map(Piece::Bare).collect()).collect())
}

/// The items of `1..3` or `a..c`. A long or stepped range is one unknown name.
fn items(from: &str, to: &str) -> Option<Vec<String>> {
    if let Ok(first) = from.parse::<i32>()
        && let Ok(last) = to.parse::<i32>()
        && (first.abs_diff(last) as usize) < ALTERNATIVES
    {
        let is_padded = [from, to].iter().any(|end| end.len() > 1 && end.starts_with('0'));
        let width = if is_padded { from.len().max(to.len()) } else { 0 };
        return Some(span(first, last).map(|number| format!("{number:0width$}")).collect());
    }
    if let ([first], [last]) = (from.as_bytes(), to.as_bytes())
        && first.is_ascii_alphabetic()
        && last.is_ascii_alphabetic()
    {
        return Some(
            span((*first).into(), (*last).into()).map(|code| char::from(code as u8).into()).collect(),
        );
    }
    let is_numeric = from.parse::<i64>().is_ok() && to.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let is_stepped = from.len() == 1 && to.contains("..");
    (is_numeric || is_stepped).then(|| vec![NAME.into()])
}

/// The numbers from `first` to `last`, upwards or downwards.
fn span(first: i32, last: i32) -> impl Iterator<Item = i32> {
    let step = if first <= last { 1 } else { -1 };
    (0..=first.abs_diff(last) as i32).map(move |count| first + count * step)
}
