//! The choice of host that `install`, `uninstall` and `doctor` share.

use std::path::PathBuf;

use anyhow::Result;

use crate::hosts::claude;
use crate::hosts::setup::Setup;

/// A coding agent that sdc can be installed in.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Host {
    Claude,
}

impl Host {
    /// What its users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
        }
    }

    /// sdc's place in it. `client` is the host's program, if not the one on PATH.
    pub fn setup(self, client: Option<PathBuf>) -> Result<Box<dyn Setup>> {
        match self {
            Self::Claude => Ok(Box::new(claude::install::Installation::locate(client)?)),
        }
    }
}
