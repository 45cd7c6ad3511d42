//! The hook, driven by events as the client sends them.

#[path = "../support/mod.rs"]
mod support;

mod binding;
mod ending;
mod failure;
mod following;
mod terms;
