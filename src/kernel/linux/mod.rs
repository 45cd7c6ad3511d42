//! The mechanism: runs a command so that its file calls come to a [`Gate`] first.
//!
//! ```text
//! front ── supervisor ── command ── its children
//!   the user's process     under the filter and the wall
//! ```

#![allow(unsafe_code)]

mod caller;
mod descriptors;
mod filter;
mod front;
pub mod landlock;
mod listener;
pub mod probe;
mod request;
mod resolve;
mod signals;
mod spawn;
mod supervisor;
mod syscalls;

use std::convert::Infallible;
use std::io;
use std::os::unix::net::UnixStream;

use anyhow::Context;
use rustix::io::Errno;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

pub use caller::Caller;
pub use descriptors::Descriptors;
pub use filter::Filter;
use front::Line;
pub use request::Request;
pub use resolve::Place;
use signals::Inherited;
pub use spawn::Launch;
use spawn::NotRun;
use supervisor::Supervisor;

/// What becomes of a trapped call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Answer {
    /// The kernel carries it out.
    Proceed,
    Fail(Errno),
}

/// Decides trapped calls, in the supervisor's process.
pub trait Gate {
    fn answer(&mut self, request: &Request, caller: &Caller) -> Answer;
    /// Answers a call from a process whose memory the supervisor may not read.
    fn unreadable(&mut self) -> Answer;
    /// The command has ended, or with `last`, so has everything that it started.
    fn settle(&mut self, last: bool);
}

/// Runs the command, and exits as it does. It returns only an error, and must be called while the
/// process has one thread.
pub fn run(launch: Launch, descriptors: Descriptors, mut gate: impl Gate) -> anyhow::Result<Infallible> {
    let (front_end, supervisor_end) = UnixStream::pair().context("cannot reach a supervisor")?;
    let front = std::process::id() as i32;
    // SAFETY: the process has one thread, so nothing else reads the environment.
    unsafe { std::env::remove_var(crate::journal::store::SECRET_VAR) };
    let signals = Inherited::hold_all();
    // SAFETY: the process has one thread, so the child inherits no lock that another holds.
    let supervisor = check(unsafe { libc::fork() }).context("cannot start the supervisor")?;
    if supervisor != 0 {
        drop(supervisor_end);
        withdraw(descriptors)?;
        leave(front::stand_in(supervisor, &Line(front_end))?);
    }
    drop(front_end);
    let line = Line(supervisor_end);
    // Under another name, `pkill sdc` reaches the front alone, which passes the signal on.
    let _ = rustix::thread::set_name(c"contract-guard");
    let served = Supervisor::start(&launch, &signals, front, &line, &mut gate).and_then(|supervisor| {
        withdraw(descriptors)?;
        supervisor.serve().context("the supervisor failed")
    });
    if let Err(error) = served {
        crate::cli::complain(format_args!("sdc: {error:#}"));
        line.send([error.downcast_ref().map_or(2, NotRun::status) << 8, 1]);
    }
    leave(0)
}

/// Gets out of the command's way, and closes this process's memory, which holds the key, to it.
fn withdraw(descriptors: Descriptors) -> io::Result<()> {
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    descriptors.release()
}

/// Exits at once: the front and the supervisor hold copies of one state, which neither may tidy.
fn leave(code: i32) -> ! {
    // SAFETY: `_exit` runs nothing in this process.
    unsafe { libc::_exit(code) }
}

/// The result of a call that returns -1 and sets `errno`.
fn check<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn errno(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::IO)
}
