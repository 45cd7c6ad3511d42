//! Runs the client to its end, and leaves none of its processes behind.

use std::fmt;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::Client;
use crate::text::{self, clip, mask_secrets};

/// The file, in a call's folder, that gets the client's output.
pub const OUTPUT: &str = "out";
const INPUT: &str = "in";
const ERRORS: &str = "err";
/// Names the processes of one call, so that those which left its group can be found.
const MARK_VAR: &str = "SDC_COMPLY_CALL";
const POLL: Duration = Duration::from_millis(20);
/// How long the client gets to end its own commands.
const GRACE: Duration = Duration::from_secs(3);
const ERROR_BYTES: usize = 1 << 20;
const ERROR_LETTERS: usize = 300;

/// Why the client did not end well.
pub enum Failure {
    /// It ended by itself, with what it wrote to standard error.
    Exited(ExitStatus, String),
    Interrupted,
    TimedOut(Duration),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(status, said) if said.is_empty() => write!(f, "ended with {status}"),
            Self::Exited(status, said) => write!(f, "ended with {status} {said}"),
            Self::Interrupted => f.write_str("interrupted"),
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs()),
        }
    }
}

impl Client {
    /// Runs a command with its output in [`OUTPUT`] under `files`, and ends all that it started.
    pub fn finish(&self, command: &mut Command, files: &Path, input: &str) -> Result<Option<Failure>> {
        ensure!(!self.interrupted.load(Ordering::Relaxed), "interrupted");
        std::fs::write(files.join(INPUT), input)?;
        command
            .stdin(File::open(files.join(INPUT))?)
            .stdout(File::create(files.join(OUTPUT))?)
            .stderr(File::create(files.join(ERRORS))?)
            .env(MARK_VAR, files)
            .process_group(0);
        let mut child = command.spawn().with_context(|| {
            format!("cannot run {}; install Claude Code, or name it with --claude", self.program.display())
        })?;
        let failure = self.wait(&mut child, files)?;
        end_group(&mut child)?;
        kill_marked(files);
        Ok(failure)
    }

    fn wait(&self, child: &mut Child, files: &Path) -> Result<Option<Failure>> {
        let started = Instant::now();
        loop {
            if let Some(status) = child.try_wait()? {
                if status.success() {
                    return Ok(None);
                }
                let said = text::read_file(&files.join(ERRORS), ERROR_BYTES).unwrap_or_default();
                return Ok(Some(Failure::Exited(
                    status,
                    clip(&mask_secrets(said.trim()), ERROR_LETTERS).into(),
                )));
            }
            if self.interrupted.load(Ordering::Relaxed) {
                return Ok(Some(Failure::Interrupted));
            }
            if started.elapsed() > self.timeout {
                return Ok(Some(Failure::TimedOut(self.timeout)));
            }
            std::thread::sleep(POLL);
        }
    }
}

/// The client ends its own commands when it is asked to stop. What is left is killed.
fn end_group(child: &mut Child) -> Result<()> {
    let group = Pid::from_child(child);
    let asked = Instant::now();
    // Signalling fails once the group is empty, which is the aim.
    let _ = kill_process_group(group, Signal::TERM);
    while child.try_wait()?.is_none() && asked.elapsed() < GRACE {
        std::thread::sleep(POLL);
    }
    let _ = kill_process_group(group, Signal::KILL);
    child.wait()?;
    Ok(())
}

fn kill_marked(mark: &Path) {
    let needle = [MARK_VAR.as_bytes(), b"=", mark.as_os_str().as_encoded_bytes(), b"\0"].concat();
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = process.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?))
        else {
            continue;
        };
        if std::fs::read(process.path().join("environ"))
            .is_ok_and(|env| memchr::memmem::find(&env, &needle).is_some())
        {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}
