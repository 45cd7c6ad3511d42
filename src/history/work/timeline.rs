//! One file's steps up to the present, with those of one agent picked out, and their weave.

use std::path::Path;

use anyhow::Result;

use super::brought::Mixed;
use super::detours::is_a_pop;
use super::logged::Logged;
use super::revert_record::{FileChange, Record};
use crate::files;
use crate::history::merge::{Alone, Conflict, Content, Steps, UNLISTED, Version, Weave};
use crate::history::step::bridged;
use crate::history::{Author, Diff, FileId, FileState, History, Kept, Moment, Source, Step, StepId, kept};
use crate::ids::AgentId;
use crate::journal::store::Session;
use crate::text::clip;

/// Steps before an agent's first that are woven. Older ones count as the file's first version.
const STEPS_BEFORE: usize = 200;

/// Reads the timelines of one session's agents.
pub struct Timelines<'a> {
    pub(in crate::history) history: &'a History<'a>,
    pub(in crate::history) session: Session,
    pub(in crate::history) logged: Logged,
    /// Every revert of the project.
    pub(in crate::history) reverts: Vec<Record>,
}

pub struct Timeline {
    pub file: FileId,
    /// Each starts from the one before it. The last leads to the file as it is, if that is there.
    pub steps: Vec<Step>,
    /// The positions of the agent's steps.
    pub own: Steps,
    /// For each step that a revert made, by its position, what that revert did.
    switches: Vec<(usize, FileChange)>,
    /// The agent's calls that brought other commits' lines.
    pub(super) mixed: Vec<Mixed>,
}

/// Gives a version the form in which it is to be merged.
pub type Form<'a> = &'a dyn Fn(Version) -> Result<Version>;

impl<'a> Timelines<'a> {
    pub fn read(history: &'a History<'a>, session: &Session) -> Result<Self> {
        let logged = Logged::read(session)?;
        Ok(Self { history, session: session.clone(), logged, reverts: Record::all(&session.project)? })
    }

    /// The lines that an agent changed in a file, as it made them, without anyone else's.
    pub fn lines_of(
        &self,
        real: &Path,
        agent: &AgentId,
        name: &str,
        with_text: bool,
    ) -> Result<Option<Diff>> {
        let Some(timeline) = self.of(real, agent)? else { return Ok(None) };
        let kept = self.history.kept();
        if let Some(step) = timeline.repeated_step() {
            let before = timeline.version(step.before.as_ref(), kept);
            let after = timeline.version(step.after.as_ref(), kept);
            return Ok(Some(Diff::of_versions(name, &before, &after, with_text)));
        }
        let alone = timeline.as_made(&timeline.own, kept, &Ok)?;
        Ok(alone.ok().map(|alone| Diff::of_versions(name, &alone.without, &alone.with, with_text)))
    }

    /// None if the agent has no step in the file.
    pub(in crate::history) fn of(&self, real: &Path, agent: &AgentId) -> Result<Option<Timeline>> {
        let recorded = self.history.steps(real)?;
        let mut steps = self.logged.steps_before(real, &recorded);
        steps.extend(recorded);
        let mut steps = bridged(steps);
        let Some(last) = steps.last() else { return Ok(None) };
        let file = self.name_of_file(&steps[0], agent);
        if file.top().exists() && !FileState::holds(last.after.as_ref(), real) {
            steps.push(unrecorded_step(last, real));
        }

        let mut switches = Vec::new();
        for revert in &self.reverts {
            for change in revert.files.iter().filter(|change| change.file.real() == real) {
                if let Some(at) = revert.step_of(change, &steps) {
                    steps[at].source = Source::Revert;
                    steps[at].author = Some(revert.author());
                    steps[at].breach = None;
                    switches.push((at, change.clone()));
                }
            }
        }
        let is_its = |author: &Author| author.agent == *agent && author.session == self.session.name;
        let own: Steps =
            (0..steps.len()).filter(|at| steps[*at].author.as_ref().is_some_and(is_its)).collect();
        Ok(if own.is_empty() {
            None
        } else {
            Some(Timeline { file, steps, own, switches, mixed: Vec::new() })
        })
    }

