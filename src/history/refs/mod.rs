//! Sees refs move, and says whose call moved them. All sessions of a repository share one watch.
//!
//! A call that may move refs is open from its start to its end. At both, the repository is compared
//! with the last look, and each move goes to the open call that best accounts for it. A move that
//! none accounts for is the user's. git is run only if a stamp shows that something has moved.

mod blame;
mod stamp;
mod state;
mod steps;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use blame::{OpenCall, Presence};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stamp::Stamp;
use state::State;

use crate::analysis::Workspace;
use crate::files;
use crate::journal::store::Project;
use crate::limits::TURN_WAIT;

/// The small file that every look reads.
const WATCH: &str = "watch.json";
/// Every ref as it was at the last look.
const STATE: &str = "state.json";

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    stamp: Stamp,
    calls: Vec<OpenCall>,
}

/// The watch, which nobody else can use for as long as this lives. Its lock comes after the agent's
/// turn, and no other is taken while it is held.
pub struct RefWatch<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
    kept: Kept,
    _lock: File,
}

impl<'a> RefWatch<'a> {
    /// Whether `is_wanted` picks any open call. It takes no lock.
    pub fn has_call(project: &Project, is_wanted: impl Fn(&OpenCall) -> bool) -> bool {
        read::<Kept>(&folder_of(project).join(WATCH)).is_some_and(|kept| kept.calls.iter().any(is_wanted))
    }

    pub fn lock(project: &Project, workspace: &'a Workspace) -> Result<Self> {
        let folder = folder_of(project);
        let lock = files::open_locked(&folder.join("lock"), TURN_WAIT)?;
        let mut kept: Kept = read(&folder.join(WATCH)).unwrap_or_default();
        kept.calls.retain(|call| !call.has_lapsed());
        Ok(Self { workspace, folder, kept, _lock: lock })
    }

    pub fn calls(&mut self) -> &mut Vec<OpenCall> {
        &mut self.kept.calls
    }

    /// Gives each move since the last look to the calls that are open.
    pub fn look(&mut self) -> Result<()> {
        let Some(git_dir) = self.workspace.git_dir() else { return Ok(()) };
        if self.kept.stamp.holds() {
            return Ok(());
        }
        // Taken first, so that a move during the reading shows at the next look.
        let stamp = Stamp::of(git_dir);
        let now = State::read(self.workspace.root())?;
        let path = self.folder.join(STATE);
        let before: Option<State> = read(&path);
        if before.as_ref() != Some(&now) {
            if let Some(before) = before
                && !self.kept.calls.is_empty()
            {
                for step in steps::between(&before, &now, self.workspace) {
                    blame::assign(&step, &mut self.kept.calls);
                }
            }
            files::replace(&path, &serde_json::to_vec(&now)?)?;
        }
        self.kept.stamp = stamp;
        Ok(())
    }

    pub fn save(self) -> Result<()> {
        files::replace(&self.folder.join(WATCH), &serde_json::to_vec(&self.kept)?)
    }
}

fn folder_of(project: &Project) -> PathBuf {
    project.folder.join("refs")
}

/// A file that is missing or damaged is made anew at the next look.
fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}
