//! A move of a branch, a tag, a stash or a worktree, with what it takes to put it back.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::effect::{Work, ref_label, short_id};
use crate::text::{self, clip, count};

/// Commits that a description names. The rest are counted.
const NAMED: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefMove {
    pub kind: RefKind,
    /// A ref's full name, a checkout's top folder, or a stash's message.
    pub name: String,
    /// An object's id, or for a checkout the full name of its branch. `None` if it was not there.
    pub from: Option<String>,
    pub to: Option<String>,
    /// For a checkout, the commits that `from` and `to` stood for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_commit: Option<String>,
    /// The commits that were made on the way, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<MadeCommit>,
    /// Whether it only happened while the agent's command ran, and so may be someone else's.
    #[serde(default)]
    pub inferred: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefKind {
    /// A branch, a tag or another ref of this repository.
    Ref,
    /// A remote's branch, as the ref that mirrors it shows after a push.
    Pushed,
    /// What a checkout is on.
    Head,
    Stash,
    Worktree,
    /// A ref that mirrors a remote has caught up with it.
    Fetched,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MadeCommit {
    pub id: String,
    pub subject: String,
}

impl RefMove {
    pub fn makes_worktree(&self) -> bool {
        self.kind == RefKind::Worktree && self.from.is_none()
    }

    pub fn new(kind: RefKind, name: &str, from: Option<&str>, to: Option<&str>) -> Self {
        Self {
            kind,
            name: name.into(),
            from: from.map(String::from),
            to: to.map(String::from),
            from_commit: None,
            to_commit: None,
            commits: Vec::new(),
            inferred: false,
        }
    }

    /// What one agent's moves come to. A run of moves of one ref is one, unless someone else moved
    /// it in between. What ended as it began is left out, and so are fetches.
    pub fn net(moves: &[Self]) -> Vec<Self> {
        let mut net: Vec<Self> = Vec::new();
        for next in moves.iter().filter(|next| next.kind != RefKind::Fetched) {
            let last = net.iter_mut().rfind(|last| last.is_of_same_thing(next));
            match last {
                Some(last) if last.to == next.from && last.inferred == next.inferred => {
                    last.to.clone_from(&next.to);
                    last.to_commit.clone_from(&next.to_commit);
                    last.commits.extend(next.commits.iter().cloned());
                }
                _ => net.push(next.clone()),
            }
        }
        net.retain(|moved| moved.from != moved.to);
        net
    }

    /// Stashes may share a message, so they are told apart by id.
    fn is_of_same_thing(&self, next: &Self) -> bool {
        let is_same_stash = self.to.is_some() && self.to == next.from;
        self.kind == next.kind && self.name == next.name && (self.kind != RefKind::Stash || is_same_stash)
    }

    /// The branch, stash or worktree that it makes or removes.
    pub fn subject(&self) -> Option<Work> {
        match self.kind {
            RefKind::Ref | RefKind::Pushed => Some(Work::Ref(self.name.clone())),
            RefKind::Stash => self.to.clone().or_else(|| self.from.clone()).map(Work::Stash),
            RefKind::Worktree => Some(Work::Worktree(text::path::decode(&self.name))),
            RefKind::Head | RefKind::Fetched => None,
        }
    }

    /// A phrase such as `moved the branch main from 1a2b3c4d5e to 6f7a8b9c0d`. It is not escaped.
    pub fn describe(&self) -> String {
        let what = match self.kind {
            RefKind::Ref | RefKind::Pushed | RefKind::Fetched => ref_label(&self.name),
            RefKind::Head => format!("the checkout {}", self.name),
            RefKind::Stash => format!("the stash \"{}\"", clip(&self.name, 60)),
            RefKind::Worktree => format!("the worktree {}", self.name),
        };
        let moved = match (self.from.as_deref().map(short), self.to.as_deref().map(short)) {
            (Some(from), Some(to)) => format!("moved {what} from {from} to {to}"),
            (None, Some(to)) => format!("made {what} at {to}"),
            (Some(from), None) => format!("removed {what}, which was at {from}"),
            (None, None) => format!("made and removed {what}"),
        };
        if self.commits.is_empty() {
            return moved;
        }
        let subjects =
            self.commits.iter().take(NAMED).map(|commit| format!("\"{}\"", clip(&commit.subject, 60)));
        let mut subjects: Vec<String> = subjects.collect();
        if self.commits.len() > NAMED {
            subjects.push("…".into());
        }
        format!("{moved}, with {} ({})", count(self.commits.len(), "new commit"), subjects.join(", "))
    }

    /// A shell command that puts it back. One for a ref fails if the ref has moved on since, and
    /// changes no file.
    pub fn put_back(&self) -> String {
        let name = quoted(&self.name);
        match (self.kind, self.from.as_deref(), self.to.as_deref()) {
            (_, None, None) => "true".into(),
            (RefKind::Pushed, ..) => self.push_back(),
            (RefKind::Ref | RefKind::Fetched, Some(from), Some(to)) => {
                format!("git update-ref {name} {} {}", short(from), short(to))
            }
            (RefKind::Ref | RefKind::Fetched, Some(from), None) => {
                format!("git update-ref {name} {} ''", short(from))
            }
            (RefKind::Ref | RefKind::Fetched, None, Some(to)) => {
                format!("git update-ref -d {name} {}", short(to))
            }
            (RefKind::Head, Some(from), _) if !from.starts_with("refs/") => {
                format!("git -C {name} switch --detach {}", short(from))
            }
            (RefKind::Head, Some(from), _) => format!("git -C {name} switch {}", quoted(short(from))),
            (RefKind::Stash, Some(from), _) => format!("git stash store -m {name} {}", short(from)),
            (RefKind::Stash, None, Some(to)) => format!("git stash apply {}", short(to)),
            (RefKind::Worktree, Some(from), _) => format!("git worktree add {name} {}", quoted(short(from))),
            (RefKind::Worktree | RefKind::Head, None, _) => format!("git worktree remove {name}"),
        }
    }

    fn push_back(&self) -> String {
        let mirrored = self.name.trim_start_matches("refs/remotes/");
        let (remote, branch) = mirrored.split_once('/').unwrap_or(("origin", mirrored));
        let lease = format!("--force-with-lease={branch}:{}", self.to.as_deref().map_or("", short));
        let refspec = format!("{}:refs/heads/{branch}", self.from.as_deref().map_or("", short));
        format!("git push {} {} {}", quoted(&lease), quoted(remote), quoted(&refspec))
    }
}

/// A branch by its short name, or an id by its start.
fn short(value: &str) -> &str {
    if value.starts_with("refs/") {
        value.strip_prefix("refs/heads/").unwrap_or(value)
    } else {
        short_id(value)
    }
}

fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}
