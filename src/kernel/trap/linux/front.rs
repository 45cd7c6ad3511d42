//! The process that the user started. It stands in for the command: it passes signals on, stops
//! when the command stops, and ends as the command ended.
//!
//! The supervisor cannot play this part. It must stay for the command's background children, and
//! stay their ancestor, since many systems let only an ancestor read a process's memory.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::signals::{self, Sent, Signals};
use super::{Descriptors, Left, NotStarted, leave, withdraw};

/// The exit status when sdc itself has failed.
const FAILED: i32 = 2;

/// What the front and the supervisor tell each other.
#[derive(Clone, Copy)]
pub enum Message {
    Started {
        supervisor: i32,
        command: i32,
    },
    /// The reason follows, as text, up to the end of the line.
    NotStarted {
        status: Option<u8>,
    },
    Stopped {
        signal: i32,
    },
    Ended {
        wait_status: i32,
        left: Left,
    },
    /// The front has received a signal.
    Signal(Sent),
}

impl Message {
    fn encode(self) -> [i32; 3] {
        match self {
            Self::Started { supervisor, command } => [0, supervisor, command],
            Self::NotStarted { status } => [1, status.map_or(-1, i32::from), 0],
            Self::Stopped { signal } => [2, signal, 0],
            Self::Ended { wait_status, left: Left::Nothing } => [3, wait_status, 0],
            Self::Ended { wait_status, left: Left::Children } => [4, wait_status, 0],
            Self::Signal(Sent { signal, sender }) => [5, signal, sender],
        }
    }

    fn decode(numbers: [i32; 3]) -> Option<Self> {
        Some(match numbers {
            [0, supervisor, command] => Self::Started { supervisor, command },
            [1, status, _] => Self::NotStarted { status: status.try_into().ok() },
            [2, signal, _] => Self::Stopped { signal },
            [3, wait_status, _] => Self::Ended { wait_status, left: Left::Nothing },
            [4, wait_status, _] => Self::Ended { wait_status, left: Left::Children },
            [5, signal, sender] => Self::Signal(Sent { signal, sender }),
            _ => return None,
        })
    }
}

/// One end of the line between the front and the supervisor.
pub struct Line(UnixStream);

impl Line {
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = UnixStream::pair()?;
        Ok((Self(one), Self(other)))
    }

    /// A peer that is gone shows as the end of the line, at the next `receive`.
    pub fn send(&self, message: Message) {
        let _ = (&self.0).write_all(message.encode().map(i32::to_ne_bytes).as_flattened());
    }

    pub fn send_failure(&self, failure: &NotStarted) {
        self.send(Message::NotStarted { status: failure.status });
        let _ = (&self.0).write_all(failure.reason.as_bytes());
    }

    pub fn receive(&self) -> Option<Message> {
        let mut numbers = [[0; 4]; 3];
        (&self.0).read_exact(numbers.as_flattened_mut()).ok()?;
        Message::decode(numbers.map(i32::from_ne_bytes))
    }
}

impl AsFd for Line {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Stands in for the command until it ends, and then exits. It returns only if the command never ran.
pub fn stand_in(keeper: i32, line: &Line, descriptors: Descriptors) -> NotStarted {
    let front = match line.receive() {
        Some(Message::Started { supervisor, command }) => Front { keeper, supervisor, command, line },
        Some(Message::NotStarted { status }) => {
            let reason = io::read_to_string(&line.0).unwrap_or_default();
            wait_for(keeper);
            return NotStarted { reason, status };
        }
        // The command may have begun, so it must not be run again.
        _ => give_up(&io::Error::other("the supervisor was killed as the command started")),
    };
    match withdraw(descriptors).and_then(|()| front.relay()) {
        Ok(code) => leave(code),
        Err(error) => {
            signals::send(front.command, libc::SIGKILL);
            give_up(&error)
        }
    }
}

struct Front<'a> {
    keeper: i32,
    supervisor: i32,
    command: i32,
    line: &'a Line,
}

impl Front<'_> {
    /// Relays until the command ends, and returns its exit code if it did not die of a signal.
    fn relay(&self) -> io::Result<i32> {
        let signals = Signals::all()?;
        loop {
            let mut sources = [PollFd::new(self.line, PollFlags::IN), PollFd::new(&signals, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut sources, None))?;
            while let Some(sent) = signals.take() {
                if sent.sender != self.supervisor && sent.sender != self.keeper {
                    self.line.send(Message::Signal(sent));
                }
            }
            if sources[0].revents().is_empty() {
                continue;
            }
            match self.line.receive() {
                Some(Message::Stopped { signal }) => signals::suffer(signal),
                Some(Message::Ended { wait_status, left }) => return Ok(self.end(wait_status, left)),
                Some(_) => {}
                None => return Err(io::Error::other("the supervisor was killed, and the command with it")),
            }
        }
    }

    fn end(&self, wait_status: i32, left: Left) -> i32 {
        if left == Left::Nothing {
            wait_for(self.keeper);
        }
        if libc::WIFEXITED(wait_status) {
            return libc::WEXITSTATUS(wait_status);
        }
        // The front is not dumpable, so this leaves no second core file.
        signals::suffer(libc::WTERMSIG(wait_status));
        128 + libc::WTERMSIG(wait_status)
    }
}

/// Leaves no zombie, which nobody would collect in a container that has no init.
fn wait_for(keeper: i32) {
    let _ = waitpid(Pid::from_raw(keeper), WaitOptions::empty());
}

fn give_up(error: &io::Error) -> ! {
    crate::text::complain(format_args!("sdc: {error}"));
    leave(FAILED)
}
