//! The installed plugin: a folder under the user's skills, which the client loads unasked.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::{plugin, shell_prefix};
use crate::files;
use crate::hosts::claude::settings::{self, Settings};
use crate::kernel;

/// Marks the folder as sdc's own.
const RECEIPT: &str = ".installed.json";

/// What an installation did, so that any later version can undo it.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Receipt {
    /// Relative to the plugin's folder, in the order written.
    files: Vec<PathBuf>,
    /// There was no settings file before.
    made_settings: bool,
    /// The settings had no shell prefix before, so none goes back in.
    added_prefix: bool,
}

/// What `install` does about the kernel layer.
#[derive(Clone, Copy, PartialEq)]
pub enum Confinement {
    On,
    Off,
    Unchanged,
}

/// The place of sdc in the user's configuration folder, whether or not it is there yet.
pub struct Installation {
    pub config_dir: PathBuf,
    pub folder: PathBuf,
    pub binary: PathBuf,
    pub settings: PathBuf,
}

impl Installation {
    pub fn locate() -> Result<Self> {
        let config_dir = settings::config_dir()?;
        let folder = config_dir.join("skills/sdc");
        let (binary, settings) = (folder.join(plugin::BINARY), config_dir.join("settings.json"));
        Ok(Self { config_dir, folder, binary, settings })
    }

    pub fn exists(&self) -> bool {
        self.folder.join(RECEIPT).exists()
    }

    /// Whether the user's settings turn the kernel layer on.
    pub fn is_confined(&self) -> bool {
        Settings::read(&self.settings).is_ok_and(|settings| shell_prefix::is_on(&settings))
    }

    /// Writes the plugin and a copy of the running binary, over any earlier ones. Each file is
    /// replaced in one step, so running sessions never lose their hook.
    pub fn install(&self, confinement: Confinement) -> Result<()> {
        self.ensure_ours()?;
        let mut receipt = self.receipt();
        // Whatever can be refused is refused before anything changes.
        let settings = match confinement {
            Confinement::On => Some(self.confined_settings(&mut receipt)?),
            Confinement::Off => self.unconfined_settings(&receipt)?,
            Confinement::Unchanged => None,
        };
        let running = std::env::current_exe().and_then(fs::read).context("cannot read the running binary")?;
        let texts = plugin::files()?;
        let current: Vec<PathBuf> = [plugin::BINARY]
            .into_iter()
            .chain(texts.iter().map(|(path, _)| *path))
            .map(PathBuf::from)
            .collect();

        let earlier = std::mem::replace(&mut receipt.files, current);
        for stale in earlier.iter().filter(|path| !receipt.files.contains(path)) {
            files::remove_with_folders(&self.folder.join(stale), &self.folder)?;
        }
        files::install(&self.folder.join(RECEIPT), &serde_json::to_vec_pretty(&receipt)?, 0o644)?;
        files::install(&self.binary, &running, 0o755)?;
        for (path, text) in &texts {
            files::install(&self.folder.join(path), text.as_bytes(), 0o644)?;
        }
        // The link stays when confinement is turned off, since running sessions go on using it.
        if (confinement == Confinement::On || self.is_confined()) && !self.wrapper().is_symlink() {
            let link = std::os::unix::fs::symlink("sdc", self.wrapper());
            link.with_context(|| format!("cannot make {}", self.wrapper().display()))?;
        }
        settings.map_or(Ok(()), |settings| self.save(&settings, &receipt))
    }

    /// Removes what `install` wrote and nothing else. Returns whether there was anything.
    pub fn uninstall(&self) -> Result<bool> {
        let receipt = self.receipt();
        let settings = self.unconfined_settings(&receipt)?;
        if let Some(settings) = &settings {
            self.save(settings, &receipt)?;
        }
        if !self.exists() {
            return Ok(settings.is_some());
        }
        let written = receipt.files.iter().rev().map(|path| self.folder.join(path));
        for path in written.chain([self.wrapper(), self.folder.join(RECEIPT)]) {
            files::remove_with_folders(&path, &self.config_dir)?;
        }
        Ok(true)
    }

    fn wrapper(&self) -> PathBuf {
        kernel::prefix_for(&self.binary)
    }

    /// Refuses to write over, or into, a plugin or skill of the user's that has the same name.
    fn ensure_ours(&self) -> Result<()> {
        let texts = plugin::files()?.into_iter().map(|(path, _)| path);
        let mut taken =
            texts.chain([plugin::BINARY, "SKILL.md"]).filter(|path| self.folder.join(path).exists());
        if let Some(path) = taken.next().filter(|_| !self.exists()) {
            bail!("{} holds {path}, which sdc did not install; move the folder away", self.folder.display());
        }
        Ok(())
    }

    /// The receipt, or for want of a readable one, the files of this version.
    fn receipt(&self) -> Receipt {
        let stored =
            fs::read(self.folder.join(RECEIPT)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut receipt = stored.unwrap_or_else(|| {
            let texts = plugin::files().unwrap_or_default().into_iter().map(|(path, _)| path);
            Receipt {
                files: texts.chain([plugin::BINARY]).map(PathBuf::from).collect(),
                ..Receipt::default()
            }
        });
        receipt.files.retain(|path| is_inside(path));
        receipt
    }

    fn confined_settings(&self, receipt: &mut Receipt) -> Result<Settings> {
        kernel::layers().seccomp.map_err(|reason| anyhow!("cannot confine commands here: {reason}"))?;
        let mut settings = Settings::read(&self.settings)?;
        if !shell_prefix::is_on(&settings) {
            receipt.made_settings = self.settings.symlink_metadata().is_err();
            receipt.added_prefix = true;
        }
        receipt.added_prefix &= shell_prefix::foreign(&settings).is_none();
        shell_prefix::turn_on(&mut settings, &self.wrapper()).with_context(|| self.cannot_edit())?;
        Ok(settings)
    }

    /// The settings without sdc's variables, if they have any.
    fn unconfined_settings(&self, receipt: &Receipt) -> Result<Option<Settings>> {
        match Settings::read(&self.settings) {
            Ok(mut settings) if shell_prefix::is_on(&settings) => {
                shell_prefix::turn_off(&mut settings, !receipt.added_prefix)
                    .with_context(|| self.cannot_edit())?;
                Ok(Some(settings))
            }
            // They may name the wrapper, and without it no shell command would run.
            Err(error) if self.wrapper().is_symlink() => Err(error),
            _ => Ok(None),
        }
    }

    fn save(&self, settings: &Settings, receipt: &Receipt) -> Result<()> {
        if receipt.made_settings && settings.text().trim() == "{}" && !self.settings.is_symlink() {
            return files::remove_with_folders(&self.settings, &self.config_dir);
        }
        files::rewrite(&self.settings, settings.text().as_bytes())
    }

    fn cannot_edit(&self) -> String {
        format!("cannot edit {}", self.settings.display())
    }
}

fn is_inside(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}
