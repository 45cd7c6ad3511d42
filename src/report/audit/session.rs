//! One session's part of the audit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::agent::{AgentReport, Reporter};
use super::files::{FileReport, Files};
use super::{Selection, Source};
use crate::analysis::Workspace;
use crate::engine::story::Story;
use crate::history::{History, unfinished_reverts};
use crate::ids::{AgentId, RepoPath};
use crate::journal::log::Integrity;

#[derive(Serialize)]
pub struct SessionReport {
    pub session: String,
    pub project: String,
    pub started: String,
    pub ended: String,
    pub log: String,
    pub integrity: Integrity,
    pub totals: Totals,
    /// Each agent after its parent.
    pub agents: Vec<AgentReport>,
    /// Changes that any of several agents may have made. One with a breach is a suspected breach.
    pub unattributed: Vec<FileReport>,
    /// Changes that are no agent's.
    pub outside: Vec<FileReport>,
    /// Files that more than one agent changed.
    pub shared_files: Vec<SharedFile>,
    /// Reverts that were killed midway, or are still running.
    pub unfinished_reverts: Vec<UnfinishedRevert>,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub subagents: usize,
    pub files_changed: usize,
    pub denials: usize,
    pub breaches: usize,
    pub unknown_commands: usize,
    pub flags: usize,
    pub inferred: usize,
    pub suspected_breaches: usize,
    pub not_seen: usize,
}

#[derive(Serialize)]
pub struct SharedFile {
    pub path: RepoPath,
    pub agents: Vec<AgentId>,
}

#[derive(Serialize)]
pub struct UnfinishedRevert {
    pub id: AgentId,
    pub target: AgentId,
}

impl SessionReport {
    pub(super) fn new(source: &Source, story: &Story, selection: &Selection) -> Self {
        let session = &source.session;
        // A log of the Python package names no project.
        let workspace =
            Workspace::new(if story.project.is_absolute() { &story.project } else { Path::new("/") });
        let history = History::new(&session.project, &workspace);
        let files = Files::new(&history, session, story, selection);
        let reporter = Reporter { workspace: &workspace, files: &files, project: &story.project };

        let main = AgentId::main();
        let mut agents = Vec::new();
        for (depth, agent) in story.agent(&main).map(|main| (0, main)).into_iter().chain(story.beneath(&main))
        {
            if agent.started.is_empty() || !selection.takes_agent(&session.name, agent) {
                continue;
            }
            let report = reporter.report(agent, depth);
            if selection.file.is_none() || report.concerns_a_file() {
                agents.push(report);
            }
        }
        let is_shown = |id: &AgentId| match story.agent(id) {
            Some(agent) => selection.takes_agent(&session.name, agent),
            None => selection.agent.is_none(),
        };
        let contested = story.contested.iter().filter(|file| file.candidates.iter().any(is_shown));
        let unattributed: Vec<_> = contested
            .filter(|file| files.takes(&file.change.path))
            .map(|file| files.contested(file))
            .collect();
        let mut outside = Vec::new();
        if selection.agent.is_none() {
            let changed =
                story.outside.values().filter(|file| file.stands() && files.takes(&file.change.path));
            outside.extend(changed.map(|file| files.outside(file)));
        }
        let mut shared_files = shared_files(story);
        shared_files.retain(|file| files.takes(&file.path) && file.agents.iter().any(is_shown));
        let unfinished = unfinished_reverts(session).into_iter().filter(|(_, target)| is_shown(target));

        Self {
            session: session.name.to_string(),
            project: story.project.to_string_lossy().into(),
            started: story.started.clone(),
            ended: story.ended.clone(),
            log: source.log.path.to_string_lossy().into(),
            integrity: story.integrity.clone(),
            totals: Totals::of(&agents, &unattributed),
            agents,
            unattributed,
            outside,
            shared_files,
            unfinished_reverts: unfinished.map(|(id, target)| UnfinishedRevert { id, target }).collect(),
        }
    }

    pub(super) fn has_anything(&self) -> bool {
        self.agents.len() + self.unattributed.len() + self.outside.len() > 0 || !self.integrity.is_sound()
    }
}

impl Totals {
    fn of(agents: &[AgentReport], unattributed: &[FileReport]) -> Self {
        let mut totals = Self::default();
        let mut changed: BTreeSet<_> =
            unattributed.iter().filter(|file| file.stands()).map(|file| &file.path).collect();
        for agent in agents.iter().filter(|agent| agent.reverts.is_none()) {
            totals.subagents += usize::from(!agent.id.is_main());
            totals.denials += agent.denial_count;
            totals.breaches += agent.breaches.len();
            totals.unknown_commands += agent.unknown_count;
            totals.flags += agent.flags.len();
            totals.not_seen += agent.not_seen.len();
            totals.inferred += agent.files.iter().filter(|file| file.inferred).count();
            changed.extend(agent.files.iter().filter(|file| file.stands()).map(|file| &file.path));
        }
        totals.files_changed = changed.len();
        totals.suspected_breaches = unattributed.iter().filter(|file| file.breach.is_some()).count();
        totals
    }
}

fn shared_files(story: &Story) -> Vec<SharedFile> {
    let mut writers: BTreeMap<&RepoPath, Vec<AgentId>> = BTreeMap::new();
    for agent in story.agents.iter().filter(|agent| agent.reverts.is_none()) {
        for path in agent.files.keys() {
            writers.entry(path).or_default().push(agent.id.clone());
        }
    }
    writers.retain(|_, agents| agents.len() > 1);
    writers.into_iter().map(|(path, agents)| SharedFile { path: path.clone(), agents }).collect()
}
