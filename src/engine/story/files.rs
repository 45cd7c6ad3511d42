//! All that one agent did to one file, as a single change.

use crate::journal::entry::{Change, Source};

#[derive(Clone, Debug)]
pub struct Touched {
    pub change: Change,
    pub ts: String,
    /// Whether someone else changed the file between this agent's changes.
    pub interleaved: bool,
    pub reverted: bool,
    /// How the last change became known.
    pub source: Source,
    /// Whether any of the changes is only inferred to be the agent's.
    pub inferred: bool,
    /// The shell line that made the breach, or if there is none, the last change.
    pub command: Option<String>,
}

impl Touched {
    /// `source` counts for a change of version 0.2, which does not give its own.
    pub fn new(change: Change, ts: &str, source: Source, command: Option<String>) -> Self {
        let source = change.source.unwrap_or(source);
        let inferred = source == Source::Observed;
        Self { change, ts: ts.into(), interleaved: false, reverted: false, source, inferred, command }
    }

    /// Whether the file is still other than the agent found it.
    pub fn stands(&self) -> bool {
        !self.reverted && self.change.before != self.change.after
    }

    /// This change together with the agent's earlier ones.
    pub(super) fn after(mut self, earlier: Option<Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        if self.change.breach.is_none() && earlier.change.breach.is_some() {
            self.change.breach = earlier.change.breach;
            self.command = earlier.command;
        }
        if earlier.reverted {
            return self;
        }
        self.interleaved = earlier.interleaved;
        self.inferred |= earlier.inferred;
        if earlier.change.after == self.change.before {
            self.change.before = earlier.change.before;
        } else if self.source == Source::Observed && self.change.after == earlier.change.before {
            // The comparison of the tree reports a script's change after a later one by a tool.
            self.change.after = earlier.change.after;
        } else {
            self.change.before = earlier.change.before;
            self.interleaved = true;
        }
        self
    }
}
