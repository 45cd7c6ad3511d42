//! What the integration tests share.

// Each test binary uses its own part of this module.
#![allow(dead_code, unused_imports)]

pub mod client;
pub mod hook;
mod sandbox;

pub use sandbox::{Ran, SDC, SDC_HOOK, Sandbox, run};
