//! Checks a log's chain of signatures, line by line.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{Last, Log, Record, Seal, Signed, VERSION};
use crate::contract::Secret;
use crate::{files, text};

/// Faults that are listed.
const FAULTS: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Verified,
    /// Some records have no signature, as in a log of the Python package.
    Unsigned,
    /// It was signed with a key that is not at hand.
    OtherKey,
    Broken,
}

/// What checking a log found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Integrity {
    pub status: Status,
    pub records: u64,
    pub unsigned: u64,
    /// Whether its session ended with the last record.
    pub sealed: bool,
    /// Lines that a crash cut short. Their calls were never acknowledged.
    pub torn: u64,
    pub faults: Vec<String>,
}

impl Integrity {
    pub fn is_sound(&self) -> bool {
        self.status == Status::Verified
    }

    fn fault(&mut self, fault: String) {
        self.status = Status::Broken;
        if self.faults.len() < FAULTS {
            self.faults.push(fault);
        }
    }

    /// One line for people.
    pub fn summary(&self) -> String {
        let records = text::count(self.records as usize, "record");
        let line = match self.status {
            Status::Verified if self.sealed => format!("log verified: {records}, sealed"),
            Status::Verified => format!("log verified: {records}, not sealed yet"),
            Status::Unsigned => format!("log unsigned: {} of {records} have no signature", self.unsigned),
            Status::OtherKey => {
                format!("log not checked: its {records} were signed with a key that is not at hand")
            }
            Status::Broken => format!("log BROKEN: {}", self.faults.join("; ")),
        };
        match self.torn {
            0 => line,
            torn => format!("{line}; {} set aside", text::count(torn as usize, "torn line")),
        }
    }
}

/// A check that is under way.
pub struct Check<'a> {
    log: &'a Log,
    key: Option<&'a Secret>,
    seal: Result<Option<Seal>>,
    found: Integrity,
    last: Last,
    reaches_seal: bool,
    /// Whether any record was signed with the key at hand.
    any_verified: bool,
    /// Whether the log names another key, or none is at hand.
    other_key: bool,
}

impl<'a> Check<'a> {
    pub fn new(log: &'a Log, key: Option<&'a Secret>) -> Self {
        // The seal is read first, since the session may end while the log is being read.
        let seal = match key {
            Some(key) if log.session.is_some() => log.seal().read(key),
            _ => Ok(None),
        };
        Self {
            log,
            key,
            seal,
            found: Integrity::default(),
            last: log.origin(),
            reaches_seal: false,
            any_verified: false,
            other_key: key.is_none(),
        }
    }

    pub fn is_sealed(&self) -> bool {
        matches!(self.seal, Ok(Some(_)))
    }

    /// Checks the next line, and returns its record if it is one.
    pub fn line(&mut self, number: u64, line: &[u8]) -> Result<Option<Record>> {
        let record = match serde_json::from_slice::<Record>(line) {
            Ok(record) => record,
            // A crash leaves the start of a record, or zeros in its place.
            Err(error) if !line.ends_with(b"\n") && (error.is_eof() || line.ends_with(&[0])) => {
                self.found.torn += 1;
                return Ok(None);
            }
            Err(error) => {
                self.found.fault(format!("line {number} is not a record ({error})"));
                return Ok(None);
            }
        };
        self.found.records += 1;
        match Signed::of(line) {
            Some(signed) => self.signature(number, &record, &signed)?,
            None if self.log.session.is_some() || record.v > 0 => {
                self.found.fault(format!("line {number} has lost its signature"));
            }
            None => self.found.unsigned += 1,
        }
        Ok(Some(record))
    }

    fn signature(&mut self, number: u64, record: &Record, signed: &Signed) -> Result<()> {
        let verifies = self.key.is_some_and(|key| key.signed(&[&self.last.mac, signed.body], signed.mac));
        if verifies {
            self.any_verified = true;
            let path = self.log.path.display();
            let version = record.v;
            ensure!(
                version <= VERSION,
                "{path} has format {version}, which is newer than this sdc reads; upgrade sdc"
            );
        } else if record.key_id.is_some() && record.key_id != self.key.map(Secret::id) {
            self.other_key = true;
        }

        let due = self.last.seq + 1;
        if record.seq != due {
            let cause = "records were removed, added or reordered";
            self.found.fault(format!("line {number} is record {} where {due} was due: {cause}", record.seq));
        } else if !verifies && !self.other_key {
            self.found.fault(format!("line {number} was edited, or comes from another log"));
        }

        if let Ok(Some(seal)) = &self.seal {
            self.reaches_seal |= seal.mac.as_bytes() == signed.mac;
        }
        self.last.seq = record.seq;
        signed.mac.clone_into(&mut self.last.mac);
        Ok(())
    }

    /// What was found, once every line has been checked.
    pub fn finish(self) -> Result<Integrity> {
        let mut found = self.found;
        match self.seal {
            _ if self.other_key && self.any_verified => {
                found.fault("its first record was edited, or signed with another key".into());
            }
            Ok(Some(seal)) if !self.reaches_seal => found.fault(format!(
                "the session ended at record {}, which is no longer there: the log was cut short",
                seal.seq
            )),
            Ok(Some(seal)) => found.sealed = seal.seq == self.last.seq,
            Err(error) if !self.other_key => found.fault(format!("{error:#}")),
            Ok(None) | Err(_) => {}
        }
        if let Some(set_aside) = files::read(&self.log.torn())? {
            found.torn += memchr::memchr_iter(b'\n', &set_aside).count() as u64;
        }
        if found.status == Status::Verified {
            if self.other_key && found.unsigned < found.records {
                found.status = Status::OtherKey;
            } else if found.unsigned > 0 {
                found.status = Status::Unsigned;
            }
        }
        Ok(found)
    }
}
