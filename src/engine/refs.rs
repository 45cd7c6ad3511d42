//! Logs the refs that each call moves.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use super::binding::Held;
use super::{Engine, throwaways};
use crate::contract::Holder;
use crate::effect::{Action, Aim, Effect, GitEffect};
use crate::history::Moment;
use crate::history::refs::{OpenCall, Presence, RefWatch};
use crate::ids::{AgentId, CallId};
use crate::journal::Mask;
use crate::journal::entry::{CallRef, Entry, Fact, Maker, NotSeen, Outcome, RefMove};

/// Which open calls have come to an end.
#[derive(Clone, Copy)]
pub(super) enum Ended<'a> {
    /// It has returned, and with the outcome `Background` its command goes on.
    Call {
        call: &'a CallId,
        outcome: Outcome,
        /// The earliest that its command can have begun, if the host says how long it took.
        began: Option<Moment>,
    },
    /// The host says that their work in the background is over.
    Tasks(&'a [CallId]),
    /// The agent has stopped.
    Agent { agent: &'a AgentId, commands_go_on: bool },
}

impl Ended<'_> {
    fn concerns(self, open: &OpenCall) -> bool {
        match self {
            Self::Call { call, .. } => open.call == *call,
            Self::Tasks(calls) => calls.contains(&open.call),
            Self::Agent { agent, .. } => open.agent == *agent,
        }
    }

    /// A `git worktree add` fails if somebody else has just made one in its place, as they can while the
    /// call waits for approval. A longer line more often fails later, in a test that it runs there.
    fn may_have_failed_to_make(self, worktree: &RefMove, open: &OpenCall) -> bool {
        let Self::Call { outcome: Outcome::Failed, began, .. } = self else { return false };
        let link = Path::new(&worktree.name).join(".git").metadata();
        let made = link.ok().map(|found| Moment::of_change(&found).at_the_latest());
        let was_there_before = made.zip(began).is_some_and(|(made, began)| made < began);
        was_there_before || !open.goes_on_after_worktree
    }

    fn leaves_running(self, open: &OpenCall) -> bool {
        match self {
            Self::Call { outcome, .. } => outcome == Outcome::Background,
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
            goes_on_after_worktree: goes_on_after_worktree(action),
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
        if let Ended::Call { .. } = ended {
            watch.calls().iter_mut().filter(|open| is_ended(open)).for_each(OpenCall::returns);
        }
        // A call that never returned, and whose agent went on, was refused.
        watch.calls().retain(|open| !is_ended(open) || !open.is_doubtful());
        let looked = watch.look();

        let mut facts = Vec::new();
        for open in watch.calls().iter_mut().filter(|open| is_ended(open) && !open.moves.is_empty()) {
            let call = CallRef { id: Some(open.call.clone()), tool: open.tool.clone() };
            let mut moves = std::mem::take(&mut open.moves);
            for moved in moves.iter_mut().filter(|it| it.makes_worktree()) {
                let is_in_doubt = moved.inferred || ended.may_have_failed_to_make(moved, open);
                moved.inferred = is_in_doubt && !self.saw_making(&open.agent, moved);
            }
            facts.push((open.agent.clone(), Fact::RefsMoved { call, moves }));
        }
        if let Err(error) = &looked {
            // git could read the repository when these calls began, so one of them may have wrecked it.
            for open in watch.calls().iter().filter(|open| is_ended(open)) {
                let reason = format!("git's refs could not be read after the command: {error:#}");
                let unseen = NotSeen { call: Some(open.call.clone()), command: None, reason };
                facts.push((open.agent.clone(), Fact::NotSeen(unseen)));
            }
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

    /// Whether the kernel saw `agent` make the worktree that has appeared.
    fn saw_making(&self, agent: &AgentId, worktree: &RefMove) -> bool {
        let made = throwaways::made_by(agent, &self.journal, &self.workspace);
        made.iter().any(|made| made.top.as_os_str() == worktree.name.as_str())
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
}

fn not_recorded(error: anyhow::Error) -> String {
    format!("moves of git refs were not recorded: {error:#}")
}

/// Whether a line runs another command after its first `git worktree`.
fn goes_on_after_worktree(action: &Action) -> bool {
    let moves_worktree = |effect: &Effect| matches!(effect, Effect::Git(GitEffect::Moves(Aim::Worktree(_))));
    let from_there = action.effects.iter().skip_while(|effect| !moves_worktree(effect));
    // A command's effects come before its `Run`, so the first of these is `git worktree` itself.
    let runs = from_there.filter(|effect| matches!(effect, Effect::Run(_)));
    runs.count() > 1
}
