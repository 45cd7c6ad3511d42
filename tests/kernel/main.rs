//! The kernel layer.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod checkouts;
mod client;
mod databases;
mod excuses;
mod habits;
mod run;
mod shell;
mod tags;
mod throwaways;
mod timed;
mod unchanged;
mod witness;
mod workflows;
