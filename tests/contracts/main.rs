//! The signed file, and the commands kept from the Python package.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod versions;
