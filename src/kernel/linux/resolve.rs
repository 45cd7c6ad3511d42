//! Finds the file that a path names for the thread that gave it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::caller::Caller;
use super::errno;

/// The kernel's own limit on links in one path.
const MOST_LINKS: usize = 40;

/// A file that a call names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Absolute, with links followed.
    pub real: PathBuf,
    /// Absolute, with no link followed.
    pub written: PathBuf,
    pub exists: bool,
    /// Whether the path leads through a descriptor that the caller already has open for writing,
    /// as `/dev/stdout` does.
    pub held: bool,
}

/// What to do when the last component is a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Last {
    Follow,
    Keep,
}

/// A path as a call gave it.
pub struct Lookup<'a> {
    pub caller: &'a Caller,
    /// The descriptor that a relative path starts from.
    pub folder: i32,
    pub path: &'a Path,
    pub last: Last,
    /// `RESOLVE_IN_ROOT`: `folder` stands for `/`.
    pub rooted: bool,
}

impl Lookup<'_> {
    /// The place, or `None` for what has no name: a pipe, a socket, a deleted file. An error is the
    /// one that the kernel would give. An empty path names the descriptor itself.
    pub fn resolve(&self) -> Result<Option<Place>, Errno> {
        let start = if self.path.is_absolute() && !self.rooted {
            PathBuf::from("/")
        } else {
            let link = self.caller.descriptor(self.folder)?;
            let name = fs::read_link(&link).map_err(|error| match errno(&error) {
                Errno::NOENT => Errno::BADF,
                other => other,
            })?;
            match (is_nameless(&link, &name), self.path.as_os_str().is_empty()) {
                (true, true) => return Ok(None),
                (false, true) => {
                    return Ok(Some(Place { written: name.clone(), real: name, exists: true, held: false }));
                }
                (true, false) if !name.is_absolute() => return Err(Errno::NOTDIR),
                (_, false) => name,
            }
        };
        let written = fold(&start, self.path);
        if !self.rooted
            && let Some(exists) = exists_without_links(&start.join(self.path), self.last)
        {
            return Ok(Some(Place { real: written.clone(), written, exists, held: false }));
        }
        self.walk(start, written)
    }

    fn walk(&self, start: PathBuf, written: PathBuf) -> Result<Option<Place>, Errno> {
        let root = if self.rooted { start.clone() } else { PathBuf::from("/") };
        let mut place = Place { real: start, written, exists: true, held: false };
        let mut ahead = names(self.path);
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            if name == ".." {
                if place.real != root {
                    place.real.pop();
                }
                continue;
            }
            place.real.push(name);
            let text = match fs::read_link(&place.real).map_err(|error| errno(&error)) {
                Ok(_) if ahead.is_empty() && self.last == Last::Keep => break,
                Ok(text) => text,
                Err(Errno::INVAL) => continue,
                Err(Errno::NOENT) if ahead.is_empty() => return Ok(Some(Place { exists: false, ..place })),
                Err(other) => return Err(other),
            };
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::LOOP);
            }
            if matches!(place.real.as_os_str().as_bytes(), b"/proc/self" | b"/proc/thread-self") {
                place.real = self.caller.folder()?.to_owned();
                continue;
            }
            if ahead.is_empty() && place.real.starts_with("/proc") {
                if is_nameless(&place.real, &text) {
                    return Ok(None);
                }
                place.held = self.holds_for_writing(&place.real);
            }
            place.real.pop();
            if text.is_absolute() {
                place.real.clone_from(&root);
            }
            ahead.extend(names(&text));
        }
        Ok(Some(place))
    }

    /// A descriptor's link has the mode with which the file was opened.
    fn holds_for_writing(&self, link: &Path) -> bool {
        let own = self.caller.folder().is_ok_and(|folder| link.parent() == Some(&folder.join("fd")));
        own && link.symlink_metadata().is_ok_and(|link| link.mode() & libc::S_IWUSR != 0)
    }
}

/// The common case in one call. `None` if the path has to be walked.
fn exists_without_links(path: &Path, last: Last) -> Option<bool> {
    let keep = if last == Last::Keep { OFlags::NOFOLLOW } else { OFlags::empty() };
    match openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC | keep, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    {
        Ok(_) => Some(true),
        Err(Errno::NOENT) if !path.components().any(|part| part == Component::ParentDir) => Some(false),
        Err(_) => None,
    }
}

/// Whether a link in /proc, which reads as `text`, stands for something that no folder holds.
fn is_nameless(link: &Path, text: &Path) -> bool {
    let bytes = text.as_os_str().as_bytes();
    if text.is_absolute() {
        bytes.ends_with(b" (deleted)") && link.metadata().is_ok_and(|file| file.nlink() == 0)
    } else {
        bytes.contains(&b':')
    }
}

/// The names in a path, last first.
fn names(path: &Path) -> Vec<OsString> {
    let named = |part: &Component| matches!(part, Component::Normal(_) | Component::ParentDir);
    path.components().filter(named).rev().map(|part| OsStr::to_owned(part.as_os_str())).collect()
}

/// `path` taken from `start`, with `.` and `..` folded.
fn fold(start: &Path, path: &Path) -> PathBuf {
    let mut folded = PathBuf::with_capacity(start.as_os_str().len() + path.as_os_str().len() + 1);
    folded.push(start);
    for part in path.components() {
        match part {
            Component::Normal(name) => folded.push(name),
            Component::ParentDir => drop(folded.pop()),
            _ => {}
        }
    }
    folded
}
