//! Whether the command is still writing a file. Writes and closes are not trapped, so /proc is asked.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Caller;

/// What tells one file from another, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    /// The file at `path`, with a final link kept.
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::from)
    }

    /// The file behind a descriptor's link in /proc.
    pub fn behind(link: &Path) -> Option<Self> {
        link.metadata().ok().as_ref().map(Self::from)
    }
}

impl From<&Metadata> for FileId {
    fn from(found: &Metadata) -> Self {
        Self { device: found.dev(), inode: found.ino() }
    }
}

/// A trapped call that has been let go on. Its thread may not have run yet.
pub struct Progress {
    pub thread: u32,
    folder: Option<PathBuf>,
    call: i32,
    /// The thread's time in user mode when it was first found running.
    user_ticks: Option<u64>,
}

impl Progress {
    pub fn of(caller: &Caller) -> Self {
        let folder =
            caller.folder().ok().and_then(|folder| Some(folder.join("task").join(folder.file_name()?)));
        Self { thread: caller.thread, folder, call: caller.call, user_ticks: None }
    }

    /// Whether the call has certainly returned.
    pub fn is_over(&mut self) -> bool {
        let Some(folder) = &self.folder else { return true };
        let state = match fs::read_to_string(folder.join("syscall")) {
            Ok(state) => state,
            Err(error) => return error.kind() == ErrorKind::NotFound || has_exited(folder),
        };
        if let Some(Ok(call)) = state.split_whitespace().next().map(str::parse::<i32>) {
            return call != self.call;
        }
        // The kernel says only "running". A thread that gains time in user mode is past the call.
        let Some(ticks) = status_field(folder, USER_TICKS).and_then(|ticks| ticks.parse().ok()) else {
            return false;
        };
        ticks > *self.user_ticks.get_or_insert(ticks) + 1
    }
}

/// Positions in a thread's `stat`, counted from the field after its name.
const STATE: usize = 0;
const USER_TICKS: usize = 11;

fn status_field(thread: &Path, position: usize) -> Option<String> {
    let line = fs::read(thread.join("stat")).ok()?;
    let after_name = &line[memchr::memrchr(b')', &line)? + 1..];
    Some(std::str::from_utf8(after_name).ok()?.split_whitespace().nth(position)?.to_owned())
}

fn has_exited(thread: &Path) -> bool {
    status_field(thread, STATE).is_none_or(|state| state == "Z" || state == "X")
}

/// The files that this process's descendants have open for writing.
#[derive(Default)]
pub struct Writers {
    /// A descriptor's link in /proc for each.
    links: HashMap<FileId, PathBuf>,
    processes: Vec<PathBuf>,
}

impl Writers {
    /// `None` if the kernel does not list a process's children.
    pub fn find() -> Option<Self> {
        let mut writers = Self::default();
        // A descriptor that is being moved, or a process that is being orphaned, can slip past one look.
        for _ in 0..2 {
            writers.processes.clear();
            let mut ahead = children_of(Path::new("/proc/thread-self"))?;
            while let Some(process) = ahead.pop() {
                // In this order, a file that a parent has handed down and closed is found in the child.
                writers.add_descriptors(&process);
                for thread in entries(&process.join("task")) {
                    ahead.extend(children_of(&thread).unwrap_or_default());
                }
                writers.processes.push(process);
            }
        }
        Some(writers)
    }

    /// Whether any process that can be looked into has `file` open for writing.
    pub fn exist_anywhere(file: FileId) -> bool {
        let mut writers = Self::default();
        for process in entries(Path::new("/proc")) {
            writers.add_descriptors(&process);
        }
        writers.links.contains_key(&file)
    }

    fn add_descriptors(&mut self, process: &Path) {
        for link in entries(&process.join("fd")) {
            if is_for_writing(&link)
                && let Some(file) = FileId::behind(&link)
            {
                self.links.insert(file, link);
            }
        }
    }

    /// The link of a descriptor by which `file` can be written.
    pub fn link_to(&self, file: FileId) -> Option<&Path> {
        self.links.get(&file).map(PathBuf::as_path)
    }

    /// Whether `file` is mapped so that writes to memory reach it, which needs no descriptor.
    pub fn have_mapped(&self, file: FileId) -> bool {
        let inode = file.inode.to_string();
        let is_mapping = |line: &str| {
            let mut fields = line.split_whitespace();
            fields.nth(1).is_some_and(|access| access.ends_with('s')) && fields.nth(2) == Some(&inode)
        };
        self.processes.iter().any(|process| {
            let maps = fs::read(process.join("maps")).unwrap_or_default();
            String::from_utf8_lossy(&maps).lines().any(is_mapping)
        })
    }
}

/// A descriptor's link has the mode with which the file was opened.
pub fn is_for_writing(link: &Path) -> bool {
    link.symlink_metadata().is_ok_and(|link| link.mode() & libc::S_IWUSR != 0)
}

fn children_of(thread: &Path) -> Option<Vec<PathBuf>> {
    let numbers = fs::read_to_string(thread.join("children")).ok()?;
    Some(numbers.split_whitespace().map(|number| Path::new("/proc").join(number)).collect())
}

/// What a folder in /proc holds, or nothing if its process is gone.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
