//! Where a journal keeps things: in files, or in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::log::{Log, Record};
use crate::files;

pub enum Medium {
    Disk,
    Memory(Memory),
}

/// Changes laid over the state folder, which is read and never written.
#[derive(Default)]
pub struct Memory {
    /// Each file that was written, or with `None` removed.
    files: RefCell<BTreeMap<PathBuf, Option<Vec<u8>>>>,
    pub records: RefCell<Vec<Record>>,
}

impl Medium {
    pub fn memory() -> Self {
        Self::Memory(Memory::default())
    }

    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        if let Self::Memory(memory) = self
            && let Some(content) = memory.files.borrow().get(path)
        {
            return Ok(content.clone());
        }
        files::read(path)
    }

    pub fn exists(&self, path: &Path) -> bool {
        if let Self::Memory(memory) = self
            && let Some(content) = memory.files.borrow().get(path)
        {
            return content.is_some();
        }
        path.exists()
    }

    pub fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        match self {
            Self::Disk => files::replace(path, content),
            Self::Memory(memory) => {
                memory.files.borrow_mut().insert(path.into(), Some(content.into()));
                Ok(())
            }
        }
    }

    /// Removes a file, and says whether it was there.
    pub fn remove(&self, path: &Path) -> Result<bool> {
        match self {
            Self::Disk => {
                let removed = files::optional(fs::remove_file(path));
                Ok(removed.with_context(|| format!("cannot remove {}", path.display()))?.is_some())
            }
            Self::Memory(memory) => {
                let was_there = self.exists(path);
                memory.files.borrow_mut().insert(path.into(), None);
                Ok(was_there)
            }
        }
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &Path) -> Result<Vec<String>> {
        let mut names = files::list(folder)?;
        if let Self::Memory(memory) = self {
            for path in memory.files.borrow().keys().filter(|path| path.parent() == Some(folder)) {
                names.extend(path.file_name().map(|name| name.to_string_lossy().into_owned()));
            }
            names.retain(|name| self.exists(&folder.join(name)));
            names.sort();
            names.dedup();
        }
        Ok(names)
    }

    /// On disk an offset counts bytes, and in memory records.
    pub fn records_from(&self, log: &Log, offset: u64, take: impl FnMut(Record)) -> Result<()> {
        match self {
            Self::Disk => log.read_from(offset, take).map(drop),
            Self::Memory(memory) => {
                memory.records.borrow().iter().skip(offset as usize).cloned().for_each(take);
                Ok(())
            }
        }
    }
}
