//! The supervisor's parent, which sleeps unless the supervisor is killed.
//!
//! A filter cannot be taken off. Once nobody holds its listener, every trapped call fails with
//! `ENOSYS`, so a command, or a daemon that it left, could never write a file again. The keeper has a
//! session of its own, where a signal to the command's group misses it, and it answers from then on.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

use anyhow::Context;
use rustix::process::{self, Pid, WaitOptions};

use super::front::Line;
use super::listener::Listener;
use super::signals::Inherited;
use super::supervisor::Supervisor;
use super::{Descriptors, Forked, Gate, Launch, NotStarted, Purpose, check, fork, leave, withdraw};

/// No wait status has this value.
const RUNNING: i32 = -1;

/// What the keeper needs to go on, in memory that it shares with the supervisor.
#[repr(C)]
struct Notes {
    command: AtomicI32,
    wait_status: AtomicI32,
    /// The id of the last call that the supervisor took up.
    last_call: AtomicU64,
}

/// What passes from the supervisor to the keeper.
pub struct Handover {
    notes: &'static Notes,
    /// The listener lies unread between these two, which keeps it open.
    sender: UnixDatagram,
    receiver: UnixDatagram,
}

/// Starts the supervisor, which starts the command, and exits when they have ended.
pub fn keep(
    launch: &Launch,
    descriptors: Descriptors,
    signals: &Inherited,
    front: i32,
    line: &Line,
    gate: &mut impl Gate,
) -> ! {
    let (handover, forked) = match prepare().context("cannot start the supervisor") {
        Ok(prepared) => prepared,
        Err(error) => refuse(line, &error.into()),
    };
    let Forked::Parent { child: supervisor } = forked else {
        // Under other names, `pkill sdc` reaches the front alone, which passes the signal on.
        let _ = rustix::thread::set_name(c"contract-guard");
        let supervisor = match Supervisor::start(launch, signals, front, line, &handover, gate) {
            Ok(supervisor) => supervisor,
            Err(failure) => refuse(line, &failure),
        };
        let served = get_out_of_the_way(launch.purpose, descriptors).and_then(|()| supervisor.serve());
        leave(if served.is_ok() { 0 } else { 1 })
    };
    let _ = rustix::thread::set_name(c"spare-guard");
    let _ = process::setsid();
    let _ = get_out_of_the_way(Purpose::Watch, descriptors);
    if !ends_well(supervisor)
        && let Ok(listener) = handover.take_listener()
    {
        gate.take_over();
        let _ = Supervisor::resume(launch.purpose, listener, front, line, &handover, gate);
    }
    leave(0)
}

fn prepare() -> io::Result<(Handover, Forked)> {
    // The supervisor's children come here if it dies.
    process::set_child_subreaper(Some(process::getpid()))?;
    Ok((Handover::new()?, fork()?))
}

fn refuse(line: &Line, failure: &NotStarted) -> ! {
    line.send_failure(failure);
    leave(0)
}

/// Only a process that has refusals to explain keeps standard error.
fn get_out_of_the_way(purpose: Purpose, descriptors: Descriptors) -> io::Result<()> {
    withdraw(descriptors)?;
    match purpose {
        Purpose::Watch => Descriptors::release_stderr(),
        Purpose::Confine => Ok(()),
    }
}

fn ends_well(supervisor: i32) -> bool {
    let ended =
        rustix::io::retry_on_intr(|| process::waitpid(Pid::from_raw(supervisor), WaitOptions::empty()));
    matches!(ended, Ok(Some((_, status))) if status.exit_status() == Some(0))
}

/// The ancillary data of a message that carries one descriptor.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

impl Handover {
    fn new() -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel chooses the address, so nothing is mapped over.
        let page = unsafe { libc::mmap(std::ptr::null_mut(), size_of::<Notes>(), access, sharing, -1, 0) };
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the page is aligned, is never unmapped, and holds zeros, which are valid atomics.
        let notes = unsafe { &*page.cast::<Notes>() };
        notes.wait_status.store(RUNNING, Ordering::SeqCst);
        let (sender, receiver) = UnixDatagram::pair()?;
        receiver.set_nonblocking(true)?;
        Ok(Self { notes, sender, receiver })
    }

    /// Called by the command's own process before `exec`, so it allocates nothing.
    pub fn leave_listener(&self, listener: RawFd) -> io::Result<()> {
        self.notes.command.store(process::getpid().as_raw_pid(), Ordering::SeqCst);
        let mut rights = Rights::of(listener);
        // SAFETY: the message points only at `rights`, which outlives the call.
        check(unsafe { libc::sendmsg(self.sender.as_raw_fd(), &rights.message(), 0) }).map(drop)
    }

    fn take_listener(&self) -> io::Result<Listener> {
        let mut rights = Rights::of(-1);
        let mut message = rights.message();
        // SAFETY: the message points only at `rights`, and gives its true size.
        check(unsafe { libc::recvmsg(self.receiver.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC) })?;
        if rights.descriptor < 0 {
            return Err(io::Error::other("the listener did not arrive"));
        }
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        Ok(Listener::new(unsafe { OwnedFd::from_raw_fd(rights.descriptor) }))
    }

    pub fn command(&self) -> i32 {
        self.notes.command.load(Ordering::SeqCst)
    }

    pub fn note_end(&self, wait_status: i32) {
        self.notes.wait_status.store(wait_status, Ordering::SeqCst);
    }

    /// The command's wait status, if the supervisor lived to collect it.
    pub fn end(&self) -> Option<i32> {
        match self.notes.wait_status.load(Ordering::SeqCst) {
            RUNNING => None,
            wait_status => Some(wait_status),
        }
    }

    pub fn note_call(&self, id: u64) {
        self.notes.last_call.store(id, Ordering::SeqCst);
    }

    pub fn last_call(&self) -> u64 {
        self.notes.last_call.load(Ordering::SeqCst)
    }
}

impl Rights {
    fn of(descriptor: RawFd) -> Self {
        // SAFETY: the header is plain numbers, for which all zeros is valid.
        let mut header: libc::cmsghdr = unsafe { std::mem::zeroed() };
        header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
        header.cmsg_level = libc::SOL_SOCKET;
        header.cmsg_type = libc::SCM_RIGHTS;
        Self { header, descriptor }
    }

    /// An empty datagram with these rights.
    fn message(&mut self) -> libc::msghdr {
        // SAFETY: the header is numbers and pointers, for which all zeros is valid.
        let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
        message.msg_control = std::ptr::from_mut(self).cast();
        message.msg_controllen = size_of::<Self>() as _;
        message
    }
}
