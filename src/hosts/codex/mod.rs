//! All that sdc knows of the Codex CLI.

pub mod bind;
mod event;
mod gaps;
pub mod hook;
mod host;
pub mod install;
mod slips;
mod tasks;
mod thread;
pub(super) mod tools;

use crate::hosts::setup::{Product, Version};

pub const CODEX: Product = Product { key: "codex", name: "Codex", tested: Version(0, 177, 3) };
