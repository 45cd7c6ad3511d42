//! What the shell knows at one point of one branch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::ANY;
use super::programs::git;
use crate::analysis::Dialect;

/// Branches that are followed apart. More are merged, and what they differ in becomes unknown.
const BRANCHES: usize = 8;

/// Each variable's items. An array has them in order, and one that is unset has none.
pub type Variables = BTreeMap<String, Vec<String>>;

/// What the line has made of a path, whatever is on disk now.
#[derive(Clone, Debug, PartialEq)]
pub enum Made {
    Folder,
    Link(PathBuf),
    Gone,
}

/// A way of leaving a list early.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jump {
    Exit,
    /// An `exit` that is sure to fail.
    Fail,
    Return,
    Break,
    Continue,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub dialect: Dialect,
    /// Whether the shell lacks the functions that the host defines, as one that the line starts does.
    pub is_bare: bool,
    /// The working folder as `cd` spells it, if known.
    pub cwd: Option<Rc<Path>>,
    pub variables: Rc<Variables>,
    /// `$1` and on, if known.
    pub arguments: Option<Rc<[String]>>,
    pub made: Rc<BTreeMap<PathBuf, Made>>,
    /// What git commands have changed, if anything.
    pub git: Option<Rc<git::Changes>>,
    /// The folders of `pushd`.
    pub stack: Vec<Option<Rc<Path>>>,
    pub pipefail: bool,
    /// `set -e`.
    pub errexit: bool,
    /// Whether a shell option may have changed what patterns match.
    pub odd_globs: bool,
    /// Whether the last command succeeded, if that is known.
    pub succeeded: Option<bool>,
    /// What has been printed, where that is captured.
    pub output: String,
    pub jump: Option<Jump>,
}

impl State {
    pub fn new(cwd: &Path, dialect: Dialect) -> Self {
        Self { cwd: Some(cwd.into()), dialect, ..Self::default() }
    }

    pub fn is_zsh(&self) -> bool {
        self.dialect == Dialect::Zsh
    }

    pub fn set(&mut self, name: &str, value: Vec<String>) {
        Rc::make_mut(&mut self.variables).insert(name.into(), value);
    }

    /// Gives a variable the value that it had `before`.
    pub fn restore(&mut self, name: &str, before: &Variables) {
        match before.get(name) {
            Some(value) => self.set(name, value.clone()),
            None => drop(Rc::make_mut(&mut self.variables).remove(name)),
        }
    }

    pub fn forget(&mut self, name: &str) {
        self.set(name, vec![ANY.into()]);
    }

    /// After code that cannot be seen has run in this shell.
    pub fn forget_all(&mut self) {
        for value in Rc::make_mut(&mut self.variables).values_mut() {
            *value = vec![ANY.into()];
        }
    }

    /// Sets `$1` and on. An unknown word may be any number of them.
    pub fn set_arguments(&mut self, words: &[String]) {
        let is_countable = words.iter().all(|word| !word.contains(ANY));
        self.arguments = is_countable.then(|| words.into());
    }

    pub fn make(&mut self, path: PathBuf, made: Made) {
        let all = Rc::make_mut(&mut self.made);
        if made == Made::Gone {
            all.retain(|other, _| !other.starts_with(&path));
        }
        all.insert(path, made);
    }

    pub fn with_status(self, succeeded: Option<bool>) -> Self {
        Self { succeeded, ..self }
    }

    /// This state after a subshell that ended in `inner`: only files, git's changes, output and status come back.
    pub fn after_subshell(&self, inner: Self) -> Self {
        Self {
            made: inner.made,
            git: inner.git,
            output: inner.output,
            succeeded: inner.succeeded,
            ..self.clone()
        }
    }

    /// Whether the two differ in nothing but their status and git's changes.
    fn is_same_shell(&self, other: &Self) -> bool {
        *self == Self { git: self.git.clone(), succeeded: self.succeeded, ..other.clone() }
    }

