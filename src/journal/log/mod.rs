//! The audit log: JSON lines, each signed together with the signature before it.

mod append;
mod decode;
mod encode;
mod integrity;
mod read;
mod record;
mod search;

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use append::Appender;
pub use integrity::{Integrity, Status};
pub use record::{Kind, Record, Verdict};
pub use search::{Clue, Depth};

use crate::ids::SessionId;
use crate::journal::store::{Sealed, Session};

/// The version of the record format.
pub const VERSION: u32 = 1;
/// What stands before a line's signature, which is its last member.
const MAC_KEY: &[u8] = b",\"mac\":\"";
const MAC_DIGITS: usize = 64;

#[derive(Clone, Debug)]
pub struct Log {
    pub path: PathBuf,
    /// The session that it belongs to. It is signed into the first record.
    session: Option<SessionId>,
}

/// The last record when a session ended, so that a log cut short is found.
#[derive(Serialize, Deserialize)]
struct Seal {
    seq: u64,
    mac: String,
}

/// A line, split into what is signed and its signature.
struct Signed<'a> {
    body: &'a [u8],
    mac: &'a [u8],
}

/// The record that the next one is chained to.
#[derive(Clone)]
struct Last {
    seq: u64,
    mac: Vec<u8>,
}

impl Session {
    pub fn log(&self) -> Log {
        Log::of_session(self.log_file(), &self.name)
    }

    pub fn last_written(&self) -> Option<SystemTime> {
        let log = self.log();
        let file = fs::metadata(&log.path).or_else(|_| fs::metadata(log.seal().path));
        file.and_then(|file| file.modified()).ok()
    }

    /// Whether nothing has been written to its log since it was last sealed.
    pub fn is_sealed(&self) -> bool {
        let sealed = fs::metadata(self.log().seal().path).and_then(|seal| seal.modified());
        sealed.is_ok_and(|sealed| Some(sealed) >= self.last_written())
    }
}

impl Log {
    pub fn of_session(path: PathBuf, session: &SessionId) -> Self {
        Self { path, session: Some(session.clone()) }
    }

    /// A log at any path. If its first record names a session, it is checked as that session's.
    pub fn at(path: PathBuf) -> Self {
        let log = Self { path, session: None };
        Self { session: log.first(1).pop().and_then(|record| record.session), ..log }
    }

    pub fn session(&self) -> Option<&SessionId> {
        self.session.as_ref()
    }

    pub fn seal(&self) -> Sealed {
        Sealed { path: self.path.with_extension("seal"), place: format!("{}/seal", self.session_name()) }
    }

    /// Where lines that a crash cut short are set aside.
    pub fn torn(&self) -> PathBuf {
        self.path.with_extension("torn")
    }

    /// What the first record is chained to.
    fn origin(&self) -> Last {
        Last { seq: 0, mac: format!("sdc log {}\n", self.session_name()).into() }
    }

    fn session_name(&self) -> &str {
        self.session.as_ref().map_or("", SessionId::as_str)
    }
}

impl<'a> Signed<'a> {
    fn of(line: &'a [u8]) -> Option<Self> {
        let rest = line.trim_ascii_end().strip_suffix(b"\"}")?;
        let (head, mac) = rest.split_at_checked(rest.len().checked_sub(MAC_DIGITS)?)?;
        Some(Self { body: head.strip_suffix(MAC_KEY)?, mac })
    }
}
