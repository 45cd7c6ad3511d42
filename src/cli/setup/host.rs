//! The choice of host that `install`, `uninstall` and `doctor` share.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::hosts::setup::Setup;
use crate::hosts::{claude, codex, opencode};

/// A coding agent that sdc can be installed in.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Host {
    Claude,
    Codex,
    #[value(name = "opencode")]
    OpenCode,
}

impl Host {
    /// Its value for `--host`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => codex::CODEX.key,
            Self::OpenCode => opencode::OPENCODE.key,
        }
    }

    /// What its users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => codex::CODEX.name,
            Self::OpenCode => opencode::OPENCODE.name,
        }
    }

    /// sdc's place in it. `client` is the host's program, if not the one on PATH.
    pub fn setup(self, client: Option<PathBuf>) -> Result<Box<dyn Setup>> {
        match self {
            Self::Claude => Ok(Box::new(claude::install::Installation::locate(client)?)),
            _ if client.is_some() => bail!("--claude is only for --host claude"),
            Self::Codex => Ok(Box::new(codex::install::Installation::locate()?)),
            Self::OpenCode => Ok(Box::new(opencode::install::Installation::locate()?)),
        }
    }
}
