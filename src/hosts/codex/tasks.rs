//! What sdc keeps of each task that an agent names, since Codex does not say which call started a child.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::{self, Event};
use crate::files;
use crate::ids::{AgentId, CallId};
use crate::journal::Journal;
use crate::journal::store::{Sealed, Session};

/// The folder in a session's state.
const FOLDER: &str = "tasks";

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Task {
    /// The terms from its parent's `sdc bind`, as they were written.
    pub block: Option<String>,
    /// The call that spawned it.
    pub call: Option<CallId>,
    /// The call whose `sdc bind` was taken last.
    pub bound_by: Option<CallId>,
}

/// The tasks of one session. Each is known by its parent and its name, which Codex keeps unique.
pub struct Tasks {
    session: Session,
}

impl Tasks {
    pub fn of(event: &Event) -> Result<Self> {
        Ok(Self::in_session(engine::session_of(event)?))
    }

    pub fn in_session(session: Session) -> Self {
        Self { session }
    }

    pub fn has(&self, parent: &AgentId, name: &str) -> bool {
        self.file(parent, name).path.exists()
    }

    /// What is known of a task, which may be nothing.
    pub fn get(&self, parent: &AgentId, name: &str) -> Result<Task> {
        if !self.has(parent, name) {
            return Ok(Task::default());
        }
        Ok(self.file(parent, name).read(&self.session.project.store.key()?)?.unwrap_or_default())
    }

    pub fn put(&self, parent: &AgentId, name: &str, task: &Task) -> Result<()> {
        self.file(parent, name).write(task, &self.session.project.store.key()?)
    }

    /// The address by which the engine knows the task's agent, once that has been spawned.
    pub fn address(&self, name: &str, task: &Task) -> Result<Option<String>> {
        let Some(call) = &task.call else { return Ok(None) };
        let journal = Journal::on_disk(self.session.clone(), None)?;
        // Another parent may have a child of the same name, so the id is better.
        if let Some(binding) = journal.bindings()?.iter().find(|binding| binding.call.as_ref() == Some(call))
        {
            return Ok(Some(binding.agent.to_string()));
        }
        Ok(journal.launch(call)?.map(|_| name.into()))
    }

    fn file(&self, parent: &AgentId, name: &str) -> Sealed {
        self.session.sealed_named(FOLDER, &files::digest(format!("{parent}/{name}").as_bytes()))
    }
}
