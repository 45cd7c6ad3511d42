//! One pass over shell text, without recursion: how big it is, and where a bracket closes.

/// What makes text costly to parse.
#[derive(Debug, Default)]
pub struct Size {
    pub nesting: usize,
    pub substitutions: usize,
    pub code: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Substitution,
    Bracket,
    Parameter,
    Quote,
    Keyword,
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    open: Vec<Open>,
    /// The operators so far in the arithmetic that is open.
    operators: usize,
    /// How many of `open` are substitutions.
    substitutions: usize,
    /// The delimiters of heredocs whose bodies start on the next line.
    heredocs: Vec<Vec<u8>>,
    size: Size,
}

pub fn measure(text: &str) -> Size {
    let mut scanner = Scanner::new(text);
    while scanner.at < text.len() && scanner.size.nesting <= super::NESTING {
        scanner.step();
    }
    scanner.size
}

/// For text that starts with `$(`, `<(`, `>(` or `${`, the index of the bracket that closes it.
pub fn closing(text: &str) -> Option<usize> {
    let last = extent(text)? - 1;
    matches!(text.as_bytes()[last], b')' | b'}').then_some(last)
}

/// For text that starts with a quote or a bracket, its length up to and with the one that closes it.
pub fn extent(text: &str) -> Option<usize> {
    let mut scanner = Scanner::new(text);
    while scanner.at < text.len() && scanner.open.len() <= 4 * super::NESTING {
        scanner.step();
        if scanner.open.is_empty() {
            return (scanner.at <= text.len()).then_some(scanner.at);
        }
    }
    None
}

