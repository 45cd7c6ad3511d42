//! Turns a shell command into effects.
