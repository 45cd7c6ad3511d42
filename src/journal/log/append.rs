//! Appends under a lock. Only the log's end is read, so the cost does not grow with it.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::{Kind, Log, MAC_KEY, Record, Seal, VERSION, split};
use crate::contract::Secret;
use crate::files;
use crate::limits::LOCK_WAIT;
use crate::{clock, text};

const FIRST_READ: u64 = 16 << 10;
/// The records among which a repeated event is looked for.
const RECENT: usize = 24;
/// How far back the start of a call is looked for.
const FARTHEST: u64 = 64 << 20;

/// The log, locked. Its lock also guards the rest of the session's state.
pub struct Appender<'a> {
    log: &'a Log,
    key: &'a Secret,
    file: File,
    length: u64,
    /// The log's last bytes.
    tail: Vec<u8>,
    /// The number and signature of the last record.
    last: (u64, Vec<u8>),
    project: Option<String>,
    /// What the next record must report.
    warning: Option<String>,
}

impl Log {
    /// Opens and locks the log. A session's first record names `project`.
    pub fn lock<'a>(&'a self, key: &'a Secret, project: Option<&Path>) -> Result<Appender<'a>> {
        let failed = || format!("cannot write the log {}", self.path.display());
        let file = files::open(&self.path, File::options().read(true).append(true)).with_context(failed)?;
        files::lock(&file, &self.path, LOCK_WAIT)?;
        let length = file.metadata().with_context(failed)?.len();
        let project = project.filter(|_| length < FIRST_READ).map(|path| text::path::encode(path).into());
        let last = (0, Vec::new());
        let mut appender =
            Appender { log: self, key, file, length, tail: Vec::new(), last, project, warning: None };
        appender.find_end().with_context(failed)?;
        Ok(appender)
    }
}

impl Appender<'_> {
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Reads further back. Returns whether there was more.
    fn read_more(&mut self) -> Result<bool> {
        let wanted = (self.tail.len() as u64 * 4).max(FIRST_READ).min(self.length);
        if wanted == self.tail.len() as u64 {
            return Ok(false);
        }
        self.tail = vec![0; wanted as usize];
        self.file.read_exact_at(&mut self.tail, self.length - wanted)?;
        Ok(true)
    }

    /// The whole lines that have been read.
    fn lines(&self) -> &[u8] {
        let is_whole = self.tail.len() as u64 == self.length;
        let start = if is_whole { 0 } else { memchr(b'\n', &self.tail).map_or(self.tail.len(), |at| at + 1) };
        &self.tail[start..]
    }

    fn find_end(&mut self) -> Result<()> {
        while memchr_iter(b'\n', &self.tail).count() < RECENT && self.read_more()? {}
        let whole = memrchr(b'\n', &self.tail).map_or(0, |at| at + 1);
        if whole < self.tail.len() {
            self.mend(whole)?;
        }
        self.last = loop {
            let signed = self.lines().rsplit(|byte| *byte == b'\n').find_map(|line| {
                let (body, mac) = split(line)?;
                let digits = &body[memmem::find(body, b"\"seq\":")? + 6..];
                let digits = digits.split(|byte| !byte.is_ascii_digit()).next()?;
                Some((str::from_utf8(digits).ok()?.parse().ok()?, mac.to_vec()))
            });
            match signed {
                Some(last) => break last,
                None if self.read_more()? => {}
                None => break (0, self.log.origin()),
            }
        };
        Ok(())
    }

    /// Ends a last line that lacks only its newline, and sets a torn one aside.
    fn mend(&mut self, from: usize) -> Result<()> {
        if serde_json::from_slice::<Record>(&self.tail[from..]).is_ok() {
            return self.write(b"\n");
        }
        let torn = self.tail.split_off(from);
        files::open(&self.log.torn(), File::options().append(true))?
            .write_all(&[&torn[..], b"\n"].concat())?;
        self.length -= torn.len() as u64;
        self.warning = Some(format!("a torn line of {} bytes was set aside", torn.len()));
        Ok(self.file.set_len(self.length)?)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if let Err(error) = self.file.write_all(bytes) {
            // On a full disk, part of the line may have gone in.
            let _ = self.file.set_len(self.length);
            return Err(error).with_context(|| format!("cannot write the log {}", self.log.path.display()));
        }
        self.length += bytes.len() as u64;
        self.tail.extend(bytes);
        Ok(())
    }

    /// Numbers, dates, signs and writes a record.
    pub fn append(&mut self, mut record: Record) -> Result<()> {
        (record.v, record.seq, record.ts) = (VERSION, self.last.0 + 1, clock::millis(SystemTime::now()));
        record.warnings.extend(self.warning.take());
        if record.seq == 1 {
            (record.session, record.project) = (self.log.session.clone(), self.project.clone());
            record.key_id = Some(self.key.id());
        }
        let mut line = serde_json::to_vec(&record)?;
        line.pop();
        let mac = self.key.sign(&[&self.last.1, &line]);
        line.extend([MAC_KEY, mac.as_bytes(), b"\"}\n"].concat());
        self.write(&line)?;
        self.last = (record.seq, mac.into());
        Ok(())
    }

    /// The number that the next record gets.
    pub fn next_seq(&self) -> u64 {
        self.last.0 + 1
    }

    /// The latest of the recent records whose `field` is `value` and that `wanted` picks.
    pub fn recent(&self, field: &str, value: &str, wanted: impl Fn(&Record) -> bool) -> Option<Record> {
        let (lines, needle) = (self.lines(), format!("\"{field}\":{}", serde_json::Value::from(value)));
        memmem::rfind_iter(lines, needle.as_bytes()).find_map(|at| {
            let start = memrchr(b'\n', &lines[..at]).map_or(0, |end| end + 1);
            let end = memchr(b'\n', &lines[at..]).map_or(lines.len(), |end| at + end);
            serde_json::from_slice(&lines[start..end]).ok().filter(&wanted)
        })
    }

    /// The record that judged a call.
    pub fn start_of(&mut self, call: &str) -> Result<Option<Record>> {
        loop {
            let found = self.recent("tool_use_id", call, |record| record.event == Kind::PreToolUse);
            if found.is_some() || self.tail.len() as u64 >= FARTHEST || !self.read_more()? {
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
        self.log
            .seal()
            .write(&Seal { seq: self.last.0, mac: String::from_utf8_lossy(&self.last.1).into() }, self.key)
    }
}
