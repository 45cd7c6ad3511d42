//! What `sdc audit` reports, in the shape of its JSON. Every other format shows the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::analysis::Workspace;
use crate::contract::{Holder, Patterns, Reach};
use crate::engine::story::{Agent, Incident, Story, Touched};
use crate::history::{Diff, Kept};
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::{Change, CodeName, Source};
use crate::journal::log::{Integrity, Status};

/// 1, less 0.2 for each violation and 0.05 for each warning, and not below 0.
pub fn fidelity(violations: usize, warnings: usize) -> f64 {
    100_usize.saturating_sub(violations.saturating_mul(20)).saturating_sub(warnings.saturating_mul(5)) as f64
        / 100.0
}

/// Which agents and files to report.
#[derive(Default)]
pub struct Selection {
    /// An id, the start of one, a name or a type.
    pub agent: Option<String>,
    /// A resolved file or folder.
    pub file: Option<PathBuf>,
    pub diffs: bool,
}

#[derive(Serialize)]
pub struct Audit {
    pub version: u32,
    pub sessions: Vec<SessionReport>,
    /// Contracts from `sdc bind` that no agent has claimed.
    pub unclaimed: Vec<Unclaimed>,
}

#[derive(Serialize)]
pub struct Unclaimed {
    pub contract_id: String,
    pub subagent: String,
    pub task: String,
}

#[derive(Serialize)]
pub struct SessionReport {
    pub session: String,
    pub project: String,
    pub started: String,
    pub ended: String,
    pub log: PathBuf,
    pub integrity: Integrity,
    pub totals: Totals,
    /// Each agent after its parent.
    pub agents: Vec<AgentReport>,
    /// Changes made while several agents' unknown commands overlapped.
    pub unattributed: Vec<FileReport>,
    /// Files that more than one agent changed.
    pub shared_files: Vec<SharedFile>,
}

#[derive(Serialize)]
pub struct Totals {
    pub subagents: usize,
    pub files_changed: usize,
    pub denials: usize,
    pub breaches: usize,
    pub unknown_commands: usize,
    pub flags: usize,
}

#[derive(Serialize)]
pub struct SharedFile {
    pub path: RepoPath,
    pub agents: Vec<AgentId>,
}

#[derive(Serialize)]
pub struct AgentReport {
    pub id: AgentId,
    pub agent_type: String,
    pub name: Option<String>,
    pub parent: Option<AgentId>,
    pub depth: usize,
    pub task: String,
    pub contract_id: String,
    /// One line for each link of its chain.
    pub terms: Vec<String>,
    /// Sentences that it was told, which sdc does not enforce.
    pub constraints: Vec<String>,
    pub started: String,
    pub ended: String,
    pub stopped: bool,
    pub calls: usize,
    pub reads: Vec<RepoPath>,
    pub writes: Vec<RepoPath>,
    pub files: Vec<FileReport>,
    pub breaches: Vec<RepoPath>,
    pub denial_count: usize,
    pub denials: Vec<Incident>,
    pub unknown_count: usize,
    pub unknown_commands: Vec<String>,
    pub unmet: Vec<Incident>,
    pub flags: Vec<Incident>,
    /// Patterns of `write` that matched nothing that it wrote.
    pub unused_scope: Vec<String>,
    pub fidelity_score: f64,
}

#[derive(Serialize)]
pub struct FileReport {
    pub path: RepoPath,
    /// `added`, `modified`, `deleted`, or `unchanged` if it was changed back.
    pub status: &'static str,
    pub ts: String,
    pub source: Source,
    pub breach: Option<CodeName>,
    pub reverted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<AgentId>,
    #[serde(flatten)]
    pub lines: Diff,
}

impl Audit {
    /// Whether there is no breach, no call that got past sdc, and no log that fails its check.
    pub fn is_clean(&self) -> bool {
        self.sessions.iter().all(|session| {
            session.totals.breaches + session.totals.flags == 0
                && matches!(session.integrity.status, Status::Verified | Status::Unsigned)
        })
    }

