//! The process that the user started. It stands in for the command: it passes signals on, stops
//! when the command stops, and ends as the command ended.
//!
//! The supervisor cannot play this part. It must stay for the command's background children, and
//! stay their ancestor, since many systems let only an ancestor read a process's memory.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::signals::{self, Sent, Signals};

/// The line between the front and the supervisor. A message is two numbers.
pub struct Line(pub UnixStream);

impl Line {
    /// A peer that is gone shows as the end of the line, at the next `receive`.
    pub fn send(&self, message: [i32; 2]) {
        let _ = (&self.0).write_all(message.map(i32::to_ne_bytes).as_flattened());
    }

    pub fn receive(&self) -> Option<[i32; 2]> {
        let mut message = [[0; 4]; 2];
        (&self.0).read_exact(message.as_flattened_mut()).ok()?;
        Some(message.map(i32::from_ne_bytes))
    }
}

/// Relays until the command ends, and returns its exit code if it did not die of a signal.
///
/// The front sends a signal and its sender. The supervisor sends a wait status, and whether it is
/// about to exit.
pub fn stand_in(supervisor: i32, line: &Line) -> io::Result<i32> {
    let signals = Signals::all()?;
    loop {
        let mut sources = [PollFd::new(&line.0, PollFlags::IN), PollFd::new(&signals, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut sources, None))?;
        while let Some(Sent { signal, sender }) = signals.take() {
            if sender != supervisor {
                line.send([signal, sender]);
            }
        }
        if sources[0].revents().is_empty() {
            continue;
        }
        let Some([status, leaving]) = line.receive() else {
            return Err(io::Error::other("the supervisor was killed, and the command with it"));
        };
        if libc::WIFSTOPPED(status) {
            signals::suffer(libc::WSTOPSIG(status));
            continue;
        }
        if leaving != 0 {
            waitpid(Pid::from_raw(supervisor), WaitOptions::empty())?;
        }
        if libc::WIFEXITED(status) {
            return Ok(libc::WEXITSTATUS(status));
        }
        // The front is not dumpable, so this leaves no second core file.
        signals::suffer(libc::WTERMSIG(status));
        return Ok(128 + libc::WTERMSIG(status));
    }
}
