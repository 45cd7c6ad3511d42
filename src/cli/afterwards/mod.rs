//! Commands that look back at sessions.

mod audit;
mod fidelity;
mod prune;
mod replay;
mod revert;

super::commands!(Audit in audit, Revert in revert, Replay in replay, Prune in prune);