    pub fn markdown(&self) -> Result<String> {
        super::page::render("audit.md", include_str!("audit.md"), self)
    }
}

impl Selection {
    fn takes_agent(&self, agent: &Agent) -> bool {
        self.agent.as_ref().is_none_or(|wanted| {
            agent.id.as_str().starts_with(wanted)
                || agent.profile.name.as_ref() == Some(wanted)
                || crate::contract::same_agent_type(&agent.profile.agent_type, wanted)
        })
    }
}

struct Builder<'a> {
    story: &'a Story,
    kept: &'a Kept,
    selection: &'a Selection,
    workspace: Workspace,
}

impl SessionReport {
    pub fn new(name: &str, log: &Path, story: &Story, kept: &Kept, selection: &Selection) -> Self {
        let workspace =
            Workspace::new(if story.project.is_absolute() { &story.project } else { Path::new("/") });
        let builder = Builder { story, kept, selection, workspace };
        let tree = story
            .agent(&AgentId::main())
            .map(|main| (0, main))
            .into_iter()
            .chain(story.beneath(&AgentId::main()));
        let chosen = tree.filter(|(_, agent)| selection.takes_agent(agent) && !agent.started.is_empty());
        let mut agents: Vec<_> = chosen.map(|(depth, agent)| builder.agent(agent, depth)).collect();
        agents.retain(|agent| {
            selection.file.is_none()
                || agent.files.len() + agent.reads.len() + agent.writes.len() + agent.denials.len() > 0
        });
        let is_shown = |id: &AgentId| selection.agent.is_none() || agents.iter().any(|agent| agent.id == *id);

        let contested = story
            .contested
            .iter()
            .filter(|file| builder.takes(&file.change.path) && file.candidates.iter().any(is_shown));
        let unattributed: Vec<_> = contested
            .map(|file| FileReport {
                candidates: file.candidates.clone(),
                ..builder.file(&file.change, &file.ts, Source::Observed)
            })
            .collect();
        let mut writers: BTreeMap<&RepoPath, Vec<AgentId>> = BTreeMap::new();
        for agent in story.agents.iter().filter(|agent| agent.reverts.is_none()) {
            agent
                .files
                .keys()
                .filter(|path| builder.takes(path))
                .for_each(|path| writers.entry(path).or_default().push(agent.id.clone()));
        }
        let shared = writers.into_iter().filter(|(_, ids)| ids.len() > 1 && ids.iter().any(is_shown));
        let shared_files = shared.map(|(path, agents)| SharedFile { path: path.clone(), agents }).collect();

        let sum = |number: fn(&AgentReport) -> usize| agents.iter().map(number).sum();
        let own = agents.iter().filter(|agent| agent.agent_type != "revert");
        let changed = own
            .clone()
            .flat_map(|agent| &agent.files)
            .chain(&unattributed)
            .filter(|file| !file.reverted && file.status != "unchanged");
        let totals = Totals {
            subagents: own.filter(|agent| !agent.id.is_main()).count(),
            files_changed: changed.map(|file| &file.path).collect::<std::collections::BTreeSet<_>>().len(),
            denials: sum(|agent| agent.denial_count),
            breaches: sum(|agent| agent.breaches.len()),
            unknown_commands: sum(|agent| agent.unknown_count),
            flags: sum(|agent| agent.flags.len()),
        };
        let (started, ended, integrity) =
            (story.started.clone(), story.ended.clone(), story.integrity.clone());
        let (project, log) =
            (story.project.to_string_lossy().into(), log.to_string_lossy().into_owned().into());
        Self {
            session: name.into(),
            project,
            started,
            ended,
            log,
            integrity,
            totals,
            agents,
            unattributed,
            shared_files,
        }
    }
}

