//! The host's process that runs each agent. A host that crashes sends no event, so that is the only sign.

use std::path::PathBuf;

use anyhow::Result;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::files;
use crate::ids::AgentId;
use crate::journal::summary::Summary;

/// The process that runs an agent's calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostProcess {
    id: u32,
    /// On Linux, the namespace in which the id means that process.
    namespace: Option<PathBuf>,
}

impl HostProcess {
    pub fn with_id(id: u32) -> Self {
        Self { id, namespace: own_namespace() }
    }

    /// Whether it has ended. None if that cannot be told from here, as from inside a container.
    pub fn is_gone(&self) -> Option<bool> {
        if self.namespace != own_namespace() {
            return None;
        }
        let pid = Pid::from_raw(self.id.try_into().ok()?)?;
        Some(test_kill_process(pid) == Err(Errno::SRCH))
    }
}

fn own_namespace() -> Option<PathBuf> {
    std::fs::read_link("/proc/self/ns/pid").ok()
}

impl Session {
    /// Notes which process runs an agent whose home this is, or that the host does not say.
    pub fn note_process(&self, agent: &AgentId, process: Option<u32>) -> Result<()> {
        let file = self.process_file(agent);
        match process {
            Some(id) => files::replace(&file, &serde_json::to_vec(&HostProcess::with_id(id))?),
            None => files::remove(&file),
        }
    }

    /// Whether the process that last ran the agent is known to have ended.
    pub fn has_lost_process(&self, agent: &AgentId) -> bool {
        let Ok(bytes) = std::fs::read(self.process_file(agent)) else { return false };
        serde_json::from_slice::<HostProcess>(&bytes).is_ok_and(|process| process.is_gone() == Some(true))
    }

    /// How the session stands now, by its log and its processes.
    pub fn summary(&self) -> Result<Summary> {
        let mut summary = Summary::of(&self.log())?;
        summary.look_for_crashes(|agent| self.has_lost_process(agent));
        Ok(summary)
    }

    fn process_file(&self, agent: &AgentId) -> PathBuf {
        self.folder.join("processes").join(&*files::name(agent.as_str()))
    }
}
