//! Says whose each change is, from the calls that ran between two comparisons of the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tree::Tree;
use crate::analysis::Workspace;
use crate::effect::Target;
use crate::files;
use crate::ids::{AgentId, CallId, RepoPath};
use crate::journal::entry::{Change, Dated, Entry, Fact, Outcome};
use crate::journal::store::Session;
use crate::limits::TREE_PATIENCE;

/// A call that may be changing files.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Running {
    agent: AgentId,
    command: Option<String>,
    /// Whether it may write more than `writes`.
    unknown: bool,
    background: bool,
    /// Whether the kernel layer reports its writes.
    confined: bool,
    writes: Vec<RepoPath>,
}

/// How far the log had been read at the last comparison, and the calls that had not ended.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    offset: u64,
    running: BTreeMap<CallId, Running>,
}

/// What happened between two comparisons.
#[derive(Default)]
struct Interval {
    running: BTreeMap<CallId, Running>,
    /// The unknown commands that ended in it.
    ended: Vec<(CallId, Running)>,
    /// Each file's recorded changes: the state before the first, and after the last.
    recorded: BTreeMap<RepoPath, Change>,
}

/// Changes that no recorded write explains.
pub struct Finding {
    pub changes: Vec<Change>,
    /// The agents whose unknown commands were running. With one, the changes are its own.
    pub candidates: Vec<AgentId>,
    pub call: Option<CallId>,
    pub command: Option<String>,
}

/// The watch on one checkout, locked for as long as this lives.
pub struct Watch<'a> {
    tree: Tree<'a>,
    _lock: File,
}

impl<'a> Watch<'a> {
    pub fn lock(
        session: &'a Session,
        workspace: &'a Workspace,
        is_secret: &'a dyn Fn(&Target) -> bool,
    ) -> Result<Self> {
        crate::watchdog::arm();
        let tree = Tree { session, workspace, is_secret };
        let path = tree.folder_in(session).join("lock");
        let lock = files::open(&path, File::options().append(true))?;
        files::lock(&lock, &path, TREE_PATIENCE / 2)?;
        Ok(Self { tree, _lock: lock })
    }

    /// Whether any checkout has been compared in this session.
    pub fn exists(session: &Session) -> bool {
        session.folder.join("trees").exists()
    }

    /// Compares the tree. `ending` picks, by call and agent, the calls that end with this comparison.
    /// Without `always`, nothing is done unless a subagent's unknown command is running.
    pub fn look(&self, always: bool, ending: &dyn Fn(&CallId, &AgentId) -> bool) -> Result<Option<Finding>> {
        let Tree { session, workspace, .. } = self.tree;
        let file = self.tree.folder_in(session).join("cursor");
        let cursor: Cursor =
            files::read(&file)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let own = (workspace.checkout() != workspace.root())
            .then(|| RepoPath::of(workspace.checkout(), workspace.project()));
        let mut interval = Interval { running: cursor.running, ..Interval::default() };
        let offset = session
            .log()
            .read_from(cursor.offset, |record| interval.take(Dated::from(record).entry, own.as_ref()))?;
        let watched = interval.suspects().any(|(_, call)| !call.agent.is_main());
        if !watched && !always {
            return Ok(None);
        }
        let changes = self.tree.compare(watched);
        // Calls that began while the tree was being read may be in it.
        let settled = interval.running.clone();
        session.log().read_from(offset, |record| interval.take(Dated::from(record).entry, own.as_ref()))?;
        let running = settled.into_iter().filter(|(id, call)| !ending(id, &call.agent)).collect();
        files::replace(&file, &serde_json::to_vec(&Cursor { offset, running })?)?;
        Ok(interval.explain(changes?))
    }
}

impl Interval {
    fn take(&mut self, entry: Entry, checkout: Option<&RepoPath>) {
        let is_over = |id: &CallId, call: &Running| match &entry.fact {
            Fact::Finished(end) => end.call.id.as_ref() == Some(id) && end.outcome != Outcome::Background,
            Fact::Stopped { outcome, .. } if !entry.agent.is_main() => {
                call.agent == entry.agent && !(call.background && *outcome == Outcome::Background)
            }
            Fact::TasksEnded { calls, .. } => calls.contains(id),
            Fact::SessionEnded { .. } => true,
            _ => false,
        };
        self.ended.extend(
            self.running.extract_if(.., |id, call| is_over(id, call)).filter(|(_, call)| call.unknown),
        );
        // A call that the user refused has no event of its own. Its agent's next step shows that it is not running.
        if matches!(entry.fact, Fact::Judged(_) | Fact::Stopped { .. }) {
            self.running.retain(|_, call| call.background || call.agent != entry.agent);
        }
        if !matches!(entry.fact, Fact::Observed(_)) {
            for change in entry.fact.changes() {
                self.recorded.entry(change.path.clone()).or_insert(change.clone()).after =
                    change.after.clone();
            }
        }
        match entry.fact {
            Fact::Finished(end) => {
                if let Some(call) = end.call.id.and_then(|id| self.running.get_mut(&id)) {
                    call.background = true;
                }
            }
            Fact::Confined { call, .. } => {
                if let Some(call) = call.id.and_then(|id| self.running.get_mut(&id)) {
                    call.confined = true;
                }
            }
            Fact::Judged(judged) if judged.ruling.lets_through() && judged.checkout.as_ref() == checkout => {
                let call = Running {
                    agent: entry.agent,
                    unknown: judged.unknown().is_some(),
                    command: judged.command,
                    writes: judged.kept.into_iter().map(|file| file.path).collect(),
                    background: false,
                    confined: false,
                };
                if call.unknown || !call.writes.is_empty() {
                    self.running.insert(judged.call.id.unwrap_or_else(|| CallId::new("")), call);
                }
            }
            _ => {}
        }
    }

    fn suspects(&self) -> impl Iterator<Item = (&CallId, &Running)> {
        self.running
            .iter()
            .chain(self.ended.iter().map(|(id, call)| (id, call)))
            .filter(|(_, call)| call.unknown)
    }

    fn explain(&self, mut changes: Vec<Change>) -> Option<Finding> {
        let announced: BTreeSet<_> =
            self.running.values().filter(|call| !call.background).flat_map(|call| &call.writes).collect();
        changes.retain_mut(|change| match self.recorded.get(&change.path) {
            _ if announced.contains(&change.path) => false,
            None => true,
            // What is left is the part after the recorded changes, or else the part before them.
            Some(recorded) if recorded.after != change.after => {
                change.before.clone_from(&recorded.after);
                true
            }
            Some(recorded) => {
                change.after.clone_from(&recorded.before);
                change.before != change.after
                    && change.before.as_ref().is_none_or(|state| state.sha256.is_some())
            }
        });
        if changes.is_empty() || self.suspects().all(|(_, call)| call.confined) {
            return None;
        }
        let candidates: BTreeSet<_> = self.suspects().map(|(_, call)| call.agent.clone()).collect();
        let only = self.suspects().last().filter(|_| candidates.len() == 1);
        let (call, command) =
            (only.map(|(id, _)| id.clone()), only.and_then(|(_, call)| call.command.clone()));
        Some(Finding { changes, candidates: candidates.into_iter().collect(), call, command })
    }
}
