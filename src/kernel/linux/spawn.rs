//! Starts the command under the filter and the wall.

use std::ffi::{CString, OsString};
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, anyhow};
use libc::{c_char, c_int, c_void};
use rustix::process::{Signal, set_parent_process_death_signal};

use super::filter::Filter;
use super::landlock::Ruleset;
use super::listener::Listener;
use super::signals::Inherited;
use super::{check, probe};

/// Room for the child's few calls, beside the copy of the arguments that `execvp` may make.
const STACK: usize = 64 * 1024;

/// A command, and the limits that it starts under.
pub struct Launch {
    pub command: Vec<OsString>,
    pub filter: Filter,
    pub wall: Option<Ruleset>,
}

/// The command is confined, but there is no such program or it cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {program}")]
pub struct NotRun {
    program: String,
    #[source]
    cause: io::Error,
}

impl NotRun {
    /// The status that a shell gives in the same case.
    pub fn status(&self) -> i32 {
        if self.cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }
}

enum Failure {
    Wall(io::Error),
    Filter(io::Error),
    Exec(io::Error),
}

/// What the child reads and writes in the memory that it shares with the supervisor until `exec`.
struct Shared<'a> {
    launch: &'a Launch,
    signals: &'a Inherited,
    arguments: &'a [*const c_char],
    listener: Option<RawFd>,
    failure: Option<Failure>,
}

impl Launch {
    /// Returns the command's process id, and the listener for its calls and its descendants'.
    ///
    /// The child shares the descriptor table until `exec`, so the listener that it opens stays
    /// here and never reaches the command. The caller must have one thread, and signals blocked.
    pub fn spawn(&self, signals: &Inherited) -> anyhow::Result<(i32, Listener)> {
        let words =
            self.command.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
        let program = words.first().context("there is no command to run")?.to_string_lossy().into_owned();
        let arguments: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
        let mut shared =
            Shared { launch: self, signals, arguments: &arguments, listener: None, failure: None };
        let mut stack = Vec::<u128>::with_capacity(STACK / size_of::<u128>() + arguments.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
        // SAFETY: CLONE_VFORK suspends this thread until the child execs or exits, so `stack` and
        // `shared` outlive the child's use of them and nothing else touches them meanwhile.
        let cloned = check(unsafe { libc::clone(child, top, flags, (&raw mut shared).cast()) });
        let process = cloned.context("cannot start a process")?;
        // SAFETY: the child opened this descriptor in the table that was shared, and nothing owns it.
        let listener =
            shared.listener.map(|listener| Listener::new(unsafe { OwnedFd::from_raw_fd(listener) }));
        match shared.failure {
            Some(Failure::Wall(cause)) => {
                Err(anyhow!(cause).context("cannot confine the command with Landlock"))
            }
            Some(Failure::Filter(cause)) => {
                Err(anyhow!("cannot confine the command: {}", probe::explain(&cause)))
            }
            Some(Failure::Exec(cause)) => Err(NotRun { program, cause }.into()),
            None => Ok((process, listener.context("the command was killed as it started")?)),
        }
    }
}

extern "C" fn child(shared: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its `Shared`, and is suspended for as long as this runs.
    let shared = unsafe { &mut *shared.cast::<Shared>() };
    let Err(failure) = shared.confine_and_exec();
    shared.failure = Some(failure);
    127
}

impl Shared<'_> {
    /// Must not allocate, nor make a trapped call: nobody can answer one yet.
    fn confine_and_exec(&mut self) -> Result<std::convert::Infallible, Failure> {
        let unprivileged = rustix::thread::set_no_new_privs(true);
        unprivileged
            .and_then(|()| set_parent_process_death_signal(Some(Signal::KILL)))
            .map_err(|errno| Failure::Filter(errno.into()))?;
        if let Some(wall) = &self.launch.wall {
            wall.enforce().map_err(Failure::Wall)?;
        }
        self.listener = Some(self.launch.filter.install().map_err(Failure::Filter)?);
        self.signals.restore();
        // SAFETY: `arguments` holds at least one C string, and ends with a null pointer.
        unsafe { libc::execvp(self.arguments[0], self.arguments.as_ptr()) };
        Err(Failure::Exec(io::Error::last_os_error()))
    }
}
