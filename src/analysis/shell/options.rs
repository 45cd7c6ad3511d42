//! Splits a command's arguments into options and operands, as getopt does.

/// Whether `word` is one of the space-separated `words`.
pub fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|one| one == word) && !word.is_empty()
}

#[derive(Debug, Default)]
pub struct Options<'a> {
    /// Each option as `-x` or `--long`, with its value.
    pub given: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands stand before `--`, if that is there.
    pub dashes: Option<usize>,
    /// Whether an unknown word could be an option.
    pub vague: bool,
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take a value. One that ends in `?` takes it only attached.
    pub fn parse(arguments: &'a [String], valued: &[&str]) -> Self {
        Self::scan(arguments, valued, false).0
    }

    /// The options before the first operand, and all from there on.
    pub fn leading(arguments: &'a [String], valued: &str) -> (Self, &'a [String]) {
        Self::scan(arguments, &[valued], true)
    }

    fn scan(arguments: &'a [String], valued: &[&str], stop: bool) -> (Self, &'a [String]) {
        let takes = |name: &str| valued.iter().any(|list| among(list, name));
        let (mut options, mut words) = (Self::default(), arguments.iter());
        loop {
            let rest = words.as_slice();
            let Some(word) = words.next() else { return (options, rest) };
            if word == "--" && options.dashes.is_none() {
                options.dashes = Some(options.operands.len());
            } else if options.dashes.is_some() || word == "-" || !word.starts_with('-') {
                if stop {
                    return (options, rest);
                }
                options.vague |= options.dashes.is_none() && word.starts_with(super::ANY);
                options.operands.push(word);
            } else if word.starts_with("--") || takes(word) {
                let (name, attached) =
                    word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
                let value =
                    attached.or_else(|| takes(name).then(|| words.next().map(String::as_str)).flatten());
                options.vague |= name.contains(super::ANY);
                options.given.push((name.into(), value));
            } else {
                for (at, letter) in word.char_indices().skip(1).take(64) {
                    let (name, attached) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
                    let attached = Some(attached).filter(|attached| !attached.is_empty());
                    options.vague |= letter == super::ANY;
                    if takes(&name) {
                        options.given.push((name, attached.or_else(|| words.next().map(String::as_str))));
                        break;
                    } else if takes(&format!("{name}?")) {
                        options.given.push((name, attached));
                        break;
                    }
                    options.given.push((name, None));
                }
            }
        }
    }

    /// Whether any of the space-separated options is given.
    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| among(names, name))
    }

    pub fn values<'b>(&'b self, names: &'b str) -> impl DoubleEndedIterator<Item = &'a str> + 'b {
        self.given.iter().filter(move |(name, _)| among(names, name)).filter_map(|(_, value)| *value)
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next_back()
    }
}
