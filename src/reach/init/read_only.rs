//! Whether `write = []` would stand in the way of a command that an agent's prompt tells it to run.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::analysis::{Context, Habits, Workspace, shell};
use crate::contract::{Holder, Link, Patterns, Source, Terms};
use crate::effect::{Action, Class, Command, Effect, Target};
use crate::hosts::claude::definition::Document;
use crate::judge::counted_files;
use crate::reach::prose::commands::{Ordered, commands};

/// Analysis cannot see what `cargo fmt` or `npm run lint:fix` writes, so there these words decide.
const REWRITES: &[&str] = &["fmt", "format", "fix", "--fix", "--write"];
const ONLY_CHECKS: &[&str] = &["check", "--check", "-check", "--diff", "--dry-run", "--verify-no-changes"];
/// A part that is left to be filled in, such as `<base>`, which a shell would take for two redirects.
#[expect(clippy::expect_used, reason = "the pattern is fixed")]
static BLANK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("<[a-zA-Z][a-zA-Z0-9 _-]*>").expect("a valid pattern"));

/// The first command of the prompt that changes files or the repository. None of them is run.
pub fn first_change<'a>(prompt: &'a Document, root: &Path) -> Option<Ordered<'a>> {
    let workspace = Workspace::new(root);
    // Analysis reports only the paths that its guard cares about.
    let read_only = Terms { write: Some(Patterns::default()), ..Terms::default() };
    let guard = workspace.chain(Holder::Subagent, vec![Link::new(Source::Task, read_only, root)]);
    let context = Context {
        workspace: &workspace,
        cwd: root,
        guard: &guard,
        habits: Habits::default(),
        is_replayed: false,
    };
    commands(prompt).into_iter().find(|ordered| {
        let line = BLANK.replace_all(ordered.command, "blank");
        changes_something(&Action { effects: shell::effects(&line, &context), ..Action::default() })
    })
}

fn changes_something(action: &Action) -> bool {
    // A `>` in a prompt is as often an arrow or a quotation. Those that name a file are among its outputs.
    let is_redirect = |file: &Target| file.by.as_ref().is_some_and(|by| by.contains('>'));
    let writes_a_file = counted_files(action).any(|file| !is_redirect(file));
    let changes_more = action.effects.iter().any(|effect| match effect {
        Effect::Repository(_) => true,
        Effect::MakeDir(folder) => folder.class == Class::Ordinary,
        _ => false,
    });
    let may_rewrite = action.unknown().is_some() && action.commands().any(is_named_for_rewriting);
    writes_a_file || changes_more || may_rewrite
}

fn is_named_for_rewriting(command: &Command) -> bool {
    let words: Vec<_> = command.words.iter().skip(1).flat_map(|word| word.split(':')).collect();
    // The last word decides, so that `ruff check --fix` rewrites and `cargo fmt --check` does not.
    let deciding = words.iter().rfind(|word| REWRITES.contains(word) || ONLY_CHECKS.contains(word));
    deciding.is_some_and(|word| REWRITES.contains(word))
}
