//! One agent's work: its steps in each file's history, which can be shown, committed or reverted alone.

mod brought;
mod calls;
mod checkout;
mod commit;
mod committing;
mod detours;
mod git_words;
mod index;
mod logged;
mod patch;
mod removed;
pub(super) mod revert_record;
mod timeline;
mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub(super) use checkout::{Checkout, Entry};
pub use commit::Commit;
pub use committing::{Made, Refused};
pub(super) use detours::is_a_stash;
pub(super) use index::set_entries;
pub use logged::top_of_session;
pub use patch::Remark;
pub(super) use timeline::Timeline;
pub use timeline::Timelines;

use super::file_log::Contents;
use super::merge::Steps;
use super::store::absolute;
use super::{FileId, History};
use crate::files;
use crate::ids::{AgentId, RepoPath};
use crate::journal::store::Session;
use crate::text::plain;

pub struct Work<'a> {
    pub(super) timelines: Timelines<'a>,
    pub(super) agent: AgentId,
    /// The files in which it has a step.
    pub(super) files: Vec<Timeline>,
    /// The files that it changed by moving HEAD to other commits.
    pub(super) brought: Vec<Brought>,
    /// Those in a worktree that it made and scrapped, which are not among `files`.
    scratch: Vec<Timeline>,
    /// The worktrees that have moved since it wrote lines in them.
    pub(super) moved_worktrees: Vec<Remark>,
}

pub(super) struct Brought {
    pub file: FileId,
    pub is_breach: bool,
}

impl<'a> Work<'a> {
    /// Reads what an agent of `session` has changed. It locks nothing and writes nothing.
    pub fn of(history: &'a History<'a>, session: &Session, agent: &AgentId) -> Result<Self> {
        let timelines = Timelines::read(history, session)?;
        let mut paths: BTreeSet<PathBuf> = timelines.logged.files_of(agent).collect();
        for revert in timelines.reverts.iter().filter(|revert| revert.id == *agent) {
            paths.extend(revert.files.iter().map(|change| change.file.real()));
        }
        // These have steps that no log has yet.
        for name in files::list(&history.news())? {
            let last = Contents::read(&history.logs().join(name))?.chain().pop();
            paths.extend(last.map(|step| step.file.real()));
        }
        let mut files = Vec::new();
        for real in paths {
            files.extend(timelines.of(&real, agent)?);
        }

        let in_tree = files.iter().filter(|timeline| is_in_tree(&timeline.file));
        let arrivals = timelines.arrivals(agent, &Vec::from_iter(in_tree.map(|it| it.file.path.clone())));
        let mut brought = Vec::new();
        for timeline in &mut files {
            let steps = timeline.set_apart(&arrivals, history.kept());
            if !steps.is_empty() {
                let is_breach = steps.iter().any(|at| timeline.steps[*at].breach.is_some());
                brought.push(Brought { file: timeline.file.clone(), is_breach });
            }
        }
        files.retain(|timeline| !timeline.own.is_empty());
        let mut work = Self {
            timelines,
            agent: agent.clone(),
            files,
            brought,
            scratch: Vec::new(),
            moved_worktrees: Vec::new(),
        };
        work.sort_out_worktrees();
        Ok(work)
    }

    pub(super) fn history(&self) -> &'a History<'a> {
        self.timelines.history
    }

    /// Its files at or beneath the resolved `paths`, or all of them if there are none. A path stands
    /// for the same place in any checkout.
    pub(super) fn files_in(&self, paths: &[PathBuf]) -> Result<Vec<&Timeline>> {
        let holds = |path: &Path, file: &FileId| {
            let place = self.history().file_at(path).path.real(&file.top());
            file.real().starts_with(path) || file.real().starts_with(place)
        };
        for path in paths {
            let was_brought = self.brought.iter().any(|brought| holds(path, &brought.file));
            let but = if was_brought { " but by bringing in other commits" } else { "" };
            ensure!(
                self.files.iter().any(|timeline| holds(path, &timeline.file)),
                "agent {} changed nothing in {}{but}",
                plain(self.agent.as_str()),
                plain(self.history().file_at(path).path.as_str())
            );
        }
        let is_wanted = |file: &FileId| paths.is_empty() || paths.iter().any(|path| holds(path, file));
        Ok(self.files.iter().filter(|timeline| is_wanted(&timeline.file)).collect())
    }

    /// Where a file is today: where it was changed, or if that worktree is gone, in the user's checkout.
    pub(super) fn place_of(&self, file: &FileId) -> FileId {
        let workspace = self.history().workspace;
        let top = file.top();
        let is_there = if workspace.git_dir().is_some() { top.join(".git").exists() } else { top.exists() };
        if is_there {
            return file.clone();
        }
        self.place_here(file)
    }

    /// The same place in the user's checkout.
    pub(super) fn place_here(&self, file: &FileId) -> FileId {
        FileId { checkout: absolute(self.history().workspace.root()), path: file.path.clone() }
    }

    /// What git holds of `files`, by the checkout that each is in today.
    pub(super) fn checkouts(&self, files: &[&Timeline]) -> Result<BTreeMap<RepoPath, Checkout>> {
        let mut paths: BTreeMap<RepoPath, Vec<RepoPath>> = BTreeMap::new();
        for timeline in files {
            let FileId { checkout, path } = self.place_of(&timeline.file);
            let in_checkout = paths.entry(checkout).or_default();
            if timeline.is_kept() && is_in_tree(&timeline.file) {
                in_checkout.push(path);
            }
        }
        let mut checkouts = BTreeMap::new();
        for (top, paths) in paths {
            let checkout = Checkout::open(&top.real(Path::new("")), &paths)?;
            checkouts.insert(top, checkout);
        }
        Ok(checkouts)
    }

    /// Who made those of `steps` that are not the agent's, each once, in words.
    pub(super) fn others_in(&self, timeline: &Timeline, steps: &Steps) -> Vec<Other> {
        let mut others = Vec::new();
        for step in steps.difference(&timeline.own).filter_map(|at| timeline.steps.get(*at)) {
            let authors: Vec<_> = step.author.iter().chain(&step.candidates).collect();
            let names: Vec<_> = authors.iter().map(|author| self.timelines.name_of(author)).collect();
            let other = if step.source == super::Source::Outside || names.is_empty() {
                Other { agents: Vec::new(), name: "you or a program outside the agents".into() }
            } else {
                let agents = authors.iter().map(|author| author.agent.clone()).collect();
                Other { agents, name: names.join(" or ") }
            };
            if !others.contains(&other) {
                others.push(other);
            }
        }
        others
    }
}

/// The author of a step that is not the agent's.
#[derive(PartialEq)]
pub(super) struct Other {
    /// None for a change from outside, and several if it could be any one's.
    pub agents: Vec<AgentId>,
    pub name: String,
}

pub(super) fn names(others: &[Other]) -> String {
    others.iter().map(|other| other.name.as_str()).collect::<Vec<_>>().join(" and ")
}

/// Whether a commit or a patch could hold the file.
pub(super) fn is_in_tree(file: &FileId) -> bool {
    let path = file.path.real(Path::new(""));
    path.is_relative() && !path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
}
