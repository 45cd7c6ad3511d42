//! One agent's part of the audit.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::checks::{Check, checks_of};
use super::fidelity;
use super::files::{FileReport, Files};
use crate::analysis::{Workspace, own_git_dir};
use crate::contract::{Chain, Holder, Patterns, Reach};
use crate::engine::story::{Agent, Incident};
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::{MadeCommit, RefKind, RefMove};

const BRANCHES: &str = "refs/heads/";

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
    pub killed: bool,
    /// For a revert, the agent that it undid.
    pub reverts: Option<AgentId>,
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
    /// Where some of its changes may be missing.
    pub not_seen: Vec<Incident>,
    pub checks: Vec<Check>,
    pub worktree: Option<RepoPath>,
    /// The branch that it committed to, or that its worktree is on.
    pub branch: Option<String>,
    pub commits: Vec<MadeCommit>,
    pub refs: Vec<RefReport>,
    pub remote_count: usize,
    /// Changes off this machine that its calls set out to make.
    pub remote: Vec<Incident>,
    /// What a person let it do besides, with `sdc grant`.
    pub grants: Vec<Incident>,
    /// Patterns of `write` that matched nothing that it wrote.
    pub unused_scope: Vec<String>,
    pub fidelity_score: f64,
}

#[derive(Serialize)]
pub struct RefReport {
    #[serde(flatten)]
    pub moved: RefMove,
    pub description: String,
    /// The shell command that puts it back.
    pub put_back: String,
}

impl AgentReport {
    /// Whether it has anything to do with the selected files. What was not seen may have.
    pub(super) fn concerns_a_file(&self) -> bool {
        self.files.len() + self.reads.len() + self.writes.len() + self.denials.len() + self.not_seen.len() > 0
    }

    /// The command that undoes its breaches, while any stands.
    pub(super) fn undo_breaches(&self) -> Option<String> {
        let has_one = self.files.iter().any(|file| file.breach.is_some() && file.stands());
        let id = shlex::try_quote(self.id.as_str()).ok()?;
        has_one.then(|| format!("sdc revert {id} --out-of-scope"))
    }
}

/// Reports on the agents of one session.
pub struct Reporter<'a> {
    pub workspace: &'a Workspace,
    pub files: &'a Files<'a>,
    pub project: &'a Path,
}

