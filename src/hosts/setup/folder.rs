//! A folder that sdc installs into, and its record of what it wrote there.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::CommandLink;
use crate::files;

/// Marks a folder as sdc's own.
const INVENTORY: &str = ".installed.json";

/// What an installation did, so that any later version can undo it. `T` is the host's own part.
#[derive(Default, Deserialize, Serialize)]
pub struct Inventory<T> {
    /// Relative to the folder, in the order written.
    #[serde(default)]
    pub files: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandLink>,
    #[serde(flatten)]
    pub host: T,
}

/// The folder, whether or not it is there yet.
pub struct Folder {
    pub path: PathBuf,
    /// The files of this version, relative to `path`, in the order that they are written.
    pub files: Vec<PathBuf>,
}

impl Folder {
    pub fn is_installed(&self) -> bool {
        self.path.join(INVENTORY).exists()
    }

    /// Refuses to write over a file of the user's, or into a folder that has one of `signs`.
    pub fn ensure_ours(&self, signs: &[&str]) -> Result<()> {
        if self.is_installed() {
            return Ok(());
        }
        for file in self.files.iter().map(PathBuf::as_path).chain(signs.iter().map(Path::new)) {
            if self.path.join(file).exists() {
                let folder = self.path.display();
                bail!("{folder} holds {}, which sdc did not install; move the folder away", file.display());
            }
        }
        Ok(())
    }

    /// The inventory, or for want of a readable one, the files of this version.
    pub fn inventory<T: Default + DeserializeOwned>(&self) -> Inventory<T> {
        let bytes = fs::read(self.path.join(INVENTORY)).unwrap_or_default();
        match serde_json::from_slice::<Inventory<T>>(&bytes) {
            Ok(mut inventory) => {
                inventory.files.retain(|path| is_inside(path));
                inventory
            }
            Err(_) => Inventory { files: self.files.clone(), ..Inventory::default() },
        }
    }

    /// Removes the files that only an earlier version had, and records those of this one. It comes
    /// before they are written, so that an installation which is cut short can be mended or undone.
    pub fn begin<T: Serialize>(&self, inventory: &mut Inventory<T>) -> Result<()> {
        for earlier in &inventory.files {
            if !self.files.contains(earlier) {
                files::remove_with_folders(&self.path.join(earlier), &self.path)?;
            }
        }
        inventory.files.clone_from(&self.files);
        files::install(&self.path.join(INVENTORY), &serde_json::to_vec(inventory)?, 0o644)
    }

    /// Removes what the inventory lists, and the folders that this empties, short of `keep`.
    pub fn remove<T>(&self, inventory: &Inventory<T>, keep: &Path) -> Result<()> {
        for file in inventory.files.iter().rev() {
            files::remove_with_folders(&self.path.join(file), keep)?;
        }
        files::remove_with_folders(&self.path.join(INVENTORY), keep)
    }
}

fn is_inside(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}