    /// Where the file whose history starts with `first` belongs.
    fn name_of_file(&self, first: &Step, agent: &AgentId) -> FileId {
        let real = first.file.real();
        // A revert is undone in the place where it was made.
        let own_reverts = self.reverts.iter().filter(|revert| revert.id == *agent);
        if let Some(change) = own_reverts.flat_map(|revert| &revert.files).find(|it| it.file.real() == real) {
            return change.file.clone();
        }
        // While the call that makes a worktree runs, its files are not yet known as a checkout's. Those
        // that are breaches stay so, since a revert has to remove them.
        match self.logged.worktree_of(&real) {
            Some(top) if first.breach.is_none() => FileId::within(top, &real),
            _ => first.file.clone(),
        }
    }

    /// An author as a message names it.
    pub(super) fn name_of(&self, author: &Author) -> String {
        let Author { agent, session, .. } = author;
        if *session != self.session.name {
            return format!("agent {agent} of session {session}");
        }
        match self.logged.tasks.get(agent) {
            Some(task) if !task.is_empty() => format!("agent {agent} ({})", clip(task, 60)),
            _ => format!("agent {agent}"),
        }
    }
}

/// What has happened to a file since its history last saw it.
fn unrecorded_step(last: &Step, real: &Path) -> Step {
    // What was not copied so far may be a secret.
    let may_read = last.after.as_ref().is_none_or(|state| state.sha256.is_some());
    Step {
        id: StepId(0),
        file: last.file.clone(),
        at: Moment::now(),
        before: last.after.clone(),
        after: if may_read { state_on_disk(real) } else { kept::look(real).as_ref().map(FileState::stamped) },
        source: Source::Outside,
        author: None,
        candidates: Vec::new(),
        breach: None,
    }
}

/// The state that a file would have if it were kept.
fn state_on_disk(real: &Path) -> Option<FileState> {
    let found = kept::look(real)?;
    Some(match kept::content(real, &found) {
        Some(bytes) => {
            FileState { mode: kept::mode_of(&found), sha256: Some(files::digest(&bytes)), stamp: None }
        }
        None => FileState::stamped(&found),
    })
}

impl Timeline {
    /// The state and the version of the file at `real`, which need be in no history.
    pub fn on_disk(real: &Path, kept: &Kept) -> (Option<FileState>, Version) {
        let state = state_on_disk(real);
        let version = version_of(state.as_ref(), real, kept);
        (state, version)
    }

    pub fn last_state(&self) -> Option<&FileState> {
        self.steps.last()?.after.as_ref()
    }

    pub fn own_steps(&self) -> impl Iterator<Item = &Step> {
        self.own.iter().map(|at| &self.steps[*at])
    }

    /// The agent's first step, if each of its others only makes that again after someone has undone
    /// it, as a code generator does that runs on every save. There are then no lines to tell apart.
    fn repeated_step(&self) -> Option<&Step> {
        let span = self.steps.get(*self.own.first()?..=*self.own.last()?)?;
        let [first, _, ..] = span else { return None };
        let only_goes_back_and_forth =
            span.iter().all(|step| step.after == first.after || step.after == first.before);
        let is_the_same = |step: &Step| step.before == first.before && step.after == first.after;
        (only_goes_back_and_forth && self.own_steps().all(is_the_same)).then_some(first)
    }

    /// Whether the content before and after each of the agent's steps was kept.
    pub fn is_kept(&self) -> bool {
        self.own_steps().flat_map(|step| step.before.iter().chain(&step.after)).all(|it| it.sha256.is_some())
    }

    /// What the agent, if it is a revert, did to the file.
    pub fn own_switches(&self) -> impl Iterator<Item = &FileChange> {
        self.switches.iter().filter(|(at, _)| self.own.contains(at)).map(|(_, change)| change)
    }

    pub fn positions(&self, ids: &[StepId]) -> Steps {
        (0..self.steps.len()).filter(|at| ids.contains(&self.steps[*at].id)).collect()
    }

    pub fn ids(&self, positions: &Steps) -> Vec<StepId> {
        positions.iter().map(|at| self.steps[*at].id).collect()
    }

