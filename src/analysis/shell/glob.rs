//! File name patterns.

use super::disk::is_folder;
use super::expand::{Piece, joined};
use super::state::State;
use super::{ANY, Shell, is_known};
use crate::analysis::tree::{LISTED, WALKED};
use crate::contract::name_matches;

const STAR: Piece = Piece::Bare('*');

/// Like `fnmatch`, where a `*` also crosses `/`.
pub fn text_matches(pattern: &str, text: &str) -> bool {
    name_matches(&pattern.replace('/', "\u{1}"), &text.replace('/', "\u{1}"))
}

fn is_special(piece: &Piece) -> bool {
    matches!(piece, Piece::Bare('*' | '?' | '[') | Piece::Loose('*' | '?' | '['))
}

fn escaped(piece: &Piece) -> String {
    match piece {
        Piece::Quoted(letter @ ('*' | '?' | '[' | '\\')) => format!("\\{letter}"),
        piece => piece.letter().into_iter().collect(),
    }
}

/// `[[:alpha:]]`, but not the address in `http://[::1]/`.
fn has_named_class(pattern: &str) -> bool {
    pattern.split("[:").skip(1).any(|rest| rest.starts_with(|letter: char| letter.is_ascii_alphabetic()))
}

/// Paths that cannot be told. None of them looks like an option.
fn unknown_paths() -> Vec<String> {
    vec![format!("./{ANY}")]
}

impl Shell<'_> {
    /// Whether the word is a pattern that matched nothing. A program that only changes files which are
    /// there finds none of that name.
    pub fn is_unmatched(&self, word: &str, state: &State) -> bool {
        self.unmatched.contains(word) && !self.exists(word, state)
    }

    /// The paths that a field matches, or the field itself.
    pub fn matching(&mut self, field: &[Piece], state: &State) -> Vec<String> {
        let text = joined(field);
        // Brackets are bash's extended patterns, or zsh's qualifiers, which can run commands.
        if field.contains(&Piece::Bare('(')) {
            if state.is_zsh() {
                self.unknown(&text);
            }
            return unknown_paths();
        }
        if !field.iter().any(is_special) || !is_known(&text) || text == "[" {
            return vec![text];
        }
        let has_start = state.cwd.is_some() || text.starts_with('/');
        let follows_links = state.is_zsh() && text.contains("***");
        if state.odd_globs || !has_start || follows_links || has_named_class(&text) {
            return unknown_paths();
        }
        let Some(mut found) = (Search { shell: self, state, looked_at: 0 }).paths(field) else {
            return unknown_paths();
        };
        // A folder that the line has filled may hold files that do match.
        if found.is_empty() && self.filled.is_empty() {
            self.unmatched.insert(text.clone());
        }
        found.sort();
        found.dedup();
        // bash hands on a pattern that matches nothing, as it will if the line has removed all of these.
        let is_removed = |path: &String| {
            self.locate(path, false, state).is_some_and(|target| self.removed.contains(&target.real))
        };
        if found.is_empty() || (!state.is_zsh() && !self.removed.is_empty() && found.iter().all(is_removed)) {
            found.push(text);
        }
        found
    }
}

/// The search for one pattern's paths. It gives up where it cannot tell what a folder will hold.
struct Search<'a> {
    shell: &'a Shell<'a>,
    state: &'a State,
    looked_at: usize,
}

impl Search<'_> {
    fn paths(&mut self, field: &[Piece]) -> Option<Vec<String>> {
        let components: Vec<&[Piece]> = field.split(|piece| piece.letter() == Some('/')).collect();
        let (last, leading) = components.split_last()?;
        let mut folders = vec![String::new()];
        for component in leading {
            folders = if self.state.is_zsh() && *component == [STAR, STAR] {
                self.with_all_beneath(folders)?
            } else {
                self.step(&folders, component)?.into_iter().map(|folder| folder + "/").collect()
            };
        }
        let mut found = self.step(&folders, last)?;
        if last.is_empty() {
            found.retain(|path| !path.is_empty() && self.shell.is_folder(path, self.state));
        } else if !last.iter().any(is_special) {
            found.retain(|path| self.shell.exists(path, self.state));
        }
        Some(found)
    }

    /// The paths that one component of the pattern leads to from the folders.
    fn step(&mut self, folders: &[String], component: &[Piece]) -> Option<Vec<String>> {
        if !component.iter().any(is_special) {
            let name = joined(component);
            return Some(folders.iter().map(|folder| format!("{folder}{name}")).collect());
        }
        let pattern: String = component.iter().map(escaped).collect();
        let fits = |name: &String| {
            (!name.starts_with('.') || pattern.starts_with('.')) && name_matches(&pattern, name)
        };
        let mut found = Vec::new();
        for folder in folders {
            found.extend(self.names(folder)?.into_iter().filter(fits).map(|name| format!("{folder}{name}")));
        }
        Some(found)
    }

    /// zsh's `**/`, which enters neither hidden folders nor links.
    fn with_all_beneath(&mut self, mut open: Vec<String>) -> Option<Vec<String>> {
        let mut found = Vec::new();
        while let Some(folder) = open.pop() {
            let Some(real) = self.real(&folder) else { continue };
            for name in self.names(&folder)? {
                if !name.starts_with('.') && is_folder(&real.join(&name), self.state) {
                    open.push(format!("{folder}{name}/"));
                }
            }
            found.push(folder);
        }
        Some(found)
    }

    fn real(&self, folder: &str) -> Option<std::path::PathBuf> {
        Some(self.shell.locate(&format!("{folder}."), true, self.state)?.real)
    }

    fn names(&mut self, folder: &str) -> Option<Vec<String>> {
        let names = self.shell.names_in(folder, self.state);
        self.looked_at += 1 + names.len();
        if self.looked_at > LISTED {
            crate::watchdog::arm();
        }
        (self.looked_at <= WALKED).then_some(names)
    }
}
