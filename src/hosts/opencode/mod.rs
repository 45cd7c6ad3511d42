//! All that sdc knows of OpenCode. Its plugin, `plugin.js`, only passes events to [`hook`].

mod event;
mod grep;
pub mod hook;
mod host;
pub mod install;
pub mod shell;
mod tools;

use crate::hosts::setup::{Product, Version};

pub const OPENCODE: Product = Product { key: "opencode", name: "OpenCode", tested: Version(1, 19, 5) };
