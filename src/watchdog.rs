//! The hook's deadline. Its thread is started only by work that can be slow, so most calls pay nothing.

use std::sync::{Once, OnceLock};

use crate::limits::HOOK_DEADLINE;

static ON_EXPIRY: OnceLock<fn(&str)> = OnceLock::new();

/// Says what to do, with the cause, when the deadline passes. Without it there is no deadline.
pub fn on_expiry(give_up: fn(&str)) {
    let _ = ON_EXPIRY.set(give_up);
}

/// Starts the clock, if it is not running yet.
pub fn arm() {
    static STARTED: Once = Once::new();
    let Some(give_up) = ON_EXPIRY.get() else { return };
    STARTED.call_once(|| {
        // With no thread to be had, the client's own time-out blocks the call.
        let _ = std::thread::Builder::new().stack_size(256 << 10).spawn(|| {
            std::thread::sleep(HOOK_DEADLINE);
            give_up(&format!("it took more than {HOOK_DEADLINE:?} over this call"));
        });
    });
}
