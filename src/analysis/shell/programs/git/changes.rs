//! What git commands have changed on one way through a line.
//!
//! A command that changes something leaves two ways: it succeeded, or it failed and changed nothing.
//! `&&`, `||` and `if` keep them apart. Where they meet again, as after `;`, the line is taken to go
//! as it is meant to, and what depends on that is *in doubt*: it may be denied, but is never known.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::ask::Commit;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    /// The checkouts that have been switched.
    pub(super) heads: BTreeMap<PathBuf, Head>,
    /// The refs that have been set or deleted, by their full names.
    pub(super) refs: BTreeMap<String, Moved>,
    pub(super) made_refs: BTreeSet<String>,
    /// The whole list of stashes, the newest first, once it differs from that on disk.
    pub(super) stashes: Option<Vec<Stash>>,
    pub(super) index: Index,
    pub(super) refs_in_doubt: bool,
    pub(super) stashes_in_doubt: bool,
    /// Whether this way needs a command to succeed that is sure to fail. It is followed only
    /// because the text names it, as what follows `false &&` is.
    pub(super) is_ruled_out: bool,
    /// How many commands have changed something.
    pub(super) commands: usize,
}

/// The branch that a checkout is on, and the one that it was on before. `None` cannot be told.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub now: Option<String>,
    pub before: Option<String>,
}

/// What has become of a ref.
#[derive(Clone, Debug, PartialEq)]
pub enum Moved {
    To(Tip),
    /// To a commit that only running the line shows.
    Somewhere,
    Deleted,
}

/// A commit that is there now, with a number of the line's own commits on top of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    pub base: String,
    pub fresh: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stash {
    Existing(Commit),
    /// Made by this line, of these files.
    Fresh(Vec<PathBuf>),
}

/// What has become of the changes that were staged before the line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Index {
    #[default]
    Untouched,
    /// Some or all of them may still be staged.
    InDoubt,
    Emptied,
}

impl Changes {
    /// One way for two that meet. `None` is a way on which git has changed nothing.
    pub fn join(one: &Option<Rc<Self>>, other: &Option<Rc<Self>>) -> Option<Rc<Self>> {
        if one == other {
            return one.clone();
        }
        let unchanged = Self::default();
        let mut meant = one.as_deref().unwrap_or(&unchanged);
        let mut rest = other.as_deref().unwrap_or(&unchanged);
        if meant.is_ruled_out != rest.is_ruled_out {
            return if meant.is_ruled_out { other.clone() } else { one.clone() };
        }
        if rest.commands > meant.commands {
            std::mem::swap(&mut meant, &mut rest);
        }
        let mut joined = meant.clone();
        joined.refs_in_doubt |= rest.refs_in_doubt || meant.heads != rest.heads || meant.refs != rest.refs;
        joined.stashes_in_doubt |= rest.stashes_in_doubt || meant.stashes != rest.stashes;
        if meant.index != rest.index {
            joined.index = Index::InDoubt;
        }
        Some(Rc::new(joined))
    }
}
