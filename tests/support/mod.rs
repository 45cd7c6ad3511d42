//! What the integration tests share.

// Each test binary uses its own part of this module.
#![allow(dead_code, unused_imports, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod client;
pub mod hook;
mod sandbox;

pub use sandbox::{Ran, SDC, Sandbox, run};
