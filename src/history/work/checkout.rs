//! What git holds of some files, in HEAD and in the index, and the form in which it would store them.
//!
//! The history has files as they lay on disk. Git may store other bytes (line ends, encodings,
//! filters) and knows two modes, so whatever is merged with its versions is given its form first.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::index::Overlooked;
use crate::analysis::own_git_dir;
use crate::git::{self, Git};
use crate::history::blobs;
use crate::history::kept::{self, LINK, REGULAR};
use crate::history::merge::{Content, Version};
use crate::ids::RepoPath;

const OWNER_MAY_RUN: u32 = 0o100;
/// The attributes that make git store other bytes than a file has, besides those for line ends.
const FILTERS: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

/// A file in a commit or in the index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: u32,
    pub blob: String,
}

/// What git does to a file as it stores it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Conversion {
    /// It converts line ends, unless the index has the file with CRLF.
    GuessedLineEnds,
    LineEnds,
    Filter,
}

/// A folder without git has nothing in HEAD or the index, and converts nothing.
#[derive(Default)]
pub struct Checkout {
    pub top: PathBuf,
    /// The commit that is checked out. None before the first one.
    pub head: Option<String>,
    pub in_head: HashMap<RepoPath, Entry>,
    pub in_index: HashMap<RepoPath, Entry>,
    /// The files with a merge conflict that is not resolved.
    pub unmerged: BTreeSet<RepoPath>,
    overlooked: Overlooked,
    blobs: HashMap<String, Vec<u8>>,
    conversions: HashMap<RepoPath, Conversion>,
    /// Takes the objects that converting makes, so that reading writes nothing to the repository.
    scratch: OnceCell<TempDir>,
}

impl Checkout {
    /// The checkout at `top`, of which nothing has been read.
    pub fn at(top: &Path) -> Self {
        Self { top: top.into(), ..Self::default() }
    }

    /// Reads what the checkout at `top` holds of `paths`.
    pub fn open(top: &Path, paths: &[RepoPath]) -> Result<Self> {
        if own_git_dir(top).is_none() {
            return Ok(Self::at(top));
        }
        let head = Git::asking(top).args(["rev-parse", "--verify", "--quiet", "HEAD"]).line().ok();
        Self::open_at(top, head, paths)
    }

    /// Like [`Self::open`], with a commit or a tree that stands for HEAD.
    pub fn open_at(top: &Path, head: Option<String>, paths: &[RepoPath]) -> Result<Self> {
        let mut checkout = Self { head, ..Self::at(top) };
        if !paths.is_empty() {
            checkout.list(&paths.iter().collect())?;
            checkout.read_blobs()?;
            checkout.read_attributes(paths)?;
        }
        Ok(checkout)
    }

