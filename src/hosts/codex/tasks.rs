//! What sdc keeps of each task that an agent names, since Codex does not say which call started a child.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::{self, Event};
use crate::files;
use crate::ids::{AgentId, CallId};
use crate::journal::Journal;
use crate::journal::store::{Binding, Sealed, Session};

/// The folder in a session's state.
const FOLDER: &str = "tasks";

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Task {
    /// The terms from its parent's `sdc bind`, as the body of a block.
    pub block: Option<String>,
    /// The call that spawned it.
    pub call: Option<CallId>,
    /// The call whose `sdc bind` was taken last.
    pub bound_by: Option<CallId>,
    pub stage: Stage,
}

/// How far a task has come between its parent's `sdc bind` and its spawn.
#[derive(Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Nothing waits for its spawn, or stands against it.
    #[default]
    Clear,
    /// Its parent has tried to bind terms to it, and they have not been filed.
    Attempted { name: String },
    /// The same, but its parent has chosen to start others meanwhile, and is not reminded of it again.
    Abandoned,
    /// Its terms are filed, and wait for its spawn.
    Filed { name: String },
    /// Its spawn was refused once, because it has no terms while other terms wait.
    Queried,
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

    /// The names that `parent` has tried to bind terms to, and has not spawned.
    pub fn awaited(&self, parent: &AgentId) -> Result<Vec<String>> {
        let key = self.session.project.store.key()?;
        let mut names = Vec::new();
        for file in self.session.all_sealed(&folder_of(parent))? {
            let task: Task = file.read(&key)?.unwrap_or_default();
            if let Stage::Attempted { name } | Stage::Filed { name } = task.stage {
                names.push(name);
            }
        }
        names.sort();
        Ok(names)
    }

    /// The task's agent, once that has started.
    pub fn agent(&self, parent: &AgentId, name: &str, task: &Task) -> Result<Option<AgentId>> {
        if task.call.is_none() {
            return Ok(None);
        }
        // A later spawn that Codex refused for repeating the name has another call, so the name counts too.
        let is_its = |binding: &Binding| {
            let is_sibling = binding.parent.clone().unwrap_or_else(AgentId::main) == *parent;
            binding.call == task.call || (is_sibling && binding.name.as_deref() == Some(name))
        };
        let bindings = Journal::on_disk(self.session.clone(), None)?.bindings()?;
        Ok(bindings.into_iter().rfind(is_its).map(|binding| binding.agent))
    }

    /// The address by which the engine knows the task's agent, once that has been spawned.
    pub fn address(&self, parent: &AgentId, name: &str, task: &Task) -> Result<Option<String>> {
        let Some(call) = &task.call else { return Ok(None) };
        // Another parent may have a child of the same name, so the id is better.
        if let Some(agent) = self.agent(parent, name, task)? {
            return Ok(Some(agent.to_string()));
        }
        Ok(Journal::on_disk(self.session.clone(), None)?.launch(call)?.map(|_| name.into()))
    }

    fn file(&self, parent: &AgentId, name: &str) -> Sealed {
        self.session.sealed_named(&folder_of(parent), &files::digest(name.as_bytes()))
    }
}

fn folder_of(parent: &AgentId) -> String {
    format!("{FOLDER}/{}", files::name(parent.as_str()))
}
