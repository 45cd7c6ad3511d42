//! The command's parent. It answers trapped calls until the last process under the filter has ended.

use std::io;
use std::os::fd::AsFd;

use anyhow::Context;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use super::caller::{Caller, Surroundings};
use super::descriptors::Descriptors;
use super::front::{Line, Message};
use super::keeper::Handover;
use super::listener::Listener;
use super::signals::{self, Inherited, Signals};
use super::spawn::Launch;
use super::{Answer, Gate, Left, NotStarted, Purpose, Request, request};

/// How far from the last call that a killed supervisor noted its unanswered one can be. Ids count up,
/// and each waiting thread holds one.
const WAITING_CALLS: u64 = 4096;

pub struct Supervisor<'a, G> {
    gate: &'a mut G,
    purpose: Purpose,
    listener: Listener,
    surroundings: Surroundings,
    children: Signals,
    /// The front's process, until it ends.
    front: Option<i32>,
    line: &'a Line,
    handover: &'a Handover,
    /// The command's process, until it ends.
    command: Option<i32>,
}

impl<'a, G: Gate> Supervisor<'a, G> {
    /// Starts the command.
    pub fn start(
        launch: &Launch,
        signals: &Inherited,
        front: i32,
        line: &'a Line,
        handover: &'a Handover,
        gate: &'a mut G,
    ) -> Result<Self, NotStarted> {
        let (surroundings, children) = prepare().context("cannot start the supervisor")?;
        let (command, listener) = launch.spawn(signals, handover)?;
        line.send(Message::Started { supervisor: std::process::id() as i32, command });
        Ok(Self {
            gate,
            purpose: launch.purpose,
            listener,
            surroundings,
            children,
            front: Some(front),
            line,
            handover,
            command: Some(command),
        })
    }

    /// Serves in the place of a supervisor that was killed.
    pub fn resume(
        purpose: Purpose,
        listener: Listener,
        front: i32,
        line: &'a Line,
        handover: &'a Handover,
        gate: &'a mut G,
    ) -> io::Result<()> {
        let command = handover.command();
        // The front ignores this if it has heard it before.
        line.send(Message::Started { supervisor: std::process::id() as i32, command });
        let mut supervisor = Self {
            gate,
            purpose,
            listener,
            surroundings: Surroundings::find()?,
            children: Signals::only(libc::SIGCHLD)?,
            front: Some(front),
            line,
            handover,
            command: Some(command),
        };
        supervisor.release_unanswered();
        if supervisor.reap(handover.end())? == Left::Nothing {
            return Ok(());
        }
        supervisor.serve()
    }

    /// A call that was taken up waits for ever unless it is answered by its id.
    fn release_unanswered(&self) {
        let answer = match self.purpose {
            Purpose::Watch => Answer::Proceed,
            Purpose::Confine => Answer::Fail(Errno::INTR),
        };
        let last = self.handover.last_call();
        for later in 0..WAITING_CALLS {
            // Nearly all of these ids are nobody's.
            let _ = self.listener.reply(last.wrapping_add(later), answer);
        }
    }

    pub fn serve(mut self) -> io::Result<()> {
        answer_promptly();
        let mut hears_calls = true;
        loop {
            // A source that has hung up is always ready, so the one that never does takes its place.
            let idle = self.children.as_fd();
            let calls = if hears_calls { self.listener.as_fd() } else { idle };
            let front = if self.front.is_some() { self.line.as_fd() } else { idle };
            let mut sources =
                [calls, front, idle].map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            let patience = self.gate.patience().and_then(|time| Timespec::try_from(time).ok());
            let ready = rustix::io::retry_on_intr(|| poll(&mut sources, patience.as_ref()))?;
            let [calls, front, children] = sources.map(|source| source.revents());
            if hears_calls && calls.contains(PollFlags::IN) {
                self.answer()?;
            } else if !calls.is_empty() && !calls.contains(PollFlags::IN) {
                hears_calls = false;
            }
            if self.front.is_some() && !front.is_empty() {
                self.relay()?;
            }
            if !children.is_empty() && self.reap(None)? == Left::Nothing {
                return Ok(());
            }
            if ready == 0 {
                self.gate.wake();
            }
        }
    }

