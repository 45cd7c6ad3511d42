//! Finds out whether the kernel can watch or confine a command, and says why not.

use std::os::fd::{FromRawFd, OwnedFd};
use std::{fs, io};

use super::Purpose;
use super::caller::{Caller, Surroundings};
use super::filter::Filter;

/// The first kernel whose supervisor can let a trapped call go on.
const OLDEST: (u32, u32) = (5, 5);

/// Installs the real filter on a thread that then ends.
pub fn seccomp() -> Result<(), String> {
    prerequisites()?;
    let filter = Filter::new(Purpose::Watch);
    let install = || {
        // SAFETY: the filter returns a new descriptor that nothing else owns.
        filter.install().map(|listener| drop(unsafe { OwnedFd::from_raw_fd(listener) }))
    };
    let installed = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, install)?;
        thread.join().unwrap_or(Err(io::ErrorKind::Other.into()))
    });
    installed.map_err(|error| explain(&error))
}

/// Checks what the supervisor needs beside the filter, so that no command starts and then fails
/// in its every open.
pub fn prerequisites() -> Result<(), String> {
    let surroundings =
        Surroundings::find().map_err(|error| format!("/proc does not show this process: {error}"))?;
    let setting = |name: &str| fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap_or_default();
    let release = setting("osrelease");
    if version(&release).is_some_and(|version| version < OLDEST) {
        return Err(format!("Linux {} is older than {}.{}", release.trim(), OLDEST.0, OLDEST.1));
    }
    let scope = setting("yama/ptrace_scope");
    let scope = scope.trim();
    if scope == "3" || (scope == "2" && !rustix::process::geteuid().is_root()) {
        return Err(format!(
            "kernel.yama.ptrace_scope is {scope}, so no process may read its children's paths"
        ));
    }
    match Caller::new(std::process::id(), 0, surroundings).path(c"".as_ptr() as u64) {
        Ok(_) => Ok(()),
        Err(errno) => Err(format!("process_vm_readv is refused here, perhaps by a container: {errno}")),
    }
}

/// Why the filter could not be installed.
pub fn explain(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EBUSY) => "this process already has a seccomp supervisor, and Linux allows only one \
                              (it runs under sdc already, or in a container that traps calls)"
            .into(),
        Some(libc::EINVAL | libc::ENOSYS) => "the kernel has no seccomp user notification".into(),
        _ => format!("seccomp is refused here, perhaps by a container: {error}"),
    }
}

fn version(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_compare_by_number() {
        assert!(version("5.4.0-150-generic\n").unwrap() < OLDEST);
        assert!(version("5.15.167.4-microsoft-standard-WSL2").unwrap() > OLDEST);
        assert_eq!(version(""), None);
    }
}
