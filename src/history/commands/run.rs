//! What the shell prefix says of a command, in the file `NAME.run`. It holds that file's lock for as
//! long as it lives, so that its death shows.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Closing;
use super::children::{self, Children};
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
    /// The processes that it leaves behind are to be looked for.
    Followed {
        group: Option<i32>,
    },
    Ended(Moment),
    /// Written by whoever first finds the prefix gone.
    Died(Moment),
    /// Written by whoever first finds a child alive after the end, and whoever then finds none.
    ChildrenFound,
    ChildrenGone(Moment),
    /// Its children have cast their one doubt.
    Unfollowed,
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
    /// None if they are not followed.
    pub children: Option<Children>,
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

    /// Says that what a command has left running casts no more doubt. An end in time would not do,
    /// since a file that is saved just afterwards can bear an earlier time.
    pub(in crate::history) fn stop_following(&self, author: &Author) -> Result<()> {
        add_report(&self.command_name(author), &Report::Unfollowed)
    }

    /// Reads a command's run, and records what has become of its prefix and its children if nobody has yet.
    pub(super) fn run(&self, name: &Path) -> Result<Option<Run>> {
        let Some(mut run) = self.run_of_prefix(name)? else { return Ok(None) };
        if let (Some((ended, _)), Some(known @ Children { gone: None, .. })) = (run.ended, run.children) {
            let children = self.look_for_children(name, &run, ended, known);
            match children.gone {
                Some(at) => add_report(name, &Report::ChildrenGone(at))?,
                None if !known.were_found => add_report(name, &Report::ChildrenFound)?,
                None => {}
            }
            run.children = Some(children);
        }
        Ok(Some(run))
    }

    fn run_of_prefix(&self, name: &Path) -> Result<Option<Run>> {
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

    /// Has the processes that the command leaves behind looked for. The command must inherit the descriptor
    /// that this returns, and the caller close it once the command has started.
    pub fn follow_children(&self) -> Result<OwnedFd> {
        report(&self.file, &self.path, &Report::Followed { group: children::own_group() })?;
        children::tether(&self.path)
    }

    /// Notes whether a child is alive as the command ends. It may be gone before anybody else looks.
    pub fn note_children(&self) -> Result<()> {
        if children::is_tether_held(&self.path) {
            report(&self.file, &self.path, &Report::ChildrenFound)?;
        }
        Ok(())
    }

    pub fn ended(self) -> Result<()> {
        report(&self.file, &self.path, &Report::Ended(Moment::now()))
    }
}

/// Adds a line to the file of a prefix that has ended, unless the command has been forgotten.
fn add_report(name: &Path, news: &Report) -> Result<()> {
    let path = name.with_extension("run");
    match File::options().append(true).open(&path) {
        Ok(file) => report(&file, &path, news),
        Err(_) => Ok(()),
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
                    run = Some(Self {
                        author,
                        checkout,
                        started: at,
                        watching,
                        infer_too: false,
                        ended: None,
                        children: None,
                    });
                }
                (Ok(Report::Unfollowed), Some(run)) => run.children = None,
                (Ok(Report::InferToo), Some(run)) => run.infer_too = true,
                (Ok(Report::Ended(at)), Some(run)) => run.ended = Some((at, Closing::Finished)),
                (Ok(Report::Died(at)), Some(run)) => run.ended = Some((at, Closing::Killed)),
                (Ok(Report::Followed { group }), Some(run)) => {
                    run.children = Some(Children { group, ..Children::default() });
                }
                (Ok(Report::ChildrenFound), Some(Self { children: Some(children), .. })) => {
                    children.were_found = true;
                }
                (Ok(Report::ChildrenGone(at)), Some(Self { children: Some(children), .. })) => {
                    children.gone = children.gone.or(Some(at));
                }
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
