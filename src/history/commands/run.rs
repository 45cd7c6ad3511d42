//! What the shell prefix says of a command, in the file `NAME.run`. It holds that file's lock for as
//! long as it lives, so that its death shows.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Closing;
use crate::files;
use crate::history::store::absolute;
use crate::history::{Author, History, Moment};
use crate::ids::RepoPath;
use crate::limits::LOCK_WAIT;

/// How long after its last [`Running::beat`] a prefix that died may still have been alive.
const AFTER_LAST_BEAT: Duration = Duration::from_millis(1200);

/// Whether the witness sees what a command changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Watching {
    Witnessed,
    Unwatched,
}

/// A line of the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Report {
    Started {
        author: Author,
        checkout: RepoPath,
        at: Moment,
        watching: Watching,
    },
    InferToo,
    Ended(Moment),
    /// Written by whoever first finds the prefix gone.
    Died(Moment),
}

/// All its lines together.
#[derive(Clone, Debug)]
pub struct Run {
    pub author: Author,
    pub checkout: RepoPath,
    pub started: Moment,
    watching: Watching,
    infer_too: bool,
    pub ended: Option<(Moment, Closing)>,
}

/// A command under the shell prefix. If this is dropped before [`Self::ended`], the command was killed.
pub struct Running {
    file: File,
    path: PathBuf,
}

impl History<'_> {
    /// Says, from the shell prefix, that a command starts now.
    pub fn command_started(&self, author: &Author, watching: Watching) -> Result<Running> {
        let path = self.command_name(author).with_extension("run");
        let file = files::open_locked(&path, LOCK_WAIT)?;
        let checkout = absolute(self.workspace.checkout());
        let started = Report::Started { author: author.clone(), checkout, at: Moment::now(), watching };
        report(&file, &path, &started)?;
        Ok(Running { file, path })
    }

    /// When the supervisor of a command ended. None while it lives.
    pub(in crate::history) fn end_of_supervisor(&self, author: &Author) -> Result<Option<Moment>> {
        Ok(match self.run(&self.command_name(author))? {
            Some(run) => run.ended.map(|(at, _)| at),
            None => Some(Moment::default()),
        })
    }

    /// Reads a command's run, and records the death of its prefix if nobody has yet.
    pub(super) fn run(&self, name: &Path) -> Result<Option<Run>> {
        let path = name.with_extension("run");
        let Some(run) = Run::read(&path)? else { return Ok(None) };
        if run.ended.is_some() {
            return Ok(Some(run));
        }
        let Ok(file) = File::options().append(true).open(&path) else { return Ok(Some(run)) };
        if file.try_lock().is_err() {
            return Ok(Some(run));
        }
        // The prefix is gone. It may have ended properly since the file was read.
        let Some(mut run) = Run::read(&path)? else { return Ok(None) };
        if run.ended.is_none() {
            let last_beat = Moment::from(file.metadata()?.modified()?);
            let died = last_beat.plus(AFTER_LAST_BEAT).min(Moment::now());
            if run.watching == Watching::Witnessed {
                self.not_seen(&run.author, "the witness was killed while the command ran")?;
            }
            report(&file, &path, &Report::Died(died))?;
            run.ended = Some((died, Closing::Killed));
        }
        Ok(Some(run))
    }
}

impl Running {
    /// Shows that the command still runs. Called every second or so, this dates a kill.
    pub fn beat(&self) {
        // Without it the command only seems to have died earlier.
        let _ = self.file.set_modified(SystemTime::now());
    }

    /// Says that the command can change files out of the witness's sight, as through a daemon.
    #[cfg(target_os = "linux")]
    pub fn infer_too(&mut self) -> Result<()> {
        report(&self.file, &self.path, &Report::InferToo)
    }

    pub fn ended(self) -> Result<()> {
        report(&self.file, &self.path, &Report::Ended(Moment::now()))
    }
}

fn report(mut file: &File, path: &Path, report: &Report) -> Result<()> {
    let mut line = serde_json::to_vec(report)?;
    line.push(b'\n');
    file.write_all(&line).with_context(|| format!("cannot write {}", path.display()))
}

impl Run {
    fn read(path: &Path) -> Result<Option<Self>> {
        let mut run = None;
        for line in files::read(path)?.unwrap_or_default().split(|byte| *byte == b'\n') {
            match (serde_json::from_slice(line), &mut run) {
                (Ok(Report::Started { author, checkout, at, watching }), _) => {
                    run =
                        Some(Self { author, checkout, started: at, watching, infer_too: false, ended: None });
                }
                (Ok(Report::InferToo), Some(run)) => run.infer_too = true,
                (Ok(Report::Ended(at)), Some(run)) => run.ended = Some((at, Closing::Finished)),
                (Ok(Report::Died(at)), Some(run)) => run.ended = Some((at, Closing::Killed)),
                _ => {}
            }
        }
        Ok(run)
    }

    /// Whether the witness sees all that it changes.
    pub fn is_witnessed(&self) -> bool {
        self.watching == Watching::Witnessed && !self.infer_too
    }

    /// Whether some of its changes have to be inferred. `is_unknown` says that its text does not show them.
    pub fn is_inferred(&self, is_unknown: bool) -> bool {
        self.infer_too || (is_unknown && self.watching == Watching::Unwatched)
    }
}
