//! What to look for at the end of a log, and how far back.

use super::Record;
use crate::ids::{AgentId, CallId};

/// A field by which a line is found without parsing the others.
#[derive(Clone, Copy)]
pub enum Clue<'a> {
    Call(&'a CallId),
    /// The digest of an event that has no call id.
    Event(&'a str),
    Agent(&'a AgentId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// As far as a repeated event can be from the first.
    Recent,
    /// As far as the end of a call can be from its start.
    Far,
}

impl Clue<'_> {
    /// The field as it stands in a line.
    pub(super) fn needle(self) -> String {
        match self {
            Self::Call(call) => format!("\"tool_use_id\":{}", serde_json::Value::from(call.as_str())),
            Self::Event(digest) => format!("\"digest\":{}", serde_json::Value::from(digest)),
            Self::Agent(agent) => format!("\"agent\":{}", serde_json::Value::from(agent.as_str())),
        }
    }

    pub fn fits(self, record: &Record) -> bool {
        match self {
            Self::Call(call) => record.tool_use_id.as_ref() == Some(call),
            Self::Event(digest) => record.digest.as_deref() == Some(digest),
            Self::Agent(agent) => record.agent.as_ref() == Some(agent),
        }
    }
}

impl Depth {
    /// The records that are looked at. A log on disk may look at more.
    pub fn records(self) -> usize {
        match self {
            Self::Recent => 24,
            Self::Far => usize::MAX,
        }
    }
}
