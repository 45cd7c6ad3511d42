//! Landlock rules, which the kernel applies to whole folders with no help from the supervisor.

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};

use super::check;

pub const WRITE_FILE: u64 = 1 << 1;
const REMOVE: u64 = 1 << 4 | 1 << 5;
/// Granted nowhere: through a device node of its own, root could reach the whole disk.
const MAKE_DEVICE: u64 = 1 << 6 | 1 << 11;
const MAKE: u64 = 1 << 7 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12;
const REFER: u64 = 1 << 13;
const TRUNCATE: u64 = 1 << 14;

/// Changing the content of files that exist.
pub const REWRITE: u64 = WRITE_FILE | TRUNCATE;
/// Everything that is ever granted.
pub const ALL: u64 = REWRITE | REMOVE | MAKE | REFER;

const ASK_VERSION: u32 = 1;
const PATH_BENEATH: u32 = 1;

#[repr(C, packed)]
struct PathBeneath {
    allowed: u64,
    parent: RawFd,
}

/// The kernel's Landlock version, or why there is none to use.
pub fn version() -> Result<u32, String> {
    // SAFETY: asking for the version passes no memory.
    match check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) }) {
        Ok(1) => Err("before Linux 5.19 Landlock refuses every move between folders".into()),
        Ok(version) => Ok(version as u32),
        Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => {
            Err("Landlock is not in the kernel's `lsm=` list".into())
        }
        Err(error) => Err(format!("the kernel offers no Landlock: {error}")),
    }
}

pub struct Ruleset {
    descriptor: OwnedFd,
    handled: u64,
}

impl Ruleset {
    /// Rules under which nothing may be written until it is granted.
    pub fn new(version: u32) -> io::Result<Self> {
        let unhandled = if version >= 3 { 0 } else { TRUNCATE };
        let handled = (ALL | MAKE_DEVICE) & !unhandled;
        // SAFETY: the attribute's first field is one `u64`, and the size says that it stops there.
        let created =
            check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, &handled, 8_usize, 0_u32) })?;
        // SAFETY: the call returned a new descriptor that nothing else owns.
        Ok(Self { descriptor: unsafe { OwnedFd::from_raw_fd(created as RawFd) }, handled })
    }

    /// Grants `rights` on an open file, or on all that lies beneath an open folder.
    pub fn grant(&self, place: impl AsFd, rights: u64) -> io::Result<()> {
        let rule = PathBeneath { allowed: rights & self.handled, parent: place.as_fd().as_raw_fd() };
        let ruleset = self.descriptor.as_raw_fd();
        // SAFETY: `rule` is laid out as `landlock_path_beneath_attr`, and is only read during the call.
        check(unsafe { libc::syscall(libc::SYS_landlock_add_rule, ruleset, PATH_BENEATH, &rule, 0_u32) })
            .map(drop)
    }

    /// Puts the calling thread under the rules for good. It allocates nothing.
    pub fn enforce(&self) -> io::Result<()> {
        // SAFETY: the call passes no memory.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.descriptor.as_raw_fd(), 0_u32) })
            .map(drop)
    }
}
