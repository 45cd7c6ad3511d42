//! A changed file in a report, and where in the repository it belongs.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Selection;
use crate::engine::story::{Contested, Story, Touched};
use crate::history::{Diff, History, Timelines, top_of_session};
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::{Change, CodeName, Source};
use crate::journal::store::Session;

#[derive(Serialize)]
pub struct FileReport {
    /// From the folder that the session started in.
    pub path: RepoPath,
    /// The same, but for a file in an agent's worktree, its path in the repository.
    pub place: RepoPath,
    pub status: Status,
    pub ts: String,
    pub source: Source,
    /// Whether any of it is only inferred to be the agent's.
    pub inferred: bool,
    /// The shell line that made the breach, or if there is none, the last change.
    pub command: Option<String>,
    pub breach: Option<CodeName>,
    pub reverted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<AgentId>,
    #[serde(flatten)]
    pub lines: Diff,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Modified,
    Deleted,
    /// It was changed back.
    Unchanged,
}

impl Status {
    fn of(change: &Change) -> Self {
        match (&change.before, &change.after) {
            (before, after) if before == after => Self::Unchanged,
            (None, _) => Self::Added,
            (_, None) => Self::Deleted,
            _ => Self::Modified,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Unchanged => "unchanged",
        }
    }
}

impl FileReport {
    /// Whether the file is still other than it was found.
    pub fn stands(&self) -> bool {
        !self.reverted && self.status != Status::Unchanged
    }
}

/// Reports on the files of one session.
pub struct Files<'a> {
    history: &'a History<'a>,
    session: &'a Session,
    selection: &'a Selection,
    project: &'a Path,
    /// The top of the checkout that the session started in.
    top: PathBuf,
    /// The tops of its agents' worktrees, whether they are still there or not.
    worktrees: BTreeSet<PathBuf>,
    timelines: OnceCell<Option<Timelines<'a>>>,
}

impl<'a> Files<'a> {
    pub fn new(
        history: &'a History<'a>,
        session: &'a Session,
        story: &'a Story,
        selection: &'a Selection,
    ) -> Self {
        let project = &story.project;
        let worktrees = story.agents.iter().filter_map(|agent| agent.checkout.as_ref());
        Self {
            history,
            session,
            selection,
            project,
            top: top_of_session(project),
            worktrees: worktrees.map(|top| top.real(project)).collect(),
            timelines: OnceCell::new(),
        }
    }

    /// The same place as a logged path, in the checkout that the session started in.
    pub fn placed(&self, path: &RepoPath) -> PathBuf {
        let real = path.real(self.project);
        match self.worktrees.iter().rev().find_map(|top| real.strip_prefix(top).ok()) {
            Some(below) => self.top.join(below),
            None => real,
        }
    }

    pub fn takes(&self, path: &RepoPath) -> bool {
        let Some(wanted) = &self.selection.file else { return true };
        path.real(self.project).starts_with(wanted.real())
            || self.placed(path).starts_with(wanted.path.real(&self.top))
    }

    /// The selected file as the session's messages name it.
    pub fn wanted(&self) -> Option<RepoPath> {
        Some(RepoPath::of(&self.selection.file.as_ref()?.path.real(&self.top), self.project))
    }

    pub fn of_agent(&self, agent: &AgentId, file: &Touched) -> FileReport {
        let own_lines = if file.interleaved { self.own_lines(agent, &file.change.path) } else { None };
        let lines = own_lines.unwrap_or_else(|| self.lines(&file.change, self.selection.diffs));
        self.report(file, lines)
    }

    pub fn contested(&self, file: &Contested) -> FileReport {
        let touched = Touched::new(file.change.clone(), &file.ts, Source::Observed, None);
        let lines = self.lines(&file.change, self.selection.diffs);
        FileReport { candidates: file.candidates.clone(), ..self.report(&touched, lines) }
    }

    /// What a person wrote is theirs, so a report that may be passed on only counts its lines.
    pub fn outside(&self, file: &Touched) -> FileReport {
        let lines = if file.interleaved {
            Diff { note: Some("between agents' changes".into()), ..Diff::default() }
        } else {
            self.lines(&file.change, false)
        };
        self.report(file, lines)
    }

    fn report(&self, file: &Touched, lines: Diff) -> FileReport {
        let path = &file.change.path;
        FileReport {
            path: path.clone(),
            place: RepoPath::of(&self.placed(path), self.project),
            status: Status::of(&file.change),
            ts: file.ts.clone(),
            source: file.source,
            inferred: file.inferred,
            command: file.command.clone(),
            breach: file.change.breach.clone(),
            reverted: file.reverted,
            candidates: Vec::new(),
            lines,
        }
    }

    fn lines(&self, change: &Change, with_text: bool) -> Diff {
        let Change { path, before, after, .. } = change;
        Diff::between(path.as_str(), before.as_ref(), after.as_ref(), self.history.kept(), with_text)
    }

    /// Between an agent's first version and its last lie others' lines too, which the history takes out.
    fn own_lines(&self, agent: &AgentId, path: &RepoPath) -> Option<Diff> {
        let timelines = self.timelines.get_or_init(|| Timelines::read(self.history, self.session).ok());
        let real = path.real(self.project);
        timelines.as_ref()?.lines_of(&real, agent, path.as_str(), self.selection.diffs).ok()?
    }
}
