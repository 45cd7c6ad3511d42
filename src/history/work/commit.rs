//! Works out the commit that holds one agent's lines, and leaves the rest uncommitted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::checkout::Checkout;
use super::committing::ensure_nothing_is_under_way;
use super::{Remark, Timeline, Work, is_in_tree, names};
use crate::analysis::own_git_dir;
use crate::files;
use crate::history::merge::{Change, Conflict, Version, Weave};
use crate::history::{Diff, blobs};
use crate::ids::RepoPath;

const RESTS_ON_NO_AGENT: &str = "its lines rest on lines that HEAD does not have, and that no agent made";

/// A commit that has yet to be made.
pub struct Commit {
    pub(super) checkout: Checkout,
    /// The new branch that it goes on, if not on HEAD.
    pub(super) branch: Option<String>,
    pub files: Vec<CommitFile>,
    /// Files that no commit here could hold, and lines that someone has undone.
    pub left_out: Vec<Remark>,
    /// Why it cannot be made.
    pub obstacles: Vec<Remark>,
}

#[derive(Serialize)]
pub struct CommitFile {
    pub path: RepoPath,
    pub breach: Option<String>,
    pub inferred: bool,
    #[serde(flatten)]
    pub lines: Diff,
    #[serde(skip)]
    pub(super) committed: Version,
    /// What the index is to hold afterwards, if the user has staged a change to the file.
    #[serde(skip)]
    pub(super) staged: Option<Version>,
}

/// What one file gives to a commit.
enum Part {
    Nothing,
    /// Why the commit cannot be made.
    Obstacle(String),
    /// As in [`CommitFile`].
    Lines {
        committed: Version,
        staged: Option<Version>,
    },
}

impl Part {
    fn obstacle(reason: &str) -> Self {
        Self::Obstacle(reason.into())
    }
}

