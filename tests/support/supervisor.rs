//! Linux allows a process one seccomp supervisor. When an agent runs these tests under sdc's witness,
//! that one is taken, and those that need their own cannot run.

use std::io::Write;
use std::sync::OnceLock;

use super::Sandbox;

/// Ends the test, and says so, if it cannot have a supervisor of its own.
macro_rules! needs_a_supervisor {
    () => {
        if $crate::support::supervisor::skips_this_test() {
            return;
        }
    };
}
pub(crate) use needs_a_supervisor;

pub fn skips_this_test() -> bool {
    static IS_TAKEN: OnceLock<bool> = OnceLock::new();
    if !*IS_TAKEN.get_or_init(is_taken) {
        return false;
    }
    let test = std::thread::current();
    let notice =
        format!("SKIPPED {}: a seccomp supervisor is already there\n", test.name().unwrap_or_default());
    // The test harness would hide what `eprintln!` says in a test that passes.
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
    true
}

/// The kernel must agree that there is a filter, so that no fault of sdc's can skip a test.
fn is_taken() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if !status.lines().any(|line| line == "Seccomp:\t2") {
        return false;
    }
    let sandbox = Sandbox::new();
    sandbox.sdc(&["encode", "--task", "t", "--output", "../c.json"]).ok();
    sandbox
        .sdc(&["run", "--contract", "../c.json", "--", "true"])
        .stderr
        .contains("already has a seccomp supervisor")
}
