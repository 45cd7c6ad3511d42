//! The settings that send subagents' shell commands through the kernel layer.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::hosts::claude::settings::Settings;
use crate::kernel::{EARLIER_PREFIX_VAR, PREFIX_VAR, SWITCH_VAR, is_own_prefix};

/// Whether the settings hold any of sdc's variables.
pub fn is_on(settings: &Settings) -> bool {
    settings.env(SWITCH_VAR).is_some()
        || settings.env(PREFIX_VAR).is_some_and(|prefix| is_own_prefix(&prefix))
}

/// A prefix of the user's own in these settings.
pub fn foreign(settings: &Settings) -> Option<String> {
    settings.env(PREFIX_VAR).filter(|prefix| !is_own_prefix(prefix))
}

/// Makes `wrapper` the shell prefix. It hands each line on to the prefix that it displaces, be that
/// in the settings or in this process's environment.
pub fn turn_on(settings: &mut Settings, wrapper: &Path) -> Result<()> {
    let wrapper = wrapper.to_str().with_context(|| format!("{} is not a UTF-8 path", wrapper.display()))?;
    ensure!(!wrapper.contains(" -"), "Claude Code would split the shell prefix {wrapper} at \" -\"");
    let inherited = || {
        let prefix = std::env::var(PREFIX_VAR).ok().filter(|_| settings.env(PREFIX_VAR).is_none());
        prefix.filter(|prefix| !prefix.is_empty() && !is_own_prefix(prefix))
    };
    let earlier = foreign(settings).or_else(inherited);
    settings.set_env(PREFIX_VAR, wrapper)?;
    settings.set_env(SWITCH_VAR, "1")?;
    earlier.map_or(Ok(()), |earlier| settings.set_env(EARLIER_PREFIX_VAR, &earlier))
}

/// Takes sdc's variables out. With `restore`, the displaced prefix goes back in the settings.
pub fn turn_off(settings: &mut Settings, restore: bool) -> Result<()> {
    // A prefix that the user has set since is theirs to keep.
    if foreign(settings).is_none() {
        match settings.env(EARLIER_PREFIX_VAR).filter(|_| restore) {
            Some(earlier) => settings.set_env(PREFIX_VAR, &earlier)?,
            None => settings.remove_env(PREFIX_VAR)?,
        }
    }
    settings.remove_env(EARLIER_PREFIX_VAR)?;
    settings.remove_env(SWITCH_VAR)
}
