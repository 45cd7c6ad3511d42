//! Notes who made a worktree in a temp folder, when the kernel has seen it.
//!
//! The note is in git's own folder for the worktree. So it follows a move and goes with a removal,
//! and never speaks for a worktree that somebody else makes in the same place.

use anyhow::Result;

use crate::analysis::{Workspace, Worktree};
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::store::Sealed;

/// The note's name.
const NOTE: &str = "sdc-maker";

pub(super) fn made_by(agent: &AgentId, journal: &Journal, workspace: &Workspace) -> Vec<Worktree> {
    // A note that cannot be read, or is another session's, proves nothing.
    let is_maker = |worktree: &&Worktree| {
        let maker = note_of(worktree, journal).read::<AgentId>(journal.key());
        maker.is_ok_and(|maker| maker.as_ref() == Some(agent))
    };
    workspace.temporary_worktrees().filter(is_maker).cloned().collect()
}

pub(super) fn note_maker(agent: &AgentId, journal: &Journal, worktree: &Worktree) -> Result<()> {
    note_of(worktree, journal).write(agent, journal.key())
}

fn note_of(worktree: &Worktree, journal: &Journal) -> Sealed {
    let place = format!("{}/worktrees/{}", journal.session().name, worktree.git_dir.display());
    Sealed { path: worktree.git_dir.join(NOTE), place }
}
