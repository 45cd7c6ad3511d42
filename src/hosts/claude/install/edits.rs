//! What an installation did to the user's settings, kept so that it can be undone.

use serde::{Deserialize, Serialize};

use super::status_line;
use crate::hosts::setup::json_file::Layout;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Edits {
    /// There was no settings file before.
    pub made_settings: bool,
    /// The settings had no shell prefix before, so none goes back in.
    pub added_prefix: bool,
    /// The settings had an `env` with nothing in it, which stays when it is empty again.
    pub had_empty_env: bool,
    #[serde(rename = "declined_prefix")]
    pub prefix: PrefixChoice,
    /// The status line is sdc's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_line: Option<status_line::Added>,
    /// How the file was spaced before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<Layout>,
}

/// What the user last said of the shell prefix, which later installations respect.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(from = "bool", into = "bool")]
pub enum PrefixChoice {
    #[default]
    Wanted,
    Declined,
}

impl From<bool> for PrefixChoice {
    fn from(is_declined: bool) -> Self {
        if is_declined { Self::Declined } else { Self::Wanted }
    }
}

impl From<PrefixChoice> for bool {
    fn from(choice: PrefixChoice) -> Self {
        matches!(choice, PrefixChoice::Declined)
    }
}
