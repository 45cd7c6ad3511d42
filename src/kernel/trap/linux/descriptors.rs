//! The descriptors that sdc was given for the command.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};

use rustix::fs::{FileType, OFlags};

use super::check;

pub struct Descriptors(Vec<RawFd>);

impl Descriptors {
    /// Those that survive `exec`. All that sdc opens for itself are closed by it.
    pub fn inherited() -> io::Result<Self> {
        let open =
            fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        // SAFETY: F_GETFD passes no memory, and only fails on a number that is not open.
        Ok(Self(open.filter(|number| unsafe { libc::fcntl(*number, libc::F_GETFD) } == 0).collect()))
    }

    /// The regular files that are open for writing, which `/dev/stdout` and its kin reopen.
    pub fn written_files(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        // SAFETY: they stay open until `release`, which takes `self`.
        let all = self.0.iter().map(|number| unsafe { BorrowedFd::borrow_raw(*number) });
        let writes = |file| {
            rustix::fs::fcntl_getfl(file).is_ok_and(|flags| flags.intersects(OFlags::WRONLY | OFlags::RDWR))
        };
        all.filter(move |file| is_file(*file) && writes(*file))
    }

    /// Lets go of all but standard error, so that a pipe ends when the command closes it.
    pub fn release(self) -> io::Result<()> {
        for number in self.0.into_iter().filter(|number| *number > libc::STDERR_FILENO) {
            // SAFETY: nothing in this process owns an inherited descriptor.
            unsafe { libc::close(number) };
        }
        silence(&[libc::STDIN_FILENO, libc::STDOUT_FILENO])
    }

    pub fn release_stderr() -> io::Result<()> {
        silence(&[libc::STDERR_FILENO])
    }

    /// Lets go of standard error if somebody may be waiting for its end.
    pub fn release_piped_stderr() -> io::Result<()> {
        let stderr = io::stderr();
        if stderr.is_terminal() || is_file(std::os::fd::AsFd::as_fd(&stderr)) {
            return Ok(());
        }
        Self::release_stderr()
    }
}

fn is_file(descriptor: BorrowedFd) -> bool {
    rustix::fs::fstat(descriptor)
        .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile)
}

fn silence(streams: &[RawFd]) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: each standard stream stays open, on another file.
    streams.iter().try_for_each(|stream| check(unsafe { libc::dup2(null.as_raw_fd(), *stream) }).map(drop))
}
