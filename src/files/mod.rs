//! Files as sdc handles them everywhere: safe names, owner-only state, locks and replacement.

mod replace;

use std::borrow::Cow;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub use replace::{Staged, install, link, link_as, replace, rewrite, save};

/// The lowercase hex SHA-256 of `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Enough of a digest to tell a few things apart.
pub fn short_digest(bytes: &[u8]) -> String {
    digest(bytes)[..12].into()
}

/// A file name for any id. A plain one is kept; another is hashed, behind a character that no plain one has.
pub fn name(id: &str) -> Cow<'_, str> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    if (1..=100).contains(&id.len()) && id.bytes().all(plain) {
        id.into()
    } else {
        format!("={}", &digest(id.as_bytes())[..32]).into()
    }
}

/// Takes a missing file for no file.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    optional(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// A JSON file that sdc can make anew, so that one which is damaged counts as missing.
pub fn read_replaceable<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    Ok(read(path)?.and_then(|stored| serde_json::from_slice(&stored).ok()))
}

pub fn remove(path: &Path) -> Result<()> {
    optional(fs::remove_file(path)).map(drop).with_context(|| format!("cannot remove {}", path.display()))
}

/// The names in a folder, sorted, without files that are still being written.
pub fn list(folder: &Path) -> Result<Vec<String>> {
    let entries =
        optional(fs::read_dir(folder)).with_context(|| format!("cannot read {}", folder.display()))?;
    let names =
        entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    Ok(names)
}

/// The bytes in a file, or in all the files beneath a folder.
pub fn size(path: &Path) -> u64 {
    let found = walkdir::WalkDir::new(path).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    found.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

pub fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file, making it and its folders if need be.
pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let options = options.create(true).mode(0o600);
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            make_folder(folder).and_then(|()| options.open(path))
        }
        (opened, _) => opened,
    }
}

/// Removes a file if it is there, and then each folder above it that is empty, short of `keep`.
pub fn remove_with_folders(path: &Path, keep: &Path) -> Result<()> {
    remove(path)?;
    for folder in path.ancestors().skip(1).take_while(|folder| *folder != keep) {
        // This fails for a folder with something in it, which is meant to stay.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

/// A lock that another process did not give up in time.
#[derive(Debug, thiserror::Error)]
#[error("another process has held the lock on {path} for {patience:.0?}")]
pub struct LockTimeout {
    path: String,
    patience: Duration,
}

/// Takes the file's lock, which lasts until it is closed or the process dies.
pub fn lock(file: &File, path: &Path, patience: Duration) -> Result<()> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(2);
    let mut started = None;
    let mut pause = Duration::from_micros(50);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
            Err(TryLockError::WouldBlock) => {}
        }
        if started.get_or_insert_with(Instant::now).elapsed() >= patience {
            return Err(LockTimeout { path: path.display().to_string(), patience }.into());
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// Opens a file for appending, making it if need be, and takes its [`lock`].
pub fn open_locked(path: &Path, patience: Duration) -> Result<File> {
    let file = open(path, File::options().append(true))
        .with_context(|| format!("cannot write {}", path.display()))?;
    lock(&file, path, patience)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_id_leaves_its_folder_or_takes_another_ids_name() {
        assert_eq!(name("toolu_01-a"), "toolu_01-a");
        for id in ["", "..", "../key", "a/b", "a\0", ".hidden", &"a".repeat(300)] {
            let hashed = name(id);
            assert!(hashed.starts_with('=') && hashed.len() == 33, "{id:?}");
            assert_ne!(name(&hashed), hashed);
        }
    }
}
