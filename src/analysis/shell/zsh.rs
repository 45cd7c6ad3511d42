//! Recognises the expansions that only zsh has. What they stand for is unknown.

use super::expand::{Piece, joined};
use super::syntax::Part;

/// The letters that make `$name:h` and its kin edit the value.
const MODIFIERS: &str = "aAcefFghlpPqQrstuwWx&";

/// Whether the parts of a word start with `$name[1]`, `$name:h`, `$=name` or one of their kin.
pub fn is_own_expansion(parts: &[Part]) -> bool {
    match parts {
        [Part::Variable { rest, .. }, Part::Text { text, .. }, ..] if rest.is_empty() => {
            let modifier = text.strip_prefix(':').and_then(|later| later.chars().next());
            text.starts_with('[') || modifier.is_some_and(|letter| MODIFIERS.contains(letter))
        }
        [Part::Text { text, .. }, ..] => text.split('$').skip(1).any(|later| {
            let name = later.trim_start_matches(['=', '~', '^', '+']);
            name.len() < later.len() && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        }),
        _ => false,
    }
}

/// Whether the word is `=name`, the path of a program, or has a range such as `{1..$n}`.
pub fn expands_further(pieces: &[Piece]) -> bool {
    let names_program = matches!(pieces, [Piece::Bare('='), Piece::Bare(next), ..] if next.is_alphabetic());
    let in_braces = pieces.iter().skip_while(|piece| **piece != Piece::Bare('{'));
    let range: Vec<Piece> = in_braces.take_while(|piece| **piece != Piece::Bare('}')).copied().collect();
    let is_computed = range.iter().any(|piece| !matches!(piece, Piece::Bare(_)));
    names_program || (is_computed && joined(&range).contains(".."))
}
