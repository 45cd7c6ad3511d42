//! The delegation trees of all sessions, as a row for each agent.

use std::time::{Duration, SystemTime};

use super::budget::Budget;
use super::event::label;
use super::follow::{Activity, Followed, Follower};
use super::style::age;
use crate::clock;
use crate::contract::Link;
use crate::engine::story::Agent;
use crate::ids::{AgentId, SessionId};
use crate::journal::entry::Outcome;
use crate::journal::store::Tally;
use crate::limits::SILENCE;
use crate::report::status::Tone;

/// Characters of a session's id that tell it from the others.
const SESSION_CHARS: usize = 8;
/// Levels that are indented. Deeper agents would have no room for a name.
const DEEPEST: usize = 5;
/// How long a call takes before its time is shown.
const SLOW: Duration = Duration::from_secs(10);
const CLIENT_GONE: &str = "its client has gone";

/// Which agent a row is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Who {
    pub session: SessionId,
    pub agent: AgentId,
}

/// One agent. A session's row is its main agent's.
pub struct Row {
    pub who: Who,
    /// The lines that join it to its parent.
    pub branch: String,
    pub label: String,
    pub state: State,
    /// What it is doing, or how it ended.
    pub doing: String,
    /// How long its call has taken, once that is worth saying.
    pub taking: Option<String>,
    /// The patterns that it may write, unless nothing limits them.
    pub scope: Option<Vec<String>>,
    pub files: usize,
    pub budgets: Vec<Budget>,
    /// The worst that it has done.
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    InCall,
    /// Its call was put to the user, who may not have answered.
    Asking,
    BetweenCalls,
    Done,
    /// It did not end of its own accord.
    Lost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Showing {
    #[default]
    All,
    /// Those that are at work, and the agents above them.
    Running,
}

impl State {
    pub fn is_at_work(self) -> bool {
        matches!(self, Self::InCall | Self::Asking | Self::BetweenCalls)
    }
}

/// The rows of every session. Those that are going on come first.
pub fn rows(follower: &Follower, showing: Showing, now: SystemTime) -> Vec<Row> {
    let mut trees: Vec<_> = follower.sessions.iter().map(|followed| tree(followed, showing, now)).collect();
    trees.sort_by_key(|rows| !rows.iter().any(|row| row.state.is_at_work()));
    trees.into_iter().flatten().collect()
}

fn tree(followed: &Followed, showing: Showing, now: SystemTime) -> Vec<Row> {
    let mut rows = vec![(0, session_row(followed, now))];
    for (depth, agent) in followed.story.beneath(&AgentId::main()) {
        if agent.reverts.is_none() {
            rows.push((depth, subagent_row(followed, agent, now)));
        }
    }
    if showing == Showing::Running {
        rows = with_work_beneath(rows);
    }
    let branches = branches(&rows.iter().map(|(depth, _)| *depth).collect::<Vec<_>>());
    rows.into_iter().zip(branches).map(|((_, row), branch)| Row { branch, ..row }).collect()
}

/// The rows that are at work, or have one beneath them that is.
fn with_work_beneath(rows: Vec<(usize, Row)>) -> Vec<(usize, Row)> {
    let mut kept: Vec<(usize, Row)> = Vec::new();
    for (depth, row) in rows.into_iter().rev() {
        let is_above_one = kept.last().is_some_and(|(next_depth, _)| *next_depth > depth);
        if row.state.is_at_work() || is_above_one {
            kept.push((depth, row));
        }
    }
    kept.reverse();
    kept
}

/// The lines that lead to each row of a tree, from the rows' depths.
fn branches(depths: &[usize]) -> Vec<String> {
    // Going upwards: for each level from 1, whether a later row at it has the same parent.
    let mut goes_on: Vec<bool> = Vec::new();
    let mut branches = Vec::new();
    for depth in depths.iter().rev() {
        goes_on.resize(*depth, false);
        let mut branch = String::new();
        if let Some((own, above)) = goes_on.split_last_mut() {
            branch.extend(above.iter().take(DEEPEST - 1).map(|more| if *more { "│ " } else { "  " }));
            branch.push_str(if *own { "├ " } else { "└ " });
            *own = true;
        }
        branches.push(branch);
    }
    branches.reverse();
    branches
}

fn session_row(followed: &Followed, now: SystemTime) -> Row {
    let main = AgentId::main();
    let story = &followed.story;
    let is_silent = clock::parse(&story.ended).is_none_or(|last| clock::since(last, now) >= SILENCE);
    let (state, doing) = if let Some(problem) = &followed.problem {
        (State::Lost, problem.clone())
    } else if followed.summary.is_lost(&main) {
        (State::Lost, CLIENT_GONE.into())
    } else if followed.summary.has_ended() {
        (State::Done, format!("ended {} ago", age(&story.ended, now)))
    } else if is_silent {
        (State::Lost, format!("silent for {}", age(&story.ended, now)))
    } else {
        at_work(followed.activity(&main))
    };
    let name: String = followed.session.name.as_str().chars().take(SESSION_CHARS).collect();
    let mut row = Row { label: format!("session {name}"), ..row(followed, &main, state, doing, now) };
    if followed.problem.is_some() {
        row.tone = Tone::Alarm;
    }
    row
}

fn subagent_row(followed: &Followed, agent: &Agent, now: SystemTime) -> Row {
    let activity = followed.activity(&agent.id);
    let ago = age(&agent.ended, now);
    let (state, doing) = if followed.summary.is_running(&agent.id, now) {
        at_work(activity)
    } else if activity.is_some_and(|activity| activity.stop == Some(Outcome::Killed)) {
        (State::Lost, format!("killed {ago} ago"))
    } else if followed.summary.is_lost(&agent.id) {
        (State::Lost, CLIENT_GONE.into())
    } else if agent.stopped {
        (State::Done, format!("done {ago} ago"))
    } else {
        (State::Lost, format!("silent for {ago}"))
    };
    row(followed, &agent.id, state, doing, now)
}

fn at_work(activity: Option<&Activity>) -> (State, String) {
    let Some(activity) = activity else { return (State::BetweenCalls, String::new()) };
    match activity.current() {
        Some(call) if call.was_asked => (State::Asking, format!("asked: {}", call.words)),
        Some(call) => (State::InCall, call.words.clone()),
        None if activity.stop.is_some() => (State::BetweenCalls, "idle".into()),
        None if activity.last_call.is_empty() => (State::BetweenCalls, String::new()),
        None if activity.was_denied => (State::BetweenCalls, format!("denied: {}", activity.last_call)),
        None => (State::BetweenCalls, format!("after {}", activity.last_call)),
    }
}

fn row(followed: &Followed, id: &AgentId, state: State, doing: String, now: SystemTime) -> Row {
    let agent = followed.story.agent(id);
    Row {
        who: Who { session: followed.session.name.clone(), agent: id.clone() },
        branch: String::new(),
        label: label(&followed.story, id),
        state,
        doing,
        taking: if state.is_at_work() { taking(followed.activity(id), now) } else { None },
        scope: agent.and_then(|agent| write_scope(&agent.profile.links)),
        files: agent.map_or(0, |agent| agent.changed().count()),
        budgets: agent.map(|agent| budgets(followed, agent, state, now)).unwrap_or_default(),
        tone: agent.map_or(Tone::Plain, tone),
    }
}

fn taking(activity: Option<&Activity>, now: SystemTime) -> Option<String> {
    let started = &activity?.current()?.started;
    if clock::since(clock::parse(started)?, now) < SLOW { None } else { Some(age(started, now)) }
}

/// The scope of the link nearest the task. Those before it can only narrow that.
fn write_scope(links: &[Link]) -> Option<Vec<String>> {
    if links.iter().any(|link| link.terms.are_read_only()) {
        return Some(Vec::new());
    }
    links.iter().rev().find_map(|link| Some(link.terms.write.as_ref()?.0.clone()))
}

fn budgets(followed: &Followed, agent: &Agent, state: State, now: SystemTime) -> Vec<Budget> {
    let links = &agent.profile.links;
    if !links.iter().any(|link| link.terms.have_budget()) {
        return Vec::new();
    }
    let Ok(tally) = followed.session.tally(&agent.id).peek::<Tally>() else { return Vec::new() };
    let until = if state.is_at_work() { now } else { clock::parse(&agent.ended).unwrap_or(now) };
    Budget::all(links, &tally.unwrap_or_default(), until)
}

fn tone(agent: &Agent) -> Tone {
    if agent.breaches().any(|file| file.stands()) || agent.flags.count > 0 {
        Tone::Alarm
    } else if agent.denials.count > 0 || !agent.unmet.is_empty() || !agent.not_seen.is_empty() {
        Tone::Warning
    } else {
        Tone::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_join_each_row_to_its_parent() {
        let drawn = branches(&[0, 1, 2, 3, 2, 1, 2]);
        assert_eq!(drawn, ["", "├ ", "│ ├ ", "│ │ └ ", "│ └ ", "└ ", "  └ "]);
    }
}
