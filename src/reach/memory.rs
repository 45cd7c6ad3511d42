//! The instruction files that a session loads, and how much they say.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Repository;
use super::discover::markdown;
use super::prose::{forbids, says};
use crate::analysis::resolve::fold;
use crate::hosts::claude::definition::{Document, facts};

const FILES: [&str; 3] = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"];
const ORDERS: &[&str] =
    &["always", "must", "should", "use", "run", "prefer", "ensure", "keep", "follow", "only"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Memory {
    pub path: String,
    /// Lines that are list items, or give an order or a ban.
    pub directives: usize,
    pub prohibitions: usize,
    /// The folder whose sessions load it.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// A file that is still to be read.
struct Pending<'a> {
    file: PathBuf,
    folder: &'a Path,
    /// The imports that led to it.
    hops: usize,
}

pub fn read(repository: &Repository, folders: &[PathBuf]) -> Vec<Memory> {
    let mut pending = VecDeque::new();
    for folder in folders.iter().filter(|folder| !folder.ends_with(".claude")) {
        let files = FILES.iter().map(|name| folder.join(name)).chain(markdown(&folder.join(".claude/rules")));
        pending.extend(files.map(|file| Pending { file, folder, hops: 0 }));
    }
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    while let Some(Pending { file, folder, hops }) = pending.pop_front() {
        if !file.is_file() {
            continue;
        }
        let Ok(real) = file.canonicalize() else { continue };
        if !seen.insert(real) {
            continue;
        }
        let mut memory =
            Memory { path: repository.relative(&file), folder: folder.into(), ..Memory::default() };
        for line in Document::read(&file).prose() {
            let text = line.text.trim();
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            memory.count(text);
            for import in imports(text) {
                let imported = fold(&file.with_file_name("").join(import));
                if hops < facts::IMPORT_HOPS && imported.starts_with(&repository.root) {
                    pending.push_back(Pending { file: imported, folder, hops: hops + 1 });
                }
            }
        }
        found.push(memory);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

impl Memory {
    fn count(&mut self, line: &str) {
        if forbids(line) {
            self.prohibitions += 1;
            self.directives += 1;
        } else if is_list_item(line) || says(line, ORDERS) {
            self.directives += 1;
        }
    }
}

fn is_list_item(line: &str) -> bool {
    let is_numbered = line.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    line.starts_with("- ") || line.starts_with("* ") || is_numbered
}

/// The paths that a line imports with `@path`, outside code.
fn imports(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split('`').step_by(2).flat_map(str::split_whitespace);
    words
        .filter_map(|word| word.strip_prefix('@'))
        .map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']))
}
