//! Splits a word into its parts. Substitutions stay text until they are run, so those that the
//! parser leaves raw (in heredocs, `${a:-…}`, arithmetic and tests) are treated like any other.

use super::super::ANY;
use super::scan::closing;

#[derive(Debug, Default)]
pub struct Word(pub Vec<Part>);

#[derive(Debug)]
pub enum Part {
    Text {
        text: String,
        quoted: bool,
    },
    /// `$name` or `${name…}`, with all that follows the name in `rest`.
    Variable {
        name: String,
        rest: String,
        quoted: bool,
    },
    Command {
        script: String,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Process(String),
    Arithmetic(String),
    /// An expansion that never closes.
    Broken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Bare,
    Quoted,
    Heredoc,
}

pub fn heredoc(body: &str) -> Word {
    Word::lex(body, Mode::Heredoc)
}

pub fn arithmetic(expression: &str) -> Word {
    Word(vec![Part::Arithmetic(expression.into())])
}

fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

impl Word {
    /// Whether it is just this variable, quoted or not.
    pub fn is_variable(&self, wanted: &str) -> bool {
        let mut parts =
            self.0.iter().filter(|part| !matches!(part, Part::Text { text, .. } if text.is_empty()));
        matches!((parts.next(), parts.next()), (Some(Part::Variable { name, .. }), None) if name == wanted)
    }

    /// A word as it stands on a command line.
    pub fn of(raw: &str) -> Self {
        Self::lex(raw, Mode::Bare)
    }

    /// Text in which only expansions are special, as inside double quotes.
    pub fn inside_quotes(raw: &str) -> Self {
        heredoc(raw)
    }

    pub fn literal(text: String) -> Self {
        Self(vec![Part::Text { text, quoted: true }])
    }

    pub fn unknown() -> Self {
        Self::literal(ANY.into())
    }

    /// The whole word, if it is plain text.
    pub fn plain(&self) -> Option<&str> {
        if let [Part::Text { text, .. }] = &self.0[..] { Some(text) } else { None }
    }

    fn text(&mut self, more: &str, quoted: bool) {
        match self.0.last_mut() {
            Some(Part::Text { text, quoted: same }) if *same == quoted => text.push_str(more),
            _ => self.0.push(Part::Text { text: more.into(), quoted }),
        }
    }

    fn lex(mut rest: &str, mut mode: Mode) -> Self {
        let mut word = Self::default();
        while !rest.is_empty() {
            let quoted = mode != Mode::Bare;
            let length = match rest.as_bytes() {
                [b'\\', b'\n', ..] => 2,
                [b'\\', next, ..]
                    if !quoted || b"$`\\".contains(next) || (*next == b'"' && mode == Mode::Quoted) =>
                {
                    let end = rest.ceil_char_boundary(2);
                    word.text(&rest[1..end], true);
                    end
                }
                [b'"', ..] if mode != Mode::Heredoc => {
                    mode = if quoted { Mode::Bare } else { Mode::Quoted };
                    if rest.starts_with("\"\"") && !quoted {
                        word.text("", true);
                    }
                    1
                }
                [b'\'', ..] if !quoted => {
                    let text = rest[1..].split('\'').next().unwrap_or_default();
                    word.text(text, true);
                    text.len() + 2
                }
                [b'$', b'\'', ..] if !quoted => word.escapes(&rest[2..]) + 2,
                [b'$', b'"', ..] if !quoted => 1,
                [b'`', ..] => word.backticks(&rest[1..], quoted) + 1,
                [b'$', b'(' | b'{', ..] => word.bracketed(rest, quoted),
                // An old spelling of `$((…))`.
                [b'$', b'[', ..] => {
                    let end = rest.find(']').unwrap_or(rest.len());
                    word.0.push(Part::Arithmetic(rest[2..end].into()));
                    end + 1
                }
                [b'<' | b'>', b'(', ..] if !quoted => word.bracketed(rest, quoted),
                [b'$', next, ..] if next.is_ascii_alphanumeric() || b"_@*#?$!-".contains(next) => {
                    let length = if next.is_ascii_digit() { 1 } else { name_length(&rest[1..]).max(1) };
                    word.0.push(Part::Variable {
                        name: rest[1..=length].into(),
                        rest: String::new(),
                        quoted,
                    });
                    length + 1
                }
                [_, later @ ..] => {
                    let length = 1 + later.iter().take_while(|byte| !b"\\\"'$`<>".contains(byte)).count();
                    word.text(&rest[..length], quoted);
                    length
                }
                [] => 0,
            };
            rest = rest.get(length..).unwrap_or_default();
        }
        word
    }

