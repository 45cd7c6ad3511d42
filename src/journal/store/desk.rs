//! What waits for a session's main agent and its screen.
//!
//! Only the main agent's events can reach either, and other agents' events have things to say.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::{clock, files};

pub struct Desk {
    folder: PathBuf,
    /// A file that the host watches. When it changes, the host asks for the flashes.
    pub bell: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// A line that stays on the screen.
    Notice(String),
    /// A line that is shown at once, and only for a moment.
    Flash(String),
    Receipt(Receipt),
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub text: String,
    /// Whether it tells of a denial, a breach or an unmet term.
    pub has_trouble: bool,
    /// Whether a main agent that is about to stop must hear it first, as no other event will come.
    pub is_due_at_stop: bool,
}

#[derive(Serialize, Deserialize)]
struct Left {
    at: String,
    item: Item,
}

impl Session {
    pub fn desk(&self) -> Desk {
        Desk { folder: self.folder.join("desk"), bell: self.folder.join("bell") }
    }
}

impl Desk {
    /// Leaves an item. A later one on the same topic replaces it.
    pub fn leave(&self, topic: &str, item: Item) -> Result<()> {
        let left = Left { at: clock::millis(SystemTime::now()), item };
        files::replace(&self.folder.join(&*files::name(topic)), &serde_json::to_vec(&left)?)
    }

    /// Takes the items that `wanted` picks, oldest first. Each is handed over once.
    pub fn take(&self, wanted: impl Fn(&Item) -> bool) -> Result<Vec<Item>> {
        let mut taken = Vec::new();
        for name in files::list(&self.folder)? {
            let path = self.folder.join(name);
            let Some(bytes) = files::read(&path)? else { continue };
            let Ok(left) = serde_json::from_slice::<Left>(&bytes) else { continue };
            // Of racing readers, the one that removes the item delivers it.
            if wanted(&left.item) && fs::remove_file(&path).is_ok() {
                taken.push(left);
            }
        }
        taken.sort_by(|one, other| one.at.cmp(&other.at));
        Ok(taken.into_iter().map(|left| left.item).collect())
    }

    /// Moves all that waits here to another desk.
    pub fn move_to(&self, other: &Self) -> Result<()> {
        for name in files::list(&self.folder)? {
            files::make_folder(&other.folder)?;
            files::optional(fs::rename(self.folder.join(&name), other.folder.join(&name)))?;
        }
        Ok(())
    }

    /// Changes the bell, or makes it. It is written in place, since a watcher may not follow a new file.
    pub fn ring(&self) -> Result<()> {
        files::open(&self.bell, File::options().write(true))
            .and_then(|mut bell| bell.write_all(clock::millis(SystemTime::now()).as_bytes()))
            .with_context(|| format!("cannot write {}", self.bell.display()))
    }
}
