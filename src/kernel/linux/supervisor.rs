//! The command's parent. It answers trapped calls until the last confined process has ended.

use std::io;
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use super::caller::{Caller, Numbering};
use super::descriptors::Descriptors;
use super::front::Line;
use super::listener::Listener;
use super::signals::{self, Inherited, Sent, Signals};
use super::spawn::Launch;
use super::{Answer, Gate, request};

pub struct Supervisor<'a, G> {
    gate: &'a mut G,
    listener: Listener,
    numbering: Numbering,
    children: Signals,
    front: i32,
    line: &'a Line,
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
        gate: &'a mut G,
    ) -> anyhow::Result<Self> {
        // Orphans come here, so the supervisor knows when the last one ends.
        process::set_child_subreaper(Some(process::getpid()))?;
        let (numbering, children) = (Numbering::find()?, Signals::only(libc::SIGCHLD)?);
        // A signal to the group has so far missed the command, so the front's copy must be passed on.
        let early = Signals::all()?;
        while early.take().is_some() {}
        let (command, listener) = launch.spawn(signals)?;
        Ok(Self { gate, listener, numbering, children, front, line, command: Some(command) })
    }

    pub fn serve(mut self) -> io::Result<()> {
        let (mut hears_front, mut hears_calls) = (true, true);
        loop {
            // A source that has hung up is always ready, so the one that never does takes its place.
            let idle = self.children.as_fd();
            let calls = if hears_calls { self.listener.as_fd() } else { idle };
            let front = if hears_front { self.line.0.as_fd() } else { idle };
            let mut sources =
                [calls, front, idle].map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            rustix::io::retry_on_intr(|| poll(&mut sources, None))?;
            let [calls, front, children] = sources.map(|source| source.revents());
            if hears_calls && calls.contains(PollFlags::IN) {
                self.answer()?;
            } else if hears_calls && !calls.is_empty() {
                hears_calls = false;
            }
            if hears_front && !front.is_empty() {
                hears_front = self.relay()?;
            }
            if !children.is_empty() && self.reap()? {
                return Ok(());
            }
        }
    }

    fn answer(&mut self) -> io::Result<()> {
        let Some(call) = self.listener.receive()? else { return Ok(()) };
        let caller = Caller::new(call.pid, self.numbering);
        let answer = match request::decode(&call.data, &caller) {
            Ok(Some(request)) => self.gate.answer(&request, &caller),
            Ok(None) => Answer::Proceed,
            Err(Errno::PERM) => self.gate.unreadable(),
            Err(errno) => Answer::Fail(errno),
        };
        self.listener.reply(call.id, answer)
    }

    /// Passes on a signal that the front received. Returns whether the front is still there.
    fn relay(&self) -> io::Result<bool> {
        let message = self.line.receive();
        let Some(command) = self.command else { return Ok(message.is_some()) };
        let Some([signal, sender]) = message else {
            // Only SIGKILL ends the front before the command.
            signals::send(command, libc::SIGKILL);
            return Ok(false);
        };
        // A signal to the whole process group is pending here too, and the command has had its own.
        let to_group = Signals::only(signal)?.take() == Some(Sent { signal, sender });
        if !to_group || process::getpgid(Pid::from_raw(command)) != Ok(process::getpgrp()) {
            signals::send(command, signal);
        }
        Ok(true)
    }

    /// Collects children that have changed state. Returns whether none is left.
    fn reap(&mut self) -> io::Result<bool> {
        self.children.take();
        let mut ended = None;
        let last = loop {
            match process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
                Ok(Some((child, _))) if Some(child.as_raw_pid()) != self.command => {}
                Ok(Some((_, status))) if status.stopped() => self.line.send([status.as_raw(), 0]),
                Ok(Some((_, status))) if status.continued() => signals::send(self.front, libc::SIGCONT),
                Ok(Some((_, status))) => ended = Some(status.as_raw()),
                Ok(None) => break false,
                Err(Errno::CHILD) => break true,
                Err(errno) => return Err(errno.into()),
            }
        };
        if last || ended.is_some() {
            self.gate.settle(last);
        }
        if let Some(status) = ended {
            self.command = None;
            if !last {
                // Background children keep their supervisor whatever becomes of the terminal or group.
                process::setsid()?;
                Descriptors::release_piped_stderr()?;
            }
            self.line.send([status, last.into()]);
            // The front may have stopped with the command, which was then killed.
            if process::getppid().is_some_and(|parent| parent.as_raw_pid() == self.front) {
                signals::send(self.front, libc::SIGCONT);
            }
        }
        Ok(last)
    }
}
