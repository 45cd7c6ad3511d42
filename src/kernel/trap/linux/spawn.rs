//! Starts the command under the filter and the wall.

use std::convert::Infallible;
use std::ffi::{CString, OsString};
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;

use anyhow::Context;
use libc::{c_char, c_int, c_void};

use super::filter::Filter;
use super::keeper::Handover;
use super::landlock::Ruleset;
use super::listener::Listener;
use super::signals::Inherited;
use super::{NotStarted, Purpose, check, probe};

/// Room for the child's few calls, beside the copy of the arguments that `execvp` may make.
const STACK: usize = 64 * 1024;

/// A command, and the limits that it starts under.
pub struct Launch<'a> {
    pub command: &'a [OsString],
    pub purpose: Purpose,
    pub wall: Option<Ruleset>,
}

enum Failure {
    Wall(io::Error),
    Filter(io::Error),
    Exec(io::Error),
}

/// What the child reads and writes in the memory that it shares with the supervisor until `exec`.
struct Shared<'a> {
    launch: &'a Launch<'a>,
    filter: &'a Filter,
    signals: &'a Inherited,
    handover: &'a Handover,
    arguments: &'a [*const c_char],
    listener: Option<RawFd>,
    failure: Option<Failure>,
}

impl Launch<'_> {
    /// Returns the command's process id, and the listener for its calls and its descendants'.
    ///
    /// The child shares the descriptor table until `exec`, so the listener that it opens stays
    /// here and never reaches the command. The caller must have one thread, and signals blocked.
    pub fn spawn(&self, signals: &Inherited, handover: &Handover) -> Result<(i32, Listener), NotStarted> {
        let words: Result<Vec<_>, _> =
            self.command.iter().map(|word| CString::new(word.as_bytes())).collect();
        let words = words.context("the command holds a NUL byte")?;
        let program = words.first().context("there is no command to run")?.to_string_lossy();
        let arguments: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
        let mut shared = Shared {
            launch: self,
            filter: &Filter::new(self.purpose),
            signals,
            handover,
            arguments: &arguments,
            listener: None,
            failure: None,
        };
        let mut stack = Vec::<u128>::with_capacity(STACK / size_of::<u128>() + arguments.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
        // SAFETY: CLONE_VFORK suspends this thread until the child execs or exits, so `stack` and
        // `shared` outlive the child's use of them and nothing else touches them meanwhile.
        let cloned = check(unsafe { libc::clone(child, top, flags, (&raw mut shared).cast()) });
        let process = cloned.context("cannot start a process")?;
        if let Some(failure) = shared.failure {
            let _ = rustix::process::wait(rustix::process::WaitOptions::empty());
            return Err(failure.explain(&program));
        }
        let listener = shared.listener.context("the command was killed as it started")?;
        // SAFETY: the child opened this descriptor in the table that was shared, and nothing owns it.
        Ok((process, Listener::new(unsafe { OwnedFd::from_raw_fd(listener) })))
    }
}

impl Failure {
    fn explain(self, program: &str) -> NotStarted {
        match self {
            Self::Wall(cause) => NotStarted { reason: format!("Landlock failed: {cause}"), status: None },
            Self::Filter(cause) => NotStarted { reason: probe::explain(&cause), status: None },
            Self::Exec(cause) => {
                let status = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
                NotStarted { reason: format!("cannot run {program}: {cause}"), status: Some(status) }
            }
        }
    }
}

extern "C" fn child(shared: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its `Shared`, and is suspended for as long as this runs.
    let shared = unsafe { &mut *shared.cast::<Shared>() };
    let Err(failure) = shared.filter_and_exec();
    shared.failure = Some(failure);
    127
}

impl Shared<'_> {
    /// Must not allocate, nor make a trapped call: nobody can answer one yet.
    fn filter_and_exec(&mut self) -> Result<Infallible, Failure> {
        if self.launch.purpose == Purpose::Confine {
            rustix::thread::set_no_new_privs(true).map_err(|errno| Failure::Filter(errno.into()))?;
        }
        if let Some(wall) = &self.launch.wall {
            wall.enforce().map_err(Failure::Wall)?;
        }
        let listener = self.filter.install().map_err(Failure::Filter)?;
        self.listener = Some(listener);
        self.handover.leave_listener(listener).map_err(Failure::Filter)?;
        self.signals.restore();
        // SAFETY: `arguments` holds at least one C string, and ends with a null pointer.
        unsafe { libc::execvp(self.arguments[0], self.arguments.as_ptr()) };
        Err(Failure::Exec(io::Error::last_os_error()))
    }
}