    fn answer(&mut self) -> io::Result<()> {
        let Some(call) = self.listener.receive()? else { return Ok(()) };
        self.handover.note_call(call.id);
        let caller = Caller::new(call.pid, call.data.nr, self.surroundings);
        let answer = match request::decode(&call.data, &caller, self.purpose) {
            Ok(Some(request)) => self.gate.answer(&request, &caller),
            Ok(None) => Answer::Proceed,
            Err(Errno::PERM) => self.gate.answer(&Request::Unreadable, &caller),
            Err(errno) => Answer::Fail(errno),
        };
        // Whatever a watched call meets, it meets it in the kernel.
        let answer = if self.purpose == Purpose::Watch { Answer::Proceed } else { answer };
        self.listener.reply(call.id, answer)
    }

    /// Passes on a signal that the front received.
    fn relay(&mut self) -> io::Result<()> {
        let message = self.line.receive();
        if message.is_none() {
            self.front = None;
        }
        let Some(command) = self.command else { return Ok(()) };
        let Some(Message::Signal(sent)) = message else {
            // Only SIGKILL ends the front before the command.
            signals::send(command, libc::SIGKILL);
            return Ok(());
        };
        // A signal to the whole process group is pending here too, and the command has had its own.
        let to_group = Signals::only(sent.signal)?.take() == Some(sent);
        if !to_group || process::getpgid(Pid::from_raw(command)) != Ok(process::getpgrp()) {
            signals::send(command, sent.signal);
        }
        Ok(())
    }

    /// Collects children that have changed state. `ended` is the command's wait status, if it was
    /// collected before.
    fn reap(&mut self, mut ended: Option<i32>) -> io::Result<Left> {
        self.children.take();
        let left = loop {
            match process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
                Ok(Some((child, _))) if Some(child.as_raw_pid()) != self.command => {}
                Ok(Some((_, status))) if status.stopped() => {
                    self.line.send(Message::Stopped { signal: libc::WSTOPSIG(status.as_raw()) });
                }
                Ok(Some((_, status))) if status.continued() => self.continue_front(),
                Ok(Some((_, status))) => {
                    self.handover.note_end(status.as_raw());
                    ended = Some(status.as_raw());
                }
                Ok(None) => break Left::Children,
                Err(Errno::CHILD) => break Left::Nothing,
                Err(errno) => return Err(errno.into()),
            }
        };
        match ended {
            Some(wait_status) => self.end_command(wait_status, left)?,
            None if left == Left::Nothing => self.gate.all_ended(),
            None => {}
        }
        Ok(left)
    }

    fn end_command(&mut self, wait_status: i32, left: Left) -> io::Result<()> {
        self.command = None;
        self.gate.command_ended(left);
        if left == Left::Children {
            // Background children keep their supervisor whatever becomes of the terminal or group.
            // The keeper has a session already.
            let _ = process::setsid();
            Descriptors::release_piped_stderr()?;
        }
        self.line.send(Message::Ended { wait_status, left });
        // The front may have stopped with the command, which was then killed.
        self.continue_front();
        Ok(())
    }

    fn continue_front(&self) {
        if let Some(front) = self.front {
            signals::send(front, libc::SIGCONT);
        }
    }
}

fn prepare() -> io::Result<(Surroundings, Signals)> {
    // Orphans come here, so the supervisor knows when the last one ends.
    process::set_child_subreaper(Some(process::getpid()))?;
    // A signal to the group has so far missed the command, so the front's copy must be passed on.
    let early = Signals::all()?;
    while early.take().is_some() {}
    Ok((Surroundings::find()?, Signals::only(libc::SIGCHLD)?))
}

/// Asks for the shortest time slice, with which Linux 6.12 and later run this process as soon as it
/// wakes. A signal can interrupt a trapped call only until it is taken up, so sooner is safer.
fn answer_promptly() {
    const SHORTEST_SLICE_NANOSECONDS: u64 = 100_000;
    // SAFETY: the attributes are plain numbers, for which all zeros is valid.
    let mut attributes: libc::sched_attr = unsafe { std::mem::zeroed() };
    let size = size_of::<libc::sched_attr>();
    // SAFETY: the call fills at most `size` bytes of `attributes`.
    let known = unsafe { libc::syscall(libc::SYS_sched_getattr, 0, &mut attributes, size, 0) } == 0;
    if known && attributes.sched_policy == libc::SCHED_OTHER as u32 {
        attributes.sched_runtime = SHORTEST_SLICE_NANOSECONDS;
        // SAFETY: the call reads `attributes`, whose first field the kernel has set to their size.
        unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &attributes, 0) };
    }
}
