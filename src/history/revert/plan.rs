//! Works out what a revert makes of each file.

use anyhow::Result;

use super::record::FileChange;
use super::staging::{self, Unstaging};
use super::{Action, Choice, FileOutcome};
use crate::history::merge::{Conflict, Steps, Version};
use crate::history::work::{Checkout, Timeline, names};
use crate::history::{FileId, Work};
use crate::ids::{AgentId, RepoPath};

/// The steps to take out of one file.
pub(super) struct Chosen<'w> {
    pub timeline: &'w Timeline,
    pub steps: Steps,
}

pub(super) struct Planned {
    pub file: FileId,
    pub inferred: bool,
    /// The positions, in the plan, of the files that this one was moved from. It stays unless they come back.
    pub moved_from: Vec<usize>,
    pub result: Result<Edit, Left>,
}

pub(super) struct Edit {
    /// Its `after` and `staged` are set once the new content has been kept.
    pub change: FileChange,
    pub version: Version,
    /// False if the file already is as it would be without the steps.
    pub alters_file: bool,
    pub unstaging: Option<Unstaging>,
}

/// Why a file is left untouched.
pub(super) struct Left {
    pub reason: String,
    pub conflicts_with: Vec<AgentId>,
}

impl Left {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), conflicts_with: Vec::new() }
    }
}

/// The steps' way out of one file.
enum Merge {
    /// They are out already.
    Needless,
    Clean(Box<Edit>),
    Impossible(Left),
}

