//! A call's effects, as the log holds them.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::effect::{Action, Class, Effect, Target};
use crate::ids::RepoPath;

/// Effects that are logged for one call.
const MOST: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Logged {
    Read(RepoPath),
    Search(RepoPath),
    /// A file or a folder is made, changed or removed.
    Write(RepoPath),
    Repository(String),
    /// A change off this machine.
    Remote(String),
    Unknown(String),
}

impl Logged {
    /// An action's effects, without scratch files and repeats.
    pub fn all(action: &Action, project: &Path) -> Vec<Self> {
        let mut all = Vec::new();
        for effect in &action.effects {
            // That a call is unknown, or reaches off this machine, is logged even when its list is full.
            let room = match effect {
                Effect::Remote(_) => 2 * MOST,
                Effect::Unknown(_) | Effect::TooLarge(_) if !all.iter().any(Self::is_unknown) => usize::MAX,
                _ => MOST,
            };
            if all.len() < room
                && let Some(logged) = Self::of(effect, project)
                && !all.contains(&logged)
            {
                all.push(logged);
            }
        }
        all
    }

    fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    fn of(effect: &Effect, project: &Path) -> Option<Self> {
        let path = |target: &Target| match target.class {
            Class::Scratch => None,
            _ => Some(RepoPath::of(&target.real, project)),
        };
        match effect {
            Effect::Read(target) => path(target).map(Self::Read),
            Effect::Search(target) => path(target).map(Self::Search),
            Effect::Write(target) | Effect::MakeDir(target) => path(target).map(Self::Write),
            Effect::Repository(command) => Some(Self::Repository(command.clone())),
            Effect::Remote(what) => Some(Self::Remote(what.clone())),
            Effect::Unknown(what) | Effect::TooLarge(what) => Some(Self::Unknown(what.clone())),
            _ => None,
        }
    }

    /// The path that it names, if any.
    pub fn path(&self) -> Option<&RepoPath> {
        match self {
            Self::Read(path) | Self::Search(path) | Self::Write(path) => Some(path),
            Self::Repository(_) | Self::Remote(_) | Self::Unknown(_) => None,
        }
    }
}

impl fmt::Display for Logged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Read(path) => write!(f, "reads {path}"),
            Self::Search(path) => write!(f, "searches {path}"),
            Self::Write(path) => write!(f, "writes {path}"),
            Self::Repository(command) => write!(f, "changes the repository: {command}"),
            Self::Remote(what) => write!(f, "changes something off this machine: {what}"),
            Self::Unknown(what) => write!(f, "unknown: {what}"),
        }
    }
}
