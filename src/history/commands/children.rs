//! Whether a script that has ended has left processes behind, as far as any Unix can tell.
//!
//! There are two signs, since each misses some. A child stays in the script's process group unless it
//! makes itself a daemon. And it inherits the tether, a descriptor that holds the lock on `NAME.tether`,
//! unless its parent closes what it does not know, as Python does.

use std::fs::{File, TryLockError};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rustix::io::{Errno, FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use rustix::process::{Pid, getpgrp, getpid, test_kill_process_group};

use super::run::Run;
use super::{HOOK_DELAY, SILENCE};
use crate::files;
use crate::history::{History, Moment};
use crate::limits::LOCK_WAIT;

/// The tether's descriptor: above those that scripts pick, and below the 256 that macOS allows.
const TETHER: i32 = 231;
/// Children are followed for this long even if their session has ended.
const AFTER_THE_SCRIPT: Duration = Duration::from_secs(10 * 60);

/// What is known of the processes that a script may have left.
#[derive(Clone, Copy, Debug, Default)]
pub struct Children {
    /// The process group, if the script had one to itself.
    pub group: Option<i32>,
    /// Whether one was found alive after the script's end.
    pub were_found: bool,
    /// When the last had ended at the latest, or sdc stopped following them.
    pub gone: Option<Moment>,
}

/// A descriptor that every program started from now on inherits. The caller closes its own copy.
pub fn tether(name: &Path) -> Result<OwnedFd> {
    let path = name.with_extension("tether");
    files::open(&path, File::options().append(true))?;
    let file = File::open(&path)?;
    files::lock(&file, &path, LOCK_WAIT)?;
    let tether = fcntl_dupfd_cloexec(file, TETHER)?;
    fcntl_setfd(&tether, FdFlags::empty())?;
    Ok(tether)
}

/// Whether any process still has the tether.
pub fn is_tether_held(name: &Path) -> bool {
    let Ok(file) = File::open(name.with_extension("tether")) else { return false };
    // A shared lock, so that two who ask at once do not take each other for a child.
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// This process's group, if it was started in a new one, as hosts do with their commands.
pub fn own_group() -> Option<i32> {
    let group = getpgrp();
    // To `kill`, the group 1 means every process.
    if group == getpid() && !group.is_init() { Some(group.as_raw_pid()) } else { None }
}

impl Children {
    fn are_alive(&self, name: &Path) -> bool {
        // A member that may not be signalled, as under `sudo`, is alive too.
        let has_members = |group| test_kill_process_group(group) != Err(Errno::SRCH);
        is_tether_held(name) || self.group.and_then(Pid::from_raw).is_some_and(has_members)
    }
}

impl History<'_> {
    /// Looks for the children of a script that ended at `ended`, and returns what is known of them now.
    pub(super) fn look_for_children(
        &self,
        name: &Path,
        run: &Run,
        ended: Moment,
        known: Children,
    ) -> Children {
        let now = Moment::now();
        let given_up = match self.end_of(&run.author.session).filter(|end| *end > run.started) {
            Some(sessions_end) => sessions_end.max(ended.plus(AFTER_THE_SCRIPT)),
            None => ended.plus(SILENCE),
        };
        if now < given_up && known.are_alive(name) {
            return Children { were_found: true, ..known };
        }
        // The prefix cannot ask after a group that it is in itself, so a child may have outlived it
        // until the hook looked.
        let latest = if known.were_found { given_up } else { ended.plus(HOOK_DELAY) };
        Children { gone: Some(now.min(latest)), ..known }
    }
}