    fn has_made_only_folders(&self) -> bool {
        self.made.values().all(|made| *made == Made::Folder)
    }

    /// Keeps only what holds in both states.
    fn absorb(&mut self, other: &Self) {
        let names: Vec<_> = self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            if self.variables.get(&name) != other.variables.get(&name) {
                self.forget(&name);
            }
        }
        // A link that only one of them has makes a relative path lead to either of two places.
        let paths_agree =
            self.made == other.made || (self.has_made_only_folders() && other.has_made_only_folders());
        if self.cwd != other.cwd || !paths_agree {
            self.cwd = None;
        }
        Rc::make_mut(&mut self.made).extend(BTreeMap::clone(&other.made));
        self.git = git::Changes::join(&self.git, &other.git);
        keep_if_same(&mut self.arguments, &other.arguments);
        keep_if_same(&mut self.succeeded, &other.succeeded);
        keep_if_same(&mut self.jump, &other.jump);
        keep_if_same(&mut self.stack, &other.stack);
        self.pipefail &= other.pipefail;
        self.errexit &= other.errexit;
        self.odd_globs |= other.odd_globs;
        if self.output != other.output {
            self.output = ANY.into();
        }
    }
}

fn keep_if_same<T: Default + PartialEq>(own: &mut T, other: &T) {
    if own != other {
        *own = T::default();
    }
}

/// Drops repeats, joins states that differ only in status, and merges too many into one.
pub fn settle(states: impl IntoIterator<Item = State>) -> Vec<State> {
    let mut kept: Vec<(State, Option<bool>)> = Vec::new();
    for mut state in states {
        let status = state.succeeded.take();
        match kept.iter_mut().find(|(other, _)| *other == state) {
            Some((_, known)) => keep_if_same(known, &status),
            None => kept.push((state, status)),
        }
    }
    let kept: Vec<State> = kept.into_iter().map(|(state, status)| state.with_status(status)).collect();
    let kept = join_git(kept, |one, other| one.succeeded == other.succeeded);
    if kept.len() > BRANCHES { Vec::from_iter(merge(kept)) } else { kept }
}

/// The states from which a command starts. Whether git succeeded no longer keeps two of them apart.
pub fn meet(states: Vec<State>) -> Vec<State> {
    join_git(states, |one, _| one.jump.is_none())
}

/// Joins the states that differ only in git's changes and their status, where `may_join` agrees.
fn join_git(states: Vec<State>, may_join: fn(&State, &State) -> bool) -> Vec<State> {
    if states.iter().all(|state| state.git.is_none()) {
        return states;
    }
    let mut kept: Vec<State> = Vec::new();
    for state in states {
        match kept.iter_mut().find(|other| may_join(other, &state) && other.is_same_shell(&state)) {
            Some(other) => {
                other.git = git::Changes::join(&other.git, &state.git);
                keep_if_same(&mut other.succeeded, &state.succeeded);
            }
            None => kept.push(state),
        }
    }
    kept
}

/// One state that holds what all of them agree on.
pub fn merge(states: Vec<State>) -> Option<State> {
    let mut states = states.into_iter();
    let mut merged = states.next()?;
    for state in states {
        merged.absorb(&state);
    }
    Some(merged)
}

/// The states after a command whose status cannot be told.
pub fn without_status(states: Vec<State>) -> Vec<State> {
    settle(states.into_iter().map(|state| state.with_status(None)))
}

/// The states, parted by the status of the last command. One whose status is not known is in both.
#[derive(Default)]
pub struct Fork {
    pub passed: Vec<State>,
    pub failed: Vec<State>,
}

pub fn fork(states: Vec<State>) -> Fork {
    let mut fork = Fork::default();
    for state in states {
        match state.succeeded {
            Some(true) => fork.passed.push(state),
            Some(false) => fork.failed.push(state),
            None => {
                fork.passed.push(state.clone().with_status(Some(true)));
                fork.failed.push(state.with_status(Some(false)));
            }
        }
    }
    fork
}
