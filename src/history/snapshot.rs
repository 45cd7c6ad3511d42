//! A checkout as it was at its last comparison: each file's stamp, and where its content can be had.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use rustix::fs::{FileType, Stat};

use super::FileState;
use super::blobs::BlobId;
use super::kept::LINK;
use super::step::Moment;
use crate::files;

const MAGIC: &[u8] = b"sdc snapshot 1\n";

/// What the file system says of a file. While it stays the same, so does the content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
    pub changed: Moment,
}

impl Stamp {
    // The types of these fields differ between platforms.
    #[allow(clippy::unnecessary_cast)]
    pub fn of(stat: &Stat) -> Self {
        let is_link = FileType::from_raw_mode(stat.st_mode) == FileType::Symlink;
        Self {
            mode: if is_link { LINK } else { stat.st_mode as u32 },
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: Moment::from_parts(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as rustix::fs::RawMode)
    }

    pub fn is_folder(&self) -> bool {
        self.kind() == FileType::Directory
    }

    /// A pipe, a socket or a device is none.
    pub fn is_file(&self) -> bool {
        matches!(self.kind(), FileType::RegularFile | FileType::Symlink)
    }

    /// Whether the file cannot have changed since it had this stamp at the time `taken`. One that was
    /// written just then could have been written again within the same tick of the clock.
    pub fn vouches_for(&self, now: &Self, taken: Moment) -> bool {
        self == now && self.changed.at_the_latest() < taken
    }

    /// The version that stands for a file whose content is not kept.
    pub fn unkept(&self) -> FileState {
        FileState::unkept(self.mode, self.size, self.modified.0, self.modified.1)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Folder,
    /// A file or folder that is not compared, such as one that git ignores.
    Skipped,
    /// A commit holds it, byte for byte.
    Blob(BlobId),
    /// It is kept under this SHA-256.
    Kept(String),
    /// It is forbidden, unreadable or too large to keep.
    Unkept,
    /// There was no time to keep it, and the next comparison is to.
    Owed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// From the top of the checkout, which is the empty name. Git's settings have absolute paths.
    pub name: Vec<u8>,
    pub stamp: Stamp,
    pub content: Content,
}

impl Entry {
    pub fn path(&self) -> &Path {
        path_of(&self.name)
    }
}

pub fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

/// Entries in the order of their names' bytes.
#[derive(Default)]
pub struct Snapshot {
    pub entries: Vec<Entry>,
}

impl Snapshot {
    /// None if there is none, or it is damaged.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(files::read(path)?.and_then(|bytes| Self::decode(&bytes)))
    }

    pub fn write(mut entries: Vec<Entry>, path: &Path) -> Result<()> {
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        let mut bytes = Vec::with_capacity(entries.len() * 112);
        bytes.extend(MAGIC);
        bytes.extend((entries.len() as u64).to_le_bytes());
        for Entry { name, stamp, content } in &entries {
            let (kind, id): (u8, &[u8]) = match content {
                Content::Folder => (b'f', b""),
                Content::Skipped => (b's', b""),
                Content::Blob(id) => (b'b', id),
                Content::Kept(sha256) => (b'k', sha256.as_bytes()),
                Content::Unkept => (b'u', b""),
                Content::Owed => (b'o', b""),
            };
            bytes.push(kind);
            for field in [name, id] {
                bytes.extend(u16::try_from(field.len())?.to_le_bytes());
                bytes.extend(field);
            }
            bytes.extend(stamp.mode.to_le_bytes());
            bytes.extend(stamp.size.to_le_bytes());
            bytes.extend(stamp.inode.to_le_bytes());
            bytes.extend(stamp.modified.0.to_le_bytes());
            bytes.extend(stamp.modified.1.to_le_bytes());
            bytes.extend(stamp.changed.0.to_le_bytes());
        }
        files::replace(path, &bytes)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes.strip_prefix(MAGIC)?);
        let count = usize::try_from(u64::from_le_bytes(reader.take()?)).ok()?;
        let mut entries = Vec::with_capacity(count.min(bytes.len() / 40));
        for _ in 0..count {
            let [kind] = reader.take()?;
            let name = reader.field()?.to_vec();
            let id = reader.field()?;
            let content = match kind {
                b'f' => Content::Folder,
                b's' => Content::Skipped,
                b'b' => Content::Blob(id.into()),
                b'k' => Content::Kept(str::from_utf8(id).ok()?.into()),
                b'u' => Content::Unkept,
                b'o' => Content::Owed,
                _ => return None,
            };
            let stamp = Stamp {
                mode: u32::from_le_bytes(reader.take()?),
                size: u64::from_le_bytes(reader.take()?),
                inode: u64::from_le_bytes(reader.take()?),
                modified: (i64::from_le_bytes(reader.take()?), i64::from_le_bytes(reader.take()?)),
                changed: Moment(u64::from_le_bytes(reader.take()?)),
            };
            entries.push(Entry { name, stamp, content });
        }
        Some(Self { entries })
    }

    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.name[..].cmp(name)).ok()
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.entries.get(self.position(path.as_os_str().as_bytes())?)
    }

    /// The positions of all that lies beneath a folder.
    pub fn beneath(&self, folder: &[u8]) -> std::ops::Range<usize> {
        if folder.is_empty() {
            return 1.min(self.entries.len())..self.entries.len();
        }
        let prefix = [folder, b"/"].concat();
        let start = self.entries.partition_point(|entry| entry.name < prefix);
        start..start + self.entries[start..].partition_point(|entry| entry.name.starts_with(&prefix))
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    fn field(&mut self) -> Option<&'a [u8]> {
        let length = u16::from_le_bytes(self.take()?);
        let (field, rest) = self.0.split_at_checked(length.into())?;
        self.0 = rest;
        Some(field)
    }
}

/// The snapshot that was read last, for a call that names many files. It is known by when it was taken.
#[derive(Default)]
pub struct Cache(RefCell<Option<(Moment, Rc<Snapshot>)>>);

impl Cache {
    pub fn get(&self, path: &Path, taken: Moment) -> Result<Option<Rc<Snapshot>>> {
        let mut cached = self.0.borrow_mut();
        if cached.as_ref().is_none_or(|(time, _)| *time != taken) {
            *cached = Snapshot::read(path)?.map(|snapshot| (taken, Rc::new(snapshot)));
        }
        Ok(cached.as_ref().map(|(_, snapshot)| Rc::clone(snapshot)))
    }
}
