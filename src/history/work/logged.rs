//! What a session's log adds to the history: which files each agent changed, and the changes of
//! version 0.2, which kept no history.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::analysis::Workspace;
use crate::clock;
use crate::history::{Author, FileId, Moment, Source, Step, StepId};
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{Dated, Fact, RefMove};
use crate::journal::store::Session;

/// The fields of a record that tell of anything kept here. Most records have none.
const FIELDS: &[&str] = &["changes", "checkout", "profile", "project", "refs"];

#[derive(Default)]
pub struct Logged {
    /// The folder that the session started in. The log's paths start there.
    pub project: PathBuf,
    /// The tops of the checkouts that its agents worked in.
    checkouts: BTreeSet<PathBuf>,
    /// Those of the worktrees that they made.
    worktrees: BTreeSet<PathBuf>,
    /// Each file's changes, as steps.
    files: HashMap<PathBuf, Vec<Step>>,
    pub tasks: HashMap<AgentId, String>,
    /// Each agent's moves of git's refs, in order.
    pub moves: HashMap<AgentId, Vec<LoggedMove>>,
}

pub struct LoggedMove {
    pub call: Option<CallId>,
    pub at: Moment,
    pub moved: RefMove,
}

/// The top of the checkout of a session that started in the folder `project`.
pub fn top_of_session(project: &Path) -> PathBuf {
    // A worktree that is gone would be taken for a folder of the checkout around it.
    if project.exists() { Workspace::new(project).root().into() } else { project.into() }
}

pub(super) fn moment_of(ts: &str) -> Moment {
    clock::parse(ts).map(Moment::from).unwrap_or_default()
}

impl Logged {
    pub fn read(session: &Session) -> Result<Self> {
        let mut logged = Self::default();
        session.log().read_having(FIELDS, |record| {
            if let Some(project) = record.project() {
                logged.checkouts.insert(top_of_session(&project));
                logged.project = project;
            }
            logged.take(session, record.into());
        })?;
        Ok(logged)
    }

    pub fn files_of(&self, agent: &AgentId) -> impl Iterator<Item = PathBuf> {
        let is_its = move |step: &Step| step.author.as_ref().is_some_and(|author| author.agent == *agent);
        self.files.iter().filter(move |(_, steps)| steps.iter().any(is_its)).map(|(real, _)| real.clone())
    }

    /// The top of the innermost worktree that holds `real`, of those that the session's agents made.
    pub fn worktree_of(&self, real: &Path) -> Option<&Path> {
        self.worktrees.iter().rfind(|top| real.starts_with(top)).map(PathBuf::as_path)
    }

    /// The id of the last commit that an agent made.
    pub fn last_commit(&self, agent: &AgentId) -> Option<&str> {
        let mut commits = self.moves.get(agent)?.iter().flat_map(|logged| &logged.moved.commits);
        commits.next_back().map(|commit| commit.id.as_str())
    }

    /// The file's changes from before its history began.
    pub fn steps_before(&self, real: &Path, history: &[Step]) -> Vec<Step> {
        let began = history.first().map(|first| first.at);
        let is_in_history = |step: &Step| {
            began.is_some_and(|began| step.at >= began) || history.iter().any(|known| known.id == step.id)
        };
        let mut steps: Vec<Step> = Vec::new();
        for step in self.files.get(real).into_iter().flatten().filter(|step| !is_in_history(step)) {
            // Comparing the tree can find a script's change after a later one by a tool was logged.
            let follows_on = steps.last().is_none_or(|last| last.after == step.before);
            if !follows_on
                && step.source == Source::Observed
                && let Some(successor) = steps.iter().rposition(|later| later.before == step.after)
            {
                steps.insert(successor, step.clone());
            } else {
                steps.push(step.clone());
            }
        }
        steps
    }

    fn take(&mut self, session: &Session, Dated { ts, entry }: Dated) {
        let at = moment_of(&ts);
        if let Some(profile) = entry.fact.profile() {
            self.tasks.insert(entry.agent.clone(), profile.task.clone());
        }
        let (source, call) = match &entry.fact {
            Fact::Judged(judged) => {
                self.checkouts.extend(judged.checkout.iter().map(|top| top.real(&self.project)));
                return;
            }
            Fact::RefsMoved { call, moves } => {
                let logged = |moved: &RefMove| LoggedMove { call: call.id.clone(), at, moved: moved.clone() };
                self.moves.entry(entry.agent.clone()).or_default().extend(moves.iter().map(logged));
                let makings = moves.iter().filter(|moved| moved.makes_worktree());
                self.worktrees.extend(makings.map(|moved| PathBuf::from(&moved.name)));
                return;
            }
            Fact::Finished(finished) => (Source::Tool, finished.call.id.clone()),
            Fact::Observed(observed) => (Source::Observed, observed.call.clone()),
            Fact::KernelSaw { call, .. } => (Source::Kernel, call.id.clone()),
            Fact::Reverted { .. } => (Source::Revert, None),
            _ => return,
        };
        let author = |agent: &AgentId| Author {
            session: session.name.clone(),
            agent: agent.clone(),
            call: call.clone(),
            command: None,
        };
        let candidates: Vec<Author> = match &entry.fact {
            Fact::Observed(observed) => observed.candidates.iter().map(author).collect(),
            _ => Vec::new(),
        };
        for change in entry.fact.changes().iter().filter(|change| change.before != change.after) {
            let real = change.path.real(&self.project);
            let file = self.file_at(&real);
            let steps = self.files.entry(real).or_default();
            steps.push(Step {
                // The log's times are whole milliseconds, so this is the same at every reading.
                id: change.step.unwrap_or(StepId(at.0 + steps.len() as u64)),
                file,
                at,
                before: change.before.clone(),
                after: change.after.clone(),
                source: change.source.unwrap_or(source),
                author: if candidates.is_empty() { Some(author(&entry.agent)) } else { None },
                candidates: candidates.clone(),
                breach: change.breach.as_ref().map(ToString::to_string),
            });
        }
    }

    fn file_at(&self, real: &Path) -> FileId {
        // They are in order, so the last one that holds it is the innermost.
        let top = self.checkouts.iter().rfind(|top| real.starts_with(top)).unwrap_or(&self.project);
        FileId::within(top, real)
    }
}