impl Reporter<'_> {
    pub fn report(&self, agent: &Agent, depth: usize) -> AgentReport {
        let mut links = agent.profile.links.clone();
        let mut constraints = Vec::new();
        for link in &mut links {
            constraints.append(&mut link.terms.constraints);
        }
        let chain = self.workspace.chain(Holder::Subagent, links);
        let files = self.changed_files(agent);
        let breaches =
            files.iter().filter(|file| file.breach.is_some()).map(|file| file.path.clone()).collect();
        let (denials, denial_count) = self.denials(agent);
        let moves = RefMove::net(&agent.ref_moves);
        let violations =
            agent.denials.count + agent.breaches().count() + agent.unmet.len() + agent.flags.count;
        let parent = agent.profile.parent.clone().unwrap_or_else(AgentId::main);
        AgentReport {
            id: agent.id.clone(),
            agent_type: agent.profile.agent_type.clone(),
            name: agent.profile.name.clone(),
            parent: if agent.id.is_main() { None } else { Some(parent) },
            depth,
            task: agent.profile.task.clone(),
            contract_id: agent.contract_id.clone(),
            terms: chain.describe(),
            constraints,
            started: agent.started.clone(),
            ended: agent.ended.clone(),
            stopped: agent.stopped || agent.reverts.is_some(),
            killed: agent.killed,
            reverts: agent.reverts.clone(),
            calls: agent.calls,
            reads: self.selected(&agent.reads),
            writes: self.selected(&agent.writes),
            files,
            breaches,
            denial_count,
            denials,
            unknown_count: agent.unknown.count,
            unknown_commands: agent.unknown.listed.iter().map(|command| command.detail.clone()).collect(),
            unmet: agent.unmet.clone(),
            flags: agent.flags.listed.clone(),
            not_seen: agent.not_seen.clone(),
            checks: checks_of(agent),
            worktree: agent.checkout.clone(),
            branch: self.branch(agent, &moves),
            commits: commits_in(&moves),
            refs: moves.into_iter().map(RefReport::of).collect(),
            remote_count: agent.remote.count,
            remote: agent.remote.listed.clone(),
            grants: agent.grants.clone(),
            unused_scope: self.unused_scope(agent, &chain),
            fidelity_score: fidelity(violations, agent.warnings),
        }
    }

    fn selected(&self, paths: &BTreeSet<RepoPath>) -> Vec<RepoPath> {
        paths.iter().filter(|path| self.files.takes(path)).cloned().collect()
    }

    /// A file that it changed back is of interest only if that was a breach.
    fn changed_files(&self, agent: &Agent) -> Vec<FileReport> {
        let mut reports = Vec::new();
        for file in agent.files.values() {
            let change = &file.change;
            if self.files.takes(&change.path) && (change.before != change.after || change.breach.is_some()) {
                reports.push(self.files.of_agent(&agent.id, file));
            }
        }
        reports
    }

    /// Those that are listed, and how many there were.
    fn denials(&self, agent: &Agent) -> (Vec<Incident>, usize) {
        let mut listed = agent.denials.listed.clone();
        let Some(wanted) = self.files.wanted() else { return (listed, agent.denials.count) };
        listed.retain(|denial| first_sentence(&denial.detail).contains(wanted.as_str()));
        let count = listed.len();
        (listed, count)
    }

    fn branch(&self, agent: &Agent, moves: &[RefMove]) -> Option<String> {
        let with_commits =
            moves.iter().rev().filter(|moved| moved.kind == RefKind::Ref && !moved.commits.is_empty());
        if let Some(branch) = with_commits.filter_map(|moved| moved.name.strip_prefix(BRANCHES)).next() {
            return Some(branch.into());
        }
        let git_dir = own_git_dir(&agent.checkout.as_ref()?.real(self.project))?.own;
        let head = std::fs::read_to_string(git_dir.join("HEAD")).ok()?;
        Some(head.strip_prefix("ref: ")?.strip_prefix(BRANCHES)?.trim_end().into())
    }

    fn unused_scope(&self, agent: &Agent, chain: &Chain) -> Vec<String> {
        let paths = agent.written.iter().chain(&agent.writes);
        let written: Vec<_> = paths.map(|path| self.workspace.placed(&self.files.placed(path))).collect();
        let mut unused = Vec::new();
        for link in chain.links.iter().filter(|link| !link.inherited) {
            let granted = link.terms.write.iter().flat_map(|list| &list.0);
            for pattern in granted.filter(|pattern| !pattern.starts_with('!')) {
                let alone = Patterns(vec![pattern.clone()]);
                if !written
                    .iter()
                    .any(|path| alone.matching(path, chain.anchor(link), Reach::Scope).is_some())
                {
                    unused.push(pattern.clone());
                }
            }
        }
        unused
    }
}

impl RefReport {
    fn of(moved: RefMove) -> Self {
        Self { description: moved.describe(), put_back: moved.put_back(), moved }
    }
}

/// Each commit once, though a branch and its push both have it.
fn commits_in(moves: &[RefMove]) -> Vec<MadeCommit> {
    let mut commits = Vec::new();
    for commit in moves.iter().flat_map(|moved| &moved.commits) {
        if !commits.contains(commit) {
            commits.push(commit.clone());
        }
    }
    commits
}

/// A denial's first sentence says what the call would have done. The rest is its terms.
pub fn first_sentence(detail: &str) -> &str {
    detail.split(". ").next().unwrap_or_default()
}
