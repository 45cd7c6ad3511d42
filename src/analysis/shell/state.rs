//! What the shell knows at one point of one branch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::ANY;
use crate::analysis::{Dialect, Grep, Habits};

/// Branches that are followed apart. More are merged, and what they differ in becomes unknown.
const BRANCHES: usize = 8;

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
    Return,
    Break,
    Continue,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub dialect: Dialect,
    pub grep: Grep,
    /// The working folder as `cd` spells it, if known.
    pub cwd: Option<Rc<Path>>,
    /// Variables. An array has its items in order, and an unset one has none.
    pub variables: Rc<BTreeMap<String, Vec<String>>>,
    /// `$1` and on, if known.
    pub arguments: Option<Rc<[String]>>,
    pub made: Rc<BTreeMap<PathBuf, Made>>,
    /// The folders of `pushd`.
    pub stack: Vec<Option<Rc<Path>>>,
    pub pipefail: bool,
    /// Whether a shell option may have changed what patterns match.
    pub odd_globs: bool,
    /// Whether the last command succeeded, if that is known.
    pub succeeded: Option<bool>,
    /// What has been printed, where that is captured.
    pub output: String,
    pub jump: Option<Jump>,
}

impl State {
    pub fn new(cwd: &Path, habits: Habits) -> Self {
        Self { cwd: Some(cwd.into()), dialect: habits.dialect, grep: habits.grep, ..Self::default() }
    }

    pub fn set(&mut self, name: &str, value: Vec<String>) {
        Rc::make_mut(&mut self.variables).insert(name.into(), value);
    }

    pub fn forget(&mut self, name: &str) {
        self.set(name, vec![ANY.into()]);
    }

    /// After code that cannot be seen has run in this shell.
    pub fn forget_all(&mut self) {
        Rc::make_mut(&mut self.variables).values_mut().for_each(|value| *value = vec![ANY.into()]);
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

    /// This state after a subshell that ended in `inner`: only files, output and status come back.
    pub fn after_subshell(&self, inner: Self) -> Self {
        Self { made: inner.made, output: inner.output, succeeded: inner.succeeded, ..self.clone() }
    }

    fn absorb(&mut self, other: &Self) {
        let names: Vec<_> = self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            if self.variables.get(&name) != other.variables.get(&name) {
                self.forget(&name);
            }
        }
        let folders_only = |state: &Self| state.made.values().all(|made| *made == Made::Folder);
        if self.cwd != other.cwd || (self.made != other.made && !(folders_only(self) && folders_only(other)))
        {
            self.cwd = None;
        }
        Rc::make_mut(&mut self.made)
            .extend(other.made.iter().map(|(path, made)| (path.clone(), made.clone())));
        self.arguments = self.arguments.take().filter(|own| Some(own) == other.arguments.as_ref());
        self.succeeded = self.succeeded.filter(|own| Some(*own) == other.succeeded);
        self.jump = self.jump.filter(|own| Some(*own) == other.jump);
        self.pipefail &= other.pipefail;
        self.odd_globs |= other.odd_globs;
        if self.stack != other.stack {
            self.stack.clear();
        }
        if self.output != other.output {
            self.output = ANY.into();
        }
    }
}

/// Drops repeats, joins states that differ only in status, and merges too many into one.
pub fn settle(states: Vec<State>) -> Vec<State> {
    let mut kept: Vec<State> = Vec::new();
    for mut state in states {
        let succeeded = state.succeeded;
        let same = kept.iter_mut().find(|other| {
            state.succeeded = other.succeeded;
            **other == state
        });
        match same {
            Some(other) if other.succeeded == succeeded => {}
            Some(other) => other.succeeded = None,
            None => kept.push(state.with_status(succeeded)),
        }
    }
    if kept.len() > BRANCHES { merge(kept).into_iter().collect() } else { kept }
}

pub fn merge(states: Vec<State>) -> Option<State> {
    states.into_iter().reduce(|mut one, other| {
        one.absorb(&other);
        one
    })
}
