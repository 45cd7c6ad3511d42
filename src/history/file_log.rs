//! One file's history on disk: a log that is only appended to, and is its own lock.
//!
//! Each line holds the steps that have become final, and the [`Tip`]: all that is still open. So
//! whoever changes a history reads only its last line, and a line that a crash cut short loses nothing
//! but itself.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::FileState;
use super::step::{Author, Moment, Source, Step, StepId, bridged};
use crate::files;
use crate::limits::LOCK_WAIT;

/// The state of a file's history after its last line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tip {
    /// The file as it was last seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<FileState>,
    /// When that was. Zero if it never has been.
    pub seen: Moment,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<Claim>,
    /// The last steps, from the first that is not yet in a session's log.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recent: Vec<Recent>,
}

/// A call that has said that it will change the file, and has not finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub author: Author,
    pub at: Moment,
    pub by: Claimant,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claimant {
    /// A tool that writes files. It may yet be refused, or fail.
    FileTool,
    /// A shell line whose text names the file. So may that.
    ShellLine,
    /// A process that the witness has seen begin a change.
    Process { breach: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recent {
    pub step: Step,
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Its author is not settled: a call that is still open may prove some of it to be its own.
    Open(Evidence),
    /// Its author is settled, and no session's log has it yet.
    Decided,
    Logged,
}

/// What is known of a change that nobody has proved to be theirs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// When the file was last seen without the change.
    pub since: Moment,
    /// When it was first seen with it.
    pub found: Moment,
    /// The time that the file system gives for it.
    pub written: Written,
    /// Whether it is what a move of HEAD in that time would have done.
    #[serde(default)]
    pub follows_head: bool,
    /// Whether git ignores the file only by a rule that a restricted agent may have added.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_hidden_stray: bool,
    /// The finished calls that named the file and cannot say what they did to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named_by: Vec<Naming>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Written {
    At(Moment),
    /// A file that is gone has no time, but its folder has.
    NoLaterThan(Moment),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Naming {
    pub author: Author,
    pub breach: Option<String>,
    /// Whether the call succeeded at once, and its text accounts for all of the change.
    pub undisturbed: bool,
}

impl Claim {
    /// Whether a step counts as witnessed because of this claim.
    pub fn has_led_to(&self, step: &Step, evidence: &Evidence) -> bool {
        matches!(self.by, Claimant::Process { .. })
            && step.source == Source::Kernel
            && step.author.as_ref().is_some_and(|author| author.is_same_call(&self.author))
            && self.at < evidence.found
    }
}

impl Evidence {
    pub fn new(since: Moment, found: Moment, written: Written) -> Self {
        Self { since, found, written, follows_head: false, is_hidden_stray: false, named_by: Vec::new() }
    }

    /// Whether something that ran from `start` to `end` can have made the change.
    pub fn fits(&self, start: Moment, end: Moment) -> bool {
        let overlaps = start <= self.found && end >= self.since;
        overlaps
            && match self.credibly_written() {
                Written::At(time) => start <= time.at_the_latest() && time <= end,
                Written::NoLaterThan(time) => start <= time.at_the_latest(),
            }
    }

    pub fn time(&self) -> Moment {
        let (Written::At(time) | Written::NoLaterThan(time)) = self.credibly_written();
        time.min(self.found)
    }

    /// The file system's time, unless the change cannot have been made then. A file keeps its old time
    /// when its folder is moved, and a shared or mounted folder has another machine's clock.
    fn credibly_written(&self) -> Written {
        let (Written::At(time) | Written::NoLaterThan(time)) = self.written;
        let is_credible = self.since <= time.at_the_latest() && time <= self.found;
        if is_credible { self.written } else { Written::NoLaterThan(self.found) }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Line {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Step>,
    tip: Tip,
}

/// A file's history, locked for as long as this lives.
pub struct FileLog {
    file: File,
    path: PathBuf,
    pub tip: Tip,
    /// Whether the log ends in the middle of a line.
    torn: bool,
}

impl FileLog {
    pub fn lock(path: PathBuf) -> Result<Self> {
        loop {
            let file = files::open(&path, File::options().read(true).append(true))
                .with_context(|| format!("cannot open {}", path.display()))?;
            files::lock(&file, &path, LOCK_WAIT)?;
            let found = file.metadata()?;
            // Pruning may have replaced or removed the log while this waited for its lock.
            if found.nlink() > 0 {
                let last = last_tip(&file, found.len());
                let (tip, torn) = last.with_context(|| format!("cannot read {}", path.display()))?;
                return Ok(Self { file, path, tip, torn });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A number that no step of this file has.
    pub fn next_id(&mut self) -> StepId {
        // Microseconds fit the numbers of every JSON reader.
        const MICROSECOND: u64 = 1000;
        self.tip.seen = Moment::now().max(Moment(self.tip.seen.0 + MICROSECOND));
        let after_recent = self.tip.recent.iter().map(|recent| recent.step.id.0 + 1).max();
        self.tip.seen = self.tip.seen.max(Moment(after_recent.unwrap_or(0).saturating_mul(MICROSECOND)));
        StepId(self.tip.seen.0 / MICROSECOND)
    }

    /// Whether some step has yet to reach a session's log.
    pub fn has_news(&self) -> bool {
        self.tip.recent.iter().any(|recent| recent.progress != Progress::Logged)
    }

    pub fn save(&mut self) -> Result<()> {
        let finished =
            self.tip.recent.iter().take_while(|recent| recent.progress == Progress::Logged).count();
        let steps = self.tip.recent.drain(..finished).map(|recent| recent.step).collect();
        let mut bytes = if self.torn { vec![b'\n'] } else { Vec::with_capacity(512) };
        serde_json::to_writer(&mut bytes, &Line { steps, tip: self.tip.clone() })?;
        bytes.push(b'\n');
        self.file.write_all(&bytes).with_context(|| format!("cannot write {}", self.path.display()))?;
        self.torn = false;
        Ok(())
    }
}

/// The tip in the last whole line, and whether anything follows the last line end.
fn last_tip(file: &File, length: u64) -> Result<(Tip, bool)> {
    let mut wanted = 2048;
    loop {
        let start = length.saturating_sub(wanted);
        let mut end = vec![0; usize::try_from(length - start)?];
        file.read_exact_at(&mut end, start)?;
        let torn = end.last().is_some_and(|byte| *byte != b'\n');
        // The first piece may be the end of a line, which does not parse.
        let mut lines = end.rsplit(|byte| *byte == b'\n').filter(|line| !line.is_empty());
        match lines.find_map(|line| serde_json::from_slice::<Line>(line).ok()) {
            Some(line) => return Ok((line.tip, torn)),
            None if start == 0 => return Ok((Tip::default(), torn)),
            None => wanted *= 8,
        }
    }
}

/// All that a log holds.
#[derive(Default)]
pub struct Contents {
    /// The steps that are final.
    pub steps: Vec<Step>,
    pub tip: Tip,
}

impl Contents {
    /// Reads a log. That needs no lock, since a line that is being written does not parse.
    pub fn read(path: &Path) -> Result<Self> {
        let mut contents = Self::default();
        for line in files::read(path)?.unwrap_or_default().split(|byte| *byte == b'\n') {
            if let Ok(line) = serde_json::from_slice::<Line>(line) {
                contents.steps.extend(line.steps);
                contents.tip = line.tip;
            }
        }
        Ok(contents)
    }

    /// Every step in order, each starting from the one before it.
    pub fn chain(self) -> Vec<Step> {
        let recent = self.tip.recent.into_iter().map(|recent| recent.step);
        bridged(self.steps.into_iter().chain(recent).collect())
    }

    /// The shortest log that holds the same.
    pub fn encode(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        serde_json::to_writer(&mut bytes, &Line { steps: self.steps, tip: self.tip.clone() })?;
        bytes.push(b'\n');
        // A short last line keeps the next change cheap.
        serde_json::to_writer(&mut bytes, &Line { steps: Vec::new(), tip: self.tip })?;
        bytes.push(b'\n');
        Ok(bytes)
    }
}
