//! Turns a tool call into effects.

pub mod shell;
