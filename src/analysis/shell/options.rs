//! Splits a command's arguments into options and operands, as the program itself would.
//!
//! Lists of options are separated by spaces. `-[abc]` stands for `-a -b -c`, and `-[a-f0-9]` for
//! ranges. In a list of options that take a value, a closing `?` says that the value is optional,
//! and so must be attached: `-i?`, `--color?`.

use super::ANY;

/// Letters that are read from one cluster such as `-rf`.
const CLUSTER: usize = 64;

/// Whether `word` is one of the space-separated `words`.
pub fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|one| one == word) && !word.is_empty()
}

/// How a program spells its options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// Letters cluster, and a long option may be cut short: `--in` for `--in-place`.
    #[default]
    Getopt,
    /// Like `Getopt`, and `--no-` turns any long option off.
    Git,
    /// Letters cluster, and long options are spelt in full.
    Exact,
    /// Each option is a word, with one dash or two: `-tags=x`. It is listed, and reported, with one.
    Go,
}

/// The options that a program has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax<'s> {
    pub style: Style,
    /// Lists of the options that take no value.
    pub flags: &'s [&'s str],
    /// Lists of those that take one.
    pub valued: &'s [&'s str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    None,
    Optional,
    Required,
}

/// Whether an entry of a list stands for the option.
fn stands_for(entry: &str, name: &str) -> bool {
    let letters = entry.strip_prefix("-[").and_then(|rest| rest.strip_suffix(']'));
    let (Some(letters), [b'-', letter]) = (letters, name.as_bytes()) else { return entry == name };
    let in_range = |range: &[u8]| range[1] == b'-' && (range[0]..=range[2]).contains(letter);
    *letter != b'-' && (letters.as_bytes().contains(letter) || letters.as_bytes().windows(3).any(in_range))
}

/// Whether a list holds the option.
fn lists(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| stands_for(entry.trim_end_matches('?'), name))
}

impl<'s> Syntax<'s> {
    /// Every entry, with the value that it takes. One that is in both kinds of list takes a value.
    fn entries(&self) -> impl Iterator<Item = (&'s str, Value)> {
        let words = |lists: &'s [&'s str]| lists.iter().flat_map(|list| list.split_ascii_whitespace());
        let valued = words(self.valued).map(|entry| match entry.strip_suffix('?') {
            Some(name) => (name, Value::Optional),
            None => (entry, Value::Required),
        });
        valued.chain(words(self.flags).map(|entry| (entry, Value::None)))
    }

    fn exactly(&self, name: &str) -> Option<Value> {
        self.entries().find(|(entry, _)| stands_for(entry, name)).map(|(_, value)| value)
    }

    /// The full name of a long option, as it may have been cut short or negated.
    fn long(&self, written: &str) -> Option<(String, Value)> {
        if let Some(value) = self.exactly(written) {
            return Some((written.into(), value));
        }
        if !matches!(self.style, Style::Getopt | Style::Git) || written.len() < 3 {
            return None;
        }
        let mut longer = self.entries().filter(|(entry, _)| entry.starts_with(written));
        if let Some((name, value)) = longer.next() {
            let is_alone = longer.all(|(other, _)| other == name);
            return is_alone.then(|| (name.into(), value));
        }
        let negated = written.strip_prefix("--no-")?;
        if self.style != Style::Git {
            return None;
        }
        let (name, _) = Syntax { style: Style::Getopt, ..*self }.long(&format!("--{negated}"))?;
        Some((format!("--no-{}", &name[2..]), Value::None))
    }
}

#[derive(Debug, Default)]
pub struct Options<'a> {
    /// Each option as `-x` or by its whole long name, with its value.
    pub given: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands stand before `--`, if that is there.
    pub dashes: Option<usize>,
    /// Whether an unknown word could be an option.
    pub vague: bool,
    /// The first word with an option that the syntax does not list. It is taken to have no value.
    pub unlisted: Option<&'a str>,
    /// The places in `operands` of words that may be the value of such an option.
    pub doubtful: Vec<usize>,
}

/// Where options may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Anywhere,
    BeforeOperands,
}

struct Reader<'a, 's> {
    syntax: &'s Syntax<'s>,
    rest: &'a [String],
    options: Options<'a>,
    /// Whether the last word was an unlisted option that may want a value.
    value_may_follow: bool,
}

