//! All that sdc knows of the Claude Code client.

pub mod definition;
pub mod event;
pub mod install;
pub mod meta;
pub mod settings;
pub mod transcript;

/// The client version that the real-client tests pin.
pub const TESTED_VERSION: &str = "2.1.358";
