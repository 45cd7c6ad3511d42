//! Looks for one folder in a large index without reading all of it, so that a command which writes
//! build output costs no more in a large repository.
//!
//! Entries are in order, but of different lengths. Each starts at a multiple of 8 bytes from the first,
//! and is known by its mode and by a length that fits its name. That is enough for a binary search.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::id_length;
use crate::analysis::repository::own_git_dir;
use crate::files;

const HEADER: u64 = 12;
const ALIGNMENT: usize = 8;
/// Where an entry has its mode, and its blob's id.
const MODE_AT: usize = 24;
const ID_AT: usize = 40;
/// A file, a program, a link, a submodule, and a folder of a sparse checkout.
const MODES: [u32; 5] = [0o100_644, 0o100_755, 0o120_000, 0o160_000, 0o040_000];
/// Holds a whole entry wherever it starts, since no path is longer than 4,096 bytes.
const WINDOW: u64 = 9 << 10;

/// Whether the index of the checkout at `top` has nothing at or beneath `folder`. False also if that
/// can be told only by reading it all.
pub fn lacks(top: &Path, folder: &[u8]) -> bool {
    let Some(index) = Index::open(top) else { return false };
    let inside = [folder, b"/"].concat();
    let has = |wanted: &[u8], fits: &dyn Fn(&[u8]) -> bool| match index.first_from(wanted) {
        Ok(found) => found.is_some_and(|name| fits(&name)),
        Err(_) => true,
    };
    !has(folder, &|name| name == folder) && !has(&inside, &|name| name.starts_with(&inside))
}

struct Index {
    file: File,
    length: u64,
    id_length: usize,
}

impl Index {
    /// None unless every name is spelt out in the one file.
    fn open(top: &Path) -> Option<Self> {
        let dirs = own_git_dir(top)?;
        let file = File::open(dirs.own.join("index")).ok()?;
        let mut start = [0; 8];
        file.read_exact_at(&mut start, 0).ok()?;
        let is_split = files::list(&dirs.own).ok()?.iter().any(|name| name.starts_with("sharedindex."));
        if is_split || !matches!(&start, b"DIRC\0\0\0\x02" | b"DIRC\0\0\0\x03") {
            return None;
        }
        Some(Self { length: file.metadata().ok()?.len(), file, id_length: id_length(&dirs.common) })
    }

    /// The first name that does not come before `wanted`.
    fn first_from(&self, wanted: &[u8]) -> std::io::Result<Option<Vec<u8>>> {
        let mut low = HEADER;
        let mut high = self.length;
        while high.saturating_sub(low) > WINDOW {
            let half = (high - low) / 2;
            let middle = low + half - half % ALIGNMENT as u64;
            let bytes = self.read(middle, WINDOW)?;
            // A window with no entry is in the extensions, which follow the entries.
            if self.names(&bytes).next().is_some_and(|name| name < wanted) {
                low = middle;
            } else {
                high = middle;
            }
        }
        let bytes = self.read(low, 2 * WINDOW)?;
        Ok(self.names(&bytes).find(|name| *name >= wanted).map(Vec::from))
    }

    fn read(&self, start: u64, most: u64) -> std::io::Result<Vec<u8>> {
        let mut bytes = vec![0; most.min(self.length.saturating_sub(start)) as usize];
        self.file.read_exact_at(&mut bytes, start)?;
        Ok(bytes)
    }

    /// The names of the entries that lie whole in `bytes`.
    fn names<'b>(&self, bytes: &'b [u8]) -> impl Iterator<Item = &'b [u8]> {
        (0..bytes.len()).step_by(ALIGNMENT).filter_map(move |start| self.name_at(&bytes[start..]))
    }

    /// The name of the entry that `bytes` starts with, if it starts with one.
    fn name_at<'b>(&self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        const HAS_MORE_FLAGS: u16 = 0x4000;
        const NAME_LENGTH: u16 = 0x0fff;
        let mode = u32::from_be_bytes(*bytes.get(MODE_AT..)?.first_chunk()?);
        if !MODES.contains(&mode) {
            return None;
        }
        let (flags, rest) = bytes.get(ID_AT + self.id_length..)?.split_first_chunk()?;
        let flags = u16::from_be_bytes(*flags);
        let rest = if flags & HAS_MORE_FLAGS == 0 { rest } else { rest.get(2..)? };
        let name = &rest[..memchr::memchr(0, rest)?];
        let fits = !name.is_empty() && name.len().min(NAME_LENGTH.into()) == usize::from(flags & NAME_LENGTH);
        fits.then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::GitIndex;

    #[test]
    fn it_agrees_with_the_whole_index_or_declines() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path();
        let sh = |script: &str| {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-ec", script]).current_dir(top).env("HOME", top).env("GIT_CONFIG_NOSYSTEM", "1");
            assert!(shell.status().unwrap().success(), "{script}");
        };
        // Every third folder is tracked and every third name is a file. `N.txt` sorts between `N` and `N/`.
        let mut listing = String::new();
        for number in 0..1500 {
            let inside = format!("{number}/{}", "n".repeat(1 + number % 97));
            let names = [Some(inside), Some(number.to_string()), None];
            for name in names[number % 3].iter().chain([&format!("{number}.txt")]) {
                listing += &format!("100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\t{name}\n");
            }
        }
        std::fs::write(top.join("listing"), listing).unwrap();
        sh(
            "git init -q; git hash-object -w /dev/null > id; git update-index --index-info < listing; git write-tree > id",
        );
        for change in ["true", "git update-index --skip-worktree 1 700"] {
            sh(change);
            let whole = GitIndex::of(top);
            for name in (0..1500).map(|number| number.to_string()).chain(["!".into(), "~".into()]) {
                assert_eq!(lacks(top, name.as_bytes()), !whole.covers(name.as_bytes()), "{name}");
            }
        }
        assert!(lacks(top, b"2"));
        let split = "git update-index --index-version 3; git config core.splitIndex true; git add id";
        for change in ["git update-index --index-version 4", split] {
            sh(change);
            assert!(!lacks(top, b"2"), "{change}");
        }
    }
}
