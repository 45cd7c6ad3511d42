//! The thread that made a trapped call: its memory, descriptors and program.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::writers::entries;

/// No page is smaller, so a read that stays within this many aligned bytes is whole or fails.
const PAGE: u64 = 4096;
/// Enough for nearly every path.
const FIRST_READ: u64 = 256;
/// `PIDFD_THREAD`
const THREAD: PidfdFlags = PidfdFlags::from_bits_retain(libc::O_EXCL as u32);

/// How the supervisor sees the machine, which a caller may see otherwise.
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// Whether /proc belongs to an outer PID namespace, as it can in the client's sandbox.
    outer_proc: bool,
    root: Option<RootId>,
}

/// A root folder's mount and inode. Each mount namespace numbers its mounts anew.
type RootId = (u64, u64);

impl Surroundings {
    /// Fails if /proc does not show this process.
    pub fn find() -> std::io::Result<Self> {
        let own: u32 =
            fs::read_link("/proc/self")?.to_string_lossy().parse().map_err(std::io::Error::other)?;
        Ok(Self { outer_proc: own != std::process::id(), root: root_id(Path::new("/")) })
    }
}

fn root_id(root: &Path) -> Option<RootId> {
    let found = statx(CWD, root, AtFlags::empty(), StatxFlags::MNT_ID | StatxFlags::INO).ok()?;
    Some((found.stx_mnt_id, found.stx_ino))
}

pub struct Caller {
    pub thread: u32,
    /// The number of the call that it waits in.
    pub call: i32,
    surroundings: Surroundings,
    folder: OnceCell<Result<PathBuf, Errno>>,
}

impl Caller {
    pub fn new(thread: u32, call: i32, surroundings: Surroundings) -> Self {
        Self { thread, call, surroundings, folder: OnceCell::new() }
    }

    /// Fills `buffer` from the caller's memory.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: buffer.len() };
        // SAFETY: `local` is `buffer`. `remote` is an address in another process, which the kernel checks.
        match super::check(unsafe { libc::process_vm_readv(self.thread as i32, &local, 1, &remote, 1, 0) }) {
            Ok(length) if length as usize == buffer.len() => Ok(()),
            Ok(_) => Err(Errno::FAULT),
            Err(error) => Err(super::errno(&error)),
        }
    }

    /// The NUL-terminated path at `address`.
    pub fn path(&self, address: u64) -> Result<PathBuf, Errno> {
        let mut bytes = Vec::new();
        while bytes.len() < libc::PATH_MAX as usize {
            let start = bytes.len();
            let next = address.checked_add(start as u64).ok_or(Errno::FAULT)?;
            let length = (PAGE - next % PAGE).min(if start == 0 { FIRST_READ } else { PAGE });
            bytes.resize(start + length as usize, 0);
            self.read(next, &mut bytes[start..])?;
            if let Some(end) = memchr::memchr(0, &bytes[start..]) {
                bytes.truncate(start + end);
                return Ok(OsString::from_vec(bytes).into());
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The caller's folder in /proc, which is what `/proc/self` means to it.
    pub fn folder(&self) -> Result<&Path, Errno> {
        let find = || {
            let number = if self.surroundings.outer_proc { self.outer_number()? } else { self.thread };
            Ok(PathBuf::from(format!("/proc/{number}")))
        };
        self.folder.get_or_init(find).as_deref().map_err(|errno| *errno)
    }

    /// The link in /proc for one of the caller's descriptors, or for `AT_FDCWD`.
    pub fn descriptor(&self, number: i32) -> Result<PathBuf, Errno> {
        let folder = self.folder()?;
        Ok(if number == libc::AT_FDCWD { folder.join("cwd") } else { folder.join(format!("fd/{number}")) })
    }

    /// Whether its paths may mean other files than the supervisor's, as in a sandbox or a chroot.
    pub fn has_own_root(&self) -> bool {
        let root = self.folder().ok().and_then(|folder| root_id(&folder.join("root")));
        root.is_some() && root != self.surroundings.root
    }

    pub fn has_epoll(&self) -> bool {
        let Ok(folder) = self.folder() else { return false };
        let is_epoll = |text: PathBuf| text == Path::new("anon_inode:[eventpoll]");
        entries(&folder.join("fd")).any(|link| fs::read_link(link).is_ok_and(is_epoll))
    }

    /// Whether a setuid program would run without its privileges.
    pub fn has_no_new_privileges(&self) -> bool {
        self.folder().is_ok_and(|folder| field(&folder.join("status"), "NoNewPrivs:") == Some(1))
    }

    /// The name of the caller's program.
    pub fn program(&self) -> Option<String> {
        let program = fs::read_link(self.folder().ok()?.join("exe")).ok()?;
        Some(program.file_name()?.to_string_lossy().into_owned())
    }

    /// The words that the caller's program was started with, its own name first.
    pub fn arguments(&self) -> Option<Vec<String>> {
        let line = fs::read(self.folder().ok()?.join("cmdline")).ok()?;
        Some(String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect())
    }

    /// A process descriptor's entry in /proc gives the number that this /proc knows it by.
    fn outer_number(&self) -> Result<u32, Errno> {
        let pid = Pid::from_raw(self.thread as i32).ok_or(Errno::SRCH)?;
        let number = match pidfd_open(pid, THREAD).or_else(|_| pidfd_open(pid, PidfdFlags::empty())) {
            Ok(handle) => field(Path::new(&format!("/proc/self/fdinfo/{}", handle.as_raw_fd())), "Pid:"),
            // Before 6.9 only a process's first thread has one.
            Err(_) => self.search_threads(),
        };
        number.ok_or(Errno::SRCH)
    }

    fn search_threads(&self) -> Option<u32> {
        let namespace = |folder: &Path| fs::read_link(folder.join("ns/pid")).ok();
        let own = namespace(Path::new("/proc/self"))?;
        let neighbours =
            entries(Path::new("/proc")).filter(|process| namespace(process).as_ref() == Some(&own));
        let mut statuses =
            neighbours.flat_map(|process| entries(&process.join("task"))).map(|task| task.join("status"));
        field(&statuses.find(|status| field(status, "NSpid:") == Some(self.thread))?, "Pid:")
    }
}

/// The last number on the line of a file in /proc that starts with `name`.
fn field(file: &Path, name: &str) -> Option<u32> {
    value(&String::from_utf8_lossy(&fs::read(file).ok()?), name)?.parse().ok()
}

fn value<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().last()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own_thread() -> Caller {
        Caller::new(rustix::thread::gettid().as_raw_nonzero().get() as u32, 0, Surroundings::find().unwrap())
    }

    #[test]
    fn a_path_is_read_across_pages_and_up_to_its_limit() {
        for length in [0, 1, 255, 256, 257, 4000] {
            let text = std::ffi::CString::new("a".repeat(length)).unwrap();
            assert_eq!(own_thread().path(text.as_ptr() as u64).unwrap().as_os_str().len(), length);
        }
        let endless = vec![b'a'; 20_000];
        assert_eq!(own_thread().path(endless.as_ptr() as u64), Err(Errno::NAMETOOLONG));
        assert_eq!(own_thread().path(8), Err(Errno::FAULT));
    }

    #[test]
    fn both_ways_of_finding_a_thread_agree_with_proc() {
        let caller = own_thread();
        let number = field(Path::new("/proc/thread-self/status"), "Pid:");
        assert_eq!((caller.outer_number().ok(), caller.search_threads()), (number, number));
    }
}
