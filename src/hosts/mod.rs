//! The coding agents that sdc runs in. Each has an adapter, which alone knows its events and tools.

pub mod claude;
pub mod setup;