    /// Reads `$(…)`, `$((…))`, `${…}` or `<(…)`, and returns its length.
    fn bracketed(&mut self, text: &str, quoted: bool) -> usize {
        let Some(end) = closing(text) else {
            self.0.push(Part::Broken);
            return text.len();
        };
        let inner = &text[2..end];
        let sum = inner.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
        self.0.push(match (&text[..2], sum) {
            ("$(", Some(sum))
                if closing(&format!("${inner}")) == Some(inner.len()) || sum.starts_with('(') =>
            {
                Part::Arithmetic(sum.into())
            }
            ("$(", _) => Part::Command { script: inner.into(), quoted },
            ("${", _) if inner.starts_with([' ', '\n', '\t', '|']) => Part::Broken,
            ("${", _) => {
                let (name, rest) = inner.split_at(inner.ceil_char_boundary(name_length(inner).max(1)));
                Part::Variable { name: name.into(), rest: rest.into(), quoted }
            }
            _ => Part::Process(inner.into()),
        });
        end + 1
    }

    /// Reads what follows an opening backtick, and returns its length with the closing one.
    fn backticks(&mut self, text: &str, quoted: bool) -> usize {
        let can_be_escaped = |letter: char| "$`\\".contains(letter) || (quoted && letter == '"');
        let mut script = String::new();
        let mut letters = text.char_indices().peekable();
        while let Some((at, letter)) = letters.next() {
            match letter {
                '`' => {
                    self.0.push(Part::Command { script, quoted });
                    return at + 1;
                }
                '\\' => script
                    .push(letters.next_if(|(_, next)| can_be_escaped(*next)).map_or('\\', |(_, next)| next)),
                _ => script.push(letter),
            }
        }
        self.0.push(Part::Broken);
        text.len()
    }

    /// Reads the inside of `$'…'`, and returns its length with the closing quote.
    fn escapes(&mut self, text: &str) -> usize {
        let mut decoded = String::new();
        let mut letters = text.chars();
        while let Some(letter) = letters.next() {
            match letter {
                '\'' => break,
                '\\' => {
                    let (meant, rest) = escape(letters.as_str());
                    decoded.push(meant.unwrap_or(ANY));
                    letters = rest.chars();
                }
                _ => decoded.push(letter),
            }
        }
        self.text(&decoded, true);
        text.len() - letters.as_str().len()
    }
}

/// For what follows a backslash in `$'…'`: the character that it means, if that is sure, and the rest.
fn escape(text: &str) -> (Option<char>, &str) {
    let mut letters = text.chars();
    let (code, rest) = match letters.next() {
        Some('n') => return (Some('\n'), letters.as_str()),
        Some('t') => return (Some('\t'), letters.as_str()),
        Some('r') => return (Some('\r'), letters.as_str()),
        Some(letter @ ('\\' | '\'' | '"')) => return (Some(letter), letters.as_str()),
        Some('u') => return coded(letters.as_str(), 16, 4),
        Some('x') => coded(letters.as_str(), 16, 2),
        Some('0'..='7') => coded(text, 8, 3),
        _ => (None, letters.as_str()),
    };
    // These give a byte, which is a character only within ASCII.
    (code.filter(char::is_ascii), rest)
}

/// The character whose code the text starts with, in at most `digits` digits, and the rest.
fn coded(text: &str, radix: u32, digits: usize) -> (Option<char>, &str) {
    let (number, rest) = text.split_at(text.chars().take(digits).take_while(|c| c.is_digit(radix)).count());
    let code = u32::from_str_radix(number, radix).ok().filter(|code| *code != 0);
    (code.and_then(char::from_u32), rest)
}
