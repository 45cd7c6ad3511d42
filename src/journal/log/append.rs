//! Appends under a lock. Only the log's end is read, so the cost does not grow with it.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::{Clue, Depth, Last, Log, MAC_KEY, Record, Seal, Signed, VERSION};
use crate::contract::Secret;
use crate::journal::Mask;
use crate::journal::entry::{Dated, Entry};
use crate::journal::summary::Summary;
use crate::limits::LOCK_WAIT;
use crate::{clock, files, text};

/// Usually enough bytes for the last record, which is all that adding one needs.
const FIRST_READ: u64 = 2 << 10;
/// Usually enough for the recent ones.
const SECOND_READ: u64 = 16 << 10;
/// Bytes that the deepest search reads.
const FARTHEST: usize = 64 << 20;

/// The log, locked.
pub struct Appender<'a> {
    log: Log,
    key: &'a Secret,
    /// The folder that a session's first record names.
    project: Option<&'a Path>,
    file: File,
    length: u64,
    /// The log's last bytes.
    tail: Vec<u8>,
}

impl Log {
    /// Opens and locks the log.
    pub fn lock<'a>(self, key: &'a Secret, project: Option<&'a Path>) -> Result<Appender<'a>> {
        let file = files::open(&self.path, File::options().read(true).append(true))
            .with_context(|| self.unwritable())?;
        files::lock(&file, &self.path, LOCK_WAIT)?;
        let length = file.metadata().with_context(|| self.unwritable())?.len();
        let mut appender = Appender { log: self, key, project, file, length, tail: Vec::new() };
        appender.read_lines(1)?;
        Ok(appender)
    }

    fn unwritable(&self) -> String {
        format!("cannot write the log {}", self.path.display())
    }
}

