//! Observed changes, receipts, the audit, revert and replay.

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod inferred;
mod kept;
mod model;
mod named;
mod observed;
mod record;
mod replay;
