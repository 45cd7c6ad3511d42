//! What becomes of agents' shell commands: how their changes are known, and whether they are confined.

use std::path::Path;

use super::Layered;
use crate::hosts::claude::prefix::PREFIX_VAR;
use crate::hosts::setup::Finding;
use crate::kernel::{self, CONFINE_VAR, Layers, WITNESS_VAR};

enum Prefix {
    Working,
    /// The settings name sdc's prefix, and there is no such file.
    Missing,
    NotOurs,
}

fn prefix(settings: &Layered) -> Prefix {
    match settings.env(PREFIX_VAR) {
        Some(prefix) if kernel::is_own_prefix(&prefix) && Path::new(&prefix).exists() => Prefix::Working,
        Some(prefix) if kernel::is_own_prefix(&prefix) => Prefix::Missing,
        _ => Prefix::NotOurs,
    }
}

/// Which evidence says who made a script's changes.
pub fn evidence(settings: &Layered, layers: &Layers) -> Finding {
    const INFERRED: &str = "inferred from when each command ran";
    let is_on = settings.env(WITNESS_VAR).as_deref() == Some("1");
    match prefix(settings) {
        Prefix::Working => {}
        Prefix::Missing => {
            return Finding::fail(format!(
                "{PREFIX_VAR} names a file that is gone, so no shell command can run; \
                 run `sdc install` or `sdc uninstall`"
            ));
        }
        Prefix::NotOurs => {
            return Finding::note(format!(
                "inferred from when each call was made, since {PREFIX_VAR} is not sdc's; `sdc install --shell-prefix` sets it"
            ));
        }
    }
    if settings.is_on("/sandbox/enabled") {
        return Finding::note(
            "inferred from when each call was made: inside Claude Code's own sandbox, sdc's state is read-only",
        );
    }
    match &layers.seccomp {
        Ok(()) if is_on => {
            Finding::ok("the witness: the kernel shows which subagent's command changes a file")
        }
        Ok(()) => Finding::note(format!("{INFERRED}; `sdc install --witness` turns the witness on")),
        Err(reason) => Finding::note(format!("{INFERRED}; the witness does not work here: {reason}")),
    }
}

/// Whether the kernel holds commands to their contracts.
pub fn confinement(settings: &Layered, layers: &Layers) -> Finding {
    let is_on = settings.env(CONFINE_VAR).as_deref() == Some("1");
    if let Err(reason) = &layers.seccomp {
        let detail = format!("not available: {reason}");
        return if is_on { Finding::fail(detail) } else { Finding::note(detail) };
    }
    let wall = match &layers.landlock {
        Ok(version) => format!("seccomp and Landlock {version}"),
        Err(reason) => format!("seccomp without Landlock ({reason})"),
    };
    if !is_on {
        return Finding::note(format!("commands are not confined; `sdc install --confine` turns on {wall}"));
    }
    if !matches!(prefix(settings), Prefix::Working) {
        return Finding::fail(format!(
            "on, but {PREFIX_VAR} is not sdc's, so nothing is confined; run `sdc install --confine`"
        ));
    }
    if settings.is_on("/sandbox/enabled") {
        return Finding::note(format!(
            "on: {wall}. Inside Claude Code's own sandbox sdc's state is read-only, \
             so commands are confined but flagged as unrecorded"
        ));
    }
    Finding::ok(format!("on: {wall}"))
}
