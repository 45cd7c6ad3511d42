//! Finds the session that holds an agent's contract, wherever the host has moved the agent.
//!
//! An agent's events all go to the journal of its home, the session that launched it. So its chain,
//! its budgets and its record stay whole, and it is in one log only.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Engine, Event, Happening, Host};
use crate::analysis::Workspace;
use crate::files;
use crate::ids::{AgentId, CallId, SessionId};
use crate::journal::Journal;
use crate::journal::store::{Binding, Launch, Session, Store};

/// The workspace and the session that an event is to be handled in.
pub fn locate(event: &Event, host: &dyn Host) -> Result<(Workspace, Session)> {
    let project =
        event.project.as_ref().context("the event has no `cwd`, and the working directory is gone")?;
    let id = event.session.as_ref().context("the event has no `session_id`")?;
    let workspace = Workspace::new(project);
    let here = Store::locate()?.project(&workspace).session(id);
    let agent = &event.caller.agent;

    let home = if host.works_for_another_session() {
        Some(in_any_project(here.clone(), id)?)
    } else if matches!(event.happening, Happening::AgentStarted(_)) && host.origin(agent).is_none() {
        // The host has a record of every agent that has run before.
        here.home_of_guest(agent)
    } else {
        other_home(&here, agent, host)?
    };
    let Some(home) = home else { return Ok((workspace, here)) };
    // Its patterns are anchored at the folder that its home started in.
    match started_in(&home) {
        Some(folder) if folder != workspace.project() => Ok((Workspace::new(&folder), home)),
        _ => Ok((workspace, home)),
    }
}

/// The session with this id. An agent in a process of its own may have started in another repository.
fn in_any_project(here: Session, id: &str) -> Result<Session> {
    if here.folder.exists() {
        return Ok(here);
    }
    let projects = here.project.store.projects()?;
    let found = projects.iter().map(|project| project.session(id)).find(|session| session.folder.exists());
    Ok(found.unwrap_or(here))
}

/// The agent's home, unless that is `here`.
fn other_home(here: &Session, agent: &AgentId, host: &dyn Host) -> Result<Option<Session>> {
    if agent.is_main() || here.binding(agent).path.exists() {
        return Ok(None);
    }
    if let Some(home) = here.home_of_guest(agent) {
        return Ok(Some(home));
    }
    let call = host.origin(agent).and_then(|origin| origin.call);
    if launched(here, agent, call.as_ref()) {
        return Ok(None);
    }
    for name in files::list(&here.project.folder.join("sessions"))? {
        let session = here.project.session_named(SessionId::new(name));
        if session.name != here.name && launched(&session, agent, call.as_ref()) {
            here.take_in(agent, &session)?;
            return Ok(Some(session));
        }
    }
    Ok(None)
}

/// Whether `session` launched the agent, which the host says was started by `call`.
fn launched(session: &Session, agent: &AgentId, call: Option<&CallId>) -> bool {
    session.binding(agent).path.exists()
        || match call {
            Some(call) => session.contract_file(call).exists(),
            // Its clock started with it.
            None => session.tally(agent).path.exists(),
        }
}

/// The folder that a session started in, unless that is gone. Patterns anchored there would hold nobody.
fn started_in(session: &Session) -> Option<PathBuf> {
    session.log().first(1).first()?.project().filter(|folder| folder.is_dir())
}

impl<'a> Engine<'a> {
    /// An engine for another session of the same host.
    pub(super) fn at(&self, session: Session) -> Result<Engine<'a>> {
        let folder = started_in(&session).unwrap_or_else(|| self.workspace.project().into());
        let workspace = Workspace::new(&folder);
        let journal = Journal::on_disk(session, Some(workspace.project()))?;
        Ok(Engine {
            journal,
            workspace,
            host: self.host,
            setting: self.setting.clone(),
            standing: OnceCell::new(),
        })
    }

    /// The engine of an agent's home, if that is another session than this one.
    pub(super) fn at_other_home(&self, agent: &AgentId) -> Result<Option<Engine<'a>>> {
        let Some(here) = self.journal.session_on_disk() else { return Ok(None) };
        other_home(here, agent, self.host)?.map(|home| self.at(home)).transpose()
    }

    /// Like [`Self::at_other_home`], for an agent's id or name.
    pub(super) fn at_other_home_of(&self, address: &str) -> Result<Option<Engine<'a>>> {
        let Some(here) = self.journal.session_on_disk() else { return Ok(None) };
        if self.knows(address)? {
            return Ok(None);
        }
        for home in here.homes_of_guests()? {
            let engine = self.at(home)?;
            if engine.knows(address)? {
                return Ok(Some(engine));
            }
        }
        self.at_other_home(&AgentId::new(address))
    }

    fn knows(&self, address: &str) -> Result<bool> {
        Ok(self.bound_as(address)?.is_some()
            || self.journal.launches()?.iter().any(|launch| launch.answers_to(address)))
    }

    /// The binding of the agent with this id or name. A name that was given twice means the later one.
    pub(super) fn bound_as(&self, address: &str) -> Result<Option<Binding>> {
        if let Ok(Some(binding)) = self.journal.binding(&AgentId::new(address)) {
            return Ok(Some(binding));
        }
        Ok(self.journal.bindings()?.into_iter().rfind(|binding| binding.answers_to(address)))
    }

    /// Notes that the caller of `event` runs, and where. An idle teammate goes on with no event but a call.
    pub(super) fn note_presence(&self, event: &Event) -> Result<()> {
        let agent = &event.caller.agent;
        let home = self.journal.session();
        let is_at_work = match event.happening {
            Happening::AgentStarted(_) => self.journal.tally(agent)?.is_some(),
            Happening::Before(_) => !agent.is_main() && !home.is_running(agent),
            _ => false,
        };
        match &event.session {
            Some(id) if is_at_work => {
                home.note_process(agent, self.host.process())?;
                home.note_running(agent, &home.project.session(id))
            }
            _ => Ok(()),
        }
    }

    /// Whether a guest of this session is starting an agent. That one belongs to the guest's home.
    pub(super) fn guest_is_launching(&self) -> Result<bool> {
        let Some(here) = self.journal.session_on_disk() else { return Ok(false) };
        for home in here.homes_of_guests()? {
            let launches = self.at(home)?.journal.launches()?;
            if launches.iter().any(Launch::awaits_its_agent) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
