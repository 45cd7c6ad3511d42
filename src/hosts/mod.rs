//! The coding agents that sdc runs in. Each has an adapter, which alone knows its events and tools.

pub mod any;
pub mod claude;
pub mod codex;
pub mod entry;
mod foreign;
mod gaps;
mod hook;
pub mod opencode;
mod patch;
mod paths;
mod reply;
pub mod setup;
