//! What one agent did.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::commands::Commands;
use super::files::Touched;
use super::progress::Progress;
use crate::ids::{AgentId, CallId, RepoPath};
use crate::journal::entry::{
    Change, CodeName, Dated, Fact, Finished, Judged, Logged, Outcome, Profile, RefMove, Ruling, Source,
};
use crate::judge::Satisfied;

/// Incidents of one kind that are listed for an agent. All are counted.
const LISTED: usize = 200;

pub struct Agent {
    pub id: AgentId,
    pub profile: Profile,
    pub contract_id: String,
    pub started: String,
    pub ended: String,
    pub stopped: bool,
    /// Whether it was stopped before it had answered.
    pub killed: bool,
    pub calls: usize,
    pub warnings: usize,
    pub reads: BTreeSet<RepoPath>,
    /// The paths that its allowed calls set out to write.
    pub writes: BTreeSet<RepoPath>,
    /// Those of calls that succeeded, and all that it changed.
    pub written: BTreeSet<RepoPath>,
    pub files: BTreeMap<RepoPath, Touched>,
    pub denials: Tallied,
    pub unknown: Tallied,
    pub flags: Tallied,
    /// Where some of its changes may be missing: the command, and why.
    pub not_seen: Vec<Incident>,
    pub commands: Commands,
    /// Its moves of branches, tags, stashes and worktrees, in order.
    pub ref_moves: Vec<RefMove>,
    /// The changes off this machine that its allowed calls set out to make.
    pub remote: Tallied,
    /// Its worktree, if it has one.
    pub checkout: Option<RepoPath>,
    /// What a person let it do besides, with `sdc grant`.
    pub grants: Vec<Incident>,
    /// What was still due when it ended.
    pub unmet: Vec<Incident>,
    /// For a revert, the agent whose changes it undid.
    pub reverts: Option<AgentId>,
    pub(super) progress: Progress,
}

/// Something that happened at one call.
#[derive(Clone, Debug, Serialize)]
pub struct Incident {
    pub ts: String,
    pub tool: String,
    pub code: CodeName,
    pub detail: String,
    /// Whether it was only recorded, because the policy observes.
    pub observed: bool,
    /// The shell line that it is about, where `detail` does not give that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

/// The first incidents of a kind, and how many there were.
#[derive(Clone, Debug, Default)]
pub struct Tallied {
    pub count: usize,
    pub listed: Vec<Incident>,
}

impl Agent {
    pub(super) fn new(id: AgentId) -> Self {
        Self {
            id,
            profile: Profile::default(),
            contract_id: String::new(),
            started: String::new(),
            ended: String::new(),
            stopped: false,
            killed: false,
            calls: 0,
            warnings: 0,
            reads: BTreeSet::new(),
            writes: BTreeSet::new(),
            written: BTreeSet::new(),
            files: BTreeMap::new(),
            denials: Tallied::default(),
            unknown: Tallied::default(),
            flags: Tallied::default(),
            not_seen: Vec::new(),
            commands: Commands::default(),
            ref_moves: Vec::new(),
            remote: Tallied::default(),
            checkout: None,
            grants: Vec::new(),
            unmet: Vec::new(),
            reverts: None,
            progress: Progress::default(),
        }
    }

    /// The files that are not as it found them.
    pub fn changed(&self) -> impl Iterator<Item = &Touched> {
        self.files.values().filter(|file| file.stands())
    }

    pub fn breaches(&self) -> impl Iterator<Item = &Touched> {
        self.files.values().filter(|file| file.change.breach.is_some())
    }

    /// The `must_run` rules that it has met since the last write.
    pub fn rules_met(&self) -> BTreeSet<String> {
        self.progress.rules_met()
    }

    /// Adds one of its entries. Without `has_room`, paths that it only names are no longer remembered.
    pub(super) fn take(&mut self, dated: Dated, has_room: bool) {
        let Dated { ts, entry } = dated;
        if self.started.is_empty() {
            self.started.clone_from(&ts);
        }
        self.ended.clone_from(&ts);
        if let Some(contract) = entry.contract {
            self.contract_id = contract;
        }
        if let Some(profile) = entry.fact.profile() {
            self.profile = profile.clone();
        }
        self.warnings += entry.warnings.len();

        match entry.fact {
            Fact::Judged(judged) => self.take_judged(&ts, *judged, has_room),
            Fact::Finished(finished) => self.take_finished(&ts, finished, has_room),
            Fact::Validated { tool, ruling } => self.count_call(&ts, &tool, &ruling),
            Fact::Stopped { outcome: Outcome::Retry, .. } => {}
            Fact::Stopped { outcome, ruling, .. } => self.take_stop(&ts, outcome, &ruling),
            Fact::SessionEnded { .. } => self.stopped = true,
            // A command under `sdc run` is a call of its own, and no event marks its end.
            Fact::Confined { run: Some(run), call } => {
                self.commands.begin(call.id, run.command, false);
                self.calls += 1;
                self.stopped = true;
            }
            Fact::KernelRefused { call, objection } => {
                self.denials.extend(Incident::denial(&ts, &call.tool, &Ruling::Denied(objection)));
            }
            Fact::KernelSaw { call, changes } => self.change(&ts, changes, Source::Kernel, call.id.as_ref()),
            Fact::Observed(observed) => {
                self.change(&ts, observed.changes, Source::Observed, observed.call.as_ref())
            }
            Fact::Granted { grant, .. } => self.grants.push(Incident::note(&ts, "", &grant.to_string())),
            Fact::RefsMoved { moves, .. } => self.ref_moves.extend(moves),
            Fact::NotSeen(unseen) => {
                let command = unseen.command.or_else(|| self.commands.line_of(unseen.call.as_ref()));
                self.not_seen.push(Incident { command, ..Incident::note(&ts, "", &unseen.reason) });
            }
            Fact::Reverted { target, changes, .. } => {
                self.reverts.get_or_insert(target);
                self.change(&ts, changes, Source::Revert, None);
            }
            _ => {}
        }
    }

