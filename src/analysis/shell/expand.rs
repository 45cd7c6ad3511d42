//! Turns words into arguments: variables, substitutions, braces, `~`, splitting and patterns.

use super::state::{State, merge};
use super::syntax::{Part, Word};
use super::{ANY, CALL_DEPTH, Io, NAME, Shell, braces, zsh};

/// Bytes in a variable or an expanded word. A longer value is unknown.
const VALUE_BYTES: usize = 64 << 10;
/// Words that one word's braces may stand for, once half of the steps are spent.
const FEW_ALTERNATIVES: usize = 8;
const BLANKS: [char; 3] = [' ', '\t', '\n'];

/// A character of an expanded word, with what may still be made of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Written bare: it can be a brace, a `~` or a pattern.
    Bare(char),
    /// From an unquoted expansion: it can split the word, or be a pattern.
    Loose(char),
    Quoted(char),
    /// Quotes with nothing in them, which still make an argument.
    Empty,
    /// Between two items of `"$@"`.
    Gap,
}

impl Piece {
    pub fn letter(self) -> Option<char> {
        match self {
            Self::Bare(letter) | Self::Loose(letter) | Self::Quoted(letter) => Some(letter),
            Self::Empty => None,
            Self::Gap => Some(' '),
        }
    }

    fn splits(&self) -> bool {
        matches!(self, Self::Gap) || matches!(self, Self::Loose(letter) if BLANKS.contains(letter))
    }
}

pub fn joined(pieces: &[Piece]) -> String {
    pieces.iter().filter_map(|piece| piece.letter()).collect()
}

/// What the shell goes on to do with the result of an expansion.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    /// Nothing: it stands in quotes.
    Quoted,
    /// bash splits it at blanks, and takes each field for a pattern.
    SplitAndMatched,
    /// zsh only splits what a command prints.
    Split,
    /// zsh leaves a variable whole, but an empty one makes no argument.
    Whole,
}

impl Treatment {
    fn of(part: &Part, state: &State) -> Self {
        match part {
            Part::Variable { quoted: false, .. } if state.is_zsh() => Self::Whole,
            Part::Command { quoted: false, .. } if state.is_zsh() => Self::Split,
            Part::Variable { quoted: false, .. } | Part::Command { quoted: false, .. } => {
                Self::SplitAndMatched
            }
            _ => Self::Quoted,
        }
    }

    fn piece(self, letter: char) -> Piece {
        match self {
            Self::SplitAndMatched => Piece::Loose(letter),
            Self::Split if BLANKS.contains(&letter) => Piece::Loose(letter),
            _ => Piece::Quoted(letter),
        }
    }

    /// Adds the items of one expansion to a word.
    fn append(self, items: &[String], pieces: &mut Vec<Piece>) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                pieces.push(Piece::Gap);
            }
            if pieces.len() + item.len() > VALUE_BYTES {
                pieces.push(Piece::Quoted(ANY));
            } else if item.is_empty() && self == Self::Quoted {
                pieces.push(Piece::Empty);
            } else {
                pieces.extend(item.chars().map(|letter| self.piece(letter)));
            }
        }
    }
}