    /// Those of `paths` that git ignores. A tracked file is never one.
    pub fn ignored<'p>(&self, paths: impl Iterator<Item = &'p RepoPath>) -> BTreeSet<RepoPath> {
        // With `./`, a name that starts with a colon is not taken for an instruction to git.
        let paths: Vec<_> = paths.map(|path| RepoPath::new(format!("./{path}"))).collect();
        let ask = Git::asking(&self.top).args(["check-ignore", "--stdin", "-z"]);
        // It fails when there is none.
        let answer = ask.input(nul_separated(&paths)).output().unwrap_or_default();
        let names = answer.split(|byte| *byte == 0).filter_map(|name| name.strip_prefix(b"./"));
        names.map(path_named).filter(|path| !self.in_head.contains_key(path)).collect()
    }

    /// Whether `commit` is HEAD or leads to it.
    pub fn has_commit(&self, commit: &str) -> bool {
        let Some(head) = &self.head else { return false };
        Git::asking(&self.top).args(["merge-base", "--is-ancestor", commit, head]).output().is_ok()
    }

    /// Every file that HEAD has.
    pub fn all_in_head(&self) -> Result<Vec<PathBuf>> {
        let Some(head) = &self.head else { return Ok(Vec::new()) };
        let names = Git::asking(&self.top).args(["ls-tree", "-r", "-z", "--name-only", head]).output()?;
        Ok(git::paths(&names))
    }

    pub fn head_version(&self, path: &RepoPath) -> Version {
        self.version(self.in_head.get(path))
    }

    pub fn index_version(&self, path: &RepoPath) -> Version {
        self.version(self.in_index.get(path))
    }

    /// Whether the index has the file otherwise than HEAD.
    pub fn is_staged(&self, path: &RepoPath) -> bool {
        self.in_index.get(path) != self.in_head.get(path)
    }

    /// Whether git keeps the file off the disk, as a sparse checkout does. It has not been deleted then.
    pub fn hides(&self, path: &RepoPath) -> bool {
        self.overlooked.skipped.contains(path) && kept::look(&path.real(&self.top)).is_none()
    }

    /// Whether the index has a new file with nothing in it, as `git add -N` leaves one.
    pub fn is_only_announced(&self, path: &RepoPath) -> bool {
        !self.in_head.contains_key(path) && self.index_version(path).bytes().is_some_and(<[u8]>::is_empty)
    }

    /// A version from the disk, as `git add` would store it.
    pub fn as_stored(&self, path: &RepoPath, version: Version) -> Result<Version> {
        if version.is_link() {
            return Ok(version);
        }
        let Version::File { mode, mut content } = version else { return Ok(Version::Absent) };
        if let Content::Bytes(bytes) = &content
            && self.converts(path, bytes)
        {
            let blob = self.scratch_blob(&path_option(path), bytes)?;
            content = Content::Bytes(self.with_scratch()?.args(["cat-file", "blob", &blob]).output()?.into());
        }
        let permissions = if mode & OWNER_MAY_RUN == 0 { 0o644 } else { 0o755 };
        Ok(Version::File { mode: REGULAR | permissions, content })
    }

    /// The reverse of [`Self::as_stored`], for a version that is to take the place of `present`.
    pub fn as_checked_out(&self, path: &RepoPath, stored: Version, present: &Version) -> Result<Version> {
        let Version::File { mode, content: Content::Bytes(bytes) } = &stored else { return Ok(stored) };
        if stored.is_link() {
            return Ok(stored);
        }
        let mode = match present {
            Version::File { mode: own, .. } if *own != LINK && (own ^ mode) & OWNER_MAY_RUN == 0 => *own,
            _ => *mode,
        };
        let is_converted = match present.bytes() {
            Some(on_disk) => self.converts(path, on_disk),
            None => self.conversions.contains_key(path),
        };
        if !is_converted {
            return Ok(Version::file(mode, bytes.clone()));
        }
        let blob = self.scratch_blob(OsStr::new("--no-filters"), bytes)?;
        let filtered = self.with_scratch()?.args(["cat-file", "--filters"]).args([path_option(path)]);
        Ok(Version::file(mode, filtered.args([blob]).output()?))
    }

    /// Writes a version that has git's form to the repository.
    pub fn store(&self, version: &Version) -> Result<Option<Entry>> {
        let Version::File { mode, content } = version else { return Ok(None) };
        let write = Git::as_user(&self.top).args(["hash-object", "-w", "--no-filters", "--stdin"]);
        Ok(Some(Entry { mode: *mode, blob: write.input(content.bytes()?).line()? }))
    }

    fn version(&self, entry: Option<&Entry>) -> Version {
        let Some(Entry { mode, blob }) = entry else { return Version::Absent };
        match self.blobs.get(blob) {
            Some(bytes) => Version::file(*mode, &bytes[..]),
            None => {
                let reason = "the repository does not have its content".into();
                Version::File { mode: *mode, content: Content::Missing { name: blob.clone(), reason } }
            }
        }
    }

    fn converts(&self, path: &RepoPath, bytes: &[u8]) -> bool {
        let has_crlf = |bytes: &[u8]| memchr::memmem::find(bytes, b"\r\n").is_some();
        match self.conversions.get(path) {
            None => false,
            Some(Conversion::GuessedLineEnds) => {
                has_crlf(bytes) && !self.index_version(path).bytes().is_some_and(has_crlf)
            }
            Some(Conversion::LineEnds) => has_crlf(bytes),
            Some(Conversion::Filter) => true,
        }
    }

    fn scratch_blob(&self, option: &OsStr, bytes: &[u8]) -> Result<String> {
        let hash = ["-c", "core.safecrlf=false", "hash-object", "-w", "--stdin"];
        self.with_scratch()?.args(hash).args([option]).input(bytes).line()
    }

    fn with_scratch(&self) -> Result<Git> {
        let scratch = match self.scratch.get() {
            Some(scratch) => scratch,
            None => {
                let made = tempfile::tempdir().context("cannot make a temporary folder")?;
                self.scratch.get_or_init(|| made)
            }
        };
        let objects = own_git_dir(&self.top).context("the repository is gone")?.common.join("objects");
        Ok(Git::asking(&self.top)
            .env("GIT_OBJECT_DIRECTORY", scratch.path())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(objects.as_os_str().as_bytes())))
    }

    fn list(&mut self, wanted: &BTreeSet<&RepoPath>) -> Result<()> {
        let entry = |mode: &str, blob: &str| Entry {
            mode: u32::from_str_radix(mode, 8).unwrap_or_default(),
            blob: blob.into(),
        };
        if let Some(head) = &self.head {
            let tree = Git::asking(&self.top).args(["ls-tree", "-r", "-z", head]).output()?;
            for (path, [mode, _, blob]) in rows(&tree).filter(|(path, _)| wanted.contains(path)) {
                self.in_head.insert(path, entry(mode, blob));
            }
        }
        let index = Git::asking(&self.top).args(["ls-files", "--stage", "-z"]).output()?;
        for (path, [mode, blob, stage]) in rows(&index).filter(|(path, _)| wanted.contains(path)) {
            if stage == "0" {
                self.in_index.insert(path, entry(mode, blob));
            } else {
                self.unmerged.insert(path);
            }
        }
        self.overlooked = Overlooked::among(&|| Git::asking(&self.top), wanted)?;
        Ok(())
    }

    fn read_blobs(&mut self) -> Result<()> {
        let entries = self.in_head.values().chain(self.in_index.values());
        let ids = Vec::from_iter(entries.map(|entry| entry.blob.clone()).collect::<BTreeSet<_>>());
        for (content, id) in blobs::read(&self.top, &ids)?.into_iter().zip(ids) {
            self.blobs.extend(content.map(|bytes| (id, bytes)));
        }
        Ok(())
    }

    fn read_attributes(&mut self, paths: &[RepoPath]) -> Result<()> {
        let autocrlf = Git::asking(&self.top).args(["config", "--type=bool-or-str", "core.autocrlf"]).line();
        let guesses = autocrlf.is_ok_and(|value| value != "false");
        let ask = Git::asking(&self.top).args(["check-attr", "--stdin", "-z", "text", "crlf", "eol"]);
        let answer = ask.args(FILTERS).input(nul_separated(paths)).output()?;
        let fields: Vec<_> = answer.split(|byte| *byte == 0).collect();
        let mut text_is_auto = false;
        for row in fields.chunks_exact(3) {
            let conversion = match (row[1], row[2]) {
                (b"text", value) => {
                    text_is_auto = value == b"auto";
                    match value {
                        b"unspecified" if !guesses => continue,
                        b"unspecified" | b"auto" => Conversion::GuessedLineEnds,
                        b"unset" => continue,
                        _ => Conversion::LineEnds,
                    }
                }
                (_, b"unspecified" | b"unset") => continue,
                (b"crlf" | b"eol", _) if text_is_auto => continue,
                (b"crlf" | b"eol", _) => Conversion::LineEnds,
                _ => Conversion::Filter,
            };
            let known = self.conversions.entry(path_named(row[0])).or_insert(conversion);
            *known = conversion.max(*known);
        }
        Ok(())
    }
}

