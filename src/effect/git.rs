//! What a call does to the part of a repository that everyone who works in it shares.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Something in a repository that someone made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// By its id.
    Commit(String),
    /// A branch, a tag or a remote's branch, by its full name.
    Ref(String),
    /// By the id of its commit, which stays the same as its number changes.
    Stash(String),
    /// By its top folder.
    Worktree(#[serde(with = "crate::text::path")] PathBuf),
}

/// One thing that a command would drop or rewrite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// What it is, for messages: `the branch side`.
    pub label: String,
    /// An agent that made any one of these may cause the loss. None may if there are none.
    pub belongs_to_maker_of: Vec<Work>,
}

impl Loss {
    pub fn of(work: Work, label: String) -> Self {
        Self { label, belongs_to_maker_of: vec![work] }
    }

    /// The loss of what belongs to everyone, such as the reflogs.
    pub fn common(label: &str) -> Self {
        Self { label: label.into(), belongs_to_maker_of: Vec::new() }
    }
}

/// An effect on shared git state. `by` is the command, such as `git reset`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GitEffect {
    /// Sets out to move refs. It is not judged, but tells whose a move is once it is seen.
    Moves(Aim),
    /// Drops or rewrites work. `instead` is a sentence on how to get there without a loss.
    Discard { by: String, losses: Vec<Loss>, instead: &'static str },
    /// Puts a checkout on another branch or commit.
    Switch { by: String, checkout: PathBuf },
}

/// What a git command sets out to move.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aim {
    /// Makes commits in a checkout. If the message shows, `subject` is the digest of its first line.
    Commit {
        #[serde(with = "crate::text::path")]
        checkout: PathBuf,
        subject: Option<String>,
    },
    /// Points a checkout, or the branch that it is on, at a commit that is there already.
    Head(#[serde(with = "crate::text::path")] PathBuf),
    /// Makes, moves or deletes the ref with this name, short or full.
    Named(String),
    Stash,
    /// Makes, moves or removes the worktree with this top folder.
    Worktree(#[serde(with = "crate::text::path")] PathBuf),
    /// Has git forget the worktrees whose folders are gone.
    Prune,
    Fetch,
    Push,
}

impl Aim {
    /// How a commit is known by its message, which may hold a secret and so is not kept.
    pub fn subject_of(message: &str) -> String {
        // A reflog holds the first line, with single spaces.
        let words: Vec<&str> = message.trim().lines().next().unwrap_or_default().split_whitespace().collect();
        crate::files::short_digest(words.join(" ").as_bytes())
    }
}

/// A ref as people call it: `the branch side`.
pub fn ref_label(name: &str) -> String {
    let kinds =
        [("refs/heads/", "the branch"), ("refs/tags/", "the tag"), ("refs/remotes/", "the remote branch")];
    let known =
        kinds.iter().find_map(|(prefix, kind)| Some(format!("{kind} {}", name.strip_prefix(prefix)?)));
    known.unwrap_or_else(|| name.into())
}

/// The start of a commit's id, which is enough to type.
pub fn short_id(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}
