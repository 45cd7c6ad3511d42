//! Commands for while agents are at work.

pub mod status;
mod watch;

super::commands!(Watch in watch, Status in status);
