//! Changes files that running sessions may be reading.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Links followed before a chain counts as a loop.
const MAX_LINKS: usize = 40;

/// Puts `content` at `path` in one step, making folders as needed.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || staged(path, content, mode)?.persist(path).map_err(io::Error::from);
    write().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Changes the content of a user's file. Its mode, its owner and the links to it stay.
pub fn rewrite(path: &Path, content: &[u8]) -> Result<()> {
    let links = std::iter::successors(Some(path.to_owned()), |link| {
        Some(link.parent()?.join(link.read_link().ok()?))
    });
    let real: PathBuf = links.take(MAX_LINKS).last().unwrap_or_default();
    let write = || {
        let old = match fs::metadata(&real) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other?),
        };
        let file = staged(&real, content, old.as_ref().map_or(0o600, MetadataExt::mode))?;
        // A new file cannot stand in for one with a second name, a foreign owner or a mount on it.
        let stands_in =
            |old: &fs::Metadata| old.nlink() == 1 && fchown(&file, Some(old.uid()), Some(old.gid())).is_ok();
        if !old.as_ref().is_none_or(stands_in) {
            return fs::write(&real, content);
        }
        match file.persist(&real) {
            Err(failure) if failure.error.kind() == ErrorKind::ResourceBusy => fs::write(&real, content),
            other => Ok(other.map(drop)?),
        }
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a command's output where the user asked, which may be a pipe or a device.
pub fn save(path: &Path, content: &[u8]) -> Result<()> {
    match fs::metadata(path) {
        Ok(found) if found.is_file() && !path.starts_with("/dev") => {
            rewrite(&std::path::absolute(path)?, content)
        }
        _ => {
            let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
            folder
                .and_then(|()| fs::write(path, content))
                .with_context(|| format!("cannot write {}", path.display()))
        }
    }
}

/// Removes a file if it is there, and then each folder above it that is empty, short of `keep`.
pub fn remove(path: &Path, keep: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        other => other.with_context(|| format!("cannot remove {}", path.display()))?,
    }
    for folder in path.ancestors().skip(1).take_while(|folder| *folder != keep) {
        // This fails for a folder with something in it, which is meant to stay.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn staged(path: &Path, content: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    Ok(file)
}
