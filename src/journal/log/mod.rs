//! The audit log: JSON lines, each signed together with the signature before it.

mod append;
mod read;
mod record;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use append::Appender;
pub use read::{Integrity, Status};
pub use record::{Change, FileState, Kind, Logged, Outcome, Profile, Record, Ruling};

use crate::journal::store::Sealed;

/// The version of the record format.
pub const VERSION: u32 = 1;
/// What stands before a line's signature, which is its last member.
const MAC_KEY: &[u8] = b",\"mac\":\"";
const MAC_DIGITS: usize = 64;

#[derive(Clone, Debug)]
pub struct Log {
    pub path: PathBuf,
    /// The session that it belongs to. It is signed into the first record.
    session: Option<String>,
}

/// The last record when a session ended, so that a log cut short is found.
#[derive(Serialize, Deserialize)]
struct Seal {
    seq: u64,
    mac: String,
}

impl Log {
    pub fn of_session(path: PathBuf, session: &str) -> Self {
        Self { path, session: Some(session.into()) }
    }

    /// A log at any path. If its first record names a session, it is checked as that session's.
    pub fn at(path: PathBuf) -> Self {
        let log = Self { path, session: None };
        Self { session: log.first(1).pop().and_then(|record| record.session), ..log }
    }

    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    pub fn seal(&self) -> Sealed {
        let session = self.session.as_deref().unwrap_or_default();
        Sealed { path: self.path.with_extension("seal"), place: format!("{session}/seal") }
    }

    /// Where lines that a crash cut short are set aside.
    pub fn torn(&self) -> PathBuf {
        self.path.with_extension("torn")
    }

    /// What the first record is chained to.
    fn origin(&self) -> Vec<u8> {
        format!("sdc log {}\n", self.session.as_deref().unwrap_or_default()).into()
    }
}

/// Splits a line into its signed bytes and its signature.
fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = line.trim_ascii_end().strip_suffix(b"\"}")?;
    let (head, mac) = rest.split_at_checked(rest.len().checked_sub(MAC_DIGITS)?)?;
    Some((head.strip_suffix(MAC_KEY)?, mac))
}