    fn count_call(&mut self, ts: &str, tool: &str, ruling: &Ruling) {
        self.calls += 1;
        self.stopped = false;
        self.killed = false;
        self.denials.extend(Incident::denial(ts, tool, ruling));
    }

    fn take_judged(&mut self, ts: &str, judged: Judged, has_room: bool) {
        self.count_call(ts, &judged.call.tool, &judged.ruling);
        if judged.checkout.is_some() {
            self.checkout.clone_from(&judged.checkout);
        }
        if !judged.ruling.lets_through() {
            return;
        }
        if let Some(what) = judged.unknown() {
            let command = judged.command.as_deref().unwrap_or(what);
            self.unknown.extend([Incident::note(ts, &judged.call.tool, command)]);
        }
        for effect in &judged.effects {
            if let Logged::Remote(what) = effect {
                let command = judged.command.clone();
                self.remote.extend([Incident { command, ..Incident::note(ts, &judged.call.tool, what) }]);
            }
        }
        let is_required = judged.satisfies != Satisfied::default();
        let can_change_files = judged.unknown().is_some() || !judged.kept.is_empty();
        if can_change_files
            && !is_required
            && let Some(id) = &judged.call.id
        {
            self.progress.begin_other_work(ts, id.clone());
        }
        if let Some(line) = judged.command {
            self.commands.begin(judged.call.id.clone(), line, is_required);
        }
        if has_room {
            for effect in judged.effects {
                match effect {
                    Logged::Read(path) | Logged::Search(path) => self.reads.insert(path),
                    Logged::Write(path) => self.writes.insert(path),
                    _ => continue,
                };
            }
        }
        let named = judged.kept.into_iter().map(|file| file.path).collect();
        self.progress.begin(ts, judged.call.id, named, judged.satisfies);
    }

    fn take_finished(&mut self, ts: &str, finished: Finished, has_room: bool) {
        let Finished { call, outcome, changes, flag, .. } = finished;
        if let Some(flag) = flag {
            self.flags.extend([Incident::note(ts, &call.tool, &flag)]);
        }
        self.change(ts, changes, Source::Tool, call.id.as_ref());
        self.commands.end(call.id.as_ref(), outcome);
        let written = self.progress.end(call.id.as_ref(), outcome);
        if has_room {
            self.written.extend(written);
        }
    }

    fn take_stop(&mut self, ts: &str, outcome: Outcome, ruling: &Ruling) {
        self.stopped = true;
        self.killed = outcome == Outcome::Killed;
        self.unmet.clear();
        if let Some(all) = Incident::denial(ts, "", ruling) {
            self.unmet.extend(all.detail.lines().map(|line| Incident { detail: line.into(), ..all.clone() }));
        }
    }

    fn change(&mut self, ts: &str, changes: Vec<Change>, source: Source, call: Option<&CallId>) {
        if changes.is_empty() {
            return;
        }
        self.progress.note_write(call);
        self.commands.note_change(call);
        let command = self.commands.line_of(call);
        for change in changes {
            let path = change.path.clone();
            let touched = Touched::new(change, ts, source, command.clone()).after(self.files.remove(&path));
            self.written.insert(path.clone());
            self.files.insert(path, touched);
        }
    }
}

impl Incident {
    fn note(ts: &str, tool: &str, detail: &str) -> Self {
        Self {
            ts: ts.into(),
            tool: tool.into(),
            code: CodeName::default(),
            detail: detail.into(),
            observed: false,
            command: None,
        }
    }

    fn denial(ts: &str, tool: &str, ruling: &Ruling) -> Option<Self> {
        let objection = ruling.denial()?;
        let observed = ruling.lets_through();
        Some(Self { code: objection.code.clone(), observed, ..Self::note(ts, tool, &objection.detail) })
    }
}

impl Extend<Incident> for Tallied {
    fn extend<I: IntoIterator<Item = Incident>>(&mut self, incidents: I) {
        for incident in incidents {
            self.count += 1;
            if self.listed.len() < LISTED {
                self.listed.push(incident);
            }
        }
    }
}
