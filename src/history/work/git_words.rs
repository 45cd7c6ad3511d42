//! The git commands that a step's shell line shows.
//!
//! This is a hint, and no analysis: the log has only the line's text. It counts where lines match exactly.

use crate::history::Step;

/// git's own options whose value is the next word.
const VALUED: [&str; 2] = ["-C", "-c"];

/// A subcommand of git's, and the word after it.
pub(super) struct GitCommand {
    pub name: String,
    pub next: String,
}

pub(super) fn git_commands(step: &Step) -> Vec<GitCommand> {
    let Some(line) = step.author.as_ref().and_then(|author| author.command.as_deref()) else {
        return Vec::new();
    };
    // A quoted text, such as a commit's message, stays one word.
    let spaced = line.replace([';', '&', '|', '(', ')'], " ; ");
    let mut words = shlex::Shlex::new(&spaced).peekable();
    let mut commands = Vec::new();
    while words.any(|word| word == "git") {
        while let Some(option) = words.next_if(|word| word.starts_with('-')) {
            if VALUED.contains(&option.as_str()) {
                words.next();
            }
        }
        let name = words.next().unwrap_or_default();
        commands.push(GitCommand { name, next: words.peek().cloned().unwrap_or_default() });
    }
    commands
}
