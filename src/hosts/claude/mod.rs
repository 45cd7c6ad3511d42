//! All that sdc knows of the Claude Code client.

mod asked;
mod audit;
pub mod definition;
mod event;
mod grep;
pub mod hook;
pub mod host;
pub mod install;
mod other_tools;
pub mod prefix;
mod prompt;
pub mod settings;
pub mod status_line;
mod teammate;
pub mod tools;
pub mod transcript;
mod ugrep;

/// The client version that the real-client tests pin.
pub const TESTED_VERSION: &str = "2.1.358";
