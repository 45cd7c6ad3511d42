//! What the integration tests share.

// Each test binary uses its own part of this module.
#![allow(dead_code, unused_imports, unused_macros)]

pub mod client;
pub mod hook;
pub mod orphan;
mod sandbox;
pub mod supervisor;

pub use sandbox::{Ran, SDC, SDC_HOOK, Sandbox, run};
