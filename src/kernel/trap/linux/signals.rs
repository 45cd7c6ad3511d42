//! Holding signals back, reading them as data, and acting on one as the default would.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};

use super::check;

/// A signal, and the process that sent it (0 for the kernel, as from a terminal).
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Sent {
    pub signal: i32,
    pub sender: i32,
}

/// The signal state that sdc was started with, and the command must start with.
pub struct Inherited {
    mask: libc::sigset_t,
    on_child: libc::sighandler_t,
}

impl Inherited {
    /// Blocks every signal, so that each stays pending until it is read.
    pub fn hold_all() -> Self {
        // An ignored SIGCHLD would discard the exit statuses that the supervisor waits for.
        Self { mask: set_mask(libc::SIG_SETMASK, &all()), on_child: set_action(libc::SIGCHLD, libc::SIG_DFL) }
    }

    /// Puts the state back. It allocates nothing.
    pub fn restore(&self) {
        set_action(libc::SIGCHLD, self.on_child);
        // Rust's runtime ignores SIGPIPE, and an ignored signal would stay so across `exec`.
        set_action(libc::SIGPIPE, libc::SIG_DFL);
        set_mask(libc::SIG_SETMASK, &self.mask);
    }
}

/// Blocked signals, as a descriptor to poll.
pub struct Signals(OwnedFd);

impl Signals {
    pub fn all() -> io::Result<Self> {
        Self::of(&all())
    }

    pub fn only(signal: i32) -> io::Result<Self> {
        Self::of(&only(signal))
    }

    fn of(set: &libc::sigset_t) -> io::Result<Self> {
        // SAFETY: `set` is an initialised set.
        let descriptor = check(unsafe { libc::signalfd(-1, set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) })?;
        // SAFETY: the call returned a new descriptor that nothing else owns.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) }))
    }

    /// Takes the next pending signal.
    pub fn take(&self) -> Option<Sent> {
        let mut info = [[0; 4]; size_of::<libc::signalfd_siginfo>() / 4];
        rustix::io::read(&self.0, info.as_flattened_mut()).ok()?;
        // The structure starts with `ssi_signo`, `ssi_errno`, `ssi_code` and `ssi_pid`.
        Some(Sent { signal: i32::from_ne_bytes(info[0]), sender: i32::from_ne_bytes(info[3]) })
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Sends a signal. One that finds its process gone has nothing left to do.
pub fn send(process: i32, signal: i32) {
    // SAFETY: the call passes no memory.
    unsafe { libc::kill(process, signal) };
}

/// Takes the default action of a blocked signal: stops until continued, or dies.
pub fn suffer(signal: i32) {
    set_action(signal, libc::SIG_DFL);
    send(std::process::id() as i32, signal);
    let blocked = set_mask(libc::SIG_UNBLOCK, &only(signal));
    set_mask(libc::SIG_SETMASK, &blocked);
}

fn set_action(signal: i32, action: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: callers pass SIG_DFL or an action that this process had before.
    unsafe { libc::signal(signal, action) }
}

fn set_mask(how: i32, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = none();
    // SAFETY: both sets are initialised.
    unsafe { libc::sigprocmask(how, set, &mut before) };
    before
}

fn none() -> libc::sigset_t {
    // SAFETY: a set is plain bits, and all zeros is the empty one.
    unsafe { MaybeUninit::zeroed().assume_init() }
}

fn all() -> libc::sigset_t {
    let mut set = none();
    // SAFETY: `set` is initialised.
    unsafe { libc::sigfillset(&mut set) };
    set
}

fn only(signal: i32) -> libc::sigset_t {
    let mut set = none();
    // SAFETY: `set` is initialised.
    unsafe { libc::sigaddset(&mut set, signal) };
    set
}
