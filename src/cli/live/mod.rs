//! Commands for while agents are at work.

mod grant;
pub mod status;
mod watch;

super::commands!(Watch in watch, Status in status, Grant in grant);
