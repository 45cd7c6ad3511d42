//! Which agents are running, and in which session.
//!
//! An agent's *home* is the session that launched it, which keeps its binding, budget and entries for
//! good. The host may move it to another session, of which it is then a *guest*.

use std::iter::successors;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Project, Session};
use crate::files;
use crate::ids::{AgentId, SessionId};

/// In an agent's home, while it runs: the session that it runs in.
const RUNNING: &str = "running";
/// In the session that an agent was moved to: its home.
const GUESTS: &str = "guests";
/// The session that took this one's place on the user's screen.
const SUCCESSOR: &str = "successor";
/// Sessions that are followed from one to the next. The limit only ends a circle.
const SUCCESSORS: usize = 1000;

/// What a file in [`RUNNING`] or [`GUESTS`] holds.
#[derive(Serialize, Deserialize)]
struct Note {
    agent: AgentId,
    session: SessionId,
}

impl Session {
    /// Whether an agent whose home this is has started and not ended.
    pub fn is_running(&self, agent: &AgentId) -> bool {
        self.note_file(RUNNING, agent).exists()
    }

    /// Notes that an agent whose home this is runs in the session `place`.
    pub fn note_running(&self, agent: &AgentId, place: &Session) -> Result<()> {
        self.write_note(RUNNING, agent, place)
    }

    pub fn note_ended(&self, agent: &AgentId) -> Result<()> {
        files::remove(&self.note_file(RUNNING, agent))
    }

    /// The home of an agent that was moved here.
    pub fn home_of_guest(&self, agent: &AgentId) -> Option<Session> {
        self.noted_session(GUESTS, agent)
    }

    /// Notes that an agent has been moved here.
    pub fn take_in(&self, agent: &AgentId, home: &Session) -> Result<()> {
        if home.is_running(agent) {
            home.note_running(agent, self)?;
        }
        if home.name == self.name {
            return Ok(());
        }
        self.write_note(GUESTS, agent, home)
    }

    /// The other sessions that have moved an agent here.
    pub fn homes_of_guests(&self) -> Result<Vec<Session>> {
        let mut names: Vec<_> = self.notes(GUESTS)?.into_iter().map(|guest| guest.session).collect();
        names.sort();
        names.dedup();
        Ok(names.into_iter().map(|name| self.project.session_named(name)).collect())
    }

    /// The agents that run in this session now, each with its home.
    pub fn agents_present(&self) -> Result<Vec<(AgentId, Session)>> {
        let mut present = Vec::new();
        for home in self.homes_of_guests()?.into_iter().chain([self.clone()]) {
            for running in home.notes(RUNNING)? {
                if running.session == self.name {
                    present.push((running.agent, home.clone()));
                }
            }
        }
        Ok(present)
    }

    /// The session on whose screen the user follows an agent whose home this is.
    pub fn screen_of(&self, agent: &AgentId) -> Session {
        let place = self.noted_session(RUNNING, agent).unwrap_or_else(|| self.clone());
        let line = successors(Some(place), Self::successor).take(SUCCESSORS);
        line.last().unwrap_or_else(|| self.clone())
    }

    /// Notes that the host's `process` is about to go on with another session.
    pub fn hand_over(&self, process: u32) -> Result<()> {
        files::replace(&self.project.handover_file(process), self.name.as_str().as_bytes())
    }

    /// Takes the place and the running agents of the session that `process` has handed over, if any.
    pub fn take_over(&self, process: Option<u32>) -> Result<Option<Session>> {
        files::remove(&self.folder.join(SUCCESSOR))?;
        let Some(file) = process.map(|process| self.project.handover_file(process)) else { return Ok(None) };
        let Some(earlier) = self.project.session_in(&file) else { return Ok(None) };
        files::remove(&file)?;
        if earlier.name == self.name {
            return Ok(None);
        }
        files::replace(&earlier.folder.join(SUCCESSOR), self.name.as_str().as_bytes())?;
        for (agent, home) in earlier.agents_present()? {
            self.take_in(&agent, &home)?;
        }
        Ok(Some(earlier))
    }

    fn successor(&self) -> Option<Session> {
        self.project.session_in(&self.folder.join(SUCCESSOR))
    }

    fn note_file(&self, kind: &str, agent: &AgentId) -> PathBuf {
        self.folder.join(kind).join(&*files::name(agent.as_str()))
    }

    fn write_note(&self, kind: &str, agent: &AgentId, session: &Session) -> Result<()> {
        let note = Note { agent: agent.clone(), session: session.name.clone() };
        files::replace(&self.note_file(kind, agent), &serde_json::to_vec(&note)?)
    }

    fn noted_session(&self, kind: &str, agent: &AgentId) -> Option<Session> {
        Some(self.project.session_named(read_note(&self.note_file(kind, agent))?.session))
    }

    fn notes(&self, kind: &str) -> Result<Vec<Note>> {
        let folder = self.folder.join(kind);
        Ok(files::list(&folder)?.iter().filter_map(|name| read_note(&folder.join(name))).collect())
    }
}

impl Project {
    fn handover_file(&self, process: u32) -> PathBuf {
        self.folder.join(format!("handovers/{process}"))
    }

    /// The session whose name a file holds.
    fn session_in(&self, file: &Path) -> Option<Session> {
        Some(self.session_named(SessionId::new(std::fs::read_to_string(file).ok()?)))
    }
}

/// A note only points the way, so one that cannot be read is taken for none.
fn read_note(file: &Path) -> Option<Note> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}
