//! The descriptor on which trapped calls arrive and are answered.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use super::{Answer, check};

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`
const SAME_CPU: libc::c_ulong = 1;

pub struct Listener(OwnedFd);

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        // From 6.6 the caller can hand its CPU straight to the supervisor and back, which is several
        // times faster than waking another. An older kernel refuses, and nothing else changes.
        // SAFETY: this request takes its flags by value.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SAME_CPU) };
        Self(descriptor)
    }

    /// The next call, or `None` if its caller has been interrupted or killed since it was announced.
    pub fn receive(&self) -> io::Result<Option<libc::seccomp_notif>> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: the request fills one `seccomp_notif`, and `call` is one.
        let received = unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) };
        Ok(unless_gone(check(received))?.map(|_| call))
    }

    pub fn reply(&self, id: u64, answer: Answer) -> io::Result<()> {
        let (error, flags) = match answer {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Fail(errno) => (-errno.raw_os_error(), 0),
        };
        let reply = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`, and `reply` is one.
        let sent = unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
        unless_gone(check(sent)).map(drop)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => Ok(None),
        other => other.map(Some),
    }
}
