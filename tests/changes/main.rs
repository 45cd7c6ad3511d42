//! Observed changes, receipts, the audit, revert and replay.

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod observed;
mod replay;