impl Appender<'_> {
    /// Where its whole lines end.
    pub fn length(&self) -> u64 {
        self.length - (self.tail.len() - self.end_of_whole_lines()) as u64
    }

    fn end_of_whole_lines(&self) -> usize {
        memrchr(b'\n', &self.tail).map_or(0, |at| at + 1)
    }

    /// Reads back until it has `count` whole lines, or all of the log.
    fn read_lines(&mut self, count: usize) -> Result<()> {
        // The first newline ends a line whose start is not there.
        while memchr_iter(b'\n', &self.tail).count() <= count && self.read_more()? {}
        Ok(())
    }

    /// Reads further back. Returns whether there was more.
    fn read_more(&mut self) -> Result<bool> {
        let step =
            if self.tail.is_empty() { FIRST_READ } else { SECOND_READ.max(self.tail.len() as u64 * 4) };
        let wanted = step.min(self.length);
        if wanted == self.tail.len() as u64 {
            return Ok(false);
        }
        self.tail = vec![0; wanted as usize];
        self.file
            .read_exact_at(&mut self.tail, self.length - wanted)
            .with_context(|| self.log.unwritable())?;
        Ok(true)
    }

    /// The whole lines that have been read.
    fn lines(&self) -> &[u8] {
        let is_whole = self.tail.len() as u64 == self.length;
        let start = if is_whole { 0 } else { memchr(b'\n', &self.tail).map_or(self.tail.len(), |at| at + 1) };
        &self.tail[start..]
    }

    /// Finds the last signed record.
    fn find_last(&mut self) -> Result<Last> {
        loop {
            if let Some(last) = self.lines().rsplit(|byte| *byte == b'\n').find_map(number_and_signature) {
                return Ok(last);
            }
            if !self.read_more()? {
                return Ok(self.log.origin());
            }
        }
    }

    /// Ends a last line that lacks only its newline. A torn one is set aside, and a warning returned.
    fn mend(&mut self) -> Result<Option<String>> {
        let from = self.end_of_whole_lines();
        if from == self.tail.len() {
            return Ok(None);
        }
        if serde_json::from_slice::<Record>(&self.tail[from..]).is_ok() {
            self.write(b"\n")?;
            return Ok(None);
        }
        let torn = self.tail.split_off(from);
        let mut aside = files::open(&self.log.torn(), File::options().append(true))?;
        aside.write_all(&[&torn[..], b"\n"].concat())?;
        self.length -= torn.len() as u64;
        self.file.set_len(self.length)?;
        Ok(Some(format!("a torn line of {} bytes was set aside", torn.len())))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if let Err(error) = self.file.write_all(bytes) {
            // On a full disk, part of the line may have gone in.
            let _ = self.file.set_len(self.length);
            return Err(error).with_context(|| self.log.unwritable());
        }
        self.length += bytes.len() as u64;
        self.tail.extend(bytes);
        Ok(())
    }

    /// Masks, numbers, dates, signs and writes an entry.
    pub fn commit(&mut self, entry: Entry, mask: &Mask) -> Result<()> {
        let warning = self.mend().with_context(|| self.log.unwritable())?;
        let last = self.find_last()?;
        let mut record = mask.apply(entry.into());
        record.v = VERSION;
        record.seq = last.seq + 1;
        record.ts = clock::millis(SystemTime::now());
        record.warnings.extend(warning);
        if record.seq == 1 {
            record.session = self.log.session.clone();
            record.project = self.project.map(|project| text::path::encode(project).into());
            record.key_id = Some(self.key.id());
        }
        let mut line = serde_json::to_vec(&record)?;
        // The signature goes inside the closing brace.
        line.pop();
        let mac = self.key.sign(&[&last.mac, &line]);
        line.extend([MAC_KEY, mac.as_bytes(), b"\"}\n"].concat());
        let old_length = self.length;
        self.write(&line)?;
        if self.log.session.is_some() {
            Summary::keep_up(&self.log, old_length, self.length);
        }
        Ok(())
    }

    /// The latest entry with `clue` that `wanted` picks.
    pub fn find(
        &mut self,
        clue: Clue,
        depth: Depth,
        mut wanted: impl FnMut(&Entry) -> bool,
    ) -> Result<Option<Entry>> {
        let needle = clue.needle();
        self.read_lines(Depth::Recent.records())?;
        loop {
            let lines = self.lines();
            // Only the search from the front uses vector instructions.
            let places: Vec<usize> = memmem::find_iter(lines, needle.as_bytes()).collect();
            let found = places
                .into_iter()
                .rev()
                .filter_map(|at| serde_json::from_slice::<Record>(line_around(lines, at)).ok())
                .map(|record| Dated::from(record).entry)
                .find(&mut wanted);
            let may_go_on = depth == Depth::Far && self.tail.len() < FARTHEST;
            if found.is_some() || !may_go_on || !self.read_more()? {
                return Ok(found);
            }
        }
    }

    /// Flushes the log to disk and notes its last record. An earlier seal that it no longer reaches is kept.
    pub fn seal(&mut self) -> Result<()> {
        self.file.sync_all().with_context(|| format!("cannot sync {}", self.log.path.display()))?;
        if self.log.seal().path.exists() && !self.log.read(Some(self.key), |_| {})?.is_sound() {
            return Ok(());
        }
        let last = self.find_last()?;
        let seal = Seal { seq: last.seq, mac: String::from_utf8_lossy(&last.mac).into() };
        self.log.seal().write(&seal, self.key)
    }
}

fn line_around(lines: &[u8], at: usize) -> &[u8] {
    let start = memrchr(b'\n', &lines[..at]).map_or(0, |end| end + 1);
    let end = memchr(b'\n', &lines[at..]).map_or(lines.len(), |end| at + end);
    &lines[start..end]
}

/// Reads a line's number and signature without parsing the rest.
fn number_and_signature(line: &[u8]) -> Option<Last> {
    const SEQ_KEY: &[u8] = b"\"seq\":";
    let Signed { body, mac } = Signed::of(line)?;
    let rest = &body[memmem::find(body, SEQ_KEY)? + SEQ_KEY.len()..];
    let digits = rest.split(|byte| !byte.is_ascii_digit()).next()?;
    Some(Last { seq: str::from_utf8(digits).ok()?.parse().ok()?, mac: mac.to_vec() })
}
