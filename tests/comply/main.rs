//! `sdc comply`, with a scripted model as generator, agent and labeller.

#[path = "../support/mod.rs"]
mod support;

mod client;
mod edges;
