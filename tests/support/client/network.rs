//! Cuts a test off from the network.

use std::thread;

/// Runs `work` on a thread whose network holds only loopback, as does that of every thread and
/// process that it starts. Where the system does not allow that, `work` runs on the usual network.
pub fn offline<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    // A thread cannot go back, so one is spent on finding out.
    let allowed = thread::spawn(leave_network).join().unwrap();
    let ended = thread::scope(|scope| {
        let worker = scope.spawn(|| {
            assert!(!allowed || leave_network(), "could not make a second network namespace");
            work()
        });
        worker.join()
    });
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(target_os = "linux")]
#[allow(deprecated, reason = "`unshare` is unsound only for the file table, which stays shared here")]
fn leave_network() -> bool {
    let raise_loopback = || std::process::Command::new("ip").args(["link", "set", "lo", "up"]).output();
    rustix::thread::unshare(rustix::thread::UnshareFlags::NEWNET).is_ok()
        && raise_loopback().is_ok_and(|output| output.status.success())
}

#[cfg(not(target_os = "linux"))]
fn leave_network() -> bool {
    false
}
