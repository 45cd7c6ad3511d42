//! Reads a log from start to end in constant memory, checking its chain.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_jsonlines::JsonLinesReader;

use super::{Log, Record, Seal, VERSION, split};
use crate::contract::Secret;
use crate::files;
use crate::text;

/// Bytes in one line.
const LINE_BYTES: u64 = 64 << 20;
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

impl Log {
    /// Hands each record to `take`, and checks the chain against `key`.
    pub fn read(&self, key: Option<&Secret>, mut take: impl FnMut(Record)) -> Result<Integrity> {
        let mut found = Integrity::default();
        // The seal is read first, since the session may end while the log is being read.
        let seal =
            key.filter(|_| self.session.is_some()).map_or(Ok(None), |key| self.seal().read::<Seal>(key));
        let (mut last, mut last_seq, mut reaches_seal) = (self.origin(), 0, false);
        let (mut verified, mut other_key) = (false, key.is_none());
        let removed = matches!(seal, Ok(Some(_))) && !self.path.exists();
        let mut lines = Lines::new(if removed { Box::new(Cursor::new([])) } else { self.open(0)? });
        while let Some((number, line, whole)) = lines.next().with_context(|| self.unreadable())? {
            let record = match serde_json::from_slice::<Record>(line) {
                Ok(record) => record,
                // A crash leaves the start of a record, or zeros in its place.
                Err(error) if !whole && (error.is_eof() || line.ends_with(&[0])) => {
                    found.torn += 1;
                    continue;
                }
                Err(error) => {
                    found.fault(format!("line {number} is not a record ({error})"));
                    continue;
                }
            };
            found.records += 1;
            match split(line) {
                None if self.session.is_some() || record.v > 0 => {
                    found.fault(format!("line {number} has lost its signature"))
                }
                None => found.unsigned += 1,
                Some((body, mac)) => {
                    let signed = key.is_some_and(|key| key.signed(&[&last, body], mac));
                    verified |= signed;
                    other_key |= !signed && record.key_id.is_some() && record.key_id != key.map(Secret::id);
                    if record.seq != last_seq + 1 {
                        let due = last_seq + 1;
                        found.fault(format!("line {number} is record {} where {due} was due: records were removed, added or reordered", record.seq));
                    } else if !signed && !other_key {
                        found.fault(format!("line {number} was edited, or comes from another log"));
                    }
                    let newer = signed && record.v > VERSION;
                    ensure!(
                        !newer,
                        "{} has format {}, which is newer than this sdc reads; upgrade sdc",
                        self.path.display(),
                        record.v
                    );
                    reaches_seal |= matches!(&seal, Ok(Some(seal)) if seal.mac.as_bytes() == mac);
                    last_seq = record.seq;
                    last.clear();
                    last.extend(mac);
                }
            }
            take(record);
        }
        match seal {
            _ if other_key && verified => {
                found.fault("its first record was edited, or signed with another key".into())
            }
            Ok(Some(seal)) if !reaches_seal => {
                found.fault(format!(
                    "the session ended at record {}, which is no longer there: the log was cut short",
                    seal.seq
                ));
            }
            Ok(seal) => found.sealed = seal.is_some_and(|seal| seal.seq == last_seq),
            Err(_) if other_key => {}
            Err(error) => found.fault(format!("{error:#}")),
        }
        found.torn +=
            files::read(&self.torn())?.map_or(0, |torn| memchr::memchr_iter(b'\n', &torn).count() as u64);
        found.status = match found.status {
            Status::Verified if other_key && found.unsigned < found.records => Status::OtherKey,
            Status::Verified if found.unsigned > 0 => Status::Unsigned,
            status => status,
        };
        Ok(found)
    }

    /// Hands over the records from byte `offset` on, unchecked. Returns where the whole lines end.
    pub fn read_from(&self, offset: u64, mut take: impl FnMut(Record)) -> Result<u64> {
        if !self.path.exists() {
            return Ok(offset);
        }
        let (mut lines, mut end) = (Lines::new(self.open(offset)?), offset);
        while let Some((_, line, true)) = lines.next().with_context(|| self.unreadable())? {
            serde_json::from_slice(line).into_iter().for_each(&mut take);
            end = offset + lines.consumed;
        }
        Ok(end)
    }

    /// The first few records, unchecked, or none if the log cannot be read.
    pub fn first(&self, count: usize) -> Vec<Record> {
        let lines = self
            .open(0)
            .into_iter()
            .flat_map(|reader| JsonLinesReader::new(reader.take(LINE_BYTES)).read_all());
        lines.take(count).flatten().collect()
    }

    fn unreadable(&self) -> String {
        format!("cannot read the log {}", self.path.display())
    }

    fn open(&self, offset: u64) -> Result<Box<dyn BufRead>> {
        let opened = || -> Result<Box<dyn BufRead>> {
            let mut file = File::open(&self.path)?;
            if offset > 0 {
                file.seek(SeekFrom::Start(offset))?;
            }
            let mut reader = BufReader::with_capacity(128 << 10, file);
            let start = if offset == 0 { reader.fill_buf()? } else { &[] };
            if start.starts_with(b"\xEF\xBB\xBF") {
                reader.consume(3);
            } else if matches!(start, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..]) {
                return Ok(Box::new(Cursor::new(text::read_file(&self.path, 1 << 30)?)));
            }
            Ok(Box::new(reader))
        };
        opened().with_context(|| self.unreadable())
    }
}

struct Lines {
    reader: Box<dyn BufRead>,
    line: Vec<u8>,
    number: u64,
    consumed: u64,
}

impl Lines {
    fn new(reader: Box<dyn BufRead>) -> Self {
        Self { reader, line: Vec::new(), number: 0, consumed: 0 }
    }

    /// The next line that is not blank, with its number and whether it has its newline.
    fn next(&mut self) -> Result<Option<(u64, &[u8], bool)>> {
        loop {
            self.line.clear();
            self.number += 1;
            let length = (&mut self.reader).take(LINE_BYTES).read_until(b'\n', &mut self.line)? as u64;
            ensure!(length < LINE_BYTES, "line {} is longer than {LINE_BYTES} bytes", self.number);
            self.consumed += length;
            if length == 0 {
                return Ok(None);
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some((self.number, &self.line, self.line.ends_with(b"\n"))));
            }
        }
    }
}
