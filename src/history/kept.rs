//! The content of every version in a project's history, by SHA-256.
//!
//! A kept file is a line of JSON that says how the content is stored, and then a body.

use std::fs::{self, Metadata};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};
use serde::{Deserialize, Serialize};

use super::FileState;
use super::blobs::{self, BlobId};
use crate::files;
use crate::journal::store::{Project, Session};
use crate::limits::KEPT_BYTES;

pub const REGULAR: u32 = 0o100_000;
pub const LINK: u32 = 0o120_000;

/// A body shorter than this gains nothing from compression.
const COMPRESSED_FROM: usize = 200;
/// Content shorter than this fills one disk block however it is stored, so it is stored whole.
const SPLICED_FROM: usize = 4096;
/// Splices that may have to be undone to read one version.
const MOST_SPLICES: u32 = 32;
/// From this size on, a version that git holds is left with git. Smaller ones are copied once they
/// are part of a step, so that a revert does not depend on the repository.
const LEFT_WITH_GIT_FROM: usize = 64 << 10;

const DAMAGED: &str = "its kept content is damaged";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    /// The body is the content.
    Whole,
    /// The body goes between the first `head` and the last `tail` bytes of `base`.
    Splice { base: String, head: usize, tail: usize, depth: u32 },
    /// There is no body: the repository has the content.
    Git {
        #[serde(with = "crate::text::path")]
        repository: PathBuf,
        blob: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Header {
    form: Form,
    compressed: bool,
}

pub struct Kept {
    /// The project's state folder.
    project: PathBuf,
}

impl FileState {
    /// The mode of the file at `path`, or that of a new file if there is none.
    pub fn mode_at(path: &Path) -> u32 {
        look(path).map_or(REGULAR | 0o644, |found| mode_of(&found))
    }

    /// The state of a file whose content is not kept.
    pub fn stamped(found: &Metadata) -> Self {
        Self::unkept(mode_of(found), found.len(), found.mtime(), found.mtime_nsec())
    }

    pub(super) fn unkept(mode: u32, size: u64, seconds: i64, nanos: i64) -> Self {
        Self { mode, sha256: None, stamp: Some(format!("{size}:{seconds}.{nanos:09}")) }
    }

    /// Whether the file at `path` is in `state`.
    pub fn holds(state: Option<&Self>, path: &Path) -> bool {
        match (state, look(path)) {
            (None, None) => true,
            (None, Some(_)) | (Some(_), None) => false,
            (Some(state @ Self { sha256: None, .. }), Some(found)) => *state == Self::stamped(&found),
            (Some(state), Some(found)) => {
                state.mode == mode_of(&found)
                    && content(path, &found).map(|bytes| files::digest(&bytes)) == state.sha256
            }
        }
    }
}

pub fn mode_of(found: &Metadata) -> u32 {
    if found.is_symlink() { LINK } else { found.mode() }
}

/// The file or link at the resolved `path`. A folder, a pipe or a device counts as none.
pub fn look(path: &Path) -> Option<Metadata> {
    let found = path.symlink_metadata().ok().filter(|found| found.is_file() || found.is_symlink())?;
    // A link that has taken its folder's place leads to another file, even if the content is the same.
    let is_elsewhere = path.ancestors().skip(1).any(Path::is_symlink);
    if is_elsewhere { None } else { Some(found) }
}

/// Whether the file at `path` holds just these bytes.
pub fn has_content(path: &Path, bytes: &[u8]) -> bool {
    let Some(found) = look(path) else { return false };
    found.len() == bytes.len() as u64 && content(path, &found).as_deref() == Some(bytes)
}

/// A file's bytes or a link's target, unless it is too large or cannot be read.
pub(super) fn content(path: &Path, found: &Metadata) -> Option<Vec<u8>> {
    if found.is_symlink() {
        return Some(path.read_link().ok()?.into_os_string().into_encoded_bytes());
    }
    if found.len() > KEPT_BYTES {
        return None;
    }
    fs::read(path).ok()
}

impl Kept {
    pub fn of(session: &Session) -> Self {
        Self::in_project(&session.project)
    }

    pub fn in_project(project: &Project) -> Self {
        Self { project: project.folder.clone() }
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.project.join("history/kept")
    }

    fn file(&self, sha256: &str) -> PathBuf {
        self.folder().join(&*files::name(sha256))
    }

    pub fn put(&self, bytes: &[u8], mode: u32) -> Result<FileState> {
        self.put_after(None, bytes, mode)
    }

    /// Keeps the version that follows `earlier`. If much of it is the same, only the rest is stored.
    pub fn put_after(&self, earlier: Option<&FileState>, bytes: &[u8], mode: u32) -> Result<FileState> {
        let sha256 = files::digest(bytes);
        if !self.renew(&sha256) {
            let base = earlier.and_then(|state| state.sha256.as_deref());
            match base.and_then(|base| self.splice(base, bytes)) {
                Some((form, middle)) => self.write(&sha256, form, middle)?,
                None => self.write(&sha256, Form::Whole, bytes)?,
            }
        }
        Ok(FileState { mode, sha256: Some(sha256), stamp: None })
    }

    /// Keeps a version that was read from a commit of `repository`.
    pub(super) fn put_blob(
        &self,
        repository: &Path,
        blob: &BlobId,
        bytes: &[u8],
        mode: u32,
    ) -> Result<FileState> {
        if bytes.len() < LEFT_WITH_GIT_FROM {
            return self.put(bytes, mode);
        }
        let sha256 = files::digest(bytes);
        if !self.renew(&sha256) {
            self.write(&sha256, Form::Git { repository: repository.into(), blob: hex::encode(blob) }, b"")?;
        }
        Ok(FileState { mode, sha256: Some(sha256), stamp: None })
    }

    pub fn get(&self, state: &FileState) -> Result<Vec<u8>> {
        let sha256 = state
            .sha256
            .as_ref()
            .context("its content was not kept, since it is forbidden, unreadable or too large")?;
        let bytes = match self.read(sha256)? {
            Some(stored) => self.unpack(stored, MOST_SPLICES)?,
            None => self.kept_by_a_session(sha256)?.context("its kept content is gone")?,
        };
        ensure!(files::digest(&bytes) == *sha256, DAMAGED);
        Ok(bytes)
    }

    /// Whether some content is kept already. If so it is marked as in use, so that pruning leaves it.
    fn renew(&self, sha256: &str) -> bool {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let times = Timestamps { last_access: now, last_modification: now };
        utimensat(CWD, self.file(sha256), &times, AtFlags::empty()).is_ok()
    }

    /// The version that this one is stored as a change to.
    pub(super) fn base_of(&self, sha256: &str) -> Option<String> {
        match self.read(sha256).ok()??.0.form {
            Form::Splice { base, .. } => Some(base),
            Form::Whole | Form::Git { .. } => None,
        }
    }

    /// How to store `bytes` as a change to `base`, if that saves at least half.
    fn splice<'b>(&self, base: &str, bytes: &'b [u8]) -> Option<(Form, &'b [u8])> {
        if bytes.len() < SPLICED_FROM {
            return None;
        }
        let stored = self.read(base).ok()??;
        let depth = match stored.0.form {
            Form::Whole => 1,
            Form::Splice { depth, .. } if depth < MOST_SPLICES => depth + 1,
            Form::Splice { .. } | Form::Git { .. } => return None,
        };
        let old = self.unpack(stored, MOST_SPLICES).ok()?;
        if files::digest(&old) != base {
            return None;
        }
        let head = old.iter().zip(bytes).take_while(|(old, new)| old == new).count();
        let from_the_end = old[head..].iter().rev().zip(bytes[head..].iter().rev());
        let tail = from_the_end.take_while(|(old, new)| old == new).count();
        let middle = &bytes[head..bytes.len() - tail];
        if middle.len() > bytes.len() / 2 {
            return None;
        }
        Some((Form::Splice { base: base.into(), head, tail, depth }, middle))
    }

    fn write(&self, sha256: &str, form: Form, body: &[u8]) -> Result<()> {
        let compressed = body.len() >= COMPRESSED_FROM;
        let mut stored = serde_json::to_vec(&Header { form, compressed })?;
        stored.push(b'\n');
        if compressed {
            let mut encoder = ZlibEncoder::new(stored, Compression::fast());
            encoder.write_all(body)?;
            stored = encoder.finish()?;
        } else {
            stored.extend(body);
        }
        files::replace(&self.file(sha256), &stored)
    }

    fn read(&self, sha256: &str) -> Result<Option<(Header, Vec<u8>)>> {
        let Some(mut stored) = files::read(&self.file(sha256))? else { return Ok(None) };
        let end = memchr::memchr(b'\n', &stored).context(DAMAGED)?;
        let header = serde_json::from_slice(&stored[..end]).ok().context(DAMAGED)?;
        Ok(Some((header, stored.split_off(end + 1))))
    }

    fn unpack(&self, (header, mut body): (Header, Vec<u8>), splices_left: u32) -> Result<Vec<u8>> {
        if header.compressed {
            let mut plain = Vec::new();
            ZlibDecoder::new(&body[..]).read_to_end(&mut plain).ok().context(DAMAGED)?;
            body = plain;
        }
        match header.form {
            Form::Whole => Ok(body),
            Form::Git { repository, blob } => {
                let found = blobs::read(&repository, &[blob])?.pop().flatten();
                found.context("its content was left with git, which no longer has it")
            }
            Form::Splice { base, head, tail, .. } => {
                ensure!(splices_left > 0, DAMAGED);
                let stored = self.read(&base)?.context("its kept content is gone")?;
                let mut bytes = self.unpack(stored, splices_left - 1)?;
                ensure!(head.saturating_add(tail) <= bytes.len(), DAMAGED);
                bytes.splice(head..bytes.len() - tail, body);
                Ok(bytes)
            }
        }
    }

    /// Version 0.2 kept content as it is, in the folder of each session.
    fn kept_by_a_session(&self, sha256: &str) -> Result<Option<Vec<u8>>> {
        let sessions = self.project.join("sessions");
        for session in files::list(&sessions)? {
            if let Some(bytes) =
                files::read(&sessions.join(session).join("kept").join(&*files::name(sha256)))?
            {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}
