//! Works out which files a search would list, for `grep -l … | xargs …`.

use std::fs;
use std::path::PathBuf;

use regex::bytes::{Regex, RegexBuilder};

use super::super::super::is_known;
use super::super::super::options::Options;
use crate::limits::REGEX_BYTES;

/// Bytes that one search reads. Past that, what it lists is unknown.
const SEARCHED_BYTES: u64 = 16 << 20;
const PATTERN_BYTES: usize = 1024;

/// The language of a search's patterns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Fixed,
    Basic,
    Extended,
    /// Perl's or ripgrep's, as far as they agree.
    Perl,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binaries {
    Searched,
    Skipped,
}

/// A file that a search opens.
pub struct Opened {
    /// Its path as the search prints it.
    pub shown: String,
    pub real: PathBuf,
}

pub struct Matcher {
    regex: Regex,
    is_inverted: bool,
}

impl Matcher {
    /// For the options of grep or ripgrep, unless a pattern is not known or has no sure translation.
    pub fn new(options: &Options, language: Language) -> Option<Self> {
        let patterns: Vec<&str> =
            options.values("script -e --regexp").flat_map(|text| text.split('\n')).collect();
        let whole = patterns.concat();
        if options.has("-f --file") || patterns.is_empty() || !is_known(&whole) || whole.len() > PATTERN_BYTES
        {
            return None;
        }
        let translated = patterns.iter().map(|pattern| match language {
            Language::Fixed => Some(regex::escape(pattern)),
            Language::Perl => Some((*pattern).to_owned()),
            Language::Basic | Language::Extended => from_posix(pattern, language),
        });
        let any = translated.collect::<Option<Vec<_>>>()?.join("|");
        let pattern = if options.has("-x --line-regexp") {
            format!("^(?:{any})$")
        } else if options.has("-w --word-regexp") {
            format!(r"(?:^|\W)(?:{any})(?:$|\W)")
        } else {
            any
        };
        let mut builder = RegexBuilder::new(&pattern);
        builder.case_insensitive(options.has("-i --ignore-case")).size_limit(REGEX_BYTES);
        Some(Self { regex: builder.build().ok()?, is_inverted: options.has("-v --invert-match") })
    }

    pub fn selects(&self, line: &[u8]) -> bool {
        self.regex.is_match(line) != self.is_inverted
    }

    /// The files that have a selected line.
    pub fn files_with_matches(&self, files: Vec<Opened>, binaries: Binaries) -> Option<Vec<String>> {
        let mut bytes_left = SEARCHED_BYTES;
        let mut listed = Vec::new();
        for file in files {
            let found = file.real.metadata().ok().filter(|found| found.is_file())?;
            bytes_left = bytes_left.checked_sub(found.len())?;
            let content = fs::read(&file.real).ok()?;
            let is_skipped = binaries == Binaries::Skipped && memchr::memchr(0, &content).is_some();
            let mut lines = content.strip_suffix(b"\n").unwrap_or(&content).split(|byte| *byte == b'\n');
            if !is_skipped && !content.is_empty() && lines.any(|line| self.selects(line)) {
                listed.push(file.shown);
            }
        }
        Some(listed)
    }
}

/// A POSIX expression in the regex crate's language, if they are sure to mean the same.
fn from_posix(pattern: &str, language: Language) -> Option<String> {
    const SWAPPED: &str = "|(){}+?";
    let is_basic = language == Language::Basic;
    let mut translated = String::new();
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next()? {
                sign if is_basic && SWAPPED.contains(sign) => translated.push(sign),
                sign if "bBsSwW<>".contains(sign) => translated.extend(['\\', sign]),
                sign if sign.is_alphanumeric() || "`'".contains(sign) => return None,
                sign => translated.push_str(&regex::escape(&sign.to_string())),
            },
            '[' => {
                let (class, rest) = letters.as_str().split_once(']')?;
                let is_plain = !class.contains(['\\', '[', '&', '~']) && !class.contains("--");
                if !is_plain || matches!(class, "" | "^") {
                    return None;
                }
                translated.extend(["[", class, "]"]);
                letters = rest.chars();
            }
            sign if is_basic && SWAPPED.contains(sign) => translated.extend(['\\', sign]),
            // In the middle of a basic expression, these are plain text to some greps and anchors to others.
            '^' if is_basic && !translated.is_empty() && !translated.ends_with(['|', '(']) => return None,
            '$' if is_basic && !letters.as_str().is_empty() && !letters.as_str().starts_with("\\|") => {
                return None;
            }
            _ => translated.push(letter),
        }
    }
    Some(translated)
}
