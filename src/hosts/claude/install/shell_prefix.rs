//! The settings that send agents' shell commands through sdc's shell prefix.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::hosts::claude::prefix::{EARLIER_PREFIX_VAR, PREFIX_VAR};
use crate::hosts::claude::settings::Settings;
use crate::hosts::setup::{Choices, Switch};
use crate::kernel::{self, CONFINE_VAR, WITNESS_VAR, is_own_prefix};

/// What the prefix is to do, beside timing commands.
pub struct Features {
    witness: Witnessing,
    confine: bool,
}

enum Witnessing {
    On,
    /// The user turned it off, which later installations respect.
    Declined,
    /// It does not work here, for this reason.
    Unavailable(String),
}

impl Features {
    /// What the user has asked for now, and otherwise what the settings already say.
    pub fn chosen(choices: &Choices, settings: &Settings) -> Result<Self> {
        let confine = choices.confinement.or(is_confined(settings));
        let was_declined = settings.env(WITNESS_VAR).as_deref() == Some("0");
        let witness = match kernel::layers().seccomp {
            Err(reason) if choices.confinement == Switch::On => {
                bail!("cannot confine commands here: {reason}")
            }
            Err(reason) if choices.witness == Switch::On => bail!("cannot watch commands here: {reason}"),
            _ if !choices.witness.or(!was_declined) => Witnessing::Declined,
            Ok(()) => Witnessing::On,
            // An agent that updates sdc is itself being watched, so its trial of the witness fails.
            Err(_) if settings.env(WITNESS_VAR).as_deref() == Some("1") => Witnessing::On,
            Err(reason) => Witnessing::Unavailable(reason),
        };
        Ok(Self { witness, confine })
    }

    /// Sentences that say how changes will be known.
    pub fn describe(&self) -> Vec<String> {
        const INFERRED: &str = "so a script's changes are inferred from when it ran";
        let mut lines = vec![match &self.witness {
            Witnessing::On => {
                "The witness is on: the kernel shows which subagent's command changed each file, \
                               and refuses nothing. --no-witness turns it off."
                    .to_owned()
            }
            Witnessing::Declined => format!("The witness is off, {INFERRED}. --witness turns it on."),
            Witnessing::Unavailable(reason) => {
                format!("The witness does not work here ({reason}), {INFERRED}.")
            }
        }];
        if self.confine {
            lines.push("Kernel confinement of subagents' commands is on. --no-confine turns it off.".into());
        }
        lines
    }
}

/// sdc's variables, and the prefix whoever's it is.
pub type Variables = [(&'static str, Option<String>); 4];

pub fn variables(settings: &Settings) -> Variables {
    [PREFIX_VAR, EARLIER_PREFIX_VAR, WITNESS_VAR, CONFINE_VAR].map(|name| (name, settings.env(name)))
}

/// Each difference between two states of the settings, as `set NAME=VALUE` or `removed NAME`.
pub fn differences(before: &Variables, after: &Variables) -> Vec<String> {
    let changed = after.iter().filter(|variable| !before.contains(variable));
    let describe = |(name, value): &(&str, Option<String>)| match value {
        Some(value) => format!("set {name}={value}"),
        None => format!("removed {name}"),
    };
    changed.map(describe).collect()
}

/// Whether the settings hold any of sdc's variables.
pub fn is_on(settings: &Settings) -> bool {
    settings.env(CONFINE_VAR).is_some()
        || settings.env(WITNESS_VAR).is_some()
        || settings.env(PREFIX_VAR).is_some_and(|prefix| is_own_prefix(&prefix))
}

pub fn is_confined(settings: &Settings) -> bool {
    settings.env(CONFINE_VAR).as_deref() == Some("1")
}

pub fn is_witnessed(settings: &Settings) -> bool {
    settings.env(WITNESS_VAR).as_deref() == Some("1")
}

/// A prefix of the user's own in these settings.
pub fn foreign(settings: &Settings) -> Option<String> {
    settings.env(PREFIX_VAR).filter(|prefix| !is_own_prefix(prefix))
}

/// Makes `wrapper` the shell prefix. It hands each line on to the prefix that it displaces, be that
/// in the settings or in this process's environment.
pub fn turn_on(settings: &mut Settings, wrapper: &Path, features: &Features) -> Result<()> {
    let wrapper = wrapper.to_str().with_context(|| format!("{} is not a UTF-8 path", wrapper.display()))?;
    ensure!(!wrapper.contains(" -"), "Claude Code would split the shell prefix {wrapper} at \" -\"");
    let displaced = settings.env(PREFIX_VAR).or_else(|| std::env::var(PREFIX_VAR).ok());
    settings.set_env(PREFIX_VAR, wrapper)?;
    match features.witness {
        Witnessing::On => settings.set_env(WITNESS_VAR, "1")?,
        Witnessing::Declined => settings.set_env(WITNESS_VAR, "0")?,
        Witnessing::Unavailable(_) => {}
    }
    if features.confine {
        settings.set_env(CONFINE_VAR, "1")?;
    } else {
        settings.remove_env(CONFINE_VAR)?;
    }
    match displaced {
        Some(prefix) if !prefix.is_empty() && !is_own_prefix(&prefix) => {
            settings.set_env(EARLIER_PREFIX_VAR, &prefix)
        }
        _ => Ok(()),
    }
}

/// Where the prefix that sdc's displaced came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Displaced {
    FromSettings,
    /// From the environment, if there was one at all.
    FromElsewhere,
}

/// Takes sdc's variables out, and puts back a prefix that was in the settings.
pub fn turn_off(settings: &mut Settings, displaced: Displaced) -> Result<()> {
    // A prefix that the user has set since is theirs to keep.
    if foreign(settings).is_none() {
        match (settings.env(EARLIER_PREFIX_VAR), displaced) {
            (Some(earlier), Displaced::FromSettings) => settings.set_env(PREFIX_VAR, &earlier)?,
            _ => settings.remove_env(PREFIX_VAR)?,
        }
    }
    for name in [EARLIER_PREFIX_VAR, CONFINE_VAR, WITNESS_VAR] {
        settings.remove_env(name)?;
    }
    Ok(())
}
