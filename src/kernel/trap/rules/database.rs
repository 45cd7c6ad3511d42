//! What SQLite does to a database and the files beside it, when the database may only be read.

use super::sqlite::{Companion, is_database, is_readers_leftover};
use super::{Change, How, Rules};

/// A step that SQLite takes even for a `select`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// It opens the database or its log for writing too. If that fails, it opens it for reading alone.
    TriesToOpen,
    /// It makes the log, which stays empty.
    MakesLog,
    /// It sets up or clears away a file that holds no data.
    KeepsHouse,
}

impl Rules {
    /// The step of reading a database that `change` is, if it is one.
    pub fn reading_of_database(&self, change: &Change) -> Option<Reading> {
        let place = &change.place;
        let is_open = matches!(change.how, How::Open(opening) if opening.reads && !opening.empties);
        let is_upkeep = matches!(change.how, How::Alter | How::Touch | How::Remove);
        let reading = match Companion::of_a_database(&place.real) {
            Some(Companion::SharedMemory) if is_open => Reading::KeepsHouse,
            Some(Companion::Log) if is_open && !place.exists => Reading::MakesLog,
            Some(Companion::Log) if is_open => Reading::TriesToOpen,
            // As root it gives the log to the database's owner at each open.
            Some(Companion::Log) if matches!(change.how, How::Touch) => Reading::KeepsHouse,
            Some(_) if is_upkeep && is_readers_leftover(&place.real) => Reading::KeepsHouse,
            None if is_open && is_database(&place.real) => Reading::TriesToOpen,
            _ => return None,
        };
        if self.read(place).is_ok() { Some(reading) } else { None }
    }
}
