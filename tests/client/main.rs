//! sdc in the real Claude Code client, and the facts about that client that sdc relies on.

#[path = "../support/mod.rs"]
mod support;

mod client;
