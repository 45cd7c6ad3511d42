//! The user's copy of Claude Code, and what its version lets sdc do.

use std::path::{Path, PathBuf};

use crate::hosts::setup::{Finding, Version, on_path};

/// The oldest client that can carry sdc.
pub const OLDEST: Version = Version(2, 1, 250);
/// The first client that blocks a call when its hook cannot start.
const BLOCKS_ON_FAILURE: Version = Version(2, 1, 295);
/// The first client seen to pass over an unknown event in a plugin without listing an error.
const IGNORES_UNKNOWN_EVENTS: Version = Version(2, 1, 265);

pub enum Client {
    Known {
        program: PathBuf,
        version: Version,
    },
    /// With the reason. The user may run it from an editor or the desktop application.
    Unknown(String),
}

impl Client {
    /// Asks `program` for its version, or else the `claude` on PATH.
    pub fn ask(program: Option<&Path>) -> Self {
        let Some(program) = program.map(Path::to_owned).or_else(|| on_path("claude")) else {
            return Self::Unknown("`claude` is not on PATH".into());
        };
        match Version::ask(&program, "Claude Code") {
            Ok(version) => Self::Known { program, version },
            Err(error) => Self::Unknown(format!("{error:#}")),
        }
    }

    /// The version whose events it is safe to name.
    pub fn at_least(&self) -> Version {
        match self {
            Self::Known { version, .. } => *version,
            Self::Unknown(_) => OLDEST,
        }
    }

    pub fn finding(&self) -> Finding {
        let (program, version) = match self {
            Self::Known { program, version } => (program.display(), *version),
            Self::Unknown(reason) => {
                return Finding::note(format!(
                    "{reason}, so its version is not known; sdc needs Claude Code {OLDEST} or later"
                ));
            }
        };
        let found = format!("Claude Code {version} at {program}");
        if version < OLDEST {
            return Finding::fail(format!(
                "{found} cannot carry sdc, which needs {OLDEST} or later; run `claude update`, \
                 or name the client that you use with --claude"
            ));
        }
        if version >= BLOCKS_ON_FAILURE {
            return Finding::ok(found);
        }
        let mut detail = format!(
            "{found} lets a call through if sdc cannot start; {BLOCKS_ON_FAILURE} and later block it"
        );
        if version < IGNORES_UNKNOWN_EVENTS {
            detail
                .push_str(". It also lists a hook error for sdc's file of newer events, which does no harm");
        }
        Finding::note(detail)
    }
}