impl Shell<'_> {
    /// The arguments that the words stand for.
    pub fn arguments(&mut self, words: &[Word], state: &mut State) -> Vec<String> {
        let mut arguments = Vec::with_capacity(words.len());
        for word in words {
            let is_special =
                |text: &str| text.contains(['{', '~', '*', '?', '[', '(', '$']) || text.starts_with('=');
            match &word.0[..] {
                [Part::Text { text, quoted }] if !is_special(text) || (*quoted && !state.is_zsh()) => {
                    arguments.push(text.clone());
                }
                _ => arguments.extend(self.fields(word, state)),
            }
        }
        self.spend(arguments.iter().map(|argument| 1 + argument.len() / 256).sum::<usize>() / 8);
        arguments
    }

    fn fields(&mut self, word: &Word, state: &mut State) -> Vec<String> {
        let pieces = self.pieces(word, state);
        let has_own_separators = state.variables.get("IFS").is_some_and(|ifs| !ifs.is_empty());
        let is_split = || {
            word.0.iter().any(|part| {
                matches!(Treatment::of(part, state), Treatment::Split | Treatment::SplitAndMatched)
            })
        };
        if (has_own_separators && is_split()) || (state.is_zsh() && zsh::expands_further(&pieces)) {
            return vec![ANY.into()];
        }
        let Some(alternatives) = self.alternatives(&pieces) else { return vec![ANY.into()] };
        let mut fields = Vec::new();
        for mut pieces in alternatives {
            self.tilde(&mut pieces, 0, state);
            // bash also expands it in a word that looks like an assignment, such as `of=~/a`.
            if let Some(start) = value_start(&pieces)
                && !state.is_zsh()
            {
                self.tilde(&mut pieces, start, state);
            }
            for field in pieces.split(Piece::splits).filter(|field| !field.is_empty()) {
                fields.extend(self.matching(field, state));
            }
        }
        fields
    }

    /// The words that braces stand for, unless there are too many.
    fn alternatives(&mut self, pieces: &[Piece]) -> Option<Vec<Vec<Piece>>> {
        if !self.can_afford(0) {
            return braces::expand(pieces, FEW_ALTERNATIVES);
        }
        let words = braces::expand(pieces, braces::ALTERNATIVES);
        self.steps += match &words {
            Some(words) => 3 * words.len().saturating_sub(1),
            None => braces::ALTERNATIVES / 4,
        };
        words
    }

    /// The one string that a word stands for in an assignment or a heredoc.
    pub fn value(&mut self, word: &Word, state: &mut State) -> String {
        if let [Part::Text { text, quoted: true }] = &word.0[..] {
            return text.clone();
        }
        let mut pieces = self.pieces(word, state);
        let start = value_start(&pieces).unwrap_or(0);
        self.tilde(&mut pieces, start, state);
        joined(&pieces)
    }

    /// Expands a `~` that stands at the place `at`.
    fn tilde(&self, pieces: &mut Vec<Piece>, at: usize, state: &State) {
        if pieces.get(at) == Some(&Piece::Bare('~')) {
            let is_own = matches!(pieces.get(at + 1), None | Some(Piece::Bare('/')));
            let home = if is_own { self.variable("HOME", state).concat() } else { ANY.into() };
            pieces.splice(at..=at, home.chars().map(Piece::Quoted));
        }
    }

    fn pieces(&mut self, word: &Word, state: &mut State) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for (index, part) in word.0.iter().enumerate() {
            if state.is_zsh() && zsh::is_own_expansion(&word.0[index..]) {
                pieces.push(Piece::Quoted(ANY));
            } else if let Part::Text { text, quoted: false } = part {
                pieces.extend(text.chars().map(Piece::Bare));
            } else {
                let items = self.items(part, state);
                Treatment::of(part, state).append(&items, &mut pieces);
            }
        }
        self.spend(pieces.len() / 256 + word.0.len() / 8);
        pieces
    }

    /// What one part of a word stands for. Only an array gives more than one item.
    fn items(&mut self, part: &Part, state: &mut State) -> Vec<String> {
        let item = match part {
            Part::Variable { name, rest, quoted } => return self.parameter(name, rest, *quoted, state),
            Part::Text { text, .. } => text.clone(),
            Part::Command { script, .. } => self.substitute(script, state),
            Part::Process(script) => {
                self.substitute(script, state);
                "/dev/fd/63".into()
            }
            Part::Arithmetic(expression) => {
                self.arithmetic(expression, state);
                NAME.into()
            }
            Part::Broken => {
                self.unknown("an expansion that sdc cannot read");
                ANY.into()
            }
        };
        vec![item]
    }

    /// Expands text that lies inside another expansion.
    pub fn nested(&mut self, word: &Word, state: &mut State) -> String {
        if self.depth >= CALL_DEPTH {
            self.unknown("deeply nested expansions");
            return ANY.into();
        }
        self.depth += 1;
        let value = self.value(word, state);
        self.depth -= 1;
        value
    }

    fn arithmetic(&mut self, expression: &str, state: &mut State) {
        self.nested(&Word::inside_quotes(expression), state);
        if ["=", "++", "--"].iter().any(|operator| expression.contains(operator)) {
            let names = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for name in names.filter(|name| name.starts_with(|c: char| !c.is_ascii_digit())) {
                state.set(name, vec![NAME.into()]);
            }
        }
    }

    /// Runs a substitution, and returns what it prints.
    fn substitute(&mut self, script: &str, state: &mut State) -> String {
        let outer_command = self.by.clone();
        let inner = State { output: String::new(), ..state.clone() };
        let ended = merge(self.script(script, inner, Io { captured: true, ..Io::default() }));
        self.by = outer_command;
        let Some(ended) = ended else { return ANY.into() };
        state.made = ended.made;
        state.git = ended.git;
        ended.output.trim_end_matches('\n').into()
    }
}

/// Where the value starts in a word that looks like `name=value`.
fn value_start(pieces: &[Piece]) -> Option<usize> {
    let is_in_name =
        |piece: &Piece| matches!(piece, Piece::Bare(c) if c.is_ascii_alphanumeric() || *c == '_');
    let length = pieces.iter().position(|piece| !is_in_name(piece))?;
    (length > 0 && pieces[length] == Piece::Bare('=')).then_some(length + 1)
}
