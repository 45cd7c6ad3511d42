//! The mechanism: runs a command so that its file calls come to a [`Gate`] first.
//!
//! ```text
//! front ── keeper ── supervisor ── command ── its children
//!   │        │          │            under the filter
//!   │        │          answers the calls
//!   │        answers them if the supervisor is killed
//!   the user's process
//! ```

#![allow(unsafe_code)]

mod caller;
mod descriptors;
mod filter;
mod front;
mod keeper;
pub mod landlock;
mod listener;
mod mounts;
pub mod probe;
mod request;
mod resolve;
mod signals;
mod spawn;
mod supervisor;
mod syscalls;
mod writers;

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use anyhow::Context;
use rustix::io::Errno;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

pub use caller::Caller;
pub use descriptors::Descriptors;
use front::Line;
pub use request::{Opening, Request};
pub use resolve::Place;
use signals::Inherited;
pub use spawn::Launch;
pub use writers::{FileId, Progress, Writers};

/// What the filter is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Only calls that change files are trapped, and none fails because of it.
    Watch,
    /// Reads are trapped too, and calls that would get round the gate are refused.
    Confine,
}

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
    /// How long the gate may be left alone before [`Self::wake`] is due.
    fn patience(&self) -> Option<Duration>;
    fn wake(&mut self);
    /// The command's own process has ended.
    fn command_ended(&mut self, left: Left);
    /// The last of the processes that the command left behind has ended.
    fn all_ended(&mut self);
    /// The supervisor was killed. This is the keeper's copy of the gate, as it was before the command.
    fn take_over(&mut self);
}

/// What still runs when a command's own process has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    Nothing,
    Children,
}

/// Why a command never ran.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct NotStarted {
    reason: String,
    /// The status that a shell gives in the same case, if the fault is the program's.
    pub status: Option<u8>,
}

impl From<anyhow::Error> for NotStarted {
    fn from(error: anyhow::Error) -> Self {
        Self { reason: format!("{error:#}"), status: None }
    }
}

/// Runs the command, and exits as it does. If it returns, the command has not run and this process
/// is as it was. It must be called while the process has one thread.
pub fn run(
    launch: &Launch,
    descriptors: Descriptors,
    gate: &mut impl Gate,
) -> Result<Infallible, NotStarted> {
    let (front_end, far_end) = Line::pair().context("cannot reach a supervisor")?;
    if launch.purpose == Purpose::Confine {
        // SAFETY: the process has one thread, so nothing else reads the environment.
        unsafe { std::env::remove_var(crate::journal::store::SECRET_VAR) };
    }
    let front = std::process::id() as i32;
    let signals = Inherited::hold_all();
    let failure = match fork() {
        Ok(Forked::Child) => {
            drop(front_end);
            keeper::keep(launch, descriptors, &signals, front, &far_end, gate)
        }
        Ok(Forked::Parent { child }) => {
            drop(far_end);
            front::stand_in(child, &front_end, descriptors)
        }
        Err(error) => anyhow::Error::new(error).context("cannot start the supervisor").into(),
    };
    signals.restore();
    Err(failure)
}

enum Forked {
    Parent { child: i32 },
    Child,
}

fn fork() -> io::Result<Forked> {
    // SAFETY: no process here starts a thread before its last fork, so the child inherits no lock
    // that another holds.
    match check(unsafe { libc::fork() })? {
        0 => Ok(Forked::Child),
        child => Ok(Forked::Parent { child }),
    }
}

/// Gets out of the command's way, and closes this process's memory, which holds the key, to it.
fn withdraw(descriptors: Descriptors) -> io::Result<()> {
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // A working folder would keep its file system from being unmounted.
    std::env::set_current_dir("/")?;
    descriptors.release()
}

/// Exits at once: the processes here hold copies of one state, which none may tidy.
fn leave(code: i32) -> ! {
    // SAFETY: `_exit` runs nothing in this process.
    unsafe { libc::_exit(code) }
}

/// The result of a call that returns -1 and sets `errno`.
fn check<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn errno(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::IO)
}