    /// Those of `steps` that rest on inference.
    pub fn has_inferred(&self, steps: &Steps) -> bool {
        steps.iter().any(|at| self.steps[*at].source == Source::Observed)
    }

    pub fn version(&self, state: Option<&FileState>, kept: &Kept) -> Version {
        version_of(state, &self.file.real(), kept)
    }

    /// The weave of the steps, each numbered by its position.
    pub fn weave(&self, kept: &Kept, form: Form) -> Result<Weave> {
        self.weave_of_first(self.steps.len(), kept, form)
    }

    fn weave_of_first(&self, count: usize, kept: &Kept, form: Form) -> Result<Weave> {
        let undone = self.own_switches().flat_map(|change| self.positions(&change.out));
        let first = self.own.iter().copied().chain(undone).min().unwrap_or(0).saturating_sub(STEPS_BEFORE);
        let mut weave = Weave::new(&form(self.version(self.steps[first].before.as_ref(), kept))?);
        for (at, step) in self.steps.iter().enumerate().take(count).skip(first) {
            if let Some((_, change)) = self.switches.iter().find(|(position, _)| *position == at) {
                // If this fails, as it can once older steps are pruned, the revert is a change like any other.
                let _ = weave.switch(&self.positions(&change.out), &self.positions(&change.back));
            }
            if at + 1 < count && self.only_makes_room(at) {
                continue;
            }
            // A call that brought commits counts as two steps: those, and the rest of what it did.
            match self.mixed.iter().find(|mixed| mixed.steps.contains(&at)) {
                Some(mixed) if at < *mixed.steps.end() => continue,
                Some(mixed) => weave.add_cancelling(UNLISTED, &form(mixed.brought.clone())?, |earlier| {
                    earlier == UNLISTED || (is_a_pop(step) && self.is_detour(earlier, step, kept))
                }),
                None => {}
            }
            let after = form(self.version(step.after.as_ref(), kept))?;
            weave.add_cancelling(at, &after, |earlier| self.is_detour(earlier, step, kept));
        }
        Ok(weave)
    }

    /// Whether a step removes the file for the same call to make it anew, as `git apply` and `tar` do. The
    /// two are one change, or the call would have written every line.
    fn only_makes_room(&self, at: usize) -> bool {
        let Some([step, next]) = self.steps.get(at..at + 2) else { return false };
        let (Some(one), Some(other)) = (&step.author, &next.author) else { return false };
        step.after.is_none() && one.call.is_some() && one.is_same_call(other)
    }

    /// Some of the agent's steps as a change to the file that it found, whatever has become of them since.
    pub fn as_made(&self, steps: &Steps, kept: &Kept, form: Form) -> Result<Result<Alone, Conflict>> {
        let weave =
            self.weave_of_first(steps.last().map_or(self.steps.len(), |last| last + 1), kept, form)?;
        let mut first = weave.standing(steps).first().or(self.own.first()).copied().unwrap_or(0);
        if first > 0 && self.only_makes_room(first - 1) {
            first -= 1;
        }
        let found = form(self.version(self.steps[first].before.as_ref(), kept))?;
        Ok(match weave.onto(&found, steps) {
            Ok(with) => Ok(Alone { without: found, with, entangled: Steps::new() }),
            Err(_) => weave.alone(steps),
        })
    }
}

/// A version's content comes from what was kept, or else from the file at `real` if that is the same.
fn version_of(state: Option<&FileState>, real: &Path, kept: &Kept) -> Version {
    let Some(state) = state else { return Version::Absent };
    let reason = match kept.get(state) {
        Ok(bytes) => return Version::file(state.mode, bytes),
        Err(error) => format!("{error:#}"),
    };
    if let Some(sha256) = &state.sha256
        && let Some(bytes) = kept::look(real).and_then(|found| kept::content(real, &found))
        && files::digest(&bytes) == *sha256
    {
        return Version::file(state.mode, bytes);
    }
    let name = state.sha256.clone().or_else(|| state.stamp.clone()).unwrap_or_default();
    Version::File { mode: state.mode, content: Content::Missing { name, reason } }
}
