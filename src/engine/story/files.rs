//! All that one agent did to one file, as a single change.

use serde::Serialize;

use crate::journal::entry::Change;

#[derive(Clone, Debug)]
pub struct Touched {
    pub change: Change,
    pub ts: String,
    /// Whether someone else changed the file between this agent's changes.
    pub interleaved: bool,
    pub reverted: bool,
    /// How the last change became known.
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Tool,
    Observed,
    Kernel,
    Revert,
}

impl Touched {
    pub(super) fn new(change: Change, ts: &str, source: Source) -> Self {
        Self { change, ts: ts.into(), interleaved: false, reverted: false, source }
    }

    /// Whether the file is still other than the agent found it.
    pub fn stands(&self) -> bool {
        !self.reverted && self.change.before != self.change.after
    }

    /// This change together with the agent's earlier ones.
    pub(super) fn after(mut self, earlier: Option<Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        self.change.breach = self.change.breach.or(earlier.change.breach);
        if earlier.reverted {
            return self;
        }
        self.interleaved = earlier.interleaved;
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