impl Work<'_> {
    pub(super) fn chosen(&self, choice: &Choice) -> Result<Vec<Chosen<'_>>> {
        let mut chosen = Vec::new();
        for timeline in self.files_in(&choice.paths)? {
            let mut steps = timeline.own.clone();
            if choice.only_breaches {
                steps.retain(|at| timeline.steps[*at].breach.is_some());
            }
            if !steps.is_empty() {
                chosen.push(Chosen { timeline, steps });
            }
        }
        self.add_sources_of_moves(&mut chosen);
        Ok(chosen)
    }

    pub(super) fn plan_revert(&self, choice: &Choice) -> Result<Vec<Planned>> {
        let chosen = self.chosen(choice)?;
        let timelines: Vec<_> = chosen.iter().map(|file| file.timeline).collect();
        // A script may have wrecked the repository, and the files must come back all the same.
        let checkouts = self.checkouts(&timelines).unwrap_or_default();
        let without_git = Checkout::default();
        let mut due = Vec::new();
        let mut planned = Vec::new();
        for file in &chosen {
            let place = self.place_of(&file.timeline.file);
            let checkout = checkouts.get(&place.checkout).unwrap_or(&without_git);
            let merge = if place == file.timeline.file {
                self.merge_in_place(file, checkout)
            } else {
                self.merge_elsewhere(file, &place, checkout)
            };
            let result = match merge {
                Ok(Merge::Needless) => continue,
                Ok(Merge::Clean(edit)) => Ok(*edit),
                Ok(Merge::Impossible(left)) => Err(left),
                Err(error) => Err(Left::because(format!("{error:#}"))),
            };
            let inferred = file.timeline.has_inferred(&file.steps);
            due.push(file);
            planned.push(Planned { file: place, inferred, moved_from: Vec::new(), result });
        }
        for (at, sources) in self.sources_among(&due).into_iter().enumerate() {
            planned[at].moved_from = sources;
        }
        for at in 0..planned.len() {
            keep_if_only_copy(&mut planned, at);
        }
        Ok(planned)
    }

    fn merge_in_place(&self, file: &Chosen, checkout: &Checkout) -> Result<Merge> {
        let Chosen { timeline, steps } = file;
        let kept = self.history().kept();
        let mut weave = timeline.weave(kept, &Ok)?;
        let mut out = steps.clone();
        let mut back = Steps::new();
        for undone in timeline.own_switches() {
            out.extend(timeline.positions(&undone.back));
            back.extend(timeline.positions(&undone.out));
        }
        let out = weave.standing(&out);
        let back = &back - &weave.standing(&back);
        if out.is_empty() && !weave.has(&back) {
            return Ok(Merge::Needless);
        }
        let version = match weave.switch(&out, &back) {
            Ok(version) => version,
            Err(conflict) => return Ok(Merge::Impossible(self.left_for(timeline, &conflict, &back))),
        };
        let present = timeline.version(timeline.last_state(), kept);
        let change = FileChange {
            file: timeline.file.clone(),
            origin: timeline.own_switches().find_map(|undone| undone.origin.clone()),
            before: timeline.last_state().cloned(),
            after: None,
            out: timeline.ids(&out),
            back: timeline.ids(&back),
            staged: None,
        };
        let unstaging = staging::plan(timeline, &out, &version, checkout, kept)?;
        Ok(edit(change, &present, version, unstaging))
    }

    /// Takes a worktree's steps out of the file that they were merged into.
    fn merge_elsewhere(&self, file: &Chosen, place: &FileId, checkout: &Checkout) -> Result<Merge> {
        let Chosen { timeline, steps } = file;
        let kept = self.history().kept();
        let form = |version| checkout.as_stored(&place.path, version);
        let weave = timeline.weave(kept, &form)?;
        let (before, present) = Timeline::on_disk(&place.real(), kept);
        if !timeline.is_kept() {
            let reason = "its content was not kept, since it is forbidden, unreadable or too large";
            return Ok(Merge::Impossible(Left::because(reason)));
        }
        let stored = form(present.clone())?;
        let without = match weave.off(&stored, steps) {
            Ok(without) if without == stored => return Ok(Merge::Needless),
            Ok(without) => without,
            Err(conflict) => return Ok(Merge::Impossible(self.left_for(timeline, &conflict, &Steps::new()))),
        };
        let change = FileChange {
            file: place.clone(),
            origin: Some(timeline.file.clone()),
            before,
            after: None,
            out: Vec::new(),
            back: Vec::new(),
            staged: None,
        };
        let version = checkout.as_checked_out(&place.path, without, &present)?;
        let unstaging = staging::plan(timeline, steps, &version, checkout, kept)?;
        Ok(edit(change, &present, version, unstaging))
    }

    /// `back` are the steps that were to be put back, which are on the revert's own side.
    fn left_for(&self, timeline: &Timeline, conflict: &Conflict, back: &Steps) -> Left {
        let others = self.others_in(timeline, &(&conflict.steps - back));
        if others.is_empty() {
            return Left::because("it has changed since, in the same lines");
        }
        Left {
            reason: format!("it has changed since, in conflict with {}", names(&others)),
            conflicts_with: others.into_iter().flat_map(|other| other.agents).collect(),
        }
    }

    /// What to tell of a plan. A file that needs no change is not worth a line.
    pub(super) fn outcomes(&self, planned: &[Planned]) -> Vec<FileOutcome> {
        let mut outcomes = Vec::new();
        for Planned { file, inferred, result, .. } in planned {
            let mut outcome = FileOutcome {
                path: self.shown(file),
                action: Action::Left,
                reason: None,
                conflicts_with: Vec::new(),
                inferred: *inferred,
                unstaged: false,
            };
            match result {
                Ok(edit) if !edit.alters_file && edit.unstaging.is_none() => continue,
                Ok(edit) => {
                    let is_removed = edit.version == Version::Absent;
                    outcome.action = if is_removed { Action::Removed } else { Action::Restored };
                    outcome.unstaged = matches!(edit.unstaging, Some(Unstaging::To { .. }));
                }
                Err(left) => {
                    outcome.reason = Some(left.reason.clone());
                    outcome.conflicts_with.clone_from(&left.conflicts_with);
                }
            }
            outcomes.push(outcome);
        }
        outcomes.sort_by(|one, other| one.path.cmp(&other.path));
        outcomes
    }

    /// A file's path as the audit has it, unless that would be an absolute one for a file of the checkout.
    fn shown(&self, file: &FileId) -> RepoPath {
        let project = &self.timelines.logged.project;
        if !file.real().starts_with(project) && file.top() == self.history().workspace.root() {
            return file.path.clone();
        }
        RepoPath::of(&file.real(), project)
    }
}

fn edit(change: FileChange, present: &Version, version: Version, unstaging: Option<Unstaging>) -> Merge {
    let alters_file = version != *present;
    // What is there now must be kept too, or the revert could not be undone.
    match version.why_missing().or(present.why_missing()) {
        Some(reason) if alters_file => Merge::Impossible(Left::because(reason)),
        _ => Merge::Clean(Box::new(Edit { change, version, alters_file, unstaging })),
    }
}

/// Leaves a file that was moved here, if it cannot go back to where it came from.
pub(super) fn keep_if_only_copy(planned: &mut [Planned], at: usize) {
    let stuck = planned[at].moved_from.iter().find(|source| planned[**source].result.is_err());
    if let Some(source) = stuck
        && planned[at].result.is_ok()
    {
        let reason = format!("it was moved from {}, which cannot be restored", planned[*source].file.path);
        planned[at].result = Err(Left::because(reason));
    }
}
