//! All that sdc knows of the Claude Code client.

pub mod definition;
pub mod settings;
pub mod transcript;
