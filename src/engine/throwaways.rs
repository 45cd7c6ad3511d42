//! A worktree that an agent makes in a temp folder is open to it, as a clone there would be.
//!
//! Its maker is noted in git's own folder for it. So the note follows a move and goes with a removal,
//! and never opens a worktree that somebody else makes in the same place.

use anyhow::Result;

use super::Engine;
use crate::analysis::{Workspace, Worktree};
use crate::ids::AgentId;
use crate::journal::Journal;
use crate::journal::entry::{RefKind, RefMove};
use crate::journal::store::Sealed;

/// The note's name.
const NOTE: &str = "sdc-maker";

impl Engine<'_> {
    /// Opens to `agent` the worktrees that it has made.
    pub(super) fn open_throwaways(&mut self, agent: &AgentId) {
        for worktree in made_by(agent, &self.journal, &self.workspace) {
            self.workspace.open_worktree(worktree);
        }
    }

    /// Notes the worktrees that a call is proven to have made. One that only came while it ran may be a person's.
    pub(super) fn note_throwaways(&self, agent: &AgentId, moves: &[RefMove]) -> Result<()> {
        for moved in moves {
            let is_made = moved.kind == RefKind::Worktree && moved.from.is_none() && !moved.inferred;
            if is_made
                && let Some(worktree) = self
                    .workspace
                    .temporary_worktrees()
                    .find(|worktree| worktree.top.as_os_str() == moved.name.as_str())
            {
                note_maker(agent, &self.journal, worktree)?;
            }
        }
        Ok(())
    }
}

pub(super) fn made_by(agent: &AgentId, journal: &Journal, workspace: &Workspace) -> Vec<Worktree> {
    // A note that cannot be read, or is another session's, opens nothing.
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
