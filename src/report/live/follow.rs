//! Follows the logs of a project's sessions as they grow.

use std::collections::HashMap;
use std::time::SystemTime;

use anyhow::Result;

use super::event::{Event, call_in_words};
use crate::engine::story::Story;
use crate::files;
use crate::ids::{AgentId, CallId, SessionId};
use crate::journal::entry::{Dated, Fact, Judged, Maker, Outcome, Ruling};
use crate::journal::log::Record;
use crate::journal::store::{Project, Session};
use crate::journal::summary::{Counts, Summary};

/// An agent's calls that are followed at once. The end of some is never recorded.
const OPEN_CALLS: usize = 32;

pub struct Follower {
    project: Project,
    /// Sessions that were last written before this are left out, unless it would leave none.
    since: SystemTime,
    /// In the order in which they were found, the latest first.
    pub sessions: Vec<Followed>,
}

/// One session, as far as its log has been read.
pub struct Followed {
    pub session: Session,
    pub story: Story,
    pub summary: Summary,
    /// Why its log cannot be read now.
    pub problem: Option<String>,
    activities: HashMap<AgentId, Activity>,
    /// Entries that have undone changes, which may be any agent's.
    reverts: usize,
    offset: u64,
}

/// What an agent is doing.
#[derive(Default)]
pub struct Activity {
    /// The calls that have not returned, oldest first.
    open: Vec<OpenCall>,
    /// Its latest call, in words.
    pub last_call: String,
    /// Whether sdc refused that call.
    pub was_denied: bool,
    /// How it stopped, unless it has gone on since.
    pub stop: Option<Outcome>,
    /// Entries that have recorded a change of its.
    changes: usize,
}

pub struct OpenCall {
    id: Option<CallId>,
    pub words: String,
    pub started: String,
    /// Whether sdc put it to the user.
    pub was_asked: bool,
}

impl Follower {
    pub fn new(project: Project, since: SystemTime) -> Self {
        Self { project, since, sessions: Vec::new() }
    }

    /// Reads what is new, and returns those of its events that are `wanted`, in order of time.
    pub fn read_on(&mut self, wanted: impl Fn(&Event) -> bool) -> Result<Vec<Event>> {
        self.find_sessions()?;
        let mut events = Vec::new();
        for followed in &mut self.sessions {
            let read = followed.read_on(&mut |event| {
                if wanted(&event) {
                    events.push(event);
                }
            });
            followed.problem = read.err().map(|error| format!("{error:#}"));
        }
        events.sort_by(|one, other| one.ts.cmp(&other.ts));
        Ok(events)
    }

    fn find_sessions(&mut self) -> Result<()> {
        let on_disk = self.project.sessions_with_times()?;
        self.sessions.retain(|known| on_disk.iter().any(|(session, _)| session.name == known.session.name));
        let recent = on_disk.iter().take_while(|(_, written)| *written >= self.since).count();
        for (session, _) in on_disk.into_iter().take(recent.max(1)).rev() {
            if self.session(&session.name).is_none() {
                self.sessions.insert(0, Followed::new(session));
            }
        }
        Ok(())
    }

    pub fn session(&self, name: &SessionId) -> Option<&Followed> {
        self.sessions.iter().find(|followed| followed.session.name == *name)
    }

    pub fn counts(&self, now: SystemTime) -> Counts {
        self.sessions.iter().map(|followed| followed.summary.counts(now)).sum()
    }
}

impl Followed {
    fn new(session: Session) -> Self {
        Self {
            session,
            story: Story::default(),
            summary: Summary::default(),
            problem: None,
            activities: HashMap::new(),
            reverts: 0,
            offset: 0,
        }
    }

    fn read_on(&mut self, tell: &mut dyn FnMut(Event)) -> Result<()> {
        let log = self.session.log();
        let length = files::optional(log.path.metadata())?.map_or(0, |file| file.len());
        if length < self.offset {
            *self = Self::new(self.session.clone());
        }
        if length > self.offset {
            self.offset = log.read_from(self.offset, |record| self.take(record, tell))?;
        }
        self.summary.look_for_crashes(|agent| self.session.has_lost_process(agent));
        Ok(())
    }

    fn take(&mut self, record: Record, tell: &mut dyn FnMut(Event)) {
        if let Some(project) = record.project() {
            self.story.project = project;
        }
        let dated = Dated::from(record);
        Event::all_of(&dated, &self.session.name).into_iter().for_each(tell);
        if matches!(dated.entry.fact, Fact::Reverted { .. }) {
            self.reverts += 1;
        }
        self.activities.entry(dated.entry.agent.clone()).or_default().take(&dated);
        self.summary.take(&dated);
        self.story.take(dated);
    }

    pub fn activity(&self, agent: &AgentId) -> Option<&Activity> {
        self.activities.get(agent)
    }

    /// A number that grows whenever the agent's diff may have changed.
    pub fn diff_version(&self, agent: &AgentId) -> usize {
        self.reverts + self.activity(agent).map_or(0, |activity| activity.changes)
    }
}

impl Activity {
    /// The latest call that has not returned.
    pub fn current(&self) -> Option<&OpenCall> {
        self.open.last()
    }

    fn take(&mut self, Dated { ts, entry }: &Dated) {
        if !entry.fact.changes().is_empty() {
            self.changes += 1;
        }
        match &entry.fact {
            Fact::AgentStarted { .. } => self.stop = None,
            Fact::Judged(judged) => self.begin(judged, ts),
            Fact::Finished(finished) => self.open.retain(|call| call.id != finished.call.id),
            Fact::Stopped { outcome: Outcome::Retry, .. } => {}
            Fact::Stopped { outcome, .. } => {
                self.open.clear();
                self.stop = Some(*outcome);
            }
            _ => {}
        }
    }

    fn begin(&mut self, judged: &Judged, ts: &str) {
        self.stop = None;
        self.last_call = call_in_words(judged);
        self.was_denied = !judged.ruling.lets_through();
        // No event marks the end of a skill's command.
        if self.was_denied || judged.maker == Maker::Skill {
            return;
        }
        if self.open.len() == OPEN_CALLS {
            self.open.remove(0);
        }
        self.open.push(OpenCall {
            id: judged.call.id.clone(),
            words: self.last_call.clone(),
            started: ts.into(),
            was_asked: matches!(judged.ruling, Ruling::Asked(_)),
        });
    }
}
