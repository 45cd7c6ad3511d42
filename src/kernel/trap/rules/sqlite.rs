//! SQLite's files. Even a program that only reads a database opens it for writing, and makes two files beside it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How every database starts.
const HEADER: [u8; 16] = *b"SQLite format 3\0";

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
    /// What `path` is by its name, and the file that it belongs to, if that is there.
    pub fn at(path: &Path) -> Option<(Self, PathBuf)> {
        let (stem, suffix) = path.file_name()?.to_str()?.rsplit_once('-')?;
        let companion = match suffix {
            "journal" => Self::Journal,
            "wal" => Self::Log,
            "shm" => Self::SharedMemory,
            _ => return None,
        };
        let database = path.with_file_name(stem);
        if database.is_file() { Some((companion, database)) } else { None }
    }

    /// Like [`Self::at`], if that file's content shows it to be a database.
    pub fn of_a_database(path: &Path) -> Option<Self> {
        let (companion, database) = Self::at(path)?;
        if is_database(&database) { Some(companion) } else { None }
    }
}

pub fn is_database(real: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    // Opening a pipe would wait for its writer.
    real.is_file()
        && File::open(real).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == HEADER
}

/// Whether it is one of the two files that reading a database leaves behind, with none of its data.
pub fn is_readers_leftover(real: &Path) -> bool {
    match Companion::of_a_database(real) {
        Some(Companion::SharedMemory) => true,
        Some(Companion::Log) => real.symlink_metadata().is_ok_and(|log| log.is_file() && log.len() == 0),
        Some(Companion::Journal) | None => false,
    }
}
