//! Turns words into arguments: variables, substitutions, braces, `~`, splitting and patterns.

use super::state::{State, merge};
use super::syntax::{Part, Word};
use super::{ANY, CALL_DEPTH, Io, NAME, Shell, glob, is_known};

/// Bytes in a variable or an expanded word. A longer value is unknown.
const VALUE_BYTES: usize = 64 << 10;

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
}

pub fn joined(pieces: &[Piece]) -> String {
    pieces.iter().filter_map(|piece| piece.letter()).collect()
}

impl Shell<'_> {
    /// The arguments that the words stand for.
    pub fn arguments(&mut self, words: &[Word], state: &mut State) -> Vec<String> {
        let mut arguments = Vec::with_capacity(words.len());
        for word in words {
            match &word.0[..] {
                [Part::Text { text, quoted }]
                    if *quoted || !text.contains(['{', '~', '*', '?', '[', '(']) =>
                {
                    arguments.push(text.clone())
                }
                _ => self.fields(word, state, &mut arguments),
            }
        }
        self.spend(arguments.iter().map(|argument| 1 + argument.len() / 256).sum::<usize>() / 8);
        arguments
    }

    fn fields(&mut self, word: &Word, state: &mut State, arguments: &mut Vec<String>) {
        let pieces = self.pieces(word, state);
        let odd_split = state.variables.get("IFS").is_some_and(|ifs| !ifs.is_empty());
        let alternatives = glob::braces(&pieces, if self.can_afford(0) { glob::ALTERNATIVES } else { 8 });
        self.steps += if self.can_afford(0) {
            alternatives.as_ref().map_or(glob::ALTERNATIVES / 4, |words| words.len().saturating_sub(1) * 3)
        } else {
            0
        };
        let Some(alternatives) = alternatives
            .filter(|_| !odd_split || !pieces.iter().any(|piece| matches!(piece, Piece::Loose(_))))
        else {
            return arguments.push(ANY.into());
        };
        for mut pieces in alternatives {
            self.tilde(&mut pieces, state);
            let fields = pieces.split(|piece| matches!(piece, Piece::Gap | Piece::Loose(' ' | '\t' | '\n')));
            for field in fields.filter(|field| !field.is_empty()) {
                arguments.extend(self.matching(field, state));
            }
        }
    }

    /// The one string that a word stands for in an assignment or a heredoc.
    pub fn value(&mut self, word: &Word, state: &mut State) -> String {
        if let [Part::Text { text, quoted: true }] = &word.0[..] {
            return text.clone();
        }
        let mut pieces = self.pieces(word, state);
        self.tilde(&mut pieces, state);
        joined(&pieces)
    }

    fn tilde(&self, pieces: &mut Vec<Piece>, state: &State) {
        // Bash also expands it after the `=` of a word that looks like an assignment, such as `of=~/a`.
        let name = pieces
            .iter()
            .take_while(|piece| matches!(piece, Piece::Bare(c) if c.is_ascii_alphanumeric() || *c == '_'))
            .count();
        let at = if name > 0 && pieces.get(name) == Some(&Piece::Bare('=')) { name + 1 } else { 0 };
        if pieces.get(at) == Some(&Piece::Bare('~')) {
            let own = matches!(pieces.get(at + 1), None | Some(Piece::Bare('/')));
            let home = if own { self.variable("HOME", state).concat() } else { ANY.into() };
            pieces.splice(at..=at, home.chars().map(Piece::Quoted));
        }
    }

    fn pieces(&mut self, word: &Word, state: &mut State) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for part in &word.0 {
            let (items, quoted) = match part {
                Part::Text { text, quoted: false } => {
                    pieces.extend(text.chars().map(Piece::Bare));
                    continue;
                }
                Part::Text { text, .. } => (vec![text.clone()], true),
                Part::Variable { name, rest, quoted } => (self.parameter(name, rest, state), *quoted),
                Part::Command { script, quoted } => (vec![self.substitute(script, state)], *quoted),
                Part::Process(script) => {
                    self.substitute(script, state);
                    (vec!["/dev/fd/63".into()], true)
                }
                Part::Arithmetic(expression) => {
                    self.arithmetic(expression, state);
                    (vec![NAME.into()], true)
                }
                Part::Broken => {
                    self.unknown("an expansion that sdc cannot read");
                    (vec![ANY.into()], true)
                }
            };
            for (index, item) in items.iter().enumerate() {
                let too_long = pieces.len() + item.len() > VALUE_BYTES;
                let item = if too_long { &ANY.to_string() } else { item };
                pieces.extend(
                    (index > 0)
                        .then_some(Piece::Gap)
                        .into_iter()
                        .chain((quoted && item.is_empty()).then_some(Piece::Empty)),
                );
                pieces.extend(item.chars().map(if quoted { Piece::Quoted } else { Piece::Loose }));
            }
        }
        self.spend(pieces.len() / 256 + word.0.len() / 8);
        pieces
    }

    /// Expands text that lies inside another expansion.
    fn nested(&mut self, word: &Word, state: &mut State) -> String {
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
        let (by, inner) = (self.by.clone(), State { output: String::new(), ..state.clone() });
        let ended = merge(self.script(script, inner, Io { captured: true, ..Io::default() }));
        self.by = by;
        let Some(ended) = ended else { return ANY.into() };
        state.made = ended.made;
        ended.output.trim_end_matches('\n').into()
    }

    /// A variable's items. Of the environment, only what the hook can be sure of is known.
    pub fn variable(&self, name: &str, state: &State) -> Vec<String> {
        let path = |path: Option<&std::path::Path>| {
            vec![path.and_then(|path| path.to_str()).map_or(ANY.into(), String::from)]
        };
        match (state.variables.get(name), name, &state.arguments) {
            (Some(value), ..) => value.clone(),
            (_, "HOME", _) => path(Some(self.context.workspace.home())),
            (_, "TMPDIR", _) => path(Some(self.context.workspace.temp())),
            (_, "SDC_HOME", _) if std::env::var_os(name).is_some() => {
                path(Some(&self.context.workspace.places().state))
            }
            (_, "PWD", _) => path(state.cwd.as_deref()),
            (_, "$" | "!" | "?" | "#" | "RANDOM" | "BASHPID" | "PPID" | "SECONDS" | "USER" | "UID", _) => {
                vec![NAME.into()]
            }
            (_, "@" | "*", Some(arguments)) => arguments.to_vec(),
            (.., Some(arguments)) if name.parse::<usize>().is_ok_and(|number| number > 0) => name
                .parse::<usize>()
                .ok()
                .and_then(|number| arguments.get(number - 1))
                .cloned()
                .into_iter()
                .collect(),
            _ => vec![ANY.into()],
        }
    }

    /// `${name…}`.
    fn parameter(&mut self, name: &str, rest: &str, state: &mut State) -> Vec<String> {
        let items = self.variable(name, state);
        let value = items.first().cloned().unwrap_or_default();
        match (name, rest) {
            ("@", "") | (_, "[@]") => return items,
            ("*", "") | (_, "[*]") => return vec![items.join(" ")],
            (_, "") => return vec![value],
            _ => {}
        }
        let operators = [":-", ":=", ":+", ":?", "-", "=", "+", "?", "##", "#", "%%", "%", "//", "/"];
        let operator = operators.into_iter().find(|operator| rest.starts_with(operator)).unwrap_or_default();
        let is_set = if operator.starts_with(':') { !value.is_empty() } else { !items.is_empty() };
        let operand = &rest[operator.len()..];
        if is_known(&value) && is_set && operator.ends_with(['-', '=', '?']) {
            return vec![value];
        }
        let operand_value = self.nested(&Word::of(operand), state);
        let result = match operator.trim_start_matches(':') {
            _ if name == "#" => Some(NAME.into()),
            _ if !is_known(&value) || !is_known(&operand_value) || matches!(name, "@" | "*" | "!") => None,
            "-" | "=" => Some(operand_value),
            "+" => Some(if is_set { operand_value } else { String::new() }),
            _ if operand.contains(['\'', '"', '\\']) => None,
            "" => operand
                .strip_prefix('[')
                .and_then(|index| index.strip_suffix(']')?.parse().ok())
                .and_then(|at: usize| items.get(at).cloned()),
            operator => glob::edit(&value, operator, &operand_value),
        };
        let result = result.unwrap_or_else(|| ANY.into());
        if operator.ends_with('=') {
            state.set(name, vec![result.clone()]);
        }
        vec![result]
    }
}
