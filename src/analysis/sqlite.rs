//! SQLite's files: a database, and the companions beside it that hold a part of its state.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How every database starts.
pub const HEADER: [u8; 16] = *b"SQLite format 3\0";

/// A file that SQLite keeps beside a database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Companion {
    Journal,
    /// The write-ahead log.
    Log,
    /// The log's index, which never holds anything that outlasts its program.
    SharedMemory,
}

impl Companion {
    pub const ALL: [Self; 3] = [Self::Journal, Self::Log, Self::SharedMemory];

    fn suffix(self) -> &'static str {
        match self {
            Self::Journal => "-journal",
            Self::Log => "-wal",
            Self::SharedMemory => "-shm",
        }
    }

    /// What `path` is by its name alone, and the file that it would belong to.
    pub fn named(path: &Path) -> Option<(Self, PathBuf)> {
        let name = path.file_name()?.to_str()?;
        Self::ALL.into_iter().find_map(|companion| {
            let stem = name.strip_suffix(companion.suffix())?;
            Some((companion, path.with_file_name(stem)))
        })
    }

    pub fn beside(self, database: &Path) -> PathBuf {
        let mut path = database.as_os_str().to_owned();
        path.push(self.suffix());
        path.into()
    }
}

pub fn is_database(real: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    // Opening a pipe would wait for its writer.
    real.is_file()
        && File::open(real).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == HEADER
}
