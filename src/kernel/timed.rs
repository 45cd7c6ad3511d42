//! Runs a command with nothing watching it, on any Unix, so as to say when it really ran.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

use super::{BEAT, Job};
use crate::engine::starter::CALL_VAR;
use crate::history::Running;

/// The signals that would end this process, and are meant for the command.
const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// Runs the command, and ends as it ended. `None` if it was not started.
pub fn run(job: &Job) -> Option<ExitCode> {
    let (program, arguments) = job.command.split_first()?;
    let running = job.assignment.start_unwatched()?;
    let mut command = Command::new(program);
    command.args(arguments);
    if let Some(call) = &job.assignment.author.call
        && job.assignment.is_script()
    {
        command.env(CALL_VAR, call.as_str());
    }
    // If this fails, the command runs all the same, and its children are known only by their group.
    let tether = if job.assignment.can_leave_strays() { running.follow_children().ok() } else { None };
    // The handlers come first, or an early signal would end this process and leave the command running.
    // A signal that is ignored gets none, so that the command inherits that.
    let signals = Signals::new(PASSED_ON.into_iter().filter(|signal| !is_ignored(*signal))).ok();
    let child = command.spawn();
    drop(tether);
    let waited = child.map(|child| wait(child, signals, &running));
    // If this fails, the hook still finds a child that lives on.
    let _ = running.note_children();
    // If this fails, the command counts as killed after its last beat.
    let _ = running.ended();
    // It has run, even if its status was lost, as it is to a process that ignores SIGCHLD.
    let Ok(status) = waited.ok()? else { return Some(ExitCode::FAILURE) };
    let Some(signal) = status.signal() else { return Some(ExitCode::from(status.code().unwrap_or(1) as u8)) };
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    Some(ExitCode::from(128 + signal as u8))
}

#[expect(unsafe_code, reason = "no safe call reads a signal's action")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: an action is plain data, for which all zeros is valid.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: with no new action, the call only writes the present one to `action`.
    unsafe { libc::sigaction(signal, std::ptr::null(), &mut action) };
    action.sa_sigaction == libc::SIG_IGN
}

/// If a thread or a handler cannot be had, the command is still waited for.
fn wait(mut child: Child, signals: Option<Signals>, running: &Running) -> io::Result<ExitStatus> {
    let command = Pid::from_child(&child);
    if let Some(mut signals) = signals {
        let _ = thread::Builder::new().spawn(move || {
            for signal in signals.forever().filter_map(Signal::from_named_raw) {
                // A signal that finds the command gone has nothing left to do.
                let _ = kill_process(command, signal);
            }
        });
    }
    let (alive, over) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            while over.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                running.beat();
            }
        });
        let status = child.wait();
        drop(alive);
        status
    })
}
