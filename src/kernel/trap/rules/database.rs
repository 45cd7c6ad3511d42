//! What SQLite does to a database and the files beside it, when the database may only be read.

use std::path::{Path, PathBuf};

use super::{Change, How, Rules};
use crate::analysis::sqlite::{Companion, is_database};

/// A step that SQLite takes even for a `select`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// It opens the database or its log for writing too. If that fails, it opens it for reading alone.
    TriesToOpen,
    /// It makes the log, which stays empty.
    MakesLog,
    /// It sets up a file that holds no data.
    KeepsHouse,
    /// It removes such a file, having made sure that no other program uses it. `rm` makes the same
    /// call without that check, and a confined reader does without it, so confinement refuses it.
    ClearsAway,
}

impl Rules {
    /// The step of reading a database that `change` is, if it is one.
    pub fn reading_of_database(&self, change: &Change) -> Option<Reading> {
        let place = &change.place;
        let is_open = matches!(change.how, How::Open(opening) if opening.reads && !opening.empties);
        let is_upkeep = matches!(change.how, How::Alter | How::Touch);
        let is_removal = matches!(change.how, How::Remove);
        let reading = match companion_of_a_database(&place.real) {
            Some(Companion::SharedMemory) if is_open => Reading::KeepsHouse,
            Some(Companion::Log) if is_open && !place.exists => Reading::MakesLog,
            Some(Companion::Log) if is_open => Reading::TriesToOpen,
            // As root it gives the log to the database's owner at each open.
            Some(Companion::Log) if matches!(change.how, How::Touch) => Reading::KeepsHouse,
            Some(_) if is_upkeep && is_readers_leftover(&place.real) => Reading::KeepsHouse,
            Some(_) if is_removal && is_readers_leftover(&place.real) => Reading::ClearsAway,
            None if is_open && is_database(&place.real) => Reading::TriesToOpen,
            _ => return None,
        };
        if self.read(place).is_ok() { Some(reading) } else { None }
    }
}

/// What `real` is by its name, and the file that it belongs to, if that is there.
pub fn companion_at(real: &Path) -> Option<(Companion, PathBuf)> {
    Companion::named(real).filter(|(_, database)| database.is_file())
}

fn companion_of_a_database(real: &Path) -> Option<Companion> {
    let (companion, database) = Companion::named(real)?;
    if is_database(&database) { Some(companion) } else { None }
}

/// Whether it is one of the two files that reading a database leaves behind, with none of its data.
pub fn is_readers_leftover(real: &Path) -> bool {
    match companion_of_a_database(real) {
        Some(Companion::SharedMemory) => true,
        Some(Companion::Log) => real.symlink_metadata().is_ok_and(|log| log.is_file() && log.len() == 0),
        Some(Companion::Journal) | None => false,
    }
}