fn ends_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            bytes: text.as_bytes(),
            at: 0,
            open: Vec::new(),
            operators: 0,
            substitutions: 0,
            heredocs: Vec::new(),
            size: Size::default(),
        }
    }

    fn push(&mut self, kind: Open, length: usize) {
        self.open.push(kind);
        self.at += length;
        self.size.nesting = self.size.nesting.max(self.open.len());
        if kind == Open::Substitution {
            self.substitutions += 1;
        }
        self.size.substitutions = self.size.substitutions.max(self.substitutions);
    }

    fn pop(&mut self) {
        if self.open.pop() == Some(Open::Substitution) {
            self.substitutions -= 1;
        }
        self.at += 1;
    }

    fn skip_to(&mut self, byte: u8) {
        self.at =
            memchr::memchr(byte, &self.bytes[self.at..]).map_or(self.bytes.len(), |found| self.at + found);
    }

    fn step(&mut self) {
        let rest = &self.bytes[self.at..];
        let top = self.open.last().copied();
        let starts_word = self.at == 0 || ends_word(self.bytes[self.at - 1]);
        let start = self.at;
        // Each substitution around a byte doubles how often the parser reads it.
        let readings = 1 << self.substitutions.min(16);
        if top != Some(Open::Quote) || matches!(rest[0], b'$' | b'`') {
            self.size.code += readings;
        }
        // The parser goes one level deeper for each operator of a sum.
        let in_sum = self.open.windows(2).any(|pair| pair == [Open::Bracket; 2]);
        if !in_sum {
            self.operators = 0;
        } else if b"+-!~=?*".contains(&rest[0]) {
            self.operators += 1;
        }
        self.size.nesting = self.size.nesting.max(self.operators / 4);
        self.advance(rest, top, starts_word);
        // Data is cheap to parse, unless it is parsed many times over.
        self.size.code += (self.at - start) * (readings - 1) / 16;
    }

    fn advance(&mut self, rest: &[u8], top: Option<Open>, starts_word: bool) {
        match rest {
            [b'\\', ..] => self.at += 2,
            [b'$', b'(', b'(', ..] => self.push(Open::Bracket, 2),
            [b'$', b'(', ..] => self.push(Open::Substitution, 2),
            [b'$', b'{', ..] => self.push(Open::Parameter, 2),
            [b'"', ..] if top == Some(Open::Quote) => self.pop(),
            [b'`', ..] => self.quoted(1, b'`'),
            _ if top == Some(Open::Quote) => self.at += 1,
            [b'"', ..] => self.push(Open::Quote, 1),
            [b'$', b'\'', ..] => self.quoted(2, b'\''),
            [b'\'', ..] => {
                self.at += 1;
                self.skip_to(b'\'');
                self.at += 1;
            }
            [b'}', ..] if top == Some(Open::Parameter) => self.pop(),
            _ if top == Some(Open::Parameter) => self.at += 1,
            [b'<' | b'>', b'(', ..] => self.push(Open::Substitution, 2),
            [b'(', ..] => self.push(Open::Bracket, 1),
            // Inside a keyword's block, a lone bracket ends a `case` pattern.
            [b')', ..] if top != Some(Open::Keyword) => self.pop(),
            [b'#', ..] if starts_word => self.skip_to(b'\n'),
            [b'<', b'<', b'<', ..] => self.at += 3,
            [b'<', b'<', ..] => self.heredoc(),
            [b'\n', ..] => self.bodies(),
            _ if starts_word && self.starts_command() => self.keyword(),
            _ => self.at += 1,
        }
    }

    fn quoted(&mut self, opening: usize, end: u8) {
        let start = self.at;
        self.at += opening;
        while let Some(byte) = self.bytes.get(self.at).filter(|byte| **byte != end) {
            self.at += if *byte == b'\\' { 2 } else { 1 };
        }
        self.at += 1;
        if end == b'`' {
            self.size.code += self.at - start;
        }
    }

    fn starts_command(&self) -> bool {
        if ends_word(self.bytes[self.at]) {
            return false;
        }
        let blanks = self.bytes[..self.at].iter().rev().take_while(|byte| b" \t".contains(byte)).count();
        let before = &self.bytes[..self.at - blanks];
        let after_keyword = ["then", "do", "else", "if", "while", "until", "time"]
            .iter()
            .any(|word| before.ends_with(word.as_bytes()));
        after_keyword || before.last().is_none_or(|byte| b"\n;&|(){}!".contains(byte))
    }

    fn keyword(&mut self) {
        let rest = &self.bytes[self.at..];
        // No keyword is as long as this.
        let length = rest.iter().take(8).take_while(|byte| !ends_word(**byte)).count();
        match &rest[..length] {
            b"if" | b"case" | b"for" | b"while" | b"until" | b"select" | b"{" => self.push(Open::Keyword, 1),
            b"fi" | b"esac" | b"done" | b"}" if self.open.last() == Some(&Open::Keyword) => self.pop(),
            _ => self.at += 1,
        }
    }

    fn heredoc(&mut self) {
        self.at += 2 + usize::from(self.bytes.get(self.at + 2) == Some(&b'-'));
        self.at += self.bytes[self.at..].iter().take_while(|byte| b" \t".contains(byte)).count();
        let mut delimiter = Vec::new();
        let mut quote = None;
        while let Some(&byte) = self.bytes.get(self.at).filter(|byte| quote.is_some() || !ends_word(**byte)) {
            match byte {
                _ if quote == Some(byte) => quote = None,
                b'\'' | b'"' if quote.is_none() => quote = Some(byte),
                b'\\' if quote.is_none() => {}
                _ => delimiter.push(byte),
            }
            self.at += 1;
        }
        // In arithmetic, `<<` is a shift.
        if !self.open.ends_with(&[Open::Bracket, Open::Bracket]) {
            self.heredocs.push(delimiter);
        }
    }

    fn bodies(&mut self) {
        self.at += 1;
        for delimiter in std::mem::take(&mut self.heredocs) {
            while self.at < self.bytes.len() {
                let start = self.at;
                self.skip_to(b'\n');
                let rest = self.bytes[start..self.at].trim_ascii_start().strip_prefix(&*delimiter);
                match rest {
                    Some([]) => break,
                    Some(rest @ [b')', ..]) if self.substitutions > 0 => {
                        self.at -= rest.len();
                        return;
                    }
                    _ => self.at += 1,
                }
            }
            self.at = (self.at + 1).min(self.bytes.len());
        }
    }
}
