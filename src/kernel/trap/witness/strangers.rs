//! Tells whether anybody else has written to a file while the command had a claim on it.
//!
//! Writes and closes are not trapped, so a claim ends a little after the command is done. inotify does
//! not say who wrote, but it keeps the order. Each trapped call leads to known events, and any beyond
//! those are a stranger's.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::kernel::trap::rules::{Change, How};

const IN_A_FOLDER: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::EXCL_UNLINK);
/// Beyond this many folders, those without a claim are no longer watched. A user has only so many watches.
const MOST_FOLDERS: usize = 128;

/// The events that the command's own calls on one file have yet to cause.
#[derive(Default)]
struct Expected {
    closes: u32,
    /// These are not counted, since `mv` and others make a call that fails before the one that works.
    may_appear: bool,
    may_vanish: bool,
    /// Whether it has changed the length or times by path, which looks like a write.
    has_altered: bool,
    has_written: bool,
    has_stranger: bool,
    /// A watch on the file itself. Its events come between those of the folder, so that the kernel
    /// does not fold two closes in a row into one.
    spacer: Option<i32>,
}

#[derive(Default)]
pub struct Strangers {
    /// Made for the first change, since most commands make none.
    events: Option<OwnedFd>,
    folders: HashMap<i32, PathBuf>,
    files: HashMap<PathBuf, Expected>,
}

impl Strangers {
    /// Begins to follow a file, which must be before its content is read.
    pub fn follow(&mut self, real: &Path) {
        self.take_events();
        let has_stranger = match self.watch_folder_of(real) {
            // A folder that is being moved is not in its new place yet.
            Ok(()) | Err(Errno::NOENT) => false,
            // With no way to tell, nothing is proven.
            Err(_) => true,
        };
        self.files.insert(real.into(), Expected { has_stranger, ..Expected::default() });
    }

    /// Takes note of a call of the command's that is about to be made.
    pub fn expect(&mut self, change: &Change) {
        let real = &change.place.real;
        // A file can be renamed while it is open.
        let brought_along = match &change.how {
            How::Arrive { from: Some(from) } => self.files.get(from).map_or(0, |from| from.closes),
            _ => 0,
        };
        let Some(expected) = self.files.get_mut(real) else { return };
        match change.how {
            How::Open(_) if !change.place.exists => {
                expected.closes += 1;
                expected.may_appear = true;
            }
            How::Open(_) => {
                expected.closes += 1;
                if let (None, Some(events)) = (expected.spacer, &self.events) {
                    expected.spacer = inotify::add_watch(events, real, WatchFlags::CLOSE_WRITE).ok();
                }
            }
            How::Arrive { .. } => {
                expected.closes = brought_along;
                expected.may_appear = true;
            }
            How::Remove | How::Leave => expected.may_vanish = true,
            How::Alter | How::Touch => expected.has_altered = true,
            How::Share => {}
        }
    }

    /// Whether all that has happened to a file so far is the command's doing.
    pub fn have_kept_off(&mut self, real: &Path) -> bool {
        self.take_events();
        self.files.get(real).is_none_or(|expected| !expected.has_stranger)
    }

    /// Whether a file was written while the command had it open.
    pub fn was_written(&mut self, real: &Path) -> bool {
        self.take_events();
        self.files.get(real).is_some_and(|expected| expected.has_written)
    }

    pub fn forget(&mut self, real: &Path) {
        if let Some(spacer) = self.files.remove(real).and_then(|expected| expected.spacer) {
            self.unwatch(spacer);
        }
    }

    /// Lets go of the folders that hold no claim. An exit waits some milliseconds for a watch that is
    /// still there, and not for one that was removed a moment before.
    pub fn leave_idle_folders(&mut self) {
        for (watch, folder) in std::mem::take(&mut self.folders) {
            if self.files.keys().any(|file| file.parent() == Some(&folder)) {
                self.folders.insert(watch, folder);
            } else {
                self.unwatch(watch);
            }
        }
    }

    /// Reads what has happened since the last time.
    pub fn take_events(&mut self) {
        let Some(events) = &self.events else { return };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                for expected in self.files.values_mut() {
                    expected.has_stranger = true;
                }
            }
            if let (Some(folder), Some(name)) = (self.folders.get(&event.wd()), event.file_name())
                && let Some(expected) = self.files.get_mut(&folder.join(OsStr::from_bytes(name.to_bytes())))
            {
                expected.meet(event.events());
            }
        }
    }

    fn watch_folder_of(&mut self, real: &Path) -> Result<(), Errno> {
        // One call can claim the files of any number of folders, so this is not tried again for each.
        if !self.folders.is_empty() && self.folders.len().is_multiple_of(MOST_FOLDERS) {
            self.leave_idle_folders();
        }
        let events = match &mut self.events {
            Some(events) => events,
            none => none.insert(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?),
        };
        let folder = real.parent().ok_or(Errno::NOENT)?;
        self.folders.insert(inotify::add_watch(events, folder, IN_A_FOLDER)?, folder.into());
        Ok(())
    }

    fn unwatch(&self, watch: i32) {
        if let Some(events) = &self.events {
            // The watch on a file that is gone has gone with it.
            let _ = inotify::remove_watch(events, watch);
        }
    }
}

impl Expected {
    fn meet(&mut self, event: ReadFlags) {
        let is_own;
        if event.contains(ReadFlags::MODIFY) {
            is_own = self.closes > 0 || self.has_altered;
            self.has_written |= is_own;
        } else if event.contains(ReadFlags::CLOSE_WRITE) {
            is_own = self.closes > 0;
            self.closes = self.closes.saturating_sub(1);
        } else if event.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO) {
            is_own = std::mem::take(&mut self.may_appear);
        } else {
            is_own = std::mem::take(&mut self.may_vanish);
        }
        self.has_stranger |= !is_own;
    }
}
