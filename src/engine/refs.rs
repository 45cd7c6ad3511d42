//! Shared git state: logs the refs that each call moves, and tells the judge whose work is whose.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::binding::Held;
use super::{Engine, Knowledge};
use crate::contract::Holder;
use crate::effect::{Action, Effect, GitEffect, Work};
use crate::history::refs::{OpenCall, Presence, RefWatch};
use crate::ids::{AgentId, CallId};
use crate::journal::entry::{CallRef, Entry, Fact, Maker, Outcome, RefKind, RefMove};
use crate::journal::store::Binding;
use crate::journal::{Journal, Mask};
use crate::judge::{Evidence, Neighbour, Shared};
use crate::limits::DELEGATION_DEPTH;

/// Another session that has been silent for this long may have crashed, and its agents do not count as running.
const SILENCE: Duration = Duration::from_secs(10 * 60);

/// Which open calls have come to an end.
#[derive(Clone, Copy)]
pub(super) enum Ended<'a> {
    /// It has returned, and with the outcome `Background` its command goes on.
    Call(&'a CallId, Outcome),
    /// The host says that their work in the background is over.
    Tasks(&'a [CallId]),
    /// The agent has stopped.
    Agent { agent: &'a AgentId, commands_go_on: bool },
}

impl Ended<'_> {
    fn concerns(self, open: &OpenCall) -> bool {
        match self {
            Self::Call(call, _) => open.call == *call,
            Self::Tasks(calls) => calls.contains(&open.call),
            Self::Agent { agent, .. } => open.agent == *agent,
        }
    }

    fn leaves_running(self, open: &OpenCall) -> bool {
        match self {
            Self::Call(_, outcome) => outcome == Outcome::Background,
            Self::Tasks(_) => false,
            Self::Agent { commands_go_on, .. } => commands_go_on && open.presence == Presence::Background,
        }
    }
}

impl Engine<'_> {
    /// Starts to watch the refs for a call that was let through, if it may move any. Returns a warning.
    pub(super) fn watch_refs(&self, call: &super::ToolCall, action: &Action, held: &Held) -> Option<String> {
        let mut aims = Vec::new();
        for effect in &action.effects {
            if let Effect::Git(GitEffect::Moves(aim)) = effect {
                aims.push(aim.clone());
            }
        }
        let is_unknown = action.unknown().is_some();
        let may_move_refs = is_unknown || !aims.is_empty();
        // No event marks the end of a skill's command.
        if !may_move_refs || call.maker == Maker::Skill || self.workspace.git_dir().is_none() {
            return None;
        }
        let CallRef { id, tool } = call.reference();
        let open = OpenCall {
            session: self.journal.session_on_disk()?.name.clone(),
            agent: held.agent.clone(),
            call: id?,
            tool,
            checkout: self.workspace.checkout().into(),
            aims,
            is_unknown,
            started: SystemTime::now(),
            presence: Presence::Foreground,
            moves: Vec::new(),
        };
        self.open_call(open).err().map(not_recorded)
    }

    fn open_call(&self, open: OpenCall) -> Result<()> {
        let mut watch = RefWatch::lock(&self.journal.session().project, &self.workspace)?;
        for earlier in watch.calls() {
            let is_agents = earlier.session == open.session && earlier.agent == open.agent;
            if is_agents && earlier.presence == Presence::Foreground {
                earlier.presence = Presence::Doubtful;
            }
        }
        watch.look()?;
        watch.calls().push(open);
        watch.save()
    }

    /// Logs what the calls that have ended did to the refs. Returns a warning.
    pub(super) fn record_refs(&self, ended: Ended) -> Option<String> {
        self.close_calls(ended).err().map(not_recorded)
    }

    pub(super) fn close_calls(&self, ended: Ended) -> Result<()> {
        let Some(session) = self.journal.session_on_disk() else { return Ok(()) };
        let is_ended = |open: &OpenCall| open.session == session.name && ended.concerns(open);
        if !RefWatch::has_call(&session.project, is_ended) {
            return Ok(());
        }
        let mut watch = RefWatch::lock(&session.project, &self.workspace)?;
        if let Ended::Call(..) = ended {
            watch.calls().iter_mut().filter(|open| is_ended(open)).for_each(OpenCall::returns);
        }
        // A call that never returned, and whose agent went on, was refused.
        watch.calls().retain(|open| !is_ended(open) || !open.is_doubtful());
        let looked = watch.look();

        let mut facts = Vec::new();
        for open in watch.calls().iter_mut().filter(|open| is_ended(open) && !open.moves.is_empty()) {
            let call = CallRef { id: Some(open.call.clone()), tool: open.tool.clone() };
            facts
                .push((open.agent.clone(), Fact::RefsMoved { call, moves: std::mem::take(&mut open.moves) }));
        }
        watch.calls().retain(|open| !is_ended(open) || ended.leaves_running(open));
        for open in watch.calls().iter_mut().filter(|open| is_ended(open)) {
            open.presence = Presence::Background;
        }
        watch.save()?;
        for (agent, fact) in facts {
            self.log_for(&agent, fact)?;
        }
        looked
    }

    /// Forgets a call that the user refused. Whatever moved meanwhile is not its doing.
    pub(super) fn unwatch_refs(&self, call: &CallId) -> Result<()> {
        let session = self.journal.session();
        let is_it = |open: &OpenCall| open.session == session.name && open.call == *call;
        if !RefWatch::has_call(&session.project, is_it) {
            return Ok(());
        }
        let mut watch = RefWatch::lock(&session.project, &self.workspace)?;
        watch.calls().retain(|open| !is_it(open));
        watch.save()
    }

    fn log_for(&self, agent: &AgentId, fact: Fact) -> Result<()> {
        let chain = match self.journal.binding(agent)? {
            Some(binding) => self.chain_of(&binding)?,
            None => self.workspace.chain(Holder::Main, self.standing().main_links()),
        };
        self.journal.lock()?.commit(Entry::new(agent, fact).under(&chain), &Mask::of(&chain))
    }

    /// What the judge must know of the others in the repository, if the call touches their work.
    pub(super) fn shared_git_state(&self, action: &Action, held: &Held) -> Result<Option<Shared>> {
        let has = |test: fn(&GitEffect) -> bool| {
            action.effects.iter().any(|effect| matches!(effect, Effect::Git(effect) if test(effect)))
        };
        let discards = has(|effect| matches!(effect, GitEffect::Discard { .. }));
        let switches = has(|effect| matches!(effect, GitEffect::Switch { .. }));
        // A transcript does not say what the repository held at the time.
        if (!discards && !switches) || self.setting.knowledge == Knowledge::Transcript {
            return Ok(None);
        }
        let family = Family::of(&self.journal.bindings()?);
        let mut shared = Shared::default();
        if discards {
            self.journal.entries_from(held.offset(), |dated| {
                if let Fact::RefsMoved { moves, .. } = &dated.entry.fact
                    && family.includes(&held.agent, &dated.entry.agent)
                {
                    moves.iter().for_each(|moved| note_made(moved, &mut shared.made));
                }
            })?;
        }
        if switches {
            let is_kin =
                |other: &AgentId| family.includes(&held.agent, other) || family.includes(other, &held.agent);
            shared.beside = self.running_in(&self.journal, &is_kin)?;
            shared.beside.extend(self.running_in_other_sessions()?);
        }
        Ok(Some(shared))
    }

    /// The subagents of a session that have started and not stopped.
    fn running_in(
        &self,
        journal: &Journal,
        is_left_out: &dyn Fn(&AgentId) -> bool,
    ) -> Result<Vec<Neighbour>> {
        let bindings = journal.bindings()?;
        let Some(first) = bindings.first() else { return Ok(Vec::new()) };
        let mut running = BTreeSet::new();
        journal.entries_from(first.offset, |dated| match dated.entry.fact {
            Fact::Bound { .. } | Fact::AgentStarted { .. } | Fact::Judged(_) => {
                drop(running.insert(dated.entry.agent))
            }
            Fact::Stopped { outcome, .. } if outcome != Outcome::Retry => {
                drop(running.remove(&dated.entry.agent))
            }
            _ => {}
        })?;
        let mut neighbours = Vec::new();
        for binding in
            bindings.iter().filter(|binding| running.contains(&binding.agent) && !is_left_out(&binding.agent))
        {
            let name = binding.name.clone().unwrap_or_else(|| format!("agent {}", binding.agent));
            let checkout = self.workspace.target(&binding.folder).real;
            neighbours.extend(
                self.workspace.checkout_of(&checkout).map(|top| Neighbour { name, checkout: top.into() }),
            );
        }
        Ok(neighbours)
    }

    fn running_in_other_sessions(&self) -> Result<Vec<Neighbour>> {
        let Some(own) = self.journal.session_on_disk() else { return Ok(Vec::new()) };
        let mut neighbours = Vec::new();
        for session in own.project.sessions()? {
            let silence =
                session.last_written().and_then(|written| written.elapsed().ok()).unwrap_or_default();
            if silence > SILENCE {
                break;
            }
            // A session that has ended has no launches. One that is damaged is no reason to refuse.
            let journal = Journal::on_disk(session, None)?;
            if journal.session().name != own.name
                && journal.launches().is_ok_and(|launches| !launches.is_empty())
            {
                neighbours.extend(self.running_in(&journal, &|_| false).unwrap_or_default());
            }
        }
        Ok(neighbours)
    }
}

