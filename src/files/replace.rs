//! Replaces a file in one step, so that nobody reads half of it. All of sdc does so through [`Staged`].

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::{make_folder, optional};
use crate::limits::LINKS_FOLLOWED;

/// New content in an owner-only file beside its place. If it is dropped, the file is removed.
pub struct Staged<'a> {
    file: NamedTempFile,
    place: &'a Path,
}

impl<'a> Staged<'a> {
    /// Writes `content` beside `place`. Folders that are missing are made owner-only.
    pub fn beside(place: &'a Path, content: &[u8]) -> Result<Self> {
        let folder = place.parent().unwrap_or(place);
        let write = || {
            let mut file = match NamedTempFile::new_in(folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    make_folder(folder)?;
                    NamedTempFile::new_in(folder)?
                }
                made => made?,
            };
            file.as_file_mut().write_all(content)?;
            Ok(file)
        };
        Ok(Self { file: naming(place, write())?, place })
    }

    /// Like [`Self::beside`], under a `name` by which the file is found if this process is killed.
    pub fn beside_as(place: &'a Path, name: &str, content: &[u8]) -> Result<Self> {
        let mut file = naming(place, named(name).tempfile_in(place.parent().unwrap_or(place)))?;
        naming(place, file.write_all(content))?;
        Ok(Self { file, place })
    }

    /// Gives the file its permissions, and flushes it to disk.
    pub fn with_mode(self, mode: u32) -> Result<Self> {
        let file = self.file.as_file();
        naming(self.place, file.set_permissions(Permissions::from_mode(mode)))?;
        naming(self.place, file.sync_all())?;
        Ok(self)
    }

    /// Gives the file the owner of `old`, and says whether that was allowed.
    pub fn take_owner_of(&self, old: &Metadata) -> bool {
        fchown(&self.file, Some(old.uid()), Some(old.gid())).is_ok()
    }

    /// Puts the file in its place, whatever is there.
    pub fn put_in_place(self) -> Result<()> {
        // It is closed first: a program that is still open for writing cannot be started.
        let closed = self.file.into_temp_path();
        naming(self.place, closed.persist(self.place).map_err(io::Error::from))
    }

    /// Puts the file in its place, unless one is there already.
    pub fn create_once(self) -> Result<()> {
        naming(self.place, self.file.as_file().sync_all())?;
        match self.file.persist_noclobber(self.place) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
                naming(self.place, Err(failure.error))
            }
            _ => Ok(()),
        }
    }
}

/// Writes a file of sdc's own state.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    Staged::beside(path, content)?.put_in_place()
}

/// Writes a file with `mode` among the user's own, making folders as they would.
pub fn install(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    make_users_folder(path)?;
    Staged::beside(path, content)?.with_mode(mode)?.put_in_place()
}

/// Makes `path` a symbolic link to `target`, whatever is there.
pub fn link(path: &Path, target: &Path) -> Result<()> {
    make_users_folder(path)?;
    let folder = path.parent().unwrap_or(path);
    let staged = tempfile::Builder::new().make_in(folder, |name| std::os::unix::fs::symlink(target, name));
    naming(path, naming(path, staged)?.persist(path).map_err(io::Error::from))
}

/// Like [`link`], by way of a `name` under which the link is found if this process is killed.
pub fn link_as(path: &Path, target: &Path, name: &str) -> Result<()> {
    let staged = named(name).make_in(path.parent().unwrap_or(path), |staged| symlink(target, staged));
    naming(path, naming(path, staged)?.persist(path).map_err(io::Error::from))
}

fn named(name: &str) -> tempfile::Builder<'_, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(name).rand_bytes(0);
    builder
}

/// Changes the content of a user's file. Its mode, its owner and the links to it stay.
pub fn rewrite(path: &Path, content: &[u8]) -> Result<()> {
    let real = end_of_links(path);
    let Some(old) = naming(path, optional(fs::metadata(&real)))? else {
        return install(&real, content, 0o600);
    };
    let in_place = || naming(path, fs::write(&real, content));
    let staged = Staged::beside(&real, content)?.with_mode(old.mode())?;
    // A new file cannot stand in for one with a second name, a foreign owner or a mount on it.
    if old.nlink() > 1 || !staged.take_owner_of(&old) {
        return in_place();
    }
    match staged.put_in_place() {
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::ResourceBusy) => {
            in_place()
        }
        result => result,
    }
}

/// Writes a command's output where the user asked, which may be a pipe or a device.
pub fn save(path: &Path, content: &[u8]) -> Result<()> {
    if path.is_file() && !path.starts_with("/dev") {
        return rewrite(&std::path::absolute(path)?, content);
    }
    make_users_folder(path)?;
    naming(path, fs::write(path, content))
}

fn make_users_folder(file: &Path) -> Result<()> {
    naming(file, file.parent().map_or(Ok(()), fs::create_dir_all))
}

/// Where a chain of links ends, even if nothing is there yet.
fn end_of_links(path: &Path) -> PathBuf {
    let mut end = path.to_owned();
    for _ in 0..LINKS_FOLLOWED {
        let Ok(target) = end.read_link() else { break };
        end.pop();
        end.push(target);
    }
    end
}

fn naming<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    result.with_context(|| format!("cannot write {}", path.display()))
}
