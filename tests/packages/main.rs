//! The packages that `packaging/build` writes, installed as a user without Rust would.
//!
//! `$SDC_TEST_DIST` names a folder of them. Without it, the binaries under test are packed.

#[path = "../support/mod.rs"]
mod support;

mod archive;
mod npm;
mod registry;
mod user;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use support::{SDC, run};

const NAME: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(folder) = std::env::var_os("SDC_TEST_DIST") {
        return std::path::absolute(folder).unwrap();
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dist");
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    let mut build = Command::new(source("packaging/build"));
    run(build.arg("--binaries").arg(Path::new(SDC).parent().unwrap()).arg("--out").arg(&folder), "").ok();
    folder
});

/// A file of this repository.
fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The packages whose names end so.
fn packages(ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(&*DIST).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_str().unwrap().ends_with(ending)).collect()
}

/// This machine, as Rust names it.
fn triple() -> String {
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    format!("{}-{system}", std::env::consts::ARCH)
}

/// One file of a tarball.
fn member(tarball: &Path, name: &str) -> Vec<u8> {
    let output = Command::new("tar").arg("-xzOf").arg(tarball).arg(name).output().unwrap();
    assert!(output.status.success(), "{tarball:?} has no {name}");
    output.stdout
}

/// The hook that every package for this machine holds.
fn packaged_hook() -> Vec<u8> {
    let name = format!("sdc-v{VERSION}-{}", triple());
    member(&DIST.join(format!("{name}.tar.gz")), &format!("{name}/sdc-hook"))
}
