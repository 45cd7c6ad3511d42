//! Tells an agent's own lines from those that its `git pull`, merge, rebase or switch brought along.
//!
//! Such a change is the agent's doing, and the audit says so. But the lines are other commits'. Taking
//! them out of the files would undo those commits with the user's next one.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::logged::MovingCall;
use super::{Timeline, Timelines};
use crate::history::head::{self, Move};
use crate::history::merge::Steps;
use crate::history::{FileState, Step, blobs};

/// git's log of HEAD has whole seconds.
const LOG_PRECISION: Duration = Duration::from_secs(1);

/// What git says of the checkouts, each thing asked once.
pub(super) struct Finder<'t> {
    timelines: &'t Timelines<'t>,
    moves: HashMap<PathBuf, Vec<Move>>,
    commits: HashMap<String, HashMap<PathBuf, Vec<u8>>>,
}

impl<'t> Finder<'t> {
    pub fn new(timelines: &'t Timelines<'t>) -> Self {
        Self { timelines, moves: HashMap::new(), commits: HashMap::new() }
    }

    /// Those of the agent's steps that only make the file follow HEAD from one commit to another.
    pub fn brought_steps(&mut self, timeline: &Timeline) -> Steps {
        let call_of = |at: &usize| timeline.steps[*at].author.as_ref().and_then(|it| it.call.as_ref());
        let own = Vec::from_iter(timeline.own.iter().copied());
        let mut brought = Steps::new();
        for of_one_call in own.chunk_by(|one, next| one + 1 == *next && call_of(one) == call_of(next)) {
            let (Some(first), Some(last)) = (of_one_call.first(), of_one_call.last()) else { continue };
            let Some(call) = call_of(first).and_then(|id| self.timelines.logged.moving_calls.get(id)) else {
                continue;
            };
            // Without git's answer, the steps stay the agent's.
            if self.follows_head(&timeline.steps[*first], &timeline.steps[*last], call).unwrap_or(false) {
                brought.extend(of_one_call);
            }
        }
        brought
    }

    /// Whether `call` took the file, from its `first` step to its `last`, between two commits that HEAD
    /// moved between in that time.
    fn follows_head(&mut self, first: &Step, last: &Step, call: &MovingCall) -> Result<bool> {
        let top = first.file.top();
        let time = first.at.minus(LOG_PRECISION)..=call.logged;
        let all = match self.moves.entry(top.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(head::moves_since(&top, 0)?),
        };
        let mut moves: Vec<Move> = all.iter().filter(|one| time.contains(&one.at)).cloned().collect();
        // The call may have written the lines itself, committed them and merged that commit.
        if moves.iter().any(|one| one.is_a_commit() && call.commits.contains(&one.to)) {
            return Ok(false);
        }
        moves.retain(Move::brings_other_commits);
        let path = first.file.path.real(Path::new(""));
        let left = self.blobs_at(&top, &path, moves.iter().map(|one| &one.from))?;
        let reached = self.blobs_at(&top, &path, moves.iter().map(|one| &one.to))?;
        let differs_among_them = left.union(&reached).count() > 1;
        Ok(differs_among_them
            && self.is_among(first.before.as_ref(), &left, &top, &path)?
            && self.is_among(last.after.as_ref(), &reached, &top, &path)?)
    }

    /// The blobs that `commits` have at `path`, and `None` if one of them lacks the file.
    fn blobs_at<'c>(
        &mut self,
        top: &Path,
        path: &Path,
        commits: impl Iterator<Item = &'c String>,
    ) -> Result<BTreeSet<Option<Vec<u8>>>> {
        let mut ids = BTreeSet::new();
        for commit in commits {
            let files = match self.commits.entry(commit.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(head::blobs_in(top, commit)?),
            };
            ids.insert(files.get(path).cloned());
        }
        Ok(ids)
    }

    fn is_among(
        &self,
        state: Option<&FileState>,
        blobs: &BTreeSet<Option<Vec<u8>>>,
        top: &Path,
        path: &Path,
    ) -> Result<bool> {
        let Some(state) = state else { return Ok(blobs.contains(&None)) };
        let ids = || blobs.iter().flatten();
        // Content that was not kept cannot be compared, and could not be shown or undone either.
        let Ok(content) = self.timelines.history.kept().get(state) else { return Ok(ids().next().is_some()) };
        // This needs no git, and settles all but the files that git converts.
        if ids().any(|id| blobs::is_id_of(&content, id)) {
            return Ok(true);
        }
        for id in ids() {
            if head::is_stored_as(top, path, &content, id)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