/// The rows of `ls-tree -z` or `ls-files --stage -z`: a path and three fields.
fn rows(listing: &[u8]) -> impl Iterator<Item = (RepoPath, [&str; 3])> {
    listing.split(|byte| *byte == 0).filter_map(|row| {
        let tab = memchr::memchr(b'\t', row)?;
        let mut fields = str::from_utf8(&row[..tab]).ok()?.split(' ');
        Some((path_named(&row[tab + 1..]), [fields.next()?, fields.next()?, fields.next()?]))
    })
}

pub fn path_named(name: &[u8]) -> RepoPath {
    RepoPath::of(Path::new(OsStr::from_bytes(name)), Path::new(""))
}

/// A path's bytes, as git has them.
pub fn name_of(path: &RepoPath) -> Vec<u8> {
    path.real(Path::new("")).into_os_string().into_vec()
}

pub fn nul_separated(paths: &[RepoPath]) -> Vec<u8> {
    paths.iter().flat_map(|path| name_of(path).into_iter().chain([0])).collect()
}

/// Any bytes as a string in C's notation, which git reads wherever a path could be mistaken.
pub fn quoted(bytes: &[u8]) -> String {
    let escaped: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"")
}

fn path_option(path: &RepoPath) -> OsString {
    OsString::from_vec([&b"--path="[..], &name_of(path)].concat())
}
