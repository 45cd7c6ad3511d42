//! The packages that `packaging/build` writes, installed as a user without Rust would.
//!
//! `$SDC_TEST_DIST` names a folder of them. Without it, the binaries under test are packed.

#[path = "../support/mod.rs"]
mod support;

mod archive;
mod notices;
mod npm;
mod registry;
mod user;
mod wheel;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;

use support::{SDC, run};

const NAME: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

static DIST: LazyLock<PathBuf> = LazyLock::new(|| match std::env::var_os("SDC_TEST_DIST") {
    Some(folder) => std::path::absolute(folder).unwrap(),
    None => pack_once_a_run(),
});

/// Under nextest each test is a process of its own. The first one packs, and the others wait for it.
fn pack_once_a_run() -> PathBuf {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let lock = File::create(scratch.join("dist.lock")).unwrap();
    lock.lock().unwrap();

    let folder = scratch.join("dist");
    let packed_for = folder.join("run");
    let this_run = std::env::var("NEXTEST_RUN_ID").unwrap_or_else(|_| format!("{:?}", SystemTime::now()));
    if fs::read_to_string(&packed_for).is_ok_and(|run| run == this_run) {
        return folder;
    }
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    run(&mut pack(Path::new(SDC).parent().unwrap(), &folder), "").ok();
    fs::write(packed_for, this_run).unwrap();
    folder
}

/// The command that writes packages of the programs in `binaries` to `out`.
fn pack(binaries: &Path, out: &Path) -> Command {
    let mut build = Command::new(source("packaging/build"));
    build.arg("--binaries").arg(binaries).arg("--out").arg(out);
    build
}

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
