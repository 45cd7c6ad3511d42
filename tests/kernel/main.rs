//! The kernel layer.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod client;
mod run;
