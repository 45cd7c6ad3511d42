//! sdc in the real Claude Code client.

#[path = "../support/mod.rs"]
mod support;

mod changes;
mod contracts;
