//! Gives both binaries a digest of their sources, by which `sdc` knows its own `sdc-hook`, and links a
//! release build for a quick start.

mod layout;
mod seldom;
mod static_link;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut sources = DefaultHasher::new();
    hash_tree(Path::new("src"), &mut sources)?;
    println!("cargo::rustc-env=SDC_SOURCES={:016x}", sources.finish());
    static_link::arrange()
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
    } else if path.is_dir() {
        let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            hash_tree(&entry.path(), hasher)?;
        }
    }
    Ok(())
}
