//! Drives the real Claude Code client against a scripted model on loopback.
