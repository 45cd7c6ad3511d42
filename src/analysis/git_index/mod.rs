//! The files that git tracks, read from its index. The hook cannot afford to run git for that.
//!
//! The format is in git's `gitformat-index`. An index that cannot be read tracks nothing.

mod search;

use std::fs;
use std::path::Path;
use std::time::SystemTime;

pub use search::lacks;

use super::git_config::Config;
use super::repository::own_git_dir;

/// The mode of a submodule.
const GITLINK: u32 = 0o160_000;

/// A tracked file, and its stamp when git last looked. Each number is cut to 32 bits.
#[derive(Clone, Debug)]
pub struct IndexEntry {
    pub name: Vec<u8>,
    /// The raw id of its blob.
    pub id: Box<[u8]>,
    pub mode: u32,
    pub size: u32,
    pub inode: u32,
    /// Seconds and nanoseconds.
    pub changed: (u32, u32),
}

impl IndexEntry {
    pub fn is_submodule(&self) -> bool {
        self.mode == GITLINK
    }
}

#[derive(Debug, Default)]
pub struct GitIndex {
    /// In the order of their names' bytes.
    entries: Vec<IndexEntry>,
    written: Option<SystemTime>,
}

impl GitIndex {
    /// The index of the checkout at `top`.
    pub fn of(top: &Path) -> Self {
        Self::read(top).unwrap_or_default()
    }

    fn read(top: &Path) -> Option<Self> {
        let dirs = own_git_dir(top)?;
        let id_length = id_length(&dirs.common);
        let path = dirs.own.join("index");
        let written = path.metadata().ok()?.modified().ok();
        let bytes = fs::read(path).ok()?;
        let mut reader = Reader { rest: &bytes, id_length };
        let mut entries = reader.entries()?;

        // A split index holds only what has changed since a shared one was written. The shared one's
        // entries may be out of date, which errs towards a file being tracked.
        if let Some(link) = reader.extension(b"link") {
            let shared = dirs.own.join(format!("sharedindex.{}", hex::encode(link.get(..id_length)?)));
            let shared = fs::read(shared).unwrap_or_default();
            entries.retain(|entry| !entry.name.is_empty());
            entries.extend(Reader { rest: &shared, id_length }.entries().unwrap_or_default());
            entries.sort_by(|one, other| one.name.cmp(&other.name));
            entries.dedup_by(|later, first| later.name == first.name);
        }
        Some(Self { entries, written })
    }

    pub fn entries(&self) -> impl Iterator<Item = &IndexEntry> {
        self.entries.iter()
    }

    pub fn written(&self) -> Option<SystemTime> {
        self.written
    }

    pub fn get(&self, name: &[u8]) -> Option<&IndexEntry> {
        self.entries.get(self.entries.binary_search_by(|entry| entry.name[..].cmp(name)).ok()?)
    }

    /// Whether `name` is a tracked file, or a folder with one beneath it.
    pub fn covers(&self, name: &[u8]) -> bool {
        let folder = [name, b"/"].concat();
        let first_beneath = self.entries.get(self.entries.partition_point(|entry| entry.name < folder));
        self.get(name).is_some() || first_beneath.is_some_and(|entry| entry.name.starts_with(&folder))
    }
}

/// The bytes in an object's id, in the repository with this `.git` folder.
fn id_length(common_dir: &Path) -> usize {
    let is_sha256 = Config::of_repository(common_dir).get("extensions", "objectformat") == Some("sha256");
    if is_sha256 { 32 } else { 20 }
}

struct Reader<'a> {
    rest: &'a [u8],
    id_length: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn number(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.take(4)?.try_into().ok()?))
    }

    fn entries(&mut self) -> Option<Vec<IndexEntry>> {
        if self.take(4)? != b"DIRC" {
            return None;
        }
        let version = self.number()?;
        let mut entries: Vec<IndexEntry> = Vec::new();
        for _ in 0..self.number()? {
            let previous = entries.last().map_or(&[][..], |entry| &entry.name);
            entries.push(self.entry(version, previous)?);
        }
        Some(entries)
    }

    fn entry(&mut self, version: u32, previous: &[u8]) -> Option<IndexEntry> {
        const HAS_MORE_FLAGS: u8 = 0x40;
        let start = self.rest.len();
        let mut numbers = [0; 10];
        for number in &mut numbers {
            *number = self.number()?;
        }
        let [changed, changed_nanos, _, _, _, inode, mode, _, _, size] = numbers;
        let id = self.take(self.id_length)?.into();
        if self.take(2)?.first()? & HAS_MORE_FLAGS != 0 {
            self.take(2)?;
        }
        // Version 4 gives a name as a change to the one before it. The others pad entries to 8 bytes.
        let shared =
            if version == 4 { previous.get(..previous.len().checked_sub(self.varint()?)?)? } else { &[] };
        let name = [shared, self.take(memchr::memchr(0, self.rest)?)?].concat();
        let used = start - self.rest.len();
        self.take(if version == 4 { 1 } else { 8 - used % 8 })?;
        Some(IndexEntry { name, id, mode, size, inode, changed: (changed, changed_nanos) })
    }

    fn varint(&mut self) -> Option<usize> {
        let mut value: usize = 0;
        loop {
            let byte = *self.take(1)?.first()?;
            value = value.checked_add(usize::from(byte & 0x7f))?;
            if byte & 0x80 == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(128)?;
        }
    }

    /// The data of an extension. They follow the entries, and a checksum follows them.
    fn extension(&mut self, wanted: &[u8]) -> Option<&'a [u8]> {
        while self.rest.len() > self.id_length {
            let name = self.take(4)?;
            let length = self.number()?;
            let data = self.take(usize::try_from(length).ok()?)?;
            if name == wanted {
                return Some(data);
            }
        }
        None
    }
}
