//! Reads a log from start to end, in constant memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use memchr::memmem::Finder;

use super::integrity::Check;
use super::{Integrity, Log, Record};
use crate::contract::Secret;
use crate::text;

/// Bytes in one line.
const LINE_BYTES: u64 = 64 << 20;
/// Bytes in a log that is not as sdc wrote it, and so is read whole.
const RESAVED_BYTES: usize = 1 << 30;

impl Log {
    /// Hands each record to `take`, and checks the chain against `key`.
    pub fn read(&self, key: Option<&Secret>, mut take: impl FnMut(Record)) -> Result<Integrity> {
        let mut check = Check::new(self, key);
        // A sealed log that is gone has been cut short, to nothing.
        if check.is_sealed() && !self.path.exists() {
            return check.finish();
        }
        let mut lines = self.lines_from(0)?;
        while lines.advance().with_context(|| self.unreadable())? {
            if let Some(record) = check.line(lines.number, &lines.line)? {
                take(record);
            }
        }
        check.finish()
    }

    /// Hands over the records from byte `offset` on, unchecked. Returns where the whole lines end.
    pub fn read_from(&self, offset: u64, mut take: impl FnMut(Record)) -> Result<u64> {
        self.each_whole_line(offset, &mut |line| {
            if let Ok(record) = serde_json::from_slice(line) {
                take(record);
            }
        })
    }

    /// Hands over, unchecked, every record that has one of `fields`, and perhaps a few more. The rest
    /// are not parsed, which is most of the cost of reading.
    pub fn read_having(&self, fields: &[&str], mut take: impl FnMut(Record)) -> Result<()> {
        let keys: Vec<String> = fields.iter().map(|field| format!("\"{field}\"")).collect();
        let finders: Vec<Finder> = keys.iter().map(Finder::new).collect();
        self.each_whole_line(0, &mut |line| {
            if finders.iter().any(|finder| finder.find(line).is_some())
                && let Ok(record) = serde_json::from_slice(line)
            {
                take(record);
            }
        })?;
        Ok(())
    }

    /// Returns where the whole lines end.
    fn each_whole_line(&self, offset: u64, take: &mut dyn FnMut(&[u8])) -> Result<u64> {
        if !self.path.exists() {
            return Ok(offset);
        }
        let mut lines = self.lines_from(offset)?;
        let mut end = offset;
        while lines.advance().with_context(|| self.unreadable())? && lines.line.ends_with(b"\n") {
            take(&lines.line);
            end = offset + lines.consumed;
        }
        Ok(end)
    }

    /// The records of the first few lines, unchecked, or none if the log cannot be read.
    pub fn first(&self, count: u64) -> Vec<Record> {
        let mut records = Vec::new();
        let Ok(mut lines) = self.lines_from(0) else { return records };
        for _ in 0..count {
            if lines.advance().unwrap_or(false) {
                records.extend(serde_json::from_slice(&lines.line).ok());
            }
        }
        records
    }

    fn unreadable(&self) -> String {
        format!("cannot read the log {}", self.path.display())
    }

    fn lines_from(&self, offset: u64) -> Result<Lines> {
        let reader = self.open(offset).with_context(|| self.unreadable())?;
        Ok(Lines { reader, line: Vec::new(), number: 0, consumed: 0 })
    }

    fn open(&self, offset: u64) -> Result<Box<dyn BufRead>> {
        let mut reader = BufReader::with_capacity(128 << 10, File::open(&self.path)?);
        if offset > 0 {
            reader.seek(SeekFrom::Start(offset))?;
        } else if text::has_byte_order_mark(reader.fill_buf()?) {
            // An editor has saved it. Signatures are of the text, not of these bytes.
            return Ok(Box::new(Cursor::new(text::read_file(&self.path, RESAVED_BYTES)?)));
        }
        Ok(Box::new(reader))
    }
}

struct Lines {
    reader: Box<dyn BufRead>,
    /// The current line, with its newline if it has one.
    line: Vec<u8>,
    number: u64,
    /// Bytes read so far.
    consumed: u64,
}

impl Lines {
    /// Moves to the next line that is not blank. Returns whether there is one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            self.number += 1;
            let length = (&mut self.reader).take(LINE_BYTES).read_until(b'\n', &mut self.line)? as u64;
            ensure!(length < LINE_BYTES, "line {} is longer than {LINE_BYTES} bytes", self.number);
            self.consumed += length;
            if length == 0 {
                return Ok(false);
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }
}
