//! Owner-only files: safe names, atomic replacement, locks, and values sealed with the key.

use std::borrow::Cow;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::Fault;
use crate::contract::Secret;
use crate::judge::Code;

/// The version of sealed files.
const VERSION: u32 = 1;

/// The lowercase hex SHA-256 of `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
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

/// Writes `bytes` beside `path`, and hands that file to `place`.
pub fn stage(path: &Path, bytes: &[u8], place: impl FnOnce(&File, &Path) -> io::Result<()>) -> Result<()> {
    let mut random = [0; 8];
    let _ = getrandom::fill(&mut random);
    let staged = path.with_file_name(format!(".{}-{}", std::process::id(), hex::encode(random)));
    let written = open(&staged, File::options().write(true).truncate(true))
        .and_then(|mut file| file.write_all(bytes).and_then(|()| place(&file, &staged)));
    if written.is_err() {
        let _ = fs::remove_file(&staged);
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Puts `bytes` at `path` in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    stage(path, bytes, |_, staged| fs::rename(staged, path))
}

/// Takes the file's lock, which lasts until it is closed or the process dies.
pub fn lock(file: &File, path: &Path, patience: Duration) -> Result<()> {
    let (mut started, mut pause) = (None, Duration::from_micros(50));
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
            Err(TryLockError::WouldBlock) => {}
        }
        let waited = started.get_or_insert_with(Instant::now).elapsed();
        ensure!(
            waited < patience,
            "another process has held the lock on {} for {patience:.0?}",
            path.display()
        );
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(2));
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    v: u32,
    key_id: &'a str,
    mac: &'a str,
    #[serde(borrow)]
    body: &'a RawValue,
}

/// A value on disk, signed together with its place in the state so that it serves nowhere else.
pub struct Sealed {
    pub path: PathBuf,
    pub place: String,
}

impl Sealed {
    pub fn write(&self, value: &impl Serialize, key: &Secret) -> Result<()> {
        let body = serde_json::value::to_raw_value(value)?;
        let mac = key.sign(&[self.place.as_bytes(), b"\0", body.get().as_bytes()]);
        replace(
            &self.path,
            &serde_json::to_vec(&Envelope { v: VERSION, key_id: &key.id(), mac: &mac, body: &body })?,
        )
    }

    pub fn read<T: DeserializeOwned>(&self, key: &Secret) -> Result<Option<T>> {
        self.open(Some(key))
    }

    /// Reads the value unchecked, which serves only to guess whether an agent is restricted.
    pub fn peek<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.open(None)
    }

    fn open<T: DeserializeOwned>(&self, key: Option<&Secret>) -> Result<Option<T>> {
        let Some(bytes) = read(&self.path)? else { return Ok(None) };
        let fault = |what: &str| Fault::error(Code::BadSignature, format!("{} {what}", self.path.display()));
        let envelope: Envelope =
            serde_json::from_slice(&bytes).map_err(|error| fault(&format!("is damaged: {error}")))?;
        let body = envelope.body.get();
        match key {
            _ if envelope.v > VERSION => {
                Err(fault("was written by a newer sdc; run `sdc install` with that one"))
            }
            Some(key)
                if !key.signed(&[self.place.as_bytes(), b"\0", body.as_bytes()], envelope.mac.as_bytes()) =>
            {
                Err(fault(if envelope.key_id == key.id() {
                    "was edited"
                } else {
                    "was signed with another key"
                }))
            }
            _ => serde_json::from_str(body).map(Some).map_err(|error| fault(&format!("is damaged: {error}"))),
        }
    }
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

    #[test]
    fn a_sealed_value_serves_only_in_its_place() {
        let (folder, key) = (tempfile::tempdir().unwrap(), Secret::new("k"));
        let at = |place: &str| Sealed { path: folder.path().join("a/b"), place: place.into() };
        at("here").write(&7, &key).unwrap();
        assert_eq!(at("here").read(&key).unwrap(), Some(7));
        assert!(at("there").read::<u8>(&key).unwrap_err().to_string().contains("was edited"));
        assert!(at("here").read::<u8>(&Secret::new("l")).unwrap_err().to_string().contains("another key"));
    }
}
