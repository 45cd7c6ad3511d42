//! Whether subagents' shell commands go through the kernel layer.

use std::path::Path;

use super::Layered;
use crate::hosts::setup::Finding;
use crate::kernel::{self, PREFIX_VAR, SWITCH_VAR};

pub fn check(settings: &Layered) -> Finding {
    let layers = kernel::layers();
    let is_on = settings.env(SWITCH_VAR).as_deref() == Some("1");
    if let Err(reason) = layers.seccomp {
        let detail = format!("not available: {reason}");
        return if is_on { Finding::fail(detail) } else { Finding::note(detail) };
    }
    let wall = match layers.landlock {
        Ok(version) => format!("seccomp and Landlock {version}"),
        Err(reason) => format!("seccomp without Landlock ({reason})"),
    };
    if !is_on {
        return Finding::note(format!("off; `sdc install --confine` turns on {wall}"));
    }
    let prefix = settings.env(PREFIX_VAR).unwrap_or_default();
    if !kernel::is_own_prefix(&prefix) || !Path::new(&prefix).exists() {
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
