//! Says whose each change is, from the calls that ran between two comparisons of the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tree::Tree;
use crate::analysis::Workspace;
use crate::effect::Target;
use crate::files;
use crate::journal::log::{Change, Kind, Logged, Outcome, Record};
use crate::journal::store::{MAIN, Session};
use crate::limits::TREE_PATIENCE;

/// A call that may be changing files.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Running {
    agent: String,
    command: Option<String>,
    /// Whether it may write more than `writes`.
    unknown: bool,
    background: bool,
    /// Whether the kernel layer reports its writes.
    confined: bool,
    writes: Vec<String>,
}

/// How far the log had been read at the last comparison, and the calls that had not ended.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    offset: u64,
    running: BTreeMap<String, Running>,
}

/// What happened between two comparisons.
#[derive(Default)]
struct Interval {
    running: BTreeMap<String, Running>,
    /// The unknown commands that ended in it.
    ended: Vec<(String, Running)>,
    /// Each file's recorded changes: the state before the first, and after the last.
    recorded: BTreeMap<String, Change>,
}

/// Changes that no recorded write explains.
pub struct Finding {
    pub changes: Vec<Change>,
    /// The agents whose unknown commands were running. With one, the changes are its own.
    pub candidates: Vec<String>,
    pub call: Option<String>,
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
    pub fn look(&self, always: bool, ending: &dyn Fn(&str, &str) -> bool) -> Result<Option<Finding>> {
        let Tree { session, workspace, .. } = self.tree;
        let file = self.tree.folder_in(session).join("cursor");
        let cursor: Cursor =
            files::read(&file)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let own = (workspace.checkout() != workspace.root())
            .then(|| Logged::path(workspace.checkout(), workspace.project()));
        let mut interval = Interval { running: cursor.running, ..Interval::default() };
        let offset =
            session.log().read_from(cursor.offset, |record| interval.take(record, own.as_deref()))?;
        let watched = interval.suspects().any(|(_, call)| call.agent != MAIN);
        if !watched && !always {
            return Ok(None);
        }
        let changes = self.tree.compare(watched);
        // Calls that began while the tree was being read may be in it.
        let settled = interval.running.clone();
        session.log().read_from(offset, |record| interval.take(record, own.as_deref()))?;
        let running = settled.into_iter().filter(|(id, call)| !ending(id, &call.agent)).collect();
        files::replace(&file, &serde_json::to_vec(&Cursor { offset, running })?)?;
        Ok(interval.explain(changes?))
    }
}

impl Interval {
    fn take(&mut self, record: Record, checkout: Option<&str>) {
        let id = record.tool_use_id.clone().unwrap_or_default();
        let over: &dyn Fn(&str, &Running) -> bool = &|call_id, call| match record.event {
            Kind::PostToolUse | Kind::PostToolUseFailure => {
                call_id == id && record.outcome != Some(Outcome::Background)
            }
            Kind::SubagentStop => {
                call.agent == record.agent
                    && !(call.background && record.outcome == Some(Outcome::Background))
            }
            Kind::UserPromptSubmit => record.ended.iter().any(|ended| ended == call_id),
            Kind::SessionEnd => true,
            _ => false,
        };
        self.ended
            .extend(self.running.extract_if(.., |id, call| over(id, call)).filter(|(_, call)| call.unknown));
        // A call that the user refused has no event of its own. Its agent's next step shows that it is not running.
        if record.is_call() || record.event == Kind::Stop {
            self.running.retain(|_, call| call.background || call.agent != record.agent);
        }
        match (record.event, self.running.get_mut(&id)) {
            (Kind::PostToolUse, Some(call)) => call.background = true,
            (Kind::Kernel, Some(call)) => call.confined = true,
            (Kind::PreToolUse | Kind::PreSkillShellCommand, _)
                if record.ran() && record.checkout.as_deref() == checkout =>
            {
                let (unknown, writes) = (
                    record.unknown().is_some(),
                    record.kept.iter().map(|file| file.path.clone()).collect::<Vec<_>>(),
                );
                if unknown || !writes.is_empty() {
                    self.running.insert(
                        id,
                        Running {
                            agent: record.agent,
                            command: record.command,
                            unknown,
                            writes,
                            ..Running::default()
                        },
                    );
                }
            }
            _ => {}
        }
        for change in record.changes.into_iter().filter(|_| record.event != Kind::Observed) {
            let after = change.after.clone();
            self.recorded.entry(change.path.clone()).or_insert(change).after = after;
        }
    }

    fn suspects(&self) -> impl Iterator<Item = (&String, &Running)> {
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
