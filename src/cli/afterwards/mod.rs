//! Commands that look back at sessions.

mod audit;
mod commit;
mod diff;
mod fidelity;
mod prune;
mod replay;
mod revert;
mod subject;

super::commands!(Audit in audit, Diff in diff, Commit in commit, Revert in revert, Replay in replay, Prune in prune);