/// Each subagent's parent, where that is a subagent.
struct Family(BTreeMap<AgentId, AgentId>);

impl Family {
    fn of(bindings: &[Binding]) -> Self {
        Self(
            bindings
                .iter()
                .filter_map(|binding| Some((binding.agent.clone(), binding.parent.clone()?)))
                .collect(),
        )
    }

    /// Whether `agent` is `head`, or beneath it.
    fn includes(&self, head: &AgentId, agent: &AgentId) -> bool {
        let mut line =
            std::iter::successors(Some(agent), |agent| self.0.get(*agent)).take(DELEGATION_DEPTH + 1);
        head.is_main() || line.any(|above| above == head)
    }
}

fn note_made(moved: &RefMove, made: &mut BTreeMap<Work, Evidence>) {
    let evidence = if moved.inferred { Evidence::Inferred } else { Evidence::Proven };
    made.extend(moved.commits.iter().map(|commit| (Work::Commit(commit.id.clone()), evidence)));
    let Some(subject) = moved.subject() else { return };
    if moved.from.is_none() {
        made.insert(subject, evidence);
    } else if moved.to.is_none() && moved.kind != RefKind::Stash {
        // Whoever takes the name next owns it.
        made.remove(&subject);
    }
}

fn not_recorded(error: anyhow::Error) -> String {
    format!("moves of git refs were not recorded: {error:#}")
}
