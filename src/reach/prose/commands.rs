//! The shell commands that an agent's prompt tells it to run.

use super::framing::{cancels_orders, is_addressed};
use super::outline::Outline;
use super::says;
use crate::hosts::claude::definition::Document;

/// Words after which a sentence's code is to be run: "stage it with `git add`".
const RUNS: &[&str] = &["run", "running", "execute", "use", "using", "call", "invoke", "with", "via"];
/// Words after which it is what something else runs: "flag a script that deletes with `rm`".
const DESCRIBES: &[&str] = &["that", "which", "flag"];
/// The languages of a fenced block that may hold commands.
const SHELLS: &[&str] = &["", "sh", "bash", "zsh", "shell", "console"];

pub struct Ordered<'a> {
    pub line: usize,
    pub command: &'a str,
}

pub fn commands(document: &Document) -> Vec<Ordered<'_>> {
    let mut found = Vec::new();
    let mut outline = Outline::default();
    // That of the fenced block which the line is in.
    let mut language = None;
    for line in document.body_lines() {
        outline.advance(&line);
        let text = line.text.trim();
        let ordered = |command| Ordered { line: line.number, command };
        if !line.is_code {
            found.extend(in_prose(&outline, text).into_iter().map(ordered));
        } else if text.starts_with("```") || text.starts_with("~~~") {
            language = if language.is_none() { Some(text.trim_start_matches(['`', '~', ' '])) } else { None };
        } else if language.is_some_and(|language| SHELLS.contains(&language)) && is_addressed(&outline, "") {
            found.push(ordered(text.trim_start_matches("$ ")));
        }
    }
    found
}

/// The spans of code in a line that are there to be run.
fn in_prose<'a>(outline: &Outline, line: &'a str) -> Vec<&'a str> {
    let mut found = Vec::new();
    let ticks: Vec<_> = line.match_indices('`').map(|(at, _)| at).collect();
    for pair in ticks.chunks_exact(2) {
        let before = &line[..pair[0]];
        // In "do not edit by hand; run `make`", the ban ends with its clause.
        let clause = before.rsplit(". ").flat_map(|sentence| sentence.rsplit("; ")).next().unwrap_or(before);
        let stands_alone =
            !clause.contains(char::is_alphabetic) || clause.trim_end_matches([' ', '*']).ends_with(':');
        let is_of_something_else = says(clause, DESCRIBES);
        if (stands_alone || says(clause, RUNS))
            && !is_of_something_else
            && !cancels_orders(clause)
            && is_addressed(outline, before)
        {
            found.push(&line[pair[0] + 1..pair[1]]);
        }
    }
    found
}
