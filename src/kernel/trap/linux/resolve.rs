//! Finds the file that a path names for the thread that gave it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::caller::Caller;
use super::{errno, mounts, writers};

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

impl Last {
    /// A slash or `/.` after a link makes the kernel follow it, whatever the flags say.
    pub fn given(self, path: &Path) -> Self {
        let bytes = path.as_os_str().as_bytes();
        if bytes.ends_with(b"/") || bytes.ends_with(b"/.") { Self::Follow } else { self }
    }
}

/// What `/` stands for in a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Ours,
    /// The caller has a root or mounts of its own.
    Callers,
    /// `RESOLVE_IN_ROOT`: the folder that the path starts from.
    Folder,
}

/// A path as a call gave it.
pub struct Lookup<'a> {
    pub caller: &'a Caller,
    /// The descriptor that a relative path starts from.
    pub folder: i32,
    pub path: &'a Path,
    pub last: Last,
    pub root: Root,
}

impl Lookup<'_> {
    /// The place, or `None` for what has no name: a pipe, a socket, a deleted file. An error is the
    /// one that the kernel would give. An empty path names the descriptor itself.
    pub fn resolve(&self) -> Result<Option<Place>, Errno> {
        let Some(start) = self.start()? else { return Ok(None) };
        match self.root {
            Root::Callers => self.in_callers_root(&start),
            Root::Folder => self.walk(&start, start.clone()),
            Root::Ours => match exists_without_links(&start.join(self.path), self.last) {
                Some(exists) => {
                    let real = fold(&start, self.path);
                    Ok(Some(Place { written: real.clone(), real, exists, held: false }))
                }
                None => self.walk(Path::new("/"), start),
            },
        }
    }

    /// The folder that the path starts from, or for an empty path the descriptor's file.
    fn start(&self) -> Result<Option<PathBuf>, Errno> {
        if self.path.is_absolute() && self.root != Root::Folder {
            return Ok(Some("/".into()));
        }
        let link = self.caller.descriptor(self.folder)?;
        let name = fs::read_link(&link).map_err(|error| match errno(&error) {
            Errno::NOENT => Errno::BADF,
            // Its process is closed to this one.
            Errno::ACCESS => Errno::PERM,
            other => other,
        })?;
        if self.path.as_os_str().is_empty() {
            return Ok(if is_nameless(&link, &name) { None } else { Some(name) });
        }
        if name.is_absolute() { Ok(Some(name)) } else { Err(Errno::NOTDIR) }
    }

    /// Walks the path as the caller sees it, and then finds our own name for where it led.
    fn in_callers_root(&self, start: &Path) -> Result<Option<Place>, Errno> {
        let process = self.caller.folder()?;
        let root = process.join("root");
        // In a chroot, /proc gives a folder's whole path, and not the one from the caller's root.
        let chroot = fs::read_link(&root).map_err(|error| errno(&error))?;
        let below_root = start.strip_prefix(chroot).unwrap_or(start);
        let Some(place) = self.walk(&root, fold(&root, below_root))? else { return Ok(None) };
        let Ok(theirs) = place.real.strip_prefix(&root) else { return Ok(None) };
        let ours = mounts::translate(process, &Path::new("/").join(theirs));
        Ok(ours.map(|real| Place { written: real.clone(), real, ..place }))
    }

    fn walk(&self, root: &Path, start: PathBuf) -> Result<Option<Place>, Errno> {
        let written = fold(&start, self.path);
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
                place.real = root.into();
            }
            ahead.extend(names(&text));
        }
        Ok(Some(place))
    }

    fn holds_for_writing(&self, link: &Path) -> bool {
        let is_own = self.caller.folder().is_ok_and(|folder| link.parent() == Some(&folder.join("fd")));
        is_own && writers::is_for_writing(link)
    }
}

/// The common case in one call. `None` if the path has to be walked.
fn exists_without_links(path: &Path, last: Last) -> Option<bool> {
    // Joining an empty path, as for a descriptor's own file, leaves a slash at the end.
    let path = path.components().as_path();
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
