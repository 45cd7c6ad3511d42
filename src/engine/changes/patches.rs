//! A patch of several files can fail with some of them changed, and a host may send no event for that.
//!
//! Nor does it send one if the user refuses the patch. So sdc notes what each file would come to hold,
//! and a patch that has not succeeded is given only the files that hold just that.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::named::breach_of;
use crate::effect::{Guard, Target};
use crate::engine::Engine;
use crate::engine::binding::Held;
use crate::files;
use crate::history::{self, Deed};
use crate::ids::{AgentId, CallId, RepoPath};
use crate::journal::Mask;
use crate::journal::entry::{CallRef, Change, Ending, Fact, Finished, Outcome};
use crate::journal::store::Sealed;

/// A patch that was let through, and whose end has not been seen.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenPatch {
    call: CallId,
    tool: String,
    /// The digests that each file may come to have, with `None` for its removal.
    files: BTreeMap<RepoPath, Vec<Option<String>>>,
}

impl OpenPatch {
    /// What it can have done to a file, if it did not succeed.
    pub fn deed(&self, path: &RepoPath) -> Deed<'_> {
        self.files.get(path).map_or(Deed::Nothing, |digests| Deed::Perhaps(digests))
    }
}

impl Engine<'_> {
    /// Notes what the event's call would leave in the files that it `claims`. Returns false if it is no patch.
    pub(super) fn open_patch(&self, agent: &AgentId, call: CallRef, claims: &[&Target]) -> Result<bool> {
        let Some(id) = call.id else { return Ok(false) };
        let parts = self.host.parts();
        if parts.is_empty() {
            return Ok(false);
        }
        let project = self.workspace.project();
        let files = claims.iter().map(|file| (RepoPath::of(&file.real, project), Vec::new())).collect();
        let mut patch = OpenPatch { call: id, tool: call.tool, files };
        for part in parts {
            let target = match part.content {
                Some(_) => self.workspace.target(&part.path),
                None => self.workspace.link_target(&part.path),
            };
            if let Some(digests) = patch.files.get_mut(&RepoPath::of(&target.real, project)) {
                digests.push(part.content.as_deref().map(files::digest));
            }
        }
        self.note_of(agent, &patch.call).write(&patch, self.journal.key())?;
        Ok(true)
    }

    /// Takes the note of a call that has ended, if it has one.
    pub(super) fn close_patch(&self, agent: &AgentId, call: &CallId) -> Result<Option<OpenPatch>> {
        self.take(&self.note_of(agent, call))
    }

    /// Records what an agent's patches did before they failed, now that it has gone on to the call `next`
    /// or has stopped.
    pub(super) fn settle_patches(&self, held: &Held, next: Option<&CallId>) -> Result<()> {
        for note in self.journal.session().all_sealed(&folder_of(&held.agent))? {
            // A call can be announced twice.
            if next.is_some_and(|next| self.note_of(&held.agent, next).path == note.path) {
                continue;
            }
            let Some(patch) = self.take(&note)? else { continue };
            let changes = self.left_by(&patch, held)?;
            if changes.is_empty() {
                continue;
            }
            self.tell_of(&changes, held)?;
            let finished = Finished {
                call: CallRef { id: Some(patch.call), tool: patch.tool },
                ending: Ending::Error,
                outcome: Outcome::Failed,
                changes,
                flag: None,
                note: String::new(),
            };
            self.journal.lock()?.commit(held.entry(Fact::Finished(finished)), &Mask::of(&held.chain))?;
        }
        Ok(())
    }

    /// Ends a patch's claims, and returns the changes that are settled as its own.
    fn left_by(&self, patch: &OpenPatch, held: &Held) -> Result<Vec<Change>> {
        let secrets = self.secrets(held);
        let is_secret = |target: &_| secrets.forbids(target);
        let history = self.history().withholding(&is_secret);
        let author = self.author(&held.agent, Some(&patch.call));
        let project = self.workspace.project();
        let mut changes = Vec::new();
        for path in patch.files.keys() {
            let real = path.real(project);
            let breach = if held.chain.observes() { breach_of(&real, &self.workspace, held) } else { None };
            let deed = patch.deed(path);
            let call =
                history::Finished { author: &author, deed, before: None, began: None, took: None, breach };
            changes.extend(history.finish_write(&real, &call)?.iter().map(|step| step.as_change(project)));
        }
        Ok(changes)
    }

    /// A note that is damaged is dropped, and its files' changes are from outside.
    fn take(&self, note: &Sealed) -> Result<Option<OpenPatch>> {
        let patch = note.read(self.journal.key()).ok().flatten();
        files::remove(&note.path)?;
        Ok(patch)
    }

    fn note_of(&self, agent: &AgentId, call: &CallId) -> Sealed {
        self.journal.session().sealed_named(&folder_of(agent), &files::name(call.as_str()))
    }
}

fn folder_of(agent: &AgentId) -> String {
    format!("patches/{}", files::name(agent.as_str()))
}
