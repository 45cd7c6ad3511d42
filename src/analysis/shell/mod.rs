//! The effects of a shell command: what its text proves, and "unknown" for the rest.
//!
//! The line is run in the abstract. Each branch has its own [`State`], and what cannot be told
//! from the text is a placeholder character inside a word.

#![forbid(unsafe_code)]

mod assignments;
mod braces;
mod builtins;
mod call;
mod disk;
mod expand;
mod flow;
mod folders;
mod glob;
mod literal;
mod loggable;
mod lookups;
mod loops;
mod options;
mod parameters;
mod paths;
mod programs;
mod redirects;
pub mod spelt;
mod stake;
mod state;
mod syntax;
mod wrappers;
mod zsh;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

pub use literal::{Literal, literal_commands};
pub use loggable::loggable;
use lookups::Lookups;
pub use programs::patched_files;
use stake::{Errexit, Stake};
use state::State;

use super::Context;
use crate::effect::{Effect, Target};
use crate::text::clip;

/// Stands for text that cannot be known.
const ANY: char = '\u{FFFF}';
/// Stands for unknown text that is part of one file name, such as `$$`.
const NAME: char = '\u{FFFE}';

/// Units of work on one line: commands followed, words expanded and paths resolved.
const STEPS: usize = 4000;
/// Levels of `eval`, `bash -c`, wrappers and function calls.
const CALL_DEPTH: usize = 16;

fn is_known(text: &str) -> bool {
    !text.contains([ANY, NAME])
}

/// A word for people, with `…` for what is not known.
fn shown(text: &str) -> String {
    text.replace([ANY, NAME], "…")
}

/// Where a command's input comes from, and what is made of its output and status.
#[derive(Clone, Copy, Default)]
struct Io<'a> {
    /// The text of the input, if that is known.
    input: Option<&'a str>,
    /// The file that the input is redirected from.
    file: Option<&'a str>,
    /// Whether the input is a pipe, a file or a heredoc.
    piped: bool,
    /// Whether anything uses the output, so that it is worth working out.
    captured: bool,
    stake: Stake,
    errexit: Errexit,
    background: bool,
}

/// The analysis of one line: what holds across all of its branches.
struct Shell<'a> {
    context: &'a Context<'a>,
    effects: Vec<Effect>,
    /// The reads and writes since the last command, so that a repeat adds nothing.
    seen: HashSet<(paths::Access, PathBuf, PathBuf)>,
    /// The files that the line may have made so far, which later patterns can match.
    written: BTreeSet<PathBuf>,
    /// The files that it may have removed.
    removed: BTreeSet<PathBuf>,
    /// The folders into which it has put files whose names are not known.
    filled: Vec<PathBuf>,
    /// The patterns that have matched nothing, and so were handed on as they are.
    unmatched: BTreeSet<String>,
    functions: BTreeMap<String, Rc<syntax::Node>>,
    /// What messages name as the cause of an effect.
    by: String,
    /// How many of the [`STEPS`] are spent.
    steps: usize,
    lookups: Lookups,
    /// Where each path leads on the disk, and whether a link at its end was followed for that.
    located: RefCell<HashMap<(OsString, bool), Target>>,
    /// The level of nested calls, up to [`CALL_DEPTH`].
    depth: usize,
    /// Bytes handed to the parser.
    parsed: usize,
    /// Whether something unknown has run, which may have changed the disk in any way.
    any_unknown: bool,
    git: programs::git::Line,
}

/// Analyses a command line, running nothing of it.
pub fn effects(command: &str, context: &Context) -> Vec<Effect> {
    let mut shell = Shell {
        context,
        effects: Vec::new(),
        seen: HashSet::new(),
        written: BTreeSet::new(),
        removed: BTreeSet::new(),
        filled: Vec::new(),
        unmatched: BTreeSet::new(),
        functions: BTreeMap::new(),
        by: String::new(),
        steps: 0,
        lookups: Lookups::new(),
        located: RefCell::default(),
        depth: 0,
        parsed: 0,
        any_unknown: false,
        git: programs::git::Line::default(),
    };
    shell.script(
        command,
        State::new(context.cwd, context.habits.dialect),
        Io { stake: Stake::Succeeded, ..Io::default() },
    );
    if shell.lookups.overdrawn() {
        shell.effects.push(Effect::TooLarge("it names too many paths, or too deep ones".into()));
    }
    shell.effects
}

impl Shell<'_> {
    fn unknown(&mut self, what: &str) {
        let effect = Effect::Unknown(clip(&shown(what), 100).into());
        self.any_unknown = true;
        if self.effects.last() != Some(&effect) {
            self.effects.push(effect);
        }
    }

    /// The command in hand does something that cannot be told.
    fn lost(&mut self) {
        self.unknown(&self.by.clone());
    }

    /// Notes that a process outlives the line.
    fn detach(&mut self) {
        if !self.effects.contains(&Effect::Detached) {
            self.effects.push(Effect::Detached);
        }
    }

    /// Spends work, and says whether there was any left.
    fn spend(&mut self, steps: usize) -> bool {
        if self.steps <= STEPS && self.steps + steps > STEPS {
            self.effects.push(Effect::TooLarge(format!("following it takes more than {STEPS} steps")));
        }
        self.steps += steps;
        self.steps <= STEPS
    }

    /// Whether there is room to follow `count` things one by one, rather than as one unknown.
    fn can_afford(&self, count: usize) -> bool {
        self.steps + count * 4 < STEPS / 2 && self.lookups.can_afford(count)
    }
}
