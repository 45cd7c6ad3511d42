//! Where a Codex agent came from, by the first line of its transcript.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

/// Bytes in that line, which holds the agent's instructions too.
const LINE_BYTES: u64 = 4 << 20;

#[derive(Deserialize)]
pub struct Thread {
    pub id: String,
    pub parent_thread_id: Option<String>,
    /// The names of the tasks that lead to it, as in `/root/tests/unit`. The first protocol has none.
    pub agent_path: Option<String>,
}

#[derive(Deserialize)]
struct FirstLine {
    payload: Thread,
}

impl Thread {
    pub fn read(transcript: &str) -> Option<Self> {
        let mut line = String::new();
        BufReader::new(File::open(transcript).ok()?.take(LINE_BYTES)).read_line(&mut line).ok()?;
        Some(serde_json::from_str::<FirstLine>(&line).ok()?.payload)
    }

    /// The `task_name` that its parent gave it.
    pub fn task_name(&self) -> Option<&str> {
        self.agent_path.as_deref().map(last_name)
    }

    /// Whether `address` is how a message names its parent.
    pub fn has_parent_at(&self, address: &str) -> bool {
        let path = self.agent_path.as_deref().unwrap_or_default();
        self.parent_thread_id.as_deref() == Some(address)
            || path.rsplit_once('/').is_some_and(|(parent, _)| parent == address)
    }

    /// The rest of `address`, if that is a path which starts with its own.
    pub fn path_below<'a>(&self, address: &'a str) -> Option<&'a str> {
        address.strip_prefix(self.agent_path.as_deref()?)?.strip_prefix('/')
    }
}

/// A task's own name, from its path or its name.
pub fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