impl Work<'_> {
    /// Plans the commit, in the checkout where the agent did most of its work.
    pub fn commit(&self, branch: Option<&str>) -> Result<Commit> {
        let checkout_of = |timeline: &Timeline| self.place_of(&timeline.file).checkout;
        let all: Vec<_> = self.files.iter().collect();
        let size = |top: &RepoPath| all.iter().filter(|timeline| checkout_of(timeline) == *top).count();
        let busiest = self.checkouts(&all)?.into_iter().max_by_key(|(top, _)| size(top));
        let checkout = match busiest {
            Some((_, checkout)) => checkout,
            None => Checkout::open(self.history().workspace.root(), &[])?,
        };
        let git_dir = own_git_dir(&checkout.top)
            .with_context(|| format!("{} is not a git repository", checkout.top.display()))?;
        if branch.is_none() {
            ensure_nothing_is_under_way(&git_dir.own)?;
        }

        let mut commit = Commit {
            checkout,
            branch: branch.map(String::from),
            files: Vec::new(),
            left_out: self.remarks_on_scratch(),
            obstacles: Vec::new(),
        };
        let mut candidates = Vec::new();
        for timeline in all {
            let place = self.place_of(&timeline.file);
            if is_in_tree(&place) && blobs::repository_of(&place.real(), &place.top()) == commit.checkout.top
            {
                candidates.push(timeline);
            } else {
                commit.left_out.push(Remark::new(&place.path, "it is not among this checkout's files"));
            }
        }
        // Of several versions of one file, the commit takes the first, which should be this checkout's.
        candidates.sort_by_key(|timeline| timeline.file.top() != commit.checkout.top);
        let ignored = commit.checkout.ignored(candidates.iter().map(|timeline| &timeline.file.path));
        for timeline in candidates {
            if ignored.contains(&timeline.file.path) {
                commit.left_out.push(Remark::new(&timeline.file.path, "git ignores it"));
            } else {
                self.add_to(&mut commit, timeline).with_context(|| timeline.file.path.to_string())?;
            }
        }
        commit.obstacles.extend(displaced(&commit)?);
        Ok(commit)
    }

    fn add_to(&self, commit: &mut Commit, timeline: &Timeline) -> Result<()> {
        let path = &timeline.file.path;
        let checkout = &commit.checkout;
        let weave = timeline.weave(self.history().kept(), &|version| checkout.as_stored(path, version))?;
        let standing = weave.standing(&timeline.own);
        if standing.is_empty() {
            return Ok(());
        }
        let mut part = self.on_head(timeline, &weave, checkout);
        if let Part::Lines { committed, .. } = &part
            && commit.branch.is_none()
        {
            part = self.as_files_are(timeline, &weave, checkout, committed, &mut commit.left_out)?;
        }
        let taken = commit.files.iter().find(|file| file.path == *path).map(|file| &file.committed);
        match part {
            Part::Nothing => {}
            Part::Lines { committed, .. } if taken == Some(&committed) => {}
            Part::Lines { .. } if taken.is_some() => {
                let text =
                    format!("the agent's change to it in a second checkout, {}", timeline.file.checkout);
                commit.left_out.push(Remark::new(path, text));
            }
            Part::Obstacle(reason) => commit.obstacles.push(Remark::new(path, reason)),
            Part::Lines { committed, staged } => commit.files.push(CommitFile {
                path: path.clone(),
                breach: standing.iter().find_map(|at| timeline.steps[*at].breach.clone()),
                inferred: timeline.has_inferred(&standing),
                lines: Diff::of_versions(path.as_str(), &checkout.head_version(path), &committed, false),
                committed,
                staged,
            }),
        }
        Ok(())
    }

    /// The file as HEAD has it, with the agent's lines.
    fn on_head(&self, timeline: &Timeline, weave: &Weave, checkout: &Checkout) -> Part {
        let path = &timeline.file.path;
        if !timeline.is_kept() {
            return Part::obstacle(
                "its content was not kept, since it is forbidden, unreadable or too large",
            );
        }
        let head = checkout.head_version(path);
        let committed = match weave.onto(&head, &timeline.own) {
            Ok(version) => version,
            Err(conflict) => return Part::Obstacle(self.why_not_alone(timeline, &conflict)),
        };
        // The history has all that became of the lines in this checkout, so HEAD's are no later form of them.
        let is_in_place = self.place_of(&timeline.file) == timeline.file;
        if is_in_place && weave.is_overwritten_in(&head, &timeline.own) {
            return Part::obstacle(RESTS_ON_NO_AGENT);
        }
        if committed == head || (committed == Version::Absent && checkout.hides(path)) {
            return Part::Nothing;
        }
        if let Some(reason) = committed.why_missing() {
            return Part::obstacle(reason);
        }
        if let Some(draft) = self.uncommitted_source_of(timeline, checkout) {
            return Part::Obstacle(format!(
                "it was moved from {draft}, which is not the agent's and not in HEAD"
            ));
        }
        Part::Lines { committed, staged: None }
    }

    /// Fits a commit on HEAD to the user's files and index. What that leaves out is added to `left_out`.
    fn as_files_are(
        &self,
        timeline: &Timeline,
        weave: &Weave,
        checkout: &Checkout,
        whole: &Version,
        left_out: &mut Vec<Remark>,
    ) -> Result<Part> {
        let path = &timeline.file.path;
        if self.place_of(&timeline.file) != timeline.file {
            return Ok(Part::obstacle("its worktree is gone and was not merged here; use --branch"));
        }
        if checkout.unmerged.contains(path) {
            return Ok(Part::obstacle("it has a merge conflict that is not resolved"));
        }
        // What the user has thrown away since must not come back with the commit.
        let head = checkout.head_version(path);
        let present =
            checkout.as_stored(path, timeline.version(timeline.last_state(), self.history().kept()))?;
        // If that cannot be told, nothing counts as thrown away.
        let committed =
            Change::between(&head, whole).unless_undone_in(&present).unwrap_or_else(|_| whole.clone());
        if committed != *whole {
            let gone = if committed == head { "its change" } else { "a part of its change" };
            left_out.push(Remark::new(
                path,
                format!("{gone} is no longer in the file; --branch commits that too"),
            ));
        }
        if committed == head {
            return Ok(Part::Nothing);
        }
        if !checkout.is_staged(path) || checkout.is_only_announced(path) {
            return Ok(Part::Lines { committed, staged: None });
        }
        let index = checkout.index_version(path);
        let staged = if committed == *whole {
            weave.onto(&index, &timeline.own)
        } else {
            Change::between(&head, &committed).onto(&index)
        };
        Ok(match staged {
            Ok(staged) => Part::Lines { committed, staged: Some(staged) },
            Err(_) => Part::obstacle("what is staged of it conflicts with these lines"),
        })
    }

    /// The file of someone else's, in no commit, that the agent moved here. Its text is not the agent's.
    fn uncommitted_source_of(&self, timeline: &Timeline, checkout: &Checkout) -> Option<&RepoPath> {
        let arrival = timeline.own_steps().next().filter(|step| step.before.is_none())?;
        let content =
            arrival.after.as_ref()?.sha256.as_ref().filter(|digest| **digest != files::digest(b""))?;
        let is_source = |other: &&Timeline| {
            let Some(found) = other.own_steps().next().and_then(|step| step.before.as_ref()) else {
                return false;
            };
            found.sha256.as_ref() == Some(content)
                && other.last_state().is_none()
                && !checkout.in_head.contains_key(&other.file.path)
                && is_in_tree(&other.file)
        };
        self.files.iter().find(is_source).map(|source| &source.file.path)
    }

    fn why_not_alone(&self, timeline: &Timeline, conflict: &Conflict) -> String {
        let others = self.others_in(timeline, &conflict.steps);
        if others.is_empty() {
            return RESTS_ON_NO_AGENT.into();
        }
        format!("its lines cannot stand without those of {}", names(&others))
    }
}

/// New files that take the place of a folder, or whose folder takes that of a file, which someone else
/// deleted. Git would drop what HEAD has there without a word.
fn displaced(commit: &Commit) -> Result<Vec<Remark>> {
    let name = |file: &CommitFile| file.path.real(Path::new(""));
    let is_new = |file: &&CommitFile| !commit.checkout.in_head.contains_key(&file.path);
    let new: BTreeMap<PathBuf, _> =
        commit.files.iter().filter(is_new).map(|file| (name(file), file)).collect();
    if new.is_empty() {
        return Ok(Vec::new());
    }
    let mut staying = BTreeSet::from_iter(commit.checkout.all_in_head()?);
    for file in commit.files.iter().filter(|file| file.committed == Version::Absent) {
        staying.remove(&name(file));
    }
    let mut obstacles = Vec::new();
    for (place, file) in &new {
        let above = place.ancestors().find_map(|folder| staying.get(folder));
        let beneath = staying.range(place.clone()..).next().filter(|other| other.starts_with(place));
        if let Some(other) = above.or(beneath) {
            let reason = format!("HEAD has {} in its way, which someone else deleted", other.display());
            obstacles.push(Remark::new(&file.path, reason));
        }
    }
    Ok(obstacles)
}