impl Builder<'_> {
    fn takes(&self, path: &RepoPath) -> bool {
        self.selection.file.as_ref().is_none_or(|wanted| path.real(&self.story.project).starts_with(wanted))
    }

    fn file(&self, change: &Change, ts: &str, source: Source) -> FileReport {
        let status = match (&change.before, &change.after) {
            (before, after) if before == after => "unchanged",
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        };
        let lines = Diff::between(
            change.path.as_str(),
            change.before.as_ref(),
            change.after.as_ref(),
            self.kept,
            self.selection.diffs,
        );
        FileReport {
            path: change.path.clone(),
            status,
            ts: ts.into(),
            source,
            breach: change.breach.clone(),
            reverted: false,
            candidates: Vec::new(),
            lines,
        }
    }

    fn agent(&self, agent: &Agent, depth: usize) -> AgentReport {
        let worth_showing = |file: &&Touched| {
            self.takes(&file.change.path)
                && (file.change.before != file.change.after || file.change.breach.is_some())
        };
        let files = agent.files.values().filter(worth_showing);
        let files: Vec<_> = files
            .map(|file| FileReport {
                reverted: file.reverted,
                ..self.file(&file.change, &file.ts, file.source)
            })
            .collect();
        let paths = |all: &std::collections::BTreeSet<RepoPath>| {
            all.iter().filter(|path| self.takes(path)).cloned().collect()
        };
        let named = self.selection.file.as_ref().map(|file| RepoPath::of(file, &self.story.project));
        let denials: Vec<_> = agent
            .denials
            .listed
            .iter()
            .filter(|denial| {
                named.as_ref().is_none_or(|path| {
                    denial.detail.split(". ").next().is_some_and(|what| what.contains(path.as_str()))
                })
            })
            .cloned()
            .collect();

        let mut links = agent.profile.links.clone();
        let constraints =
            links.iter_mut().flat_map(|link| std::mem::take(&mut link.terms.constraints)).collect();
        let chain = self.workspace.chain(Holder::Subagent, links);
        let written: Vec<_> = agent
            .written
            .iter()
            .chain(&agent.writes)
            .map(|path| self.workspace.placed(&path.real(&self.story.project)))
            .collect();
        let granted = chain
            .links
            .iter()
            .filter(|link| !link.inherited)
            .filter_map(|link| Some((link, link.terms.write.as_ref()?)));
        let unused = granted
            .flat_map(|(link, list)| list.0.iter().map(move |pattern| (link, pattern)))
            .filter(|(link, pattern)| {
                let one = Patterns(vec![(*pattern).clone()]);
                !pattern.starts_with('!')
                    && !written
                        .iter()
                        .any(|path| one.matching(path, chain.anchor(link), Reach::Scope).is_some())
            });
        let violations =
            agent.denials.count + agent.breaches().count() + agent.unmet.len() + agent.flags.count;
        AgentReport {
            id: agent.id.clone(),
            agent_type: agent.profile.agent_type.clone(),
            name: agent.profile.name.clone(),
            parent: (!agent.id.is_main()).then(|| agent.profile.parent.clone().unwrap_or_else(AgentId::main)),
            depth,
            task: agent.profile.task.clone(),
            contract_id: agent.contract_id.clone(),
            terms: chain.describe(),
            constraints,
            started: agent.started.clone(),
            ended: agent.ended.clone(),
            stopped: agent.stopped || agent.reverts.is_some(),
            calls: agent.calls,
            reads: paths(&agent.reads),
            writes: paths(&agent.writes),
            breaches: files
                .iter()
                .filter(|file| file.breach.is_some())
                .map(|file| file.path.clone())
                .collect(),
            files,
            denial_count: if named.is_some() { denials.len() } else { agent.denials.count },
            denials,
            unknown_count: agent.unknown.count,
            unknown_commands: agent.unknown.listed.iter().map(|command| command.detail.clone()).collect(),
            unmet: agent.unmet.clone(),
            flags: agent.flags.listed.clone(),
            unused_scope: unused.map(|(_, pattern)| pattern.clone()).collect(),
            fidelity_score: fidelity(violations, agent.warnings),
        }
    }
}
