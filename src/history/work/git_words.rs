//! The git commands that a step's shell line shows.
//!
//! This is a hint, and no analysis: the log has only the line's text. It counts where lines match exactly.

use crate::history::Step;

/// git's own options whose value is the next word.
const VALUED: [&str; 2] = ["-C", "-c"];

/// Programs and subcommands of git's that change a file which they are given.
const EDITING: [&str; 6] = ["rm", "mv", "cp", "sed", "perl", "restore"];

/// A subcommand of git's, and the words after it.
pub(super) struct GitCommand {
    pub name: String,
    pub arguments: Vec<String>,
}

impl GitCommand {
    /// Whether it changes files by taking HEAD to lines that are committed already.
    pub fn moves_head(&self) -> bool {
        let has = |options: &[&str]| self.arguments.iter().any(|word| options.contains(&word.as_str()));
        let is_name = |word: &&String| !word.starts_with('-') && !word.contains('>');
        let names = self.arguments.iter().filter(is_name).count();
        // Short options can be joined, as in `-qb`.
        let makes_branch = self.arguments.iter().any(|word| {
            word.starts_with('-') && !word.starts_with("--") && word.ends_with(['b', 'B', 'c', 'C'])
        });
        match self.name.as_str() {
            "merge" | "rebase" | "pull" | "cherry-pick" => true,
            "reset" => has(&["--hard", "--keep", "--merge"]),
            // A new branch starts where HEAD is, unless a second name says where.
            "switch" | "checkout" if makes_branch => names > 1,
            "switch" => true,
            // With a second name, or a `--`, it takes files from a commit and leaves HEAD alone.
            "checkout" => names <= 1 && !has(&["--"]),
            _ => false,
        }
    }
}

/// The words of the step's line, with a `;` between its commands.
fn words_of(step: &Step) -> Vec<String> {
    let line = step.author.as_ref().and_then(|author| author.command.as_deref()).unwrap_or_default();
    // A quoted text, such as a commit's message, stays one word.
    let spaced = line.replace([';', '&', '|', '(', ')'], " ; ").replace("\\\n", " ").replace('\n', "\n; ");
    shlex::Shlex::new(&spaced).collect()
}

/// Whether the line gives the step's file to a command that edits or removes files, or sends output there.
pub(super) fn names_its_file(step: &Step) -> bool {
    let real = step.file.real();
    let is_file = |word: &str| !word.is_empty() && real.ends_with(word.trim_start_matches("./"));
    words_of(step).split(|word| word == ";").any(|command| {
        let edits = command.iter().take(2).any(|word| EDITING.contains(&word.as_str()));
        let mut redirected = command.iter().skip_while(|word| !word.starts_with('>'));
        (edits && command.iter().any(|word| is_file(word)))
            || redirected.any(|word| is_file(word.trim_start_matches('>')))
    })
}

pub(super) fn git_commands(step: &Step) -> Vec<GitCommand> {
    let mut words = words_of(step).into_iter().peekable();
    let mut commands = Vec::new();
    while words.any(|word| word == "git") {
        while let Some(option) = words.next_if(|word| word.starts_with('-')) {
            if VALUED.contains(&option.as_str()) {
                words.next();
            }
        }
        let name = words.next().unwrap_or_default();
        let arguments = words.by_ref().take_while(|word| word != ";").collect();
        commands.push(GitCommand { name, arguments });
    }
    commands
}
