//! What stands in for the kernel layer where there is none.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::{Job, Layers};
use crate::journal::entry::Run;

/// Whether this build has a kernel layer.
pub const EXISTS: bool = false;

fn reason() -> String {
    format!(
        "it needs Linux on x86-64 or ARM64, and this is {} on {}",
        std::env::consts::OS,
        std::env::consts::ARCH
    )
}

/// Says why neither layer works.
pub fn layers() -> Layers {
    Layers { seccomp: Err(reason()), landlock: Err(reason()) }
}

/// Refuses.
pub fn confine(_: &Job, _: Option<Run>) -> Result<ExitCode> {
    bail!("cannot confine the command: {}", reason())
}

/// Returns without having run the command.
pub fn watch(_: &Job, _: &str) {}
