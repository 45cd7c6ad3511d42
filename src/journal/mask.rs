//! Keeps secrets and forbidden text out of the log. Every entry passes through here as it is committed.

use super::entry::{Logged, RefKind};
use super::log::Record;
use crate::contract::Chain;
use crate::ids::RepoPath;
use crate::judge::TextRules;
use crate::text::{clip, mask_secrets};

/// Characters of a command that the log keeps.
const COMMAND_CHARS: usize = 1000;
/// Characters of an effect's description that it keeps.
const EFFECT_CHARS: usize = 120;
/// The fewest bytes of a forbidden text that are masked where a message cuts it short.
const SHORTEST_START: usize = 3;

/// What to mask besides secrets that are known by their look. The default adds nothing.
#[derive(Default)]
pub struct Mask<'a> {
    rules: Option<TextRules<'a>>,
    /// What the rules matched in the call's arguments. A message may quote it where a rule no longer
    /// matches: amid other words, or cut short.
    found: Vec<String>,
}

impl<'a> Mask<'a> {
    /// Masks what `chain` forbids.
    pub fn of(chain: &'a Chain) -> Self {
        Self { rules: TextRules::of(chain).ok(), found: Vec::new() }
    }

    /// Also masks what the rules match in a call's arguments, wherever that turns up.
    pub fn with_arguments(mut self, texts: &[String]) -> Self {
        if let Some(rules) = &self.rules {
            self.found = texts.iter().flat_map(|text| rules.matches(text)).map(String::from).collect();
            self.found.sort();
            self.found.dedup();
        }
        self
    }

    /// The paths of changed files stay as they are, since a revert needs them, and so do the terms.
    pub(in crate::journal) fn apply(&self, mut record: Record) -> Record {
        record.detail = self.text(&record.detail);
        record.flag = record.flag.map(|flag| self.text(&flag));
        record.command = record.command.map(|command| self.command(&command));
        record.warnings = record.warnings.iter().map(|warning| self.text(warning)).collect();
        record.effects = self.effects(&record.effects);
        for moved in &mut record.refs {
            if moved.kind == RefKind::Stash {
                moved.name = self.clipped(&moved.name, EFFECT_CHARS);
            }
            for commit in &mut moved.commits {
                commit.subject = self.clipped(&commit.subject, EFFECT_CHARS);
            }
        }
        if let Some(profile) = &mut record.profile {
            profile.task = self.text(&profile.task);
        }
        record
    }

    /// Effects as the log will hold them.
    pub fn effects(&self, effects: &[Logged]) -> Vec<Logged> {
        let path = |path: &RepoPath| RepoPath::new(self.forbidden(path.as_str().into()));
        let masked = effects.iter().map(|effect| match effect {
            Logged::Read(file) => Logged::Read(path(file)),
            Logged::Search(folder) => Logged::Search(path(folder)),
            Logged::Write(file) => Logged::Write(path(file)),
            Logged::Repository(command) => Logged::Repository(self.clipped(command, EFFECT_CHARS)),
            Logged::Remote(what) => Logged::Remote(self.clipped(what, EFFECT_CHARS)),
            Logged::Unknown(what) => Logged::Unknown(self.clipped(what, EFFECT_CHARS)),
        });
        masked.collect()
    }

    /// A text as the log will hold it.
    pub fn text(&self, text: &str) -> String {
        self.forbidden(mask_secrets(text).into_owned())
    }

    /// A shell line as the log will hold it.
    pub fn command(&self, line: &str) -> String {
        self.clipped(line, COMMAND_CHARS)
    }

    fn clipped(&self, text: &str, most: usize) -> String {
        // More is masked than is kept, so that the cut cannot hide a secret's shape.
        let masked = self.text(&clip(text, most + 3 * COMMAND_CHARS));
        clip(&masked, most).into_owned()
    }

    fn forbidden(&self, mut text: String) -> String {
        let Some(rules) = &self.rules else { return text };
        for found in self.found.iter().filter(|found| !found.is_empty()) {
            text = mask_cut_short(&text.replace(found, TextRules::MASK), found);
        }
        rules.mask(&mut text);
        text
    }
}

/// Masks the start of `found` wherever an ellipsis stands for the rest.
fn mask_cut_short(text: &str, found: &str) -> String {
    let mut masked = String::new();
    for piece in text.split_inclusive('…') {
        let before_cut = piece.strip_suffix('…').and_then(|kept| {
            let lengths = (SHORTEST_START..=found.len().min(kept.len())).rev();
            lengths.filter_map(|length| found.get(..length)).find_map(|start| kept.strip_suffix(start))
        });
        match before_cut {
            Some(kept) => masked.extend([kept, TextRules::MASK, "…"]),
            None => masked.push_str(piece),
        }
    }
    masked
}
