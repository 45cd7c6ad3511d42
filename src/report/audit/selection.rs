//! Which agents and files to report.

use std::time::SystemTime;

use crate::contract::same_agent_type;
use crate::engine::story::{Agent, Found};
use crate::history::FileId;
use crate::ids::SessionId;

#[derive(Default)]
pub struct Selection {
    pub agent: Option<Wanted>,
    /// A file or folder. It stands for the same place in every checkout.
    pub file: Option<FileId>,
    pub since: Option<SystemTime>,
    pub diffs: bool,
}

pub struct Wanted {
    /// The start of an id, a name or a type. Every agent that has it is taken.
    pub text: String,
    /// The agents that other commands would take it for.
    pub found: Vec<Found>,
}

impl Selection {
    pub(super) fn takes_agent(&self, session: &SessionId, agent: &Agent) -> bool {
        let Some(Wanted { text, found }) = &self.agent else { return true };
        agent.id.as_str().starts_with(text)
            || agent.profile.name.as_ref() == Some(text)
            || same_agent_type(&agent.profile.agent_type, text)
            || found.iter().any(|found| found.id == agent.id && found.session.name == *session)
    }
}
