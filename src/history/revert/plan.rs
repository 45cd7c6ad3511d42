//! Works out what a revert makes of each file.

use anyhow::Result;

use super::databases::keep_together;
use super::elsewhere::Copies;
use super::repositories::spare_those_in_use;
use super::staging::{self, Unstaging};
use super::{Action, Choice, FileOutcome};
use crate::history::merge::{Conflict, Steps, Version};
use crate::history::work::revert_record::FileChange;
use crate::history::work::{Checkout, Remark, Timeline, is_a_stash, names};
use crate::history::{FileId, Step, Work};
use crate::ids::{AgentId, RepoPath};
use crate::text::{count, plain};

const NOT_MERGED: &str = "git shows no merge of the agent's worktree, so these lines could be someone \
    else's; give the file's path to revert it all the same";

const IN_USE: &str = "what the agent did to this repository's commits, branches and index stays, since later \
    work there may rest on it; give this path to revert it all the same";

/// The steps to take out of one file.
pub(super) struct Chosen<'w> {
    pub timeline: &'w Timeline,
    pub steps: Steps,
}

pub(super) struct Plan {
    pub files: Vec<Planned>,
    /// What the user must know of lines that it does not reach.
    pub warnings: Vec<String>,
}

pub(super) struct Planned {
    pub file: FileId,
    pub inferred: bool,
    /// The positions, in the plan, of the files that this one was moved from. It stays unless they come back.
    pub moved_from: Vec<usize>,
    /// For a database or one of its companions, the positions of them all. It stays if any of them does.
    pub goes_with: Vec<usize>,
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
pub(super) enum Merge {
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
        self.add_companions(&mut chosen);
        self.add_sources_of_moves(&mut chosen);
        Ok(chosen)
    }

    pub(super) fn plan_revert(&self, choice: &Choice) -> Result<Plan> {
        let mut chosen = self.chosen(choice)?;
        let spared = spare_those_in_use(&mut chosen, choice, self.history().workspace.root());
        let timelines: Vec<_> = chosen.iter().map(|file| file.timeline).collect();
        // A script may have wrecked the repository, and the files must come back all the same.
        let checkouts = self.checkouts(&timelines).unwrap_or_default();
        let without_git = Checkout::default();
        let mut plan = Plan { files: Vec::new(), warnings: Vec::new() };
        for git_dir in spared {
            plan.warnings.push(format!("{}: {IN_USE}", plain(&git_dir.to_string_lossy())));
        }
        if choice.paths.is_empty() {
            plan.warnings.extend(self.breaches_that_commits_brought());
            for Remark { path, text } in &self.moved_worktrees {
                plan.warnings.push(format!("{}: {}", plain(path.as_str()), plain(text)));
            }
        }
        let may_reach_here = !choice.paths.is_empty() || self.was_merged(&chosen, &checkouts);
        let mut merges = Vec::new();
        for file in &chosen {
            let place = self.place_of(&file.timeline.file);
            let checkout = checkouts.get(&place.checkout).unwrap_or(&without_git);
            let merge = if place == file.timeline.file {
                self.merge_in_place(file, checkout)
            } else {
                match self.merge_elsewhere(file, checkout) {
                    Ok(Merge::Clean(_)) if !may_reach_here => {
                        Ok(Merge::Impossible(Left::because(NOT_MERGED)))
                    }
                    merge => merge,
                }
            };
            merges.push((file, place, merge));
        }
        self.add_merges(&mut plan.files, merges, choice);

        let copies = self.copies_of(&chosen, &checkouts).unwrap_or_else(|error| {
            plan.warnings.push(format!("cannot tell whether its worktree was merged here: {error:#}"));
            Copies::default()
        });
        let merges = copies.merged.iter().map(|file| {
            (*file, self.place_here(&file.timeline.file), self.merge_elsewhere(file, &copies.checkout))
        });
        self.add_merges(&mut plan.files, merges.collect(), choice);
        for file in copies.alike {
            plan.warnings.push(format!(
                "{}: this checkout has the agent's lines too, and they stay, since git shows no merge of \
                 them. If they are the agent's, remove its worktree and revert this file",
                plain(file.timeline.file.path.as_str())
            ));
        }
        Ok(plan)
    }

    fn breaches_that_commits_brought(&self) -> Option<String> {
        let breaches: Vec<_> = self.brought.iter().filter(|brought| brought.is_breach).collect();
        let first = self.shown(&breaches.first()?.file);
        let others = match breaches.len() - 1 {
            0 => String::new(),
            more => format!(" and {}", count(more, "other file")),
        };
        Some(format!(
            "{}{others}: the change came with other commits, as by a pull, and stays. \
             `sdc audit` gives the command that puts the branch back",
            plain(first.as_str())
        ))
    }

    /// Adds files to a plan, each with the place where it was merged. Moves are looked for among them.
    fn add_merges(
        &self,
        planned: &mut Vec<Planned>,
        merges: Vec<(&Chosen, FileId, Result<Merge>)>,
        choice: &Choice,
    ) {
        let first = planned.len();
        let mut due = Vec::new();
        for (file, place, merge) in merges {
            let result = match merge {
                Ok(Merge::Needless) => continue,
                Ok(Merge::Clean(edit)) => Ok(*edit),
                Ok(Merge::Impossible(left)) => Err(left),
                Err(error) => Err(Left::because(format!("{error:#}"))),
            };
            let inferred = file.timeline.has_inferred(&file.steps);
            due.push(file);
            planned.push(Planned {
                file: place,
                inferred,
                moved_from: Vec::new(),
                goes_with: Vec::new(),
                result,
            });
        }
        for (at, sources) in self.sources_among(&due).into_iter().enumerate() {
            planned[first + at].moved_from = sources.into_iter().map(|source| first + source).collect();
        }
        self.tie_databases(planned, &due, choice);
        keep_dependents(planned);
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
        // The lines may only be stashed, and must still be the agent's when they return. So a revert that
        // changes nothing is recorded only if another agent's revert can depend on it.
        let is_another_agents = |at: &usize| {
            let is_an_agents_change = |step: &Step| step.author.is_some() && !is_a_stash(step);
            !timeline.own.contains(at) && timeline.steps.get(*at).is_some_and(is_an_agents_change)
        };
        let changes_nothing = version == present && unstaging.is_none() && back.is_empty();
        if changes_nothing && !weave.tied_to(&out).iter().any(is_another_agents) {
            return Ok(Merge::Needless);
        }
        Ok(edit(change, &present, version, unstaging))
    }

    /// `back` are the steps that were to be put back, which are on the revert's own side.
    pub(super) fn left_for(&self, timeline: &Timeline, conflict: &Conflict, back: &Steps) -> Left {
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

pub(super) fn edit(
    change: FileChange,
    present: &Version,
    version: Version,
    unstaging: Option<Unstaging>,
) -> Merge {
    let alters_file = version != *present;
    // What is there now must be kept too, or the revert could not be undone.
    match version.why_missing().or(present.why_missing()) {
        Some(reason) if alters_file => Merge::Impossible(Left::because(reason)),
        _ => Merge::Clean(Box::new(Edit { change, version, alters_file, unstaging })),
    }
}

/// Leaves each file that cannot go back without one that has to stay.
pub(super) fn keep_dependents(planned: &mut [Planned]) {
    let count_left = |planned: &[Planned]| planned.iter().filter(|file| file.result.is_err()).count();
    loop {
        let left = count_left(planned);
        for at in 0..planned.len() {
            keep_if_only_copy(planned, at);
            keep_together(planned, at);
        }
        if count_left(planned) == left {
            return;
        }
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
