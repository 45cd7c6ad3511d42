//! The instruction files that a session loads, and how much they say.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;

use serde::Serialize;

use super::Repository;
use super::discover::markdown;
use crate::analysis::resolve::fold;
use crate::hosts::claude::definition::{Document, facts};

const ORDERS: &[&str] =
    &["always", "must", "should", "use", "run", "prefer", "ensure", "keep", "follow", "only"];
const BANS: &[&str] = &[
    "never",
    "do not",
    "don't",
    "don’t",
    "must not",
    "mustn't",
    "should not",
    "avoid",
    "forbidden",
    "prohibited",
];

#[derive(Clone, Debug, Serialize)]
pub struct Memory {
    pub path: String,
    /// Lines that are list items, or give an order or a ban.
    pub directives: usize,
    pub prohibitions: usize,
    /// The folder whose sessions load it.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// Whether any of the phrases stands in the text as whole words.
pub fn says(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    let is_whole = |at: usize, phrase: &str| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + phrase.len()..].starts_with(char::is_alphanumeric)
    };
    phrases.iter().any(|phrase| text.match_indices(phrase).any(|(at, _)| is_whole(at, phrase)))
}

pub fn forbids(text: &str) -> bool {
    says(text, BANS)
}

pub fn read(repository: &Repository, folders: &[PathBuf]) -> Vec<Memory> {
    let mut open = VecDeque::new();
    for folder in folders.iter().filter(|folder| !folder.ends_with(".claude")) {
        let named = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"].map(|name| folder.join(name));
        open.extend(
            named.into_iter().chain(markdown(&folder.join(".claude/rules"))).map(|file| (file, folder, 0)),
        );
    }
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    while let Some((file, folder, hops)) = open.pop_front() {
        if !file.is_file() || !file.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        let document = Document::read(&file);
        let mut memory = Memory {
            path: repository.relative(&file),
            directives: 0,
            prohibitions: 0,
            folder: folder.clone(),
        };
        for line in document.prose().map(|(_, line)| line.trim()).filter(|line| !line.starts_with('#')) {
            let is_item = line.starts_with("- ")
                || line.starts_with("* ")
                || line.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
            memory.prohibitions += usize::from(forbids(line));
            memory.directives += usize::from(is_item || forbids(line) || says(line, ORDERS));
            let words = line.split('`').step_by(2).flat_map(str::split_whitespace);
            let imports =
                words.filter_map(|word| word.strip_prefix('@')).filter(|_| hops < facts::IMPORT_HOPS);
            let paths = imports.map(|path| {
                fold(&file.with_file_name("").join(path.trim_end_matches(['.', ',', ';', ':', ')'])))
            });
            open.extend(
                paths.filter(|path| path.starts_with(&repository.root)).map(|path| (path, folder, hops + 1)),
            );
        }
        found.push(memory);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}
