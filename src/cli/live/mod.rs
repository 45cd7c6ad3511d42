//! Commands for while agents are at work.

pub mod status;

super::commands!(Status in status);