impl<'a> Reader<'a, '_> {
    fn read(mut self, place: Place) -> (Options<'a>, &'a [String]) {
        while let Some((word, later)) = self.rest.split_first() {
            let is_open = self.options.dashes.is_none();
            let is_option = is_open && word.starts_with('-') && word != "-";
            if !is_option && place == Place::BeforeOperands {
                break;
            }
            self.rest = later;
            let may_be_value = std::mem::take(&mut self.value_may_follow);
            if !is_option {
                self.options.vague |= is_open && word.starts_with(ANY);
                if may_be_value {
                    self.options.doubtful.push(self.options.operands.len());
                }
                self.options.operands.push(word);
            } else if word == "--" {
                self.options.dashes = Some(self.options.operands.len());
            } else if word.starts_with("--") || self.syntax.style == Style::Go || self.is_one_option(word) {
                self.whole(word);
            } else {
                self.cluster(word);
            }
        }
        (self.options, self.rest)
    }

    /// Whether a word with one dash is listed whole, as xxd's `-ps` is.
    fn is_one_option(&self, word: &str) -> bool {
        let name = word.split('=').next().unwrap_or(word);
        name.len() > 2 && self.syntax.exactly(name).is_some()
    }

    fn next_word(&mut self) -> Option<&'a str> {
        self.rest.split_off_first().map(String::as_str)
    }

    fn whole(&mut self, word: &'a str) {
        let (mut written, attached) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
        if self.syntax.style == Style::Go && written.starts_with("--") {
            written = &written[1..];
        }
        self.options.vague |= written.contains(ANY);
        let given = match self.syntax.long(written) {
            Some((name, Value::Required)) => (name, attached.or_else(|| self.next_word())),
            Some((name, _)) => (name, attached),
            None => {
                self.options.unlisted.get_or_insert(word);
                self.value_may_follow = attached.is_none();
                (written.into(), attached)
            }
        };
        self.options.given.push(given);
    }

    fn cluster(&mut self, word: &'a str) {
        for (count, (at, letter)) in word.char_indices().skip(1).enumerate() {
            if count == CLUSTER {
                self.options.unlisted.get_or_insert(word);
                return;
            }
            let name = format!("-{letter}");
            let attached = Some(&word[at + letter.len_utf8()..]).filter(|rest| !rest.is_empty());
            self.options.vague |= letter == ANY;
            match self.syntax.exactly(&name) {
                Some(Value::Required) => {
                    let value = attached.or_else(|| self.next_word());
                    return self.options.given.push((name, value));
                }
                Some(Value::Optional) => return self.options.given.push((name, attached)),
                Some(Value::None) => {}
                None => {
                    self.options.unlisted.get_or_insert(word);
                    self.value_may_follow = attached.is_none();
                }
            }
            self.options.given.push((name, None));
        }
    }
}

impl<'a> Options<'a> {
    /// Reads all the arguments. Options may stand between operands.
    pub fn read(arguments: &'a [String], syntax: &Syntax) -> Self {
        Self::scan(arguments, syntax, Place::Anywhere).0
    }

    /// The options before the first operand, and all from there on.
    pub fn read_leading(arguments: &'a [String], syntax: &Syntax) -> (Self, &'a [String]) {
        Self::scan(arguments, syntax, Place::BeforeOperands)
    }

    /// Like [`Self::read`], where only the options that take a value are listed.
    pub fn parse(arguments: &'a [String], valued: &[&str]) -> Self {
        Self::read(arguments, &Syntax { style: Style::Exact, flags: &[], valued })
    }

    /// Like [`Self::read_leading`], where only the options that take a value are listed.
    pub fn leading(arguments: &'a [String], valued: &str) -> (Self, &'a [String]) {
        Self::read_leading(arguments, &Syntax { style: Style::Exact, flags: &[], valued: &[valued] })
    }

    fn scan(rest: &'a [String], syntax: &Syntax, place: Place) -> (Self, &'a [String]) {
        Reader { syntax, rest, options: Self::default(), value_may_follow: false }.read(place)
    }

    /// Whether any option of the list is given.
    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| lists(names, name))
    }

    /// Whether no option is given but those of the list.
    pub fn has_only(&self, names: &str) -> bool {
        self.given.iter().all(|(name, _)| lists(names, name))
    }

    pub fn values<'b>(&'b self, names: &'b str) -> impl DoubleEndedIterator<Item = &'a str> + 'b {
        self.given.iter().filter(move |(name, _)| lists(names, name)).filter_map(|(_, value)| *value)
    }

    /// The last value that is given to an option of the list.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next_back()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The options as `name=value`, then the operands, then `!` and the word that is not listed.
    fn read(style: Style, line: &str) -> String {
        let syntax = Syntax {
            style,
            flags: &["-[rf0-9] -ps -race --force --exclude-all"],
            valued: &["-[no] -i? -tags --in-place? --exclude --target"],
        };
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        let options = Options::read(&words, &syntax);
        let given = options.given.iter().map(|(name, value)| format!("{name}={}", value.unwrap_or("")));
        let operands = options.operands.iter().map(|word| (*word).to_owned());
        let unlisted = options.unlisted.map(|word| format!("!{word}"));
        given.chain(operands).chain(unlisted).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn options_are_read_as_the_program_reads_them() {
        for (style, line, expected) in [
            (Style::Getopt, "a -rfn 3 -i.bak -i b -- -r", "-r= -f= -n=3 -i=.bak -i= a b -r"),
            (Style::Getopt, "--in a --tar b --exclude c", "--in-place= --target=b --exclude=c a"),
            (Style::Getopt, "--ex a", "--ex= a !--ex"),
            (Style::Getopt, "-ps -25 -rx", "-ps= -2= -5= -r= -x= !-rx"),
            (Style::Exact, "--forc", "--forc= !--forc"),
            (Style::Git, "--no-forc --no-target a", "--no-force= --no-target= a"),
            (Style::Go, "-tags=prod --race --o a -rf", "-tags=prod -race= -o=a -rf= !-rf"),
        ] {
            assert_eq!(read(style, line), expected, "{line}");
        }
    }
}
